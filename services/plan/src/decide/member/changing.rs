//! Whether a plan's other changes explain what the server has refused.

use std::{collections::HashSet, sync::OnceLock};

use capstan_kube::{ApiError, Cause, Refusal};
use capstan_object::{Id, Path, Reference, graph::is_webhook_configuration, meta, needs, pod_template, references};
use serde_json::Value;

use crate::decide::{live::Live, objects::Resolved, snapshot::Snapshot};

/// The other changes of the plan.
#[derive(Default)]
pub struct Changing {
    /// The objects that are made, changed or deleted.
    ids: HashSet<Id>,
    /// The live state of the Services and webhook configurations that are deleted.
    deleted: Vec<Value>,
    /// What the objects that are changed or deleted need now.
    needed: OnceLock<Vec<Reference>>,
}

/// Why the server cannot judge an object until the other changes are made.
#[derive(Debug, PartialEq)]
pub struct Excuse {
    pub why: String,
    /// The member whose delete has to come first.
    pub obstacle: Option<Id>,
}

impl Excuse {
    fn new(why: impl Into<String>, obstacle: Option<&Value>) -> Option<Self> {
        Some(Self { why: why.into(), obstacle: obstacle.map(Id::of) })
    }
}

impl Changing {
    pub fn new<'a>(snapshot: &Snapshot, written: impl Iterator<Item = &'a Id>, deleted: &[&'a Id]) -> Self {
        let relevant = deleted.iter().filter(|id| id.is("", "Service") || id.kind.ends_with("WebhookConfiguration"));
        Self {
            deleted: relevant.filter_map(|id| snapshot.live.found(id)).map(Live::parse).collect(),
            ids: written.chain(deleted.iter().copied()).cloned().collect(),
            needed: OnceLock::new(),
        }
    }

    /// Whether an object that now needs this one is changed or deleted first.
    pub fn releases(&self, snapshot: &Snapshot, id: &Id) -> bool {
        let changed = || self.ids.iter().filter_map(|id| snapshot.live.found(id));
        let needed = self.needed.get_or_init(|| changed().flat_map(|live| needs(&live.parse())).collect());
        needed.iter().any(|need| need.matches(id))
    }

    /// The excuse, if the webhook that is down is one that this apply changes, removes, or gives a new backend.
    pub fn repair(&self, snapshot: &Snapshot, error: &ApiError) -> Option<Excuse> {
        let why = "this apply repairs a webhook that is down";
        let failed = |webhook: &&Value| webhook["name"].as_str().is_some_and(|name| error.failed_calling(name));
        let has_it = |configuration: &&Value| meta::items(&configuration["webhooks"]).iter().any(|one| failed(&one));
        if let Some(deleted) = self.deleted.iter().find(has_it) {
            return Excuse::new(why, Some(deleted));
        }
        let is_repaired = |object: &Resolved| {
            let live = snapshot.live.found(object.id()).map(Live::parse).unwrap_or_default();
            let backends: Vec<_> = meta::items(&live["webhooks"]).iter().filter(failed).collect();
            let is_backend = |other: &Resolved| other.id().is("", "Service") || pod_template(other.body()).is_some();
            let serves = |id: &Id| {
                backends.iter().any(|webhook| webhook["clientConfig"]["service"]["namespace"] == id.namespace)
                    && snapshot.objects.get(id).is_some_and(is_backend)
            };
            !backends.is_empty() && (self.ids.contains(object.id()) || self.ids.iter().any(serves))
        };
        let mut configurations = snapshot.objects.selected.iter().filter(|one| is_webhook_configuration(one.body()));
        Excuse::new(why, None).filter(|_| configurations.any(is_repaired))
    }

    /// The excuse for the refusal of a write, if there is one.
    pub fn excuse(&self, snapshot: &Snapshot, object: &Resolved, error: &ApiError) -> Option<Excuse> {
        let redefined = snapshot.objects.definition(&object.resource).is_some_and(|crd| self.ids.contains(crd.id()));
        let expected = &snapshot.scope.expected;
        match error.refusal() {
            Refusal::WebhookDown => {
                let by_another = Excuse::new("a dependency may repair a webhook that is down", None);
                return self.repair(snapshot, error).or(by_another.filter(|_| expected.may_repair_webhooks()));
            }
            Refusal::Invalid | Refusal::SchemaMismatch | Refusal::ConversionDown
                if expected.definition(&object.resource).is_some() =>
            {
                return Excuse::new("a dependency changes its CRD", None);
            }
            Refusal::ConversionDown if redefined => {
                return Excuse::new("this apply repairs a webhook that is down", None);
            }
            Refusal::Invalid | Refusal::SchemaMismatch if redefined => {
                return Excuse::new("this apply changes its CRD", None);
            }
            _ => {}
        }
        if let Some(holder) = self.deleted.iter().find(|service| is_held_by(error, service, object.body())) {
            return Excuse::new(
                format!("{} holds its port or address until it is deleted", Id::of(holder)),
                Some(holder),
            );
        }
        // The server names what it misses, and the rules of a Role that the caller may not grant yet.
        let is_missed = |id: &Id| {
            (self.ids.contains(id) || expected.ids.contains(id))
                && (error.misses(&id.name) || (id.kind.ends_with("Role") && error.refusal() == Refusal::Escalation))
        };
        let account =
            object.id().is("", "Pod").then(|| Id::new("", "ServiceAccount", &object.id().namespace, "default"));
        let missed = references(object.body()).into_iter().chain(account).find(is_missed)?;
        let who = if self.ids.contains(&missed) { "this apply" } else { "a dependency" };
        Excuse::new(format!("{who} brings {missed}"), None)
    }
}

/// Whether the only complaint is a node port or an address that `holder` has.
pub fn is_held_by(error: &ApiError, holder: &Value, body: &Value) -> bool {
    let spec = &holder["spec"];
    let ports = meta::items(&spec["ports"]).iter().map(|port| &port["nodePort"]);
    let held: Vec<_> =
        ports.chain([&spec["healthCheckNodePort"], &spec["clusterIP"]]).filter(|value| !value.is_null()).collect();
    let is_held = |cause: &Cause| {
        let field =
            cause.field.parse::<Path>().ok().and_then(|path| path.get(body)).unwrap_or(&body["spec"]["clusterIP"]);
        cause.is_allocated() && held.contains(&field.get(0).unwrap_or(field))
    };
    !error.causes.is_empty() && error.causes.iter().all(is_held)
}
