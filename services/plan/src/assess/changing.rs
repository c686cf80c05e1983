//! Whether a plan's other changes explain what the server has refused.

use std::collections::HashSet;

use capstan_api::plan::v1::Action;
use capstan_kube::{ApiError, Cause};
use capstan_object::{Id, Path, graph::is_webhook_configuration, meta, pod_template, references};
use parking_lot::Mutex;
use serde_json::Value;

use super::{Case, Look};
use crate::{
    live::Live,
    planner::{Planned, Planner},
};

/// The other changes of the plan.
pub struct Changing {
    /// The objects that are made, changed or deleted.
    ids: HashSet<Id>,
    /// The live state of the Services and webhook configurations that are deleted.
    deleted: Vec<Value>,
    /// The deleted Services that hold a port or an address which a write needs.
    in_the_way: Mutex<HashSet<Id>>,
}

impl Changing {
    pub fn new(planner: &Planner, looks: &[Look<'_>], departures: &[Planned]) -> Self {
        let written = looks.iter().filter_map(|look| match look {
            Look::Refused(case, _) => Some(case.wanted.id().clone()),
            Look::Decided(decision) => {
                decision.as_ref().as_ref().ok().filter(|planned| planned.acts()).map(Planned::id)
            }
        });
        let deleted: Vec<_> =
            departures.iter().filter(|planned| planned.change().action() == Action::Delete).map(Planned::id).collect();
        let relevant = deleted.iter().filter(|id| id.is("", "Service") || id.kind.ends_with("WebhookConfiguration"));
        Self {
            deleted: relevant.filter_map(|id| planner.live.found(id)).map(Live::parse).collect(),
            ids: written.chain(deleted).collect(),
            in_the_way: Mutex::default(),
        }
    }

    /// Whether a delete has to come before the writes.
    pub fn is_in_the_way(&self, id: &Id) -> bool {
        self.in_the_way.lock().contains(id)
    }

    fn make_way(&self, object: &Value) {
        self.in_the_way.lock().insert(Id::of(object));
    }

    /// Whether the webhook that is down is one that this apply changes, removes, or gives a new backend.
    pub fn repairs(&self, planner: &Planner, error: &ApiError, writing: bool) -> bool {
        let failed = |webhook: &&Value| error.message.contains(&format!("failed calling webhook {}", webhook["name"]));
        let has_it =
            |configuration: &Value| meta::items(&configuration["webhooks"]).iter().any(|webhook| failed(&webhook));
        if let Some(deleted) = self.deleted.iter().find(|configuration| has_it(configuration)) {
            if writing {
                self.make_way(deleted);
            }
            return true;
        }
        planner.objects.selected.iter().filter(|wanted| is_webhook_configuration(wanted.body())).any(|wanted| {
            let live = planner.live.found(wanted.id()).map(Live::parse).unwrap_or_default();
            let backends: Vec<_> = meta::items(&live["webhooks"]).iter().filter(failed).collect();
            let serves = |id: &Id| {
                let near =
                    backends.iter().any(|webhook| webhook["clientConfig"]["service"]["namespace"] == id.namespace);
                near && planner
                    .objects
                    .get(id)
                    .is_some_and(|other| id.is("", "Service") || pod_template(other.body()).is_some())
            };
            !backends.is_empty() && (self.ids.contains(wanted.id()) || self.ids.iter().any(serves))
        })
    }

    /// Why the server cannot judge the object until the other changes are made.
    pub(super) fn excuse(&self, case: &Case<'_>, error: &ApiError) -> Option<String> {
        let Case { planner, wanted, .. } = *case;
        let definition = planner.objects.definition(&wanted.resource).filter(|crd| self.ids.contains(crd.id()));
        if error.is_webhook_down() {
            let converts = definition.is_some() && error.message.contains("conversion webhook");
            return (converts || self.repairs(planner, error, true))
                .then(|| "this apply repairs a webhook that is down".into());
        }
        if definition.is_some() && (error.is_invalid() || error.is_schema_mismatch() || error.code == 400) {
            return Some("this apply changes its CRD".into());
        }
        if let Some(holder) = self.deleted.iter().find(|service| is_held_by(error, service, wanted.body())) {
            self.make_way(holder);
            return Some(format!("{} holds its port or address until it is deleted", Id::of(holder)));
        }
        // The server names what it misses, and the rules of a Role that the caller may not grant yet.
        let missed = |id: &Id| {
            let named = error.message.contains(&id.name)
                && (error.message.contains("not found") || error.message.contains("was found"));
            self.ids.contains(id)
                && (named || (id.kind.ends_with("Role") && error.message.contains("attempting to grant")))
        };
        let mut needs = references(wanted.body());
        needs.extend(
            wanted.id().is("", "Pod").then(|| Id::new("", "ServiceAccount", &wanted.id().namespace, "default")),
        );
        let needed = needs.into_iter().find(missed).filter(|_| error.is_forbidden() || error.is_not_found())?;
        Some(format!("this apply brings {needed}"))
    }
}

/// Whether the only complaint is a node port or an address that `holder` has.
pub(super) fn is_held_by(error: &ApiError, holder: &Value, body: &Value) -> bool {
    let spec = &holder["spec"];
    let ports = meta::items(&spec["ports"]).iter().map(|port| &port["nodePort"]);
    let held: Vec<_> =
        ports.chain([&spec["healthCheckNodePort"], &spec["clusterIP"]]).filter(|value| !value.is_null()).collect();
    let is_held = |cause: &Cause| {
        let field =
            cause.field.parse::<Path>().ok().and_then(|path| path.get(body)).unwrap_or(&body["spec"]["clusterIP"]);
        cause.message.contains("already allocated") && held.contains(&field.get(0).unwrap_or(field))
    };
    !error.causes.is_empty() && error.causes.iter().all(is_held)
}
