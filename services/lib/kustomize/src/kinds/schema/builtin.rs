//! What kustomize knows of Kubernetes' own kinds: their scope, and which lists merge by a key.
//!
//! It carries the OpenAPI document of Kubernetes 1.21, so newer kinds and versions are unknown to it, and here.

use super::shape::{Schema, Shape};

/// For each API, its cluster-scoped and its namespaced kinds.
#[rustfmt::skip]
const KINDS: &[(&str, &[&str], &[&str])] = &[
    ("v1", &["Namespace", "PersistentVolume", "Node", "ComponentStatus", "NodeProxyOptions"], &[
        "ConfigMap", "Secret", "Service", "ServiceAccount", "PersistentVolumeClaim", "Pod", "Endpoints", "Event",
        "LimitRange", "PodTemplate", "ReplicationController", "ResourceQuota", "PodAttachOptions", "PodExecOptions",
        "PodPortForwardOptions", "PodProxyOptions", "ServiceProxyOptions",
    ]),
    ("apps/v1", &[], &["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ControllerRevision"]),
    ("rbac.authorization.k8s.io/v1", &["ClusterRole", "ClusterRoleBinding"], &["Role", "RoleBinding"]),
    ("networking.k8s.io/v1", &["IngressClass"], &["Ingress", "NetworkPolicy"]),
    ("apiextensions.k8s.io/v1", &["CustomResourceDefinition"], &[]),
    ("policy/v1", &[], &["PodDisruptionBudget"]),
    ("batch/v1", &[], &["CronJob", "Job"]),
    ("admissionregistration.k8s.io/v1", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"], &[]),
    ("admissionregistration.k8s.io/v1beta1", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"], &[]),
    ("apiextensions.k8s.io/v1beta1", &["CustomResourceDefinition"], &[]),
    ("apiregistration.k8s.io/v1", &["APIService"], &[]),
    ("apiregistration.k8s.io/v1beta1", &["APIService"], &[]),
    ("autoscaling/v1", &[], &["HorizontalPodAutoscaler", "Scale"]),
    ("autoscaling/v2beta1", &[], &["HorizontalPodAutoscaler"]),
    ("autoscaling/v2beta2", &[], &["HorizontalPodAutoscaler"]),
    ("batch/v1beta1", &[], &["CronJob"]),
    ("certificates.k8s.io/v1", &["CertificateSigningRequest"], &[]),
    ("certificates.k8s.io/v1beta1", &["CertificateSigningRequest"], &[]),
    ("coordination.k8s.io/v1", &[], &["Lease"]),
    ("coordination.k8s.io/v1beta1", &[], &["Lease"]),
    ("discovery.k8s.io/v1", &[], &["EndpointSlice"]),
    ("discovery.k8s.io/v1beta1", &[], &["EndpointSlice"]),
    ("events.k8s.io/v1", &[], &["Event"]),
    ("events.k8s.io/v1beta1", &[], &["Event"]),
    ("extensions/v1beta1", &[], &["Ingress"]),
    ("flowcontrol.apiserver.k8s.io/v1beta1", &["FlowSchema", "PriorityLevelConfiguration"], &[]),
    ("networking.k8s.io/v1beta1", &["IngressClass"], &["Ingress"]),
    ("node.k8s.io/v1", &["RuntimeClass"], &[]),
    ("node.k8s.io/v1beta1", &["RuntimeClass"], &[]),
    ("policy/v1beta1", &["PodSecurityPolicy"], &["PodDisruptionBudget"]),
    ("rbac.authorization.k8s.io/v1beta1", &["ClusterRole", "ClusterRoleBinding"], &["Role", "RoleBinding"]),
    ("scheduling.k8s.io/v1", &["PriorityClass"], &[]),
    ("scheduling.k8s.io/v1beta1", &["PriorityClass"], &[]),
    ("storage.k8s.io/v1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"], &[]),
    ("storage.k8s.io/v1beta1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"], &["CSIStorageCapacity"]),
];

