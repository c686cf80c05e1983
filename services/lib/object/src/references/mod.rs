//! What an object refers to. A new kind of reference is a new row.

mod custom;

use serde_json::Value;

pub use self::custom::Reference;
use crate::{Id, group_of, meta};

const RBAC: &str = "rbac.authorization.k8s.io";
const NETWORKING: &str = "networking.k8s.io";
const CLUSTER_API: &str = "cluster.x-k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io";

/// The built-in groups under `k8s.io`. Others there, such as `autoscaling.k8s.io`, are served from CRDs.
const BUILT_IN_GROUPS: &[&str] = &[
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];

/// A group and a kind.
type Kind = (&'static str, &'static str);

/// How the field at the end of a path names its target.
#[derive(Clone, Copy)]
enum Target {
    /// A name, in the namespace of the object.
    Local(Kind),
    /// The name of a cluster-scoped object.
    Global(Kind),
    /// A mapping with `name` and, if it differs from the object's, `namespace`.
    Placed(Kind),
    /// As `Placed`, where the mapping's `kind` is this one.
    PlacedIf(Kind),
    /// A mapping with `name`, where its `kind` is this cluster-scoped one.
    GlobalIf(Kind),
}

use Target::{Global, GlobalIf, Local, Placed, PlacedIf};

const CONFIG_MAP: Kind = ("", "ConfigMap");
const SECRET: Kind = ("", "Secret");
const SERVICE: Kind = ("", "Service");
const SERVICE_ACCOUNT: Kind = ("", "ServiceAccount");
const STORAGE_CLASS: Kind = ("storage.k8s.io", "StorageClass");

/// Where each workload keeps its Pod template.
const TEMPLATES: &[(Kind, &str)] = &[
    (("", "Pod"), ""),
    (("", "PodTemplate"), "/template"),
    (("", "ReplicationController"), "/spec/template"),
    (("apps", "DaemonSet"), "/spec/template"),
    (("apps", "Deployment"), "/spec/template"),
    (("apps", "ReplicaSet"), "/spec/template"),
    (("apps", "StatefulSet"), "/spec/template"),
    (("argoproj.io", "Rollout"), "/spec/template"),
    (("batch", "CronJob"), "/spec/jobTemplate/spec/template"),
    (("batch", "Job"), "/spec/template"),
];

// In all paths, a list stands for each of its items.

const IN_CONTAINER: &[(&str, Target)] = &[
    ("env.valueFrom.configMapKeyRef.name", Local(CONFIG_MAP)),
    ("env.valueFrom.secretKeyRef.name", Local(SECRET)),
    ("envFrom.configMapRef.name", Local(CONFIG_MAP)),
    ("envFrom.secretRef.name", Local(SECRET)),
];

const IN_POD: &[(&str, Target)] = &[
    ("imagePullSecrets.name", Local(SECRET)),
    ("priorityClassName", Global(("scheduling.k8s.io", "PriorityClass"))),
    ("runtimeClassName", Global(("node.k8s.io", "RuntimeClass"))),
    ("serviceAccount", Local(SERVICE_ACCOUNT)),
    ("serviceAccountName", Local(SERVICE_ACCOUNT)),
    ("volumes.azureFile.secretName", Local(SECRET)),
    ("volumes.cephfs.secretRef.name", Local(SECRET)),
    ("volumes.configMap.name", Local(CONFIG_MAP)),
    ("volumes.csi.nodePublishSecretRef.name", Local(SECRET)),
    ("volumes.ephemeral.volumeClaimTemplate.spec.storageClassName", Global(STORAGE_CLASS)),
    ("volumes.flexVolume.secretRef.name", Local(SECRET)),
    ("volumes.iscsi.secretRef.name", Local(SECRET)),
    ("volumes.persistentVolumeClaim.claimName", Local(("", "PersistentVolumeClaim"))),
    ("volumes.projected.sources.configMap.name", Local(CONFIG_MAP)),
    ("volumes.projected.sources.secret.name", Local(SECRET)),
    ("volumes.rbd.secretRef.name", Local(SECRET)),
    ("volumes.secret.secretName", Local(SECRET)),
];

