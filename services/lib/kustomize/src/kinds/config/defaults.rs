//! The fields that kustomize knows by itself. Its gaps are kept: a kind that is missing here is missing there.
//!
//! A kind is written `Kind`, `group/Kind` or `group/version/Kind`, and `""` stands for every kind.

use std::sync::{Arc, LazyLock};

use super::{Config, References, Specs};
use crate::kinds::{field_spec::FieldSpec, gvk::Gvk};

static DEFAULTS: LazyLock<Arc<Config>> = LazyLock::new(|| {
    let name = fields(&[("", "metadata/name")]);
    let mut config = Config {
        prefix: name.clone(),
        suffix: name,
        namespace: namespace(),
        common_labels: [selectors(), template_labels()].concat(),
        labels: Vec::new(),
        template_labels: template_labels(),
        annotations: annotations(),
        vars: vars(),
        images: images(),
        replicas: made(&[("Deployment ReplicationController ReplicaSet StatefulSet", "spec/replicas")]),
        references: references(),
    };
    config.sort();
    Arc::new(config)
});

impl Config {
    /// The fields that kustomize knows by itself.
    pub(crate) fn builtin() -> &'static Arc<Self> {
        &DEFAULTS
    }

    pub(crate) fn or_builtin(config: &Option<Arc<Self>>) -> &Self {
        config.as_ref().unwrap_or_else(|| Self::builtin())
    }
}

fn gvk(text: &str) -> Gvk {
    let (api, kind) = text.rsplit_once('/').unwrap_or(("", text));
    let (group, version) = api.rsplit_once('/').unwrap_or((api, ""));
    Gvk { group: group.into(), version: version.into(), kind: kind.into() }
}

/// A spec for each of a row's kinds and each of its paths, both parted by spaces.
fn specs(rows: &[(&str, &str)], create: bool) -> Specs {
    let pairs = rows
        .iter()
        .flat_map(|(kinds, paths)| kinds.split(' ').flat_map(|kind| paths.split(' ').map(move |path| (kind, path))));
    pairs.map(|(kind, path)| FieldSpec::new(gvk(kind), path, create)).collect()
}

fn fields(rows: &[(&str, &str)]) -> Specs {
    specs(rows, false)
}

fn made(rows: &[(&str, &str)]) -> Specs {
    specs(rows, true)
}

/// A spec for each of `paths` in the pod spec of each of `kinds`. A path from `*/` is in both lists of containers.
fn in_pods(kinds: &str, paths: &[&str]) -> Specs {
    let mut all = Vec::new();
    for kind in kinds.split(' ').map(gvk) {
        let pod = match kind.kind.as_str() {
            "Pod" => "spec/",
            "PodTemplate" => "template/spec/",
            "CronJob" => "spec/jobTemplate/spec/template/spec/",
            _ => "spec/template/spec/",
        };
        for path in paths {
            let (lists, path) =
                path.strip_prefix('*').map_or((&[""][..], *path), |rest| (&["containers", "initContainers"], rest));
            all.extend(lists.iter().map(|list| FieldSpec::new(kind.clone(), &[pod, list, path].concat(), false)));
        }
    }
    all
}

fn namespace() -> Specs {
    let conversion = "spec/conversion/webhook/clientConfig/service/namespace";
    [
        made(&[("Namespace", "metadata/name"), ("apiregistration.k8s.io/APIService", "spec/service/namespace")]),
        fields(&[("apiextensions.k8s.io/CustomResourceDefinition", conversion)]),
    ]
    .concat()
}

fn selectors() -> Specs {
    let scheduling = [
        "affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
        "affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
        "affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
        "affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
        "topologySpreadConstraints/labelSelector/matchLabels",
    ];
    [
        made(&[
            ("/v1/Service /v1/ReplicationController", "spec/selector"),
            ("Deployment ReplicaSet DaemonSet apps/StatefulSet", "spec/selector/matchLabels"),
        ]),
        in_pods("apps/Deployment apps/StatefulSet", &scheduling),
        fields(&[
            ("batch/Job policy/PodDisruptionBudget", "spec/selector/matchLabels"),
            ("batch/CronJob", "spec/jobTemplate/spec/selector/matchLabels"),
            ("networking.k8s.io/NetworkPolicy", "spec/podSelector/matchLabels"),
            ("networking.k8s.io/NetworkPolicy", "spec/ingress/from/podSelector/matchLabels"),
            ("networking.k8s.io/NetworkPolicy", "spec/egress/to/podSelector/matchLabels"),
        ]),
    ]
    .concat()
}

fn template_labels() -> Specs {
    made(&[
        ("", "metadata/labels"),
        ("/v1/ReplicationController Deployment ReplicaSet DaemonSet", "spec/template/metadata/labels"),
        ("apps/StatefulSet batch/Job", "spec/template/metadata/labels"),
        ("apps/StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels"),
        ("batch/CronJob", "spec/jobTemplate/metadata/labels spec/jobTemplate/spec/template/metadata/labels"),
    ])
}

fn annotations() -> Specs {
    made(&[
        ("", "metadata/annotations"),
        ("/v1/ReplicationController Deployment ReplicaSet DaemonSet", "spec/template/metadata/annotations"),
        ("StatefulSet batch/Job", "spec/template/metadata/annotations"),
        ("batch/CronJob", "spec/jobTemplate/metadata/annotations spec/jobTemplate/spec/template/metadata/annotations"),
    ])
}

