//! What to make of a dry run that the server refused.

use std::{
    collections::HashSet,
    sync::{Mutex, PoisonError},
};

use capstan_api::{
    Error, Fault, Reason, Result,
    plan::v1::{Action, Check},
};
use capstan_cluster::{
    ApiError, Cause,
    write::{WriteError, Writer},
};
use capstan_object::{Id, Path, Segment, graph::is_webhook_configuration, managed, meta, pod_template, references};
use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;

use super::{Case, Look, look};
use crate::{
    live::Live,
    planner::{Planned, Planner},
    prune,
};

/// How the server, and the CEL rules of CRDs, say that a field cannot change.
const IMMUTABLE: &[&str] = &[
    "immutable",
    "may not change",
    "cannot change",
    "not be changed",
    "are forbidden",
    "not be less than previous",
    "not be less than status",
];
/// A longer message quotes a whole value, of which only the start is kept.
const MAX_MESSAGE: usize = 400;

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
        self.in_the_way.lock().unwrap_or_else(PoisonError::into_inner).contains(id)
    }

    fn make_way(&self, object: &Value) {
        self.in_the_way.lock().unwrap_or_else(PoisonError::into_inner).insert(Id::of(object));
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
    fn excuse(&self, case: &Case<'_>, error: &ApiError) -> Option<String> {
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

/// Finishes what the first look left open.
pub fn second_look<'a>(planner: &'a Planner, look: Look<'a>, changing: &'a Changing) -> BoxFuture<'a, Result<Planned>> {
    match look {
        Look::Decided(decision) => std::future::ready(*decision).boxed(),
        Look::Refused(case, error) => resolve(planner, *case, error, changing).boxed(),
    }
}

async fn resolve<'a>(
    planner: &'a Planner,
    mut case: Case<'a>,
    mut error: ApiError,
    changing: &Changing,
) -> Result<Planned> {
    let (wanted, writer) = (case.wanted, Writer::new(&planner.cluster));
    let mut retried = false;
    loop {
        if let Some(why) = changing.excuse(&case, &error) {
            return case.unconfirmed(&why).await;
        }
        if error.is_passing() && !std::mem::replace(&mut retried, true) {
            match look(planner, wanted, case.hook, case.live, writer.clone()).await {
                Look::Decided(decision) => return *decision,
                Look::Refused(again, refusal) => (case, error) = (*again, refusal),
            }
            continue;
        }
        let claims = case.claim_leftovers(&error);
        let empties = error.is_invalid() && case.find_emptied(true).await;
        if !claims && !empties && !case.turn_to_recreate(&error).await? {
            let hinted = |fault: Fault| {
                if is_immutable(&fault.message) { fault.with_hint("replace the object with --recreate") } else { fault }
            };
            let faults = faults_of(error).into_iter().map(|fault| wanted.desired.blame(hinted(fault)));
            return Error::check(faults.collect()).map(|()| Planned::default());
        }
        match case.dry_run(&writer).await {
            Ok(result) => return Ok(case.conclude(result, Check::DryRun)),
            Err(WriteError::Refused(refusal)) => error = refusal,
            Err(changed) => return Err(wanted.desired.blame(changed.into()).into()),
        }
    }
}

fn is_immutable(message: &str) -> bool {
    IMMUTABLE.iter().any(|words| message.contains(words))
}

impl Case<'_> {
    /// Claims the defaults that the manifest's new values rule out, such as `rollingUpdate` under `type: Recreate`.
    fn claim_leftovers(&mut self, error: &ApiError) -> bool {
        let Some(live) = self.live.as_ref().filter(|_| self.recreate.is_none()) else { return false };
        let is_leftover = |path: &Path| {
            let mut others = managed::entries(live)
                .filter(|entry| !entry.is_capstan() && !entry.becomes_ours(&self.instruction.take_over));
            path.0.iter().all(|segment| matches!(segment, Segment::Field(_)))
                && path.get(live).is_some()
                && path.get(self.wanted.body()).is_none()
                && !others.any(|entry| entry.under(path, live).is_some())
                && !self.instruction.claimed.contains(&path.to_string())
        };
        let ruled_out = error.causes.iter().filter(|cause| !is_immutable(&cause.message));
        let leftovers: Vec<_> = ruled_out.filter_map(|cause| cause.field.parse().ok()).filter(is_leftover).collect();
        self.instruction.claimed.extend(leftovers.iter().map(Path::to_string));
        !leftovers.is_empty()
    }

    /// Turns the update into a recreate if that is allowed. The next dry run shows whether anything else is wrong.
    async fn turn_to_recreate(&mut self, error: &ApiError) -> Result<bool> {
        let options = &self.planner.job.options;
        let allowed = self.recreate.is_none() && (options.recreate || self.wanted.desired.directives.recreate);
        let fixed = error.causes.iter().find(|cause| error.is_invalid() && is_immutable(&cause.message));
        let (Some(cause), Some(live), true) = (fixed, &self.live, allowed) else { return Ok(false) };
        if !options.allow_data_loss
            && let Some(loss) = prune::owns_claims(self.planner, live).await
        {
            return Err(self
                .wanted
                .desired
                .blame(prune::needs_consent(format!("would be deleted, and {loss}")))
                .into());
        }
        self.recreate = Some(format!("{} cannot change in place", cause.field));
        Ok(true)
    }
}

pub(super) fn no_namespace(namespace: &str) -> Fault {
    let message = format!("the namespace {namespace:?} does not exist, and is not in the source");
    Fault::new(Reason::NotFound, message).with_hint("add its Namespace to the source, or create it first")
}

/// A fault for each thing that the server finds wrong.
pub fn faults_of(error: ApiError) -> Vec<Fault> {
    let whole = Fault::from(error.clone());
    if let Some(name) = error.message.strip_prefix("namespaces \"").and_then(|rest| rest.strip_suffix("\" not found")) {
        return vec![no_namespace(name)];
    }
    if error.is_schema_mismatch()
        && let Some((_, problems)) = error.message.split_once("): ")
    {
        let problems = problems.trim_start_matches("errors:").lines().map(str::trim).filter(|line| !line.is_empty());
        let fault = |problem: &str| match problem.split_once(": ") {
            // The rest of such a line is the value in Go's notation.
            Some((field, message)) => {
                let message = message.split_once(", got &").map_or(message, |(expected, _)| expected);
                Fault::new(whole.reason(), message).in_field(field.trim_start_matches('.'))
            }
            None => Fault::new(whole.reason(), problem),
        };
        return problems
            .map(fault)
            .chain(std::iter::once(whole.clone()).filter(|_| error.message.ends_with("): ")))
            .collect();
    }
    if error.is_forbidden() && error.message.contains("\" cannot ") {
        return vec![whole.with_hint("a dry run needs the right to write; `plan --read-only` does not")];
    }
    if !error.is_invalid() || error.causes.iter().all(|cause| cause.field.is_empty()) {
        return vec![whole];
    }
    let fault = |cause: &Cause| {
        let field = if cause.field == "<nil>" { "" } else { &cause.field };
        Fault::new(whole.reason(), shortened(&cause.message)).in_field(field)
    };
    itertools::Itertools::dedup(error.causes.iter().map(fault)).collect()
}

fn shortened(message: &str) -> String {
    if message.len() <= MAX_MESSAGE {
        return message.into();
    }
    let end = message.ceil_char_boundary(message.len() - MAX_MESSAGE / 2);
    format!("{} … {}", &message[..message.floor_char_boundary(MAX_MESSAGE / 2)], &message[end..])
}