/// The definitions that lead to a list that merges, by their names after `io.k8s.api.`. A field is a path with `[keys]`
/// if it is such a list, and `=definition` if it, or each of its items, has one. Every kind also has `metadata`.
#[rustfmt::skip]
const DEFINITIONS: &[(&str, &str)] = &[
    ("ObjectMeta", "finalizers[] ownerReferences[uid]"),
    ("core.v1.Container", "env[name] ports[containerPort,protocol] volumeDevices[devicePath] volumeMounts[mountPath]"),
    ("core.v1.EphemeralContainer", "env[name] volumeDevices[devicePath] volumeMounts[mountPath]"),
    ("core.v1.Volume", "ephemeral/volumeClaimTemplate/metadata=ObjectMeta"),
    ("core.v1.PodSpec", "containers[name]=core.v1.Container initContainers[name]=core.v1.Container \
        ephemeralContainers[name]=core.v1.EphemeralContainer volumes[name]=core.v1.Volume hostAliases[ip] \
        imagePullSecrets[name] topologySpreadConstraints[topologyKey,whenUnsatisfiable]"),
    ("core.v1.PodTemplateSpec", "metadata=ObjectMeta spec=core.v1.PodSpec"),
    ("core.v1.ServiceSpec", "ports[port,protocol]"),
    ("apps.v1.DeploymentSpec apps.v1.StatefulSetSpec apps.v1.DaemonSetSpec batch.v1.JobSpec core.v1.PodTemplate",
        "template=core.v1.PodTemplateSpec"),
    ("batch.v1.JobTemplateSpec batch.v1beta1.JobTemplateSpec", "metadata=ObjectMeta spec=batch.v1.JobSpec"),
    ("apps.v1.Deployment apps.v1.StatefulSet apps.v1.DaemonSet apps.v1.ReplicaSet batch.v1.Job \
        core.v1.ReplicationController", "spec/template=core.v1.PodTemplateSpec status/conditions[type]"),
    ("batch.v1.CronJob batch.v1beta1.CronJob", "spec/jobTemplate=batch.v1.JobTemplateSpec"),
    ("core.v1.Pod", "spec=core.v1.PodSpec status/conditions[type] status/podIPs[ip]"),
    ("core.v1.Service", "spec=core.v1.ServiceSpec status/conditions[type]"),
    ("core.v1.ServiceAccount", "secrets[name]"),
    ("core.v1.Node", "spec/podCIDRs[] status/conditions[type] status/addresses[type]"),
    ("core.v1.ComponentStatus", "conditions[type]"),
    ("core.v1.Namespace core.v1.PersistentVolumeClaim policy.v1.PodDisruptionBudget policy.v1beta1.PodDisruptionBudget \
        apiregistration.v1.APIService apiregistration.v1beta1.APIService", "status/conditions[type]"),
    ("admissionregistration.v1.MutatingWebhookConfiguration admissionregistration.v1.ValidatingWebhookConfiguration \
        admissionregistration.v1beta1.MutatingWebhookConfiguration \
        admissionregistration.v1beta1.ValidatingWebhookConfiguration", "webhooks[name]"),
    ("storage.v1.CSINode storage.v1beta1.CSINode", "spec/drivers[name]"),
];

/// Whether a kind is cluster-scoped; `None` if kustomize does not know it.
pub(super) fn is_cluster_scoped(api_version: &str, kind: &str) -> Option<bool> {
    let (_, cluster, namespaced) = KINDS.iter().find(|(known, ..)| *known == api_version)?;
    if namespaced.contains(&kind) { Some(false) } else { cluster.contains(&kind).then_some(true) }
}

fn full_name(name: &str) -> String {
    [if name == "ObjectMeta" { "io.k8s.apimachinery.pkg.apis.meta.v1." } else { "io.k8s.api." }, name].concat()
}

fn add_field(shape: &mut Shape, field: &str) {
    let (path, definition) = field.split_once('=').map_or((field, None), |(path, name)| (path, Some(full_name(name))));
    let (path, keys) = path
        .strip_suffix(']')
        .and_then(|path| path.split_once('['))
        .map_or((path, None), |(path, keys)| (path, Some(keys)));
    let leaf = path.split('/').fold(shape, |shape, key| shape.fields.entry(key.into()).or_default());
    let named = Shape { definition, ..Shape::default() };
    match keys {
        Some(keys) => {
            (leaf.merge_keys, leaf.items) =
                (Some(keys.split_terminator(',').map(Into::into).collect()), Some(named.into()))
        }
        None => *leaf = named,
    }
}

/// Adds Kubernetes' kinds to `schema`.
pub(super) fn add_kubernetes(schema: &mut Schema) {
    for (names, fields) in DEFINITIONS {
        let mut shape = Shape::default();
        fields.split(' ').for_each(|field| add_field(&mut shape, field));
        schema.definitions.extend(names.split(' ').map(|name| (full_name(name), shape.clone())));
    }
    for &(api_version, cluster, namespaced) in KINDS {
        let (group, version) = api_version.split_once('/').unwrap_or(("core", api_version));
        let package = full_name(group.split('.').next().unwrap_or(group));
        for kind in cluster.iter().chain(namespaced) {
            let name = [&package, ".", version, ".", kind].concat();
            add_field(schema.definitions.entry(name.clone()).or_default(), "metadata=ObjectMeta");
            schema.kinds.insert((api_version.into(), (*kind).into()), name);
        }
    }
}

/// Adds the kind `Kustomization`, which kustomize knows even under a schema of the user's.
pub(super) fn add_kustomization(schema: &mut Schema) {
    let name = full_name("apps.v1.Kustomization");
    let shape = schema.definitions.entry(name.clone()).or_default();
    ["configMapGenerator[name]", "secretGenerator[name]"].into_iter().for_each(|field| add_field(shape, field));
    schema.kinds.insert(("kustomize.config.k8s.io/v1beta1".into(), "Kustomization".into()), name);
}
