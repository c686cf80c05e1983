//! What the server fills in, by kind and path. The schemas of built-in kinds name few of their defaults, so these are the
//! server's own answers, which `test_truth.py` holds against it.

use serde_json::Value;

use self::Rule::{Derived, Each, Forced, Has, Is, Kept, NonZero, Null, Omitted, Once};
use super::derived as of;

/// The value of a field, if it gets one, from the map that holds it and from the whole object.
pub(super) type Derive = fn(&Value, &Value) -> Option<Value>;

/// What the server does with a field.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// Without a value it gets this one, which is JSON or else a string.
    Is(&'static str),
    /// As `Is`, and 0 is no value.
    NonZero(&'static str),
    /// Without a value it is stored as null.
    Null,
    /// Its zero value is not stored.
    Omitted,
    /// Without a value it gets one that follows from other fields.
    Derived(Derive),
    /// As `Derived`, and it cannot change afterwards.
    Once(Derive),
    /// It follows from other fields, whatever value it has.
    Forced(Derive),
    /// A new object is given a value, which an update that has none keeps.
    Kept(Derive),
    /// It is a struct, or a list of them that is replaced whole.
    Has(Rows),
    /// It is a list of structs with these keys.
    Each(&'static [&'static str], Rows),
}

/// Rules by field, in the order in which the server follows them. Fields with the same rule are separated by spaces.
pub(super) type Rows = &'static [(&'static str, Rule)];

const ADMISSION: &str = "admissionregistration.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io";

/// The rules of a kind.
pub(super) fn rows(kind: (&str, &str)) -> Rows {
    match kind {
        ("", "LimitRange") => &[("spec", Has(&[("limits", Has(LIMIT))]))],
        ("", "Namespace") => NAMESPACE,
        ("", "PersistentVolume") => &[("spec", Has(PERSISTENT_VOLUME))],
        ("", "PersistentVolumeClaim") => &[("spec", Has(CLAIM)), ("spec", Has(BOUND_CLAIM))],
        ("", "Pod") => &[("spec", Has(OWN_POD)), ("spec", Has(POD))],
        ("", "PodTemplate") => &[("template", Has(TEMPLATE))],
        ("", "ReplicationController") | ("apps", "ReplicaSet") => &[("spec", Has(REPLICAS))],
        ("", "Secret") => &[("type", Is("Opaque"))],
        ("", "Service") => &[("spec", Has(SERVICE))],
        ("", "ServiceAccount") => &[("secrets", Each(NAME, &[("name", Omitted)]))],
        (ADMISSION, "MutatingWebhookConfiguration") => MUTATING,
        (ADMISSION, "ValidatingWebhookConfiguration") => &[("webhooks", Each(NAME, WEBHOOK))],
        ("apiextensions.k8s.io", "CustomResourceDefinition") => &[("spec", Has(DEFINITION))],
        ("apiregistration.k8s.io", "APIService") => &[("spec", Has(CLIENT))],
        ("apps", "DaemonSet") => &[("spec", Has(DAEMON_SET))],
        ("apps", "Deployment") => &[("spec", Has(REPLICAS)), ("spec", Has(DEPLOYMENT))],
        ("apps", "StatefulSet") => &[("spec", Has(REPLICAS)), ("spec", Has(STATEFUL_SET))],
        ("autoscaling", "HorizontalPodAutoscaler") => &[("spec", Has(AUTOSCALER))],
        ("batch", "CronJob") => &[("spec", Has(CRON_JOB))],
        ("batch", "Job") => &[("metadata", Has(JOB_METADATA)), ("spec", Has(OWN_JOB)), ("spec", Has(JOB))],
        ("networking.k8s.io", "Ingress") => &[("spec", Has(INGRESS))],
        ("networking.k8s.io", "IngressClass") => &[("spec", Has(&[("parameters", Has(&[("scope", Is("Cluster"))]))]))],
        ("networking.k8s.io", "NetworkPolicy") => &[("spec", Is("{}")), ("spec", Has(NETWORK_POLICY))],
        (RBAC, "ClusterRole" | "Role") => &[("rules", Null)],
        (RBAC, "ClusterRoleBinding" | "RoleBinding") => BINDING,
        ("scheduling.k8s.io", "PriorityClass") => PRIORITY_CLASS,
        ("storage.k8s.io", "StorageClass") => {
            &[("reclaimPolicy", Is("Delete")), ("volumeBindingMode", Is("Immediate"))]
        }
        _ => &[],
    }
}