const IN_KIND: &[(Kind, &str, Target)] = &[
    (("", "PersistentVolume"), "spec.storageClassName", Global(STORAGE_CLASS)),
    (("", "PersistentVolumeClaim"), "spec.storageClassName", Global(STORAGE_CLASS)),
    (("", "PersistentVolumeClaim"), "spec.volumeName", Global(("", "PersistentVolume"))),
    (SERVICE_ACCOUNT, "imagePullSecrets.name", Local(SECRET)),
    ((ADMISSION, "MutatingWebhookConfiguration"), "webhooks.clientConfig.service", Placed(SERVICE)),
    (
        (ADMISSION, "ValidatingAdmissionPolicyBinding"),
        "spec.policyName",
        Global((ADMISSION, "ValidatingAdmissionPolicy")),
    ),
    ((ADMISSION, "ValidatingWebhookConfiguration"), "webhooks.clientConfig.service", Placed(SERVICE)),
    (
        ("apiextensions.k8s.io", "CustomResourceDefinition"),
        "spec.conversion.webhook.clientConfig.service",
        Placed(SERVICE),
    ),
    (("apiregistration.k8s.io", "APIService"), "spec.service", Placed(SERVICE)),
    (("apps", "StatefulSet"), "spec.serviceName", Local(SERVICE)),
    (("apps", "StatefulSet"), "spec.volumeClaimTemplates.spec.storageClassName", Global(STORAGE_CLASS)),
    (("cert-manager.io", "Certificate"), "spec.issuerRef", GlobalIf(("cert-manager.io", "ClusterIssuer"))),
    (("cert-manager.io", "Certificate"), "spec.issuerRef", PlacedIf(("cert-manager.io", "Issuer"))),
    ((CLUSTER_API, "Cluster"), "spec.topology.class", Local((CLUSTER_API, "ClusterClass"))),
    ((CLUSTER_API, "Cluster"), "spec.topology.classRef", Placed((CLUSTER_API, "ClusterClass"))),
    (
        ("gateway.networking.k8s.io", "Gateway"),
        "spec.gatewayClassName",
        Global(("gateway.networking.k8s.io", "GatewayClass")),
    ),
    ((NETWORKING, "Ingress"), "spec.defaultBackend.service.name", Local(SERVICE)),
    ((NETWORKING, "Ingress"), "spec.ingressClassName", Global((NETWORKING, "IngressClass"))),
    ((NETWORKING, "Ingress"), "spec.rules.http.paths.backend.service.name", Local(SERVICE)),
    ((NETWORKING, "Ingress"), "spec.tls.secretName", Local(SECRET)),
    ((RBAC, "ClusterRoleBinding"), "roleRef", GlobalIf((RBAC, "ClusterRole"))),
    ((RBAC, "ClusterRoleBinding"), "subjects", PlacedIf(SERVICE_ACCOUNT)),
    ((RBAC, "RoleBinding"), "roleRef", GlobalIf((RBAC, "ClusterRole"))),
    ((RBAC, "RoleBinding"), "roleRef", PlacedIf((RBAC, "Role"))),
    ((RBAC, "RoleBinding"), "subjects", PlacedIf(SERVICE_ACCOUNT)),
];

/// Objects that fill another one or give it rights or limits, so that a Pod that uses the target needs them too.
const SUPPLIES: &[(Kind, &str, Target)] = &[
    (("", "LimitRange"), "metadata.namespace", Global(("", "Namespace"))),
    (("", "ResourceQuota"), "metadata.namespace", Global(("", "Namespace"))),
    (("cert-manager.io", "Certificate"), "spec.secretName", Local(SECRET)),
    ((RBAC, "ClusterRoleBinding"), "subjects", PlacedIf(SERVICE_ACCOUNT)),
    ((RBAC, "RoleBinding"), "subjects", PlacedIf(SERVICE_ACCOUNT)),
];

/// The Pod template of a workload, with `metadata` and `spec`. A Pod is its own template.
pub fn pod_template(object: &Value) -> Option<&Value> {
    let kind = kind_of(object);
    object.pointer(TEMPLATES.iter().find(|(owner, _)| *owner == kind)?.1)
}

/// The objects that `object` names, sorted and each once.
///
/// An owner is given in the object's own namespace, since its reference does not say whether it is cluster-scoped.
pub fn references(object: &Value) -> Vec<Id> {
    let mut found = Found::new(object);
    found.by_tables(object);
    found.ids.extend(by_convention(object).into_iter().filter_map(Reference::into_id));
    for owner in meta::items(&object["metadata"]["ownerReferences"]) {
        found.add(kind_of(owner), found.namespace, &owner["name"]);
    }
    found.sorted()
}

