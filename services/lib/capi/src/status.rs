//! Where each version keeps the facts of a status.

use capstan_api::inspect::v1::{Failure, HealthCheck, LastRemediation, LegacyReplicas, Object, Replicas};

use crate::{Kind, conditions, fields::Fields};

/// Fills in what the status says. `kind` is `None` for a provider's object.
pub(crate) fn read(object: &mut Object, kind: Option<Kind>, fields: &Fields) {
    let observed = fields.read("status.observedGeneration", |value| value.as_i64()).filter(|&observed| observed > 0);
    // The contract does not ask providers for an observed generation.
    let seen = observed.is_some() || kind.is_none() && fields.has_status();
    let legacy = !fields.v1beta2 && seen && fields.get("status.v1beta2").is_none();
    object.stale = Some(observed.map_or(kind.is_some(), |observed| observed < object.generation));
    object.legacy = Some(legacy);
    let status = Status { fields, old: fields.either("status", "status.deprecated.v1beta1"), seen, legacy };

    object.legacy_conditions =
        conditions::read(fields, fields.either("status.conditions", "status.deprecated.v1beta1.conditions"));
    object.conditions = match legacy {
        true => object.legacy_conditions.clone(),
        false => conditions::read(fields, fields.either("status.v1beta2.conditions", "status.conditions")),
    };
    object.phase = fields.text("status.phase");
    let (reason, message) = (fields.text(&status.old("failureReason")), fields.text(&status.old("failureMessage")));
    object.failure = (reason.is_some() || message.is_some()).then_some(Failure { reason, message });

    let flag = |v1beta1, v1beta2| fields.flag(fields.either(v1beta1, v1beta2));
    let infrastructure = || flag("status.infrastructureReady", "status.initialization.infrastructureProvisioned");
    let bootstrap = || flag("status.bootstrapReady", "status.initialization.bootstrapDataSecretCreated");
    match kind {
        Some(Kind::Cluster) => {
            object.initialized =
                Some(flag("status.controlPlaneReady", "status.initialization.controlPlaneInitialized"));
            object.infrastructure_provisioned = Some(infrastructure());
            object.control_plane = Some(status.totals("controlPlane"));
            object.workers = Some(status.totals("workers"));
        }
        Some(Kind::KubeadmControlPlane) => {
            object.initialized = Some(flag("status.initialized", "status.initialization.controlPlaneInitialized"));
            object.current_version = fields.text("status.version");
            object.last_remediation = fields.get("status.lastRemediation").map(|_| LastRemediation {
                machine: fields.text("status.lastRemediation.machine"),
                time: fields.time(fields.either("status.lastRemediation.timestamp", "status.lastRemediation.time")),
                retry_count: fields.count_or_zero("status.lastRemediation.retryCount"),
            });
            status.replicas(object, &["ready", "unavailable", "updated"]);
        }
        Some(Kind::MachineDeployment) => status.replicas(object, &["ready", "available", "unavailable", "updated"]),
        Some(Kind::MachineSet) => status.replicas(object, &["ready", "available"]),
        Some(Kind::MachinePool) => {
            object.initialized = Some(bootstrap() && infrastructure());
            object.infrastructure_provisioned = Some(infrastructure());
            status.replicas(object, &["ready", "available", "unavailable"]);
        }
        Some(Kind::Machine) => {
            object.initialized = Some(bootstrap() && infrastructure());
            object.infrastructure_provisioned = Some(infrastructure());
            object.node = fields.text("status.nodeRef.name");
            object.current_version = fields.text("status.nodeInfo.kubeletVersion");
            object.certificates_expire_time = fields.time("status.certificatesExpiryDate");
            let updating = conditions::find(&object.conditions, "Updating").is_some_and(|it| it.status == "True");
            if updating && !fields.v1beta2 && object.phase() == "Running" {
                object.phase = Some("Updating".into());
            }
        }
        Some(Kind::KubeadmConfig) => {
            object.initialized = Some(flag("status.ready", "status.initialization.dataSecretCreated"));
        }
        Some(Kind::MachineHealthCheck) => {
            object.health_check = Some(HealthCheck {
                expected_machines: status.counter("status.expectedMachines"),
                current_healthy: status.counter("status.currentHealthy"),
                remediations_allowed: status.counter("status.remediationsAllowed"),
            });
        }
        Some(Kind::ClusterClass) => {}
        None => status.provider(object),
    }
}

struct Status<'a> {
    fields: &'a Fields<'a>,
    /// Where the fields from before Cluster API 1.9 are.
    old: &'static str,
    /// Whether a controller has written the status.
    seen: bool,
    legacy: bool,
}

impl Status<'_> {
    fn old(&self, field: &str) -> String {
        [self.old, ".", field].concat()
    }

    fn new_count(&self, field: &str) -> Option<i32> {
        self.fields.count(&[self.fields.either("status.v1beta2.", "status."), field].concat())
    }

    /// v1beta1 writes zero before anything is counted, and either version may leave a counted zero out.
    fn counter(&self, path: &str) -> Option<i32> {
        self.fields.count_or_zero(path).filter(|_| self.seen)
    }

    fn totals(&self, group: &str) -> Replicas {
        let count = |field| self.new_count(&format!("{group}.{field}"));
        Replicas {
            desired: count("desiredReplicas"),
            current: count("replicas"),
            ready: count("readyReplicas"),
            available: count("availableReplicas"),
            up_to_date: count("upToDateReplicas"),
        }
    }

    /// `old_counters` are those that the kind had before Cluster API 1.9.
    fn replicas(&self, object: &mut Object, old_counters: &[&str]) {
        let kept = !self.fields.v1beta2 || self.fields.get(self.old).is_some();
        let old = |name| match kept && old_counters.contains(&name) {
            true => self.counter(&self.old(&format!("{name}Replicas"))),
            false => None,
        };
        let old = LegacyReplicas {
            ready: old("ready"),
            available: old("available"),
            unavailable: old("unavailable"),
            updated: old("updated"),
        };
        let pick = |old, new| if self.legacy { old } else { self.new_count(new) };
        object.replicas = Some(Replicas {
            desired: self.fields.count("spec.replicas"),
            current: self.counter("status.replicas"),
            ready: pick(old.ready, "readyReplicas"),
            available: pick(old.available, "availableReplicas"),
            up_to_date: pick(old.updated, "upToDateReplicas"),
        });
        object.legacy_replicas = Some(old).filter(|old| *old != LegacyReplicas::default());
    }

    /// The contracts for infrastructure, bootstrap and control planes each have their own flag, and no clash.
    fn provider(&self, object: &mut Object) {
        let flags = [
            "status.initialization.provisioned",
            "status.initialization.dataSecretCreated",
            "status.initialization.controlPlaneInitialized",
            "status.initialized",
            "status.ready",
        ];
        object.initialized = Some(flags.iter().any(|path| self.fields.flag(path)));
        object.current_version = self.fields.text("status.version");
        if self.fields.get("spec.replicas").is_some() {
            let written = |name: &&str| self.fields.get(&self.old(&format!("{name}Replicas"))).is_some();
            let counters: Vec<_> =
                ["ready", "available", "unavailable", "updated"].into_iter().filter(written).collect();
            self.replicas(object, &counters);
        }
    }
}