fn images() -> Specs {
    made(&[
        ("", "spec/containers[]/image spec/initContainers[]/image spec/volumes[]/image/reference"),
        ("", "spec/template/spec/containers[]/image spec/template/spec/initContainers[]/image"),
        ("", "spec/template/spec/volumes[]/image/reference"),
    ])
}

fn vars() -> Specs {
    let in_containers = ["*/args", "*/command", "*/env/value", "*/volumeMounts/mountPath"];
    [
        in_pods("CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet", &in_containers),
        in_pods("DaemonSet Deployment Job Pod ReplicaSet", &["volumes/nfs/server"]),
        fields(&[
            ("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server"),
            ("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
            ("PersistentVolume", "spec/nfs/server"),
            ("Deployment", "spec/template/metadata/annotations"),
            ("Ingress", "spec/rules/host spec/tls/hosts spec/tls/secretName"),
            ("Service", "spec/ports/port spec/ports/targetPort"),
            ("", "metadata/labels metadata/annotations"),
        ]),
    ]
    .concat()
}

const WITH_VOLUMES: &str = "/v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
const WITH_ACCOUNTS: &str = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet";
const BINDINGS: &str = "rbac.authorization.k8s.io/RoleBinding rbac.authorization.k8s.io/ClusterRoleBinding";

fn config_map_referrers() -> Specs {
    let in_pod = [
        "volumes/configMap/name",
        "*/env/valueFrom/configMapKeyRef/name",
        "*/envFrom/configMapRef/name",
        "volumes/projected/sources/configMap/name",
    ];
    let others = [
        ("Node", "spec/configSource/configMap"),
        ("Role ClusterRole", "rules/resourceNames"),
        ("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"),
    ];
    [in_pods(WITH_VOLUMES, &in_pod), fields(&others)].concat()
}

fn secret_referrers() -> Specs {
    let in_pod = [
        "volumes/secret/secretName",
        "*/env/valueFrom/secretKeyRef/name",
        "*/envFrom/secretRef/name",
        "imagePullSecrets/name",
        "volumes/projected/sources/secret/name",
    ];
    let others = [
        ("Ingress", "spec/tls/secretName"),
        ("Ingress", r"metadata/annotations/ingress.kubernetes.io\/auth-secret"),
        ("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret"),
        ("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret"),
        // Twice, so a name that is also another Secret's former name is replaced again.
        ("Ingress", "spec/tls/secretName"),
        ("ServiceAccount", "imagePullSecrets/name"),
        ("StorageClass", "parameters/secretName parameters/adminSecretName"),
        ("StorageClass", "parameters/userSecretName parameters/secretRef"),
        ("Role ClusterRole", "rules/resourceNames"),
        ("serving.knative.dev/v1/Service", "spec/template/spec/containers/env/valueFrom/secretKeyRef/name"),
        ("PersistentVolume", "spec/azureFile/secretName"),
    ];
    [in_pods(WITH_VOLUMES, &in_pod), fields(&others)].concat()
}

fn service_referrers() -> Specs {
    fields(&[
        ("apps/StatefulSet", "spec/serviceName"),
        ("Ingress", "spec/rules/http/paths/backend/serviceName spec/backend/serviceName"),
        ("Ingress", "spec/rules/http/paths/backend/service/name spec/defaultBackend/service/name"),
        ("apiregistration.k8s.io/APIService", "spec/service/name"),
        ("admissionregistration.k8s.io/ValidatingWebhookConfiguration", "webhooks/clientConfig/service"),
        ("admissionregistration.k8s.io/MutatingWebhookConfiguration", "webhooks/clientConfig/service"),
    ])
}

fn references() -> Vec<References> {
    let scaled = fields(&[("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")]);
    let storage = [
        ("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
        ("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName"),
    ];
    let volumes = [("PersistentVolumeClaim", "spec/volumeName"), ("ClusterRole", "rules/resourceNames")];
    let policies = [("admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding", "spec/policyName")];
    let table = [
        ("Deployment", scaled.clone()),
        ("ReplicationController", scaled.clone()),
        ("ReplicaSet", scaled.clone()),
        ("StatefulSet", scaled),
        ("/v1/ConfigMap", config_map_referrers()),
        ("/v1/Secret", secret_referrers()),
        ("/v1/Service", service_referrers()),
        ("rbac.authorization.k8s.io/Role", fields(&[("rbac.authorization.k8s.io/RoleBinding", "roleRef/name")])),
        ("rbac.authorization.k8s.io/ClusterRole", fields(&[(BINDINGS, "roleRef/name")])),
        (
            "/v1/ServiceAccount",
            [fields(&[(BINDINGS, "subjects")]), in_pods(WITH_ACCOUNTS, &["serviceAccountName"])].concat(),
        ),
        ("/v1/PersistentVolumeClaim", in_pods(WITH_ACCOUNTS, &["volumes/persistentVolumeClaim/claimName"])),
        ("/v1/PersistentVolume", fields(&volumes)),
        ("storage.k8s.io/v1/StorageClass", fields(&storage)),
        ("scheduling.k8s.io/v1/PriorityClass", in_pods(WITH_ACCOUNTS, &["priorityClassName"])),
        ("admissionregistration.k8s.io/ValidatingAdmissionPolicy", fields(&policies)),
    ];
    table.into_iter().map(|(target, referrers)| References { target: gvk(target), referrers }).collect()
}