/// The objects that `object` cannot do without: those that it names, but for its owners and what it calls optional.
pub fn needs(object: &Value) -> Vec<Reference> {
    let mut found = Found { with_optional: false, ..Found::new(object) };
    found.by_tables(object);
    found.sorted().into_iter().map(Reference::from).chain(by_convention(object)).collect()
}

/// Whether no object of this kind can need another, so that none has to be read to find out.
pub fn names_nothing(id: &Id) -> bool {
    let mut naming = TEMPLATES.iter().map(|(kind, _)| kind).chain(IN_KIND.iter().map(|(kind, ..)| kind));
    is_built_in(&id.group) && !id.is_secret() && !naming.any(|(group, kind)| id.is(group, kind))
}

fn by_convention(object: &Value) -> Vec<Reference> {
    if is_built_in(kind_of(object).0) { Vec::new() } else { custom::named(object, meta::text(object, "namespace")) }
}

/// Whether a group is Cluster API's, or that of one of its providers.
pub fn is_cluster_api(group: &str) -> bool {
    group.strip_suffix(CLUSTER_API).is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

/// The Cluster API Cluster that an object says it is a part of, also before a controller has made that its owner.
pub fn cluster_of(object: &Value) -> Option<Id> {
    let (group, kind) = kind_of(object);
    let stated = object["spec"]["clusterName"].as_str().filter(|_| is_cluster_api(group));
    let name = stated.or(meta::label(object, "cluster.x-k8s.io/cluster-name"))?;
    ((group, kind) != (CLUSTER_API, "Cluster"))
        .then(|| Id::new(CLUSTER_API, "Cluster", meta::text(object, "namespace"), name))
}

/// The objects that `object` fills, or gives rights or limits to.
pub(crate) fn supplied(object: &Value) -> Vec<Id> {
    let mut found = Found::new(object);
    found.by_kind(SUPPLIES, object);
    found.sorted()
}

/// Whether the API server itself serves a group.
pub fn is_built_in(group: &str) -> bool {
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|name| BUILT_IN_GROUPS.contains(&name))
}

/// The group and kind of an object, or of a reference that has `apiVersion` and `kind`.
pub(crate) fn kind_of(object: &Value) -> (&str, &str) {
    (group_of(text(&object["apiVersion"])), text(&object["kind"]))
}

/// A string, or nothing for any other value.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

struct Found<'a> {
    namespace: &'a str,
    with_optional: bool,
    ids: Vec<Id>,
}

impl<'a> Found<'a> {
    fn new(object: &'a Value) -> Self {
        Self { namespace: meta::text(object, "namespace"), with_optional: true, ids: Vec::new() }
    }

    fn by_tables(&mut self, object: &Value) {
        self.by_kind(IN_KIND, object);
        if let Some(template) = pod_template(object) {
            let pod = &template["spec"];
            self.in_rows(IN_POD, pod);
            for list in ["containers", "initContainers", "ephemeralContainers"] {
                self.in_rows(IN_CONTAINER, &pod[list]);
            }
        }
        if kind_of(object) == SECRET {
            // The token controller deletes a token whose ServiceAccount does not exist.
            let account = &object["metadata"]["annotations"]["kubernetes.io/service-account.name"];
            self.add(SERVICE_ACCOUNT, self.namespace, account);
        }
        self.ids.extend(cluster_of(object).filter(|_| is_cluster_api(kind_of(object).0)));
    }

    fn by_kind(&mut self, rows: &[(Kind, &str, Target)], object: &Value) {
        let kind = kind_of(object);
        for (_, path, target) in rows.iter().filter(|(owner, ..)| *owner == kind) {
            self.at(object, path, *target);
        }
    }

    fn in_rows(&mut self, rows: &[(&str, Target)], value: &Value) {
        for (path, target) in rows {
            self.at(value, path, *target);
        }
    }

