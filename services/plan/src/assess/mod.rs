//! The decision about each wanted object.
//!
//! The first look settles an object by its receipt or by a dry run. If the server refuses the dry run, a second look
//! follows once the other changes are known, since they may be what the object needs.

mod case;
mod changing;
mod conflicts;
mod faults;
mod hooks;
mod ignored;
mod ownership;
mod refusal;

use std::sync::Arc;

use capstan_api::{
    Result,
    plan::v1::{Action, Change, Check, HookPhase, Mode, Step},
};
use capstan_kube::{
    ApiError,
    write::{WriteError, Writer},
};
use capstan_object::receipt;
use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;
use tokio::{runtime::Handle, task::JoinSet};
use tracing::Instrument;

use self::case::Case;
pub use self::{changing::Changing, faults::faults_of, hooks::hook_looks, ignored::Autoscaled, refusal::second_look};
use crate::{
    live::Live,
    planner::{Planned, Planner, each},
    wanted::Wanted,
};

/// How often an object is read again because it changed between the read and the dry run.
const ATTEMPTS: usize = 10;
/// The fewest objects that are worth a task.
const BATCH: usize = 64;

/// How far the first look got.
pub enum Look<'a> {
    Decided(Box<Result<Planned>>),
    Refused(Box<Case<'a>>, ApiError),
}

impl From<Result<Planned>> for Look<'_> {
    fn from(decision: Result<Planned>) -> Self {
        Self::Decided(Box::new(decision))
    }
}

/// The first look at each of the selected objects in these places. Where the server is not asked, the work is all
/// ours, and is spread over the cores.
pub async fn first_looks(planner: &Arc<Planner>, places: Vec<usize>) -> Vec<Look<'_>> {
    let (unasked, asked): (Vec<_>, Vec<_>) =
        places.into_iter().partition(|&place| why_unasked(planner, &planner.objects.selected[place]).is_some());
    let mut tasks = JoinSet::new();
    let share = unasked.len().div_ceil(Handle::current().metrics().num_workers());
    for batch in unasked.chunks(share.max(BATCH)) {
        let (planner, batch) = (planner.clone(), batch.to_vec());
        let decide = async move {
            let looks = each(batch, |place| look_at(&planner, place)).await;
            let decided = looks.into_iter().map(|(place, look)| match look {
                Look::Decided(decision) => (place, decision),
                Look::Refused(_, error) => (place, Box::new(Err(error.into()))),
            });
            decided.collect::<Vec<_>>()
        };
        tasks.spawn(decide.in_current_span());
    }
    let (mut looks, batches) = tokio::join!(each(asked, |place| look_at(planner, place)), tasks.join_all());
    looks.extend(batches.into_iter().flatten().map(|(place, decision)| (place, Look::Decided(decision))));
    looks.sort_by_key(|(place, _)| *place);
    looks.into_iter().map(|(_, look)| look).collect()
}

fn look_at(planner: &Planner, place: usize) -> BoxFuture<'_, (usize, Look<'_>)> {
    first_look(planner, &planner.objects.selected[place], HookPhase::Unspecified).map(move |look| (place, look)).boxed()
}

/// Decides about an object as far as that is possible without knowing the other changes.
fn first_look<'a>(planner: &'a Planner, wanted: &'a Wanted, hook: HookPhase) -> BoxFuture<'a, Look<'a>> {
    // What a Namespace that is being deleted still holds will be gone by the time it is made again.
    let doomed = planner.new_namespaces.contains(&wanted.id().namespace);
    let live = if doomed { Ok(None) } else { planner.live.get(wanted.id()) };
    let state = live.as_ref().ok().and_then(|live| live.as_ref()?.plain_state.as_deref());
    if let Some(receipt) = state.map(|state| receipt::join(&wanted.digest, state))
        && is_plain(planner, wanted)
        && has_receipt(planner, wanted, &receipt)
    {
        return std::future::ready(Ok(by_receipt(planner, wanted, receipt)).into()).boxed();
    }
    async move {
        match live {
            Ok(live) => look(planner, wanted, hook, live.map(Live::parse), Writer::new(&planner.cluster).once()).await,
            Err(error) => Err(wanted.desired.blame(error.into()).into()).into(),
        }
    }
    .boxed()
}

/// Why no dry run of an object can be had, if that is known beforehand.
fn why_unasked(planner: &Planner, wanted: &Wanted) -> Option<&'static str> {
    if planner.job.read_only {
        Some("the plan is read-only")
    } else if !wanted.served {
        Some("this apply brings its kind")
    } else {
        planner.new_namespaces.contains(&wanted.id().namespace).then_some("this apply makes its Namespace")
    }
}

fn mode(planner: &Planner, wanted: &Wanted) -> Mode {
    let asked = [wanted.desired.directives.mode, planner.job.options.mode()];
    asked.into_iter().find(|mode| *mode != Mode::Unspecified && !wanted.is_hook()).unwrap_or(Mode::ServerSideApply)
}

fn is_plain(planner: &Planner, wanted: &Wanted) -> bool {
    mode(planner, wanted) == Mode::ServerSideApply && !wanted.desired.directives.hold && !sends_status(wanted)
}

fn sends_status(wanted: &Wanted) -> bool {
    wanted.desired.status.is_some() && !wanted.resource.has("status")
}

fn has_receipt(planner: &Planner, wanted: &Wanted, receipt: &str) -> bool {
    let stored = planner.inventory.members.get(wanted.id());
    !planner.job.options.thorough && !wanted.is_hook() && stored.is_some_and(|member| member.receipt == receipt)
}

/// A decision with no request to make yet.
fn decided(planner: &Planner, wanted: &Wanted, action: Action, reason: &str) -> Planned {
    let change = Change {
        object: Some(wanted.desired.reference()),
        action: action.into(),
        reason: reason.into(),
        origin: wanted.desired.origin.clone(),
        generated_name: wanted.desired.generated_name.clone(),
        ..Change::default()
    };
    let member = planner.inventory.members.contains_key(wanted.id());
    let step = Step { change: Some(change), manifest: Some(wanted.position as u32), member, ..Step::default() };
    Planned { step, ..Planned::default() }
}

const AS_WANTED: &str = "matches the source";

fn by_receipt(planner: &Planner, wanted: &Wanted, receipt: String) -> Planned {
    let mut planned = decided(planner, wanted, Action::Unchanged, AS_WANTED);
    planned.change_mut().set_check(Check::Receipt);
    planned.step.receipt = receipt;
    planned
}

async fn look<'a>(
    planner: &'a Planner,
    wanted: &'a Wanted,
    hook: HookPhase,
    mut live: Option<Value>,
    writer: Writer,
) -> Look<'a> {
    let failed = |error: WriteError| Err(wanted.desired.blame(error.into()).into()).into();
    for _ in 0..ATTEMPTS {
        let mut case = Case::new(planner, wanted, hook, live);
        if let Some(decision) = case.without_dry_run().await.transpose() {
            return decision.into();
        }
        match case.dry_run(&writer).await {
            Ok(result) => return Ok(case.conclude(result, Check::DryRun)).into(),
            Err(WriteError::Refused(error)) => return Look::Refused(Box::new(case), error),
            Err(WriteError::Changed) => match Live::get(&planner.cluster, &wanted.resource, wanted.id()).await {
                Ok(again) => live = again.as_ref().map(Live::parse),
                Err(error) => return failed(error.into()),
            },
        }
    }
    failed(WriteError::Changed)
}