/// The kind that counts the changes of its Pod template, and the annotation that has the count.
pub(super) const COUNTER: ((&str, &str), &str) = (("apps", "DaemonSet"), "deprecated.daemonset.template.generation");

const NAME: &[&str] = &["name"];
const PROTOCOL: Rows = &[("protocol", Is("TCP"))];

const OWNERS: Rows = &[("ownerReferences", Each(&["uid"], &[("uid", Is(""))]))];
const TEMPLATE: Rows = &[("metadata", Has(OWNERS)), ("spec", Has(POD))];
const POD: Rows = &[
    ("hostIPC hostNetwork hostPID hostname nodeName priorityClassName subdomain", Omitted),
    ("serviceAccount serviceAccountName", Omitted),
    ("serviceAccountName", Derived(|pod, _| pod.get("serviceAccount").cloned())),
    ("serviceAccount", Forced(|pod, _| pod.get("serviceAccountName").cloned())),
    ("dnsPolicy", Is("ClusterFirst")),
    ("restartPolicy", Is("Always")),
    ("schedulerName", Is("default-scheduler")),
    ("securityContext", Is("{}")),
    ("terminationGracePeriodSeconds", Is("30")),
    ("imagePullSecrets", Each(NAME, &[("name", Omitted)])),
    ("tolerations", Has(&[("effect key operator value", Omitted)])),
    ("containers initContainers", Each(NAME, CONTAINER)),
    ("volumes", Each(NAME, VOLUME)),
];
/// What holds for a Pod, and not for a template.
const OWN_POD: Rows = &[
    ("enableServiceLinks", Is("true")),
    ("nodeName", Kept(of::given_later)),
    ("containers initContainers", Each(NAME, OWN_CONTAINER)),
];
const OWN_CONTAINER: Rows = &[
    ("imagePullPolicy", Once(|container, _| of::pull_policy(&container["image"]))),
    ("ports", Each(&["containerPort", "protocol"], &[("hostPort", Omitted), ("hostPort", Derived(of::host_port))])),
    ("resources", Has(&[("requests", Forced(|resources, _| of::first_of(resources, &["requests", "limits"])))])),
];
const CONTAINER: Rows = &[
    ("stdin stdinOnce tty workingDir", Omitted),
    ("imagePullPolicy", Derived(|container, _| of::pull_policy(&container["image"]))),
    ("terminationMessagePath", Is("/dev/termination-log")),
    ("terminationMessagePolicy", Is("File")),
    ("env", Each(NAME, &[("value", Omitted), ("valueFrom", Has(FIELD_SOURCE))])),
    ("ports", Each(&["containerPort", "protocol"], &[("hostIP hostPort name", Omitted), ("protocol", Is("TCP"))])),
    ("volumeMounts", Each(&["mountPath"], &[("readOnly subPath subPathExpr", Omitted)])),
    ("livenessProbe readinessProbe startupProbe", Has(PROBE)),
    ("lifecycle", Has(&[("postStart preStop", Has(&[("httpGet", Has(HTTP_GET))]))])),
];
const FIELD_SOURCE: Rows =
    &[("fieldRef", Has(&[("apiVersion", Is("v1"))])), ("resourceFieldRef", Has(&[("divisor", Is("\"0\""))]))];