    fn at(&mut self, value: &Value, path: &str, target: Target) {
        match value {
            Value::Null => {}
            Value::Array(items) => items.iter().for_each(|item| self.at(item, path, target)),
            _ if !self.with_optional && value["optional"] == true => {}
            _ if path.is_empty() => self.follow(target, value),
            _ => {
                let (key, rest) = path.split_once('.').unwrap_or((path, ""));
                self.at(&value[key], rest, target);
            }
        }
    }

    fn follow(&mut self, target: Target, field: &Value) {
        match target {
            PlacedIf(kind) | GlobalIf(kind) if field["kind"] != kind.1 => {}
            Local(kind) => self.add(kind, self.namespace, field),
            Global(kind) => self.add(kind, "", field),
            GlobalIf(kind) => self.add(kind, "", &field["name"]),
            Placed(kind) | PlacedIf(kind) => {
                let namespace = field["namespace"].as_str().filter(|namespace| !namespace.is_empty());
                self.add(kind, namespace.unwrap_or(self.namespace), &field["name"]);
            }
        }
    }

    fn add(&mut self, (group, kind): (&str, &str), namespace: &str, name: &Value) {
        if let Some(name) = name.as_str().filter(|name| !name.is_empty()) {
            self.ids.push(Id::new(group, kind, namespace, name));
        }
    }

    fn sorted(mut self) -> Vec<Id> {
        self.ids.sort();
        self.ids.dedup();
        self.ids
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn named(object: Value) -> Vec<String> {
        references(&object).iter().map(|id| format!("{} {}/{}", id.kind, id.namespace, id.name)).collect()
    }

    #[test]
    fn a_cron_job_refers_to_what_its_pods_use() {
        let pod = json!({
            "serviceAccountName": "backup",
            "priorityClassName": "low",
            "initContainers": [{"envFrom": [{"configMapRef": {"name": "settings"}}]}],
            "containers": [{"env": [{"value": "1"}, {"valueFrom": {"secretKeyRef": {"name": "token"}}}]}],
            "volumes": [{"projected": {"sources": [{"configMap": {"name": "settings"}}]}}],
        });
        let job = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"namespace": "shop"},
            "spec": {"jobTemplate": {"spec": {"template": {"spec": pod}}}}});
        assert_eq!(
            named(job),
            ["ConfigMap shop/settings", "Secret shop/token", "ServiceAccount shop/backup", "PriorityClass /low"]
        );
    }

    #[test]
    fn a_custom_resource_needs_what_it_names_by_convention() {
        let object = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment",
            "metadata": {"namespace": "shop", "ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": "owner"}]},
            "status": {"ref": {"kind": "Secret", "name": "seen"}},
            "spec": {"clusterName": "edge", "tlsSecretName": "tls", "issuerRef": {"kind": "Issuer", "name": "ca"},
                "from": [{"configMapRef": {"name": "maybe", "optional": true}}, {"secretRef": {"name": "a", "namespace": "ci"}}],
                "ref": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "DevMachineTemplate", "name": "small"}}});
        for (group, kind, namespace, name, needed) in [
            ("cluster.x-k8s.io", "Cluster", "shop", "edge", true),
            ("", "Secret", "shop", "tls", true),
            ("", "Secret", "ci", "a", true),
            ("", "Secret", "shop", "a", false),
            ("any.example.com", "Issuer", "shop", "ca", true),
            ("infrastructure.cluster.x-k8s.io", "DevMachineTemplate", "shop", "small", true),
            ("other.example.com", "DevMachineTemplate", "shop", "small", false),
            ("", "ConfigMap", "shop", "maybe", false),
            ("", "Secret", "shop", "owner", false),
            ("", "Secret", "shop", "seen", false),
        ] {
            let id = Id::new(group, kind, namespace, name);
            assert_eq!(needs(&object).iter().any(|need| need.matches(&id)), needed, "{id}");
        }
    }

    #[test]
    fn a_binding_refers_to_its_role_and_to_accounts_but_not_to_users() {
        let binding = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
            "metadata": {"namespace": "shop"}, "roleRef": {"kind": "ClusterRole", "name": "view"},
            "subjects": [{"kind": "User", "name": "u"}, {"kind": "ServiceAccount", "name": "a"},
                {"kind": "ServiceAccount", "name": "b", "namespace": "ci"}]});
        assert_eq!(named(binding), ["ServiceAccount ci/b", "ServiceAccount shop/a", "ClusterRole /view"]);
    }
}
