//! Where each version keeps the facts of a spec.

use capstan_api::inspect::v1::{DeletionTimeouts, Object, Reference, Remediation, Role, Rollout};
use serde_json::Value;

use crate::{Kind, fields::Fields};

/// Fills in what the spec says. `kind` is `None` for a provider's object.
pub(crate) fn read(object: &mut Object, kind: Option<Kind>, fields: &Fields) {
    let either = |v1beta1, v1beta2| fields.either(v1beta1, v1beta2);
    match kind {
        Some(Kind::Cluster) => {
            object.version = fields.text("spec.topology.version");
            refer(object, fields, Role::Infrastructure, "spec.infrastructureRef");
            refer(object, fields, Role::ControlPlane, "spec.controlPlaneRef");
            refer_to_class(object, fields);
        }
        Some(Kind::KubeadmControlPlane) => {
            object.version = fields.text("spec.version");
            let machine = either("spec.machineTemplate", "spec.machineTemplate.spec");
            object.deletion_timeout_seconds = timeouts(fields, machine);
            name_template(object, fields, Role::Infrastructure, &format!("{machine}.infrastructureRef"));
            object.rollout = Some(rollout(fields, either("spec.rolloutStrategy", "spec.rollout.strategy")));
            let remediation = either("spec.remediationStrategy", "spec.remediation");
            let period = |name| fields.seconds(&format!("{remediation}.{name}{}", either("", "Seconds")));
            object.remediation = Some(Remediation {
                max_retry: fields.count(&format!("{remediation}.maxRetry")),
                retry_period_seconds: period("retryPeriod"),
                min_healthy_period_seconds: period("minHealthyPeriod"),
                ..Remediation::default()
            });
        }
        Some(Kind::MachineDeployment) => {
            template(object, fields, name_template);
            object.rollout_paused = Some(fields.flag("spec.paused"));
            object.rollout = Some(Rollout {
                deletion_order: fields.text(either("spec.strategy.rollingUpdate.deletePolicy", "spec.deletion.order")),
                ..rollout(fields, either("spec.strategy", "spec.rollout.strategy"))
            });
            object.remediation = Some(Remediation {
                max_in_flight: fields
                    .amount(either("spec.strategy.remediation.maxInFlight", "spec.remediation.maxInFlight")),
                ..Remediation::default()
            });
        }
        Some(Kind::MachineSet) => {
            template(object, fields, name_template);
            let deletion_order = fields.text(either("spec.deletePolicy", "spec.deletion.order"));
            object.rollout = Some(Rollout { deletion_order, ..Rollout::default() });
        }
        Some(Kind::MachinePool) => template(object, fields, refer),
        Some(Kind::Machine) => {
            object.version = fields.text("spec.version");
            object.deletion_timeout_seconds = timeouts(fields, "spec");
            refer(object, fields, Role::Bootstrap, "spec.bootstrap.configRef");
            refer(object, fields, Role::Infrastructure, "spec.infrastructureRef");
        }
        Some(Kind::MachineHealthCheck) => {
            let threshold = either("spec.maxUnhealthy", "spec.remediation.triggerIf.unhealthyLessThanOrEqualTo");
            let range = either("spec.unhealthyRange", "spec.remediation.triggerIf.unhealthyInRange");
            let startup = either("spec.nodeStartupTimeout", "spec.checks.nodeStartupTimeoutSeconds");
            object.remediation = Some(Remediation {
                max_unhealthy: fields.amount(threshold),
                unhealthy_range: fields.text(range),
                node_startup_timeout_seconds: fields.seconds(startup),
                ..Remediation::default()
            });
        }
        Some(Kind::ClusterClass | Kind::KubeadmConfig) => {}
        None => object.version = fields.text("spec.version"),
    }
}

/// A pool's template refers to objects, and that of other workers to templates.
fn template(object: &mut Object, fields: &Fields, note: fn(&mut Object, &Fields, Role, &str)) {
    note(object, fields, Role::Bootstrap, "spec.template.spec.bootstrap.configRef");
    note(object, fields, Role::Infrastructure, "spec.template.spec.infrastructureRef");
    object.version = fields.text("spec.template.spec.version");
    object.deletion_timeout_seconds = timeouts(fields, "spec.template.spec");
}

/// `machine` is the path of a Machine's spec.
fn timeouts(fields: &Fields, machine: &str) -> Option<DeletionTimeouts> {
    let (before, after) = (fields.either(".", ".deletion."), fields.either("Timeout", "TimeoutSeconds"));
    let timeout = |name| fields.seconds(&[machine, before, name, after].concat());
    Some(DeletionTimeouts {
        node_drain: timeout("nodeDrain"),
        node_volume_detach: timeout("nodeVolumeDetach"),
        node_deletion: timeout("nodeDeletion"),
    })
}

fn rollout(fields: &Fields, strategy: &str) -> Rollout {
    let expiry =
        fields.either("spec.rolloutBefore.certificatesExpiryDays", "spec.rollout.before.certificatesExpiryDays");
    Rollout {
        strategy: fields.text(&format!("{strategy}.type")),
        max_surge: fields.amount(&format!("{strategy}.rollingUpdate.maxSurge")),
        max_unavailable: fields.amount(&format!("{strategy}.rollingUpdate.maxUnavailable")),
        after_time: fields.time(fields.either("spec.rolloutAfter", "spec.rollout.after")),
        certificates_expiry_days: fields.count(expiry),
        deletion_order: None,
    }
}

fn refer(object: &mut Object, fields: &Fields, role: Role, path: &str) {
    object.references.extend(fields.get(path).and_then(|target| reference(target, role, &object.namespace)));
}

fn name_template(object: &mut Object, fields: &Fields, role: Role, path: &str) {
    object.templates.extend(fields.get(path).and_then(|target| reference(target, role, &object.namespace)));
}

/// Cluster API follows no such reference out of the referrer's `namespace`.
pub(crate) fn reference(target: &Value, role: Role, namespace: &str) -> Option<Reference> {
    let text = |key| target[key].as_str().filter(|text| !text.is_empty());
    let group = text("apiGroup").or_else(|| Some(text("apiVersion")?.split_once('/')?.0));
    Some(Reference {
        role: role.into(),
        group: group.unwrap_or_default().into(),
        kind: text("kind")?.into(),
        namespace: namespace.into(),
        name: text("name")?.into(),
        ..Reference::default()
    })
}

fn refer_to_class(object: &mut Object, fields: &Fields) {
    let Some(name) = fields.text(fields.either("spec.topology.class", "spec.topology.classRef.name")) else { return };
    let namespace = fields.text(fields.either("spec.topology.classNamespace", "spec.topology.classRef.namespace"));
    object.references.push(Reference {
        role: Role::Class.into(),
        group: Kind::ClusterClass.group().into(),
        kind: Kind::ClusterClass.name().into(),
        namespace: namespace.unwrap_or_else(|| object.namespace.clone()),
        name,
        ..Reference::default()
    });
}