const PROBE: Rows = &[
    ("initialDelaySeconds", Omitted),
    ("failureThreshold", NonZero("3")),
    ("periodSeconds", NonZero("10")),
    ("successThreshold timeoutSeconds", NonZero("1")),
    ("grpc", Has(&[("service", Is(""))])),
    ("httpGet", Has(HTTP_GET)),
];
const HTTP_GET: Rows = &[("host", Omitted), ("path", Is("/")), ("scheme", Is("HTTP"))];
const VOLUME: Rows = &[
    ("emptyDir", Derived(of::empty_dir)),
    ("emptyDir", Has(&[("medium", Omitted)])),
    ("configMap downwardAPI projected secret", Has(&[("defaultMode", Is("420"))])),
    ("downwardAPI", Has(DOWNWARD)),
    ("ephemeral", Has(&[("volumeClaimTemplate", Has(&[("spec", Has(CLAIM))]))])),
    ("hostPath", Has(HOST_PATH)),
    ("image", Has(&[("pullPolicy", Derived(|image, _| of::pull_policy(&image["reference"])))])),
    ("persistentVolumeClaim", Has(&[("readOnly", Omitted)])),
    ("projected", Has(&[("sources", Null), ("sources", Has(PROJECTION))])),
];
const DOWNWARD: Rows = &[("items", Has(FIELD_SOURCE))];
const PROJECTION: Rows =
    &[("downwardAPI", Has(DOWNWARD)), ("serviceAccountToken", Has(&[("expirationSeconds", Is("3600"))]))];
const HOST_PATH: Rows = &[("type", Is(""))];

const TYPED_REFERENCE: Rows = &[("apiGroup", Null)];
const CLAIM: Rows =
    &[("dataSource dataSourceRef", Has(TYPED_REFERENCE)), ("volumeName", Omitted), ("volumeMode", Is("Filesystem"))];
const BOUND_CLAIM: Rows = &[("storageClassName volumeName", Kept(of::given_later))];
const PERSISTENT_VOLUME: Rows = &[
    ("storageClassName", Omitted),
    ("claimRef", Kept(of::given_later)),
    ("persistentVolumeReclaimPolicy", Is("Retain")),
    ("volumeMode", Is("Filesystem")),
    ("hostPath", Has(HOST_PATH)),
];

const REPLICAS: Rows = &[("minReadySeconds", Omitted), ("replicas", Is("1")), ("template", Has(TEMPLATE))];
const DEPLOYMENT: Rows = &[
    ("paused", Omitted),
    ("progressDeadlineSeconds", Is("600")),
    ("revisionHistoryLimit", Is("10")),
    ("strategy", Is("{}")),
    ("strategy", Has(ROLLING)),
    ("strategy", Has(&[("rollingUpdate", Has(&[("maxSurge maxUnavailable", Is("25%"))]))])),
];
const ROLLING: Rows = &[("type", Is("RollingUpdate")), ("rollingUpdate", Derived(of::rolling_update))];
const DAEMON_SET: Rows = &[
    ("minReadySeconds", Omitted),
    ("revisionHistoryLimit", Is("10")),
    ("template", Has(TEMPLATE)),
    ("updateStrategy", Is("{}")),
    ("updateStrategy", Has(ROLLING)),
    ("updateStrategy", Has(&[("rollingUpdate", Has(DAEMON_ROLLING))])),
];
const DAEMON_ROLLING: Rows = &[
    ("maxSurge", Is("0")),
    (
        "maxUnavailable",
        Derived(|_, object| Some(u8::from(object["spec"]["updateStrategy"]["type"] != "OnDelete").into())),
    ),
];
const STATEFUL_SET: Rows = &[
    ("persistentVolumeClaimRetentionPolicy updateStrategy", Is("{}")),
    ("persistentVolumeClaimRetentionPolicy", Has(&[("whenDeleted whenScaled", Is("Retain"))])),
    ("podManagementPolicy", Is("OrderedReady")),
    ("serviceName", Is("")),
    ("revisionHistoryLimit", Is("10")),
    ("updateStrategy", Has(STATEFUL_STRATEGY)),
    ("volumeClaimTemplates", Has(CLAIM_TEMPLATE)),
];
const STATEFUL_STRATEGY: Rows = &[
    ("type", Omitted),
    ("rollingUpdate", Derived(|strategy, _| strategy.get("type").is_none().then(of::empty))),
    ("type", Is("RollingUpdate")),
    ("rollingUpdate", Has(&[("partition", Is("0"))])),
];
const CLAIM_TEMPLATE: Rows = &[
    ("apiVersion", Forced(|_, _| Some("v1".into()))),
    ("kind", Forced(|_, _| Some("PersistentVolumeClaim".into()))),
    ("spec", Has(CLAIM)),
    ("status", Is("{}")),
    ("status", Has(&[("phase", Is("Pending"))])),
];

const CRON_JOB: Rows = &[
    ("concurrencyPolicy", Is("Allow")),
    ("failedJobsHistoryLimit", Is("1")),
    ("successfulJobsHistoryLimit", Is("3")),
    ("suspend", Is("false")),
    ("jobTemplate", Has(&[("metadata", Has(OWNERS)), ("spec", Has(JOB))])),
];
const JOB: Rows = &[
    ("podFailurePolicy", Has(&[("rules", Has(&[("onPodConditions", Has(&[("status", Is("True"))]))]))])),
    ("template", Has(TEMPLATE)),
];
const JOB_METADATA: Rows = &[("labels", Once(|_, object| object.pointer("/spec/template/metadata/labels").cloned()))];
/// What holds for a Job, and not for a template.
const OWN_JOB: Rows = &[
    ("completions", Once(|spec, _| spec["parallelism"].is_null().then(|| 1.into()))),
    ("parallelism", Is("1")),
    ("backoffLimit", Derived(|spec, _| Some(if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX }.into()))),
    ("completionMode", Is("NonIndexed")),
    ("manualSelector suspend", Is("false")),
    ("podReplacementPolicy", Derived(of::replacement_policy)),
    ("selector", Derived(|_, object| of::uid_label(object).map(|_| of::empty()))),
    ("selector", Has(&[("matchLabels", Derived(|_, object| of::uid_label(object).map(|_| of::empty())))])),
    ("selector", Has(&[("matchLabels", Has(&[("batch.kubernetes.io/controller-uid", UID_LABEL)]))])),
    ("template", Has(&[("metadata", Is("{}")), ("metadata", Has(JOB_POD_METADATA))])),
];
const UID_LABEL: Rule = Kept(|_, object| of::uid_label(object));
const JOB_POD_METADATA: Rows = &[
    ("labels", Derived(|_, object| of::uid_label(object).map(|_| of::empty()))),
    ("labels", Has(&[("batch.kubernetes.io/controller-uid controller-uid", UID_LABEL)])),
    ("labels", Has(&[("batch.kubernetes.io/job-name job-name", Kept(of::name_label))])),
];

const SERVICE: Rows = &[
    ("clusterIP externalName healthCheckNodePort loadBalancerIP publishNotReadyAddresses", Omitted),
    ("externalTrafficPolicy", Omitted),
    ("type", Is("ClusterIP")),
    ("sessionAffinity", Is("None")),
    ("sessionAffinityConfig", Forced(of::affinity)),
    ("sessionAffinityConfig", Has(&[("clientIP", Is("{}")), ("clientIP", Has(&[("timeoutSeconds", Is("10800"))]))])),
    ("allocateLoadBalancerNodePorts", Derived(|spec, _| (spec["type"] == "LoadBalancer").then_some(true.into()))),
    ("externalTrafficPolicy", Derived(|spec, _| of::is_exposed(spec).then(|| "Cluster".into()))),
    ("internalTrafficPolicy", Derived(|spec, _| of::has_address(spec).then(|| "Cluster".into()))),
    ("clusterIP", Kept(|spec, _| of::has_address(spec).then(of::unknown))),
    ("clusterIPs", Kept(of::cluster_ips)),
    ("ipFamilyPolicy", Kept(of::family_policy)),
    ("ipFamilies", Derived(of::headless_families)),
    ("ipFamilies", Kept(|spec, _| of::has_address(spec).then(of::unknown))),
    ("ipFamilies", Forced(of::families)),
    ("clusterIPs", Forced(|spec, _| of::of_its_stacks(spec, "clusterIPs"))),
    ("healthCheckNodePort", Kept(of::health_check_port)),
    ("ports", Each(&["port", "protocol"], SERVICE_PORT)),
];
const SERVICE_PORT: Rows = &[
    ("name nodePort targetPort", Omitted),
    ("protocol", Is("TCP")),
    ("targetPort", Derived(|port, _| port.get("port").cloned())),
    ("nodePort", Kept(of::node_port)),
];

const NAMESPACE: Rows = &[
    ("metadata", Has(&[("labels", Is("{}")), ("labels", Has(&[("kubernetes.io/metadata.name", Forced(of::name))]))])),
    ("spec", Is("{}")),
    ("spec", Has(&[("finalizers", Kept(of::finalizers)), ("finalizers", Forced(of::finalizers))])),
];
const LIMIT: Rows = &[
    ("default", Forced(|limit, _| of::limit(limit, &["default", "max"]))),
    ("defaultRequest", Forced(|limit, _| of::limit(limit, &["defaultRequest", "default", "min"]))),
];
const BACKEND: Rule = Has(&[("resource", Has(TYPED_REFERENCE))]);
const INGRESS: Rows =
    &[("defaultBackend", BACKEND), ("rules", Has(&[("http", Has(&[("paths", Has(&[("backend", BACKEND)]))]))]))];
const NETWORK_POLICY: Rows =
    &[("policyTypes", Derived(of::policy_types)), ("egress ingress", Has(&[("ports", Has(PROTOCOL))]))];
const BINDING: Rows = &[
    ("roleRef", Has(&[("apiGroup", Is(RBAC))])),
    ("subjects", Has(&[("apiGroup namespace", Omitted)])),
    (
        "subjects",
        Has(&[("apiGroup", Derived(|subject, _| (subject["kind"] != "ServiceAccount").then(|| RBAC.into())))]),
    ),
];
const PRIORITY_CLASS: Rows =
    &[("description globalDefault", Omitted), ("preemptionPolicy", Is("PreemptLowerPriority"))];

const AUTOSCALER: Rows = &[
    ("minReplicas", Is("1")),
    ("metrics", Derived(of::metrics)),
    ("behavior", Has(&[("scaleDown scaleUp", Is("{}")), ("scaleDown", Has(SCALE_DOWN)), ("scaleUp", Has(SCALE_UP))])),
];
const SCALE_DOWN: Rows =
    &[("policies", Is(r#"[{"periodSeconds":15,"type":"Percent","value":100}]"#)), ("selectPolicy", Is("Max"))];
const SCALE_UP: Rows = &[
    (
        "policies",
        Is(r#"[{"periodSeconds":15,"type":"Pods","value":4},{"periodSeconds":15,"type":"Percent","value":100}]"#),
    ),
    ("selectPolicy", Is("Max")),
    ("stabilizationWindowSeconds", Is("0")),
];

const CLIENT: Rows = &[("service", Has(&[("port", Is("443"))]))];
const WEBHOOK: Rows = &[
    ("clientConfig", Has(CLIENT)),
    ("failurePolicy", Is("Fail")),
    ("matchPolicy", Is("Equivalent")),
    ("namespaceSelector objectSelector", Is("{}")),
    ("rules", Has(&[("scope", Is("*"))])),
    ("timeoutSeconds", Is("10")),
];
const MUTATING: Rows =
    &[("webhooks", Each(NAME, WEBHOOK)), ("webhooks", Each(NAME, &[("reinvocationPolicy", Is("Never"))]))];
const DEFINITION: Rows = &[
    ("preserveUnknownFields", Omitted),
    ("conversion", Is(r#"{"strategy":"None"}"#)),
    ("conversion", Has(&[("webhook", Has(&[("clientConfig", Has(CLIENT))]))])),
    ("names", Has(NAMES)),
    ("versions", Has(&[("deprecated", Omitted), ("additionalPrinterColumns", Has(&[("priority", Omitted)]))])),
];
const NAMES: Rows = &[
    ("listKind", Derived(|names, _| Some(format!("{}List", names["kind"].as_str()?).into()))),
    ("singular", Derived(|names, _| Some(names["kind"].as_str()?.to_lowercase().into()))),
];
