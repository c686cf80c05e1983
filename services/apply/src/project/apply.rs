//! Applies the sets of a project, once all have a valid plan.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use capstan_api::{
    Call, Result,
    apply::v1::{
        ApplyResponse, Event, ObjectResult, Outcome, RolloutResponse, Totals, event::Kind, rollout_response::News,
    },
    fleet::Operation,
    plan::v1::{HookPhase, PlanResponse},
    reply::batches,
};
use tokio::time::{Instant, sleep, timeout};

use super::{
    plan::{self, Planned},
    schedule,
    visit::{End, Run},
};
use crate::fleet::Seen;

/// How long the API server gets to serve the kinds of new CRDs. After that, a set that needs one says so itself.
const SERVING: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(50);

/// How the apply of a set has ended.
struct Applied {
    end: End,
    /// When, if it has changed anything.
    changed: Option<Instant>,
}

/// Plans the sets `taken`, and applies them if every plan is valid.
pub async fn all(run: &Arc<Run>, taken: &[usize]) -> Result<()> {
    let plans = plan::all(run, taken).await?;
    if let Some(invalid) = taken.iter().find(|set| plans[set].end.stops_others()) {
        let stopped = End::Stopped(format!("nothing was applied, since {} has no valid plan", run.name(*invalid)));
        for set in taken {
            let Planned { end, has_changes, .. } = &*plans[set];
            run.finish(*set, if end.stops_others() { end } else { &stopped }, *has_changes).await?;
        }
        return Ok(());
    }
    let call = Call { shared: run.call.shared.after(Some(Instant::now())), ..run.call.clone() };
    let start = |set, before: &[_]| one(run.clone(), call.clone(), set, plans[&set].clone(), before.to_vec());
    schedule::each(taken, |set| run.project.order.before(set), run.project.parallel, start).await.map(drop)
}

#[tracing::instrument(name = "apply set", skip_all, fields(set = run.name(set)))]
async fn one(
    run: Arc<Run>,
    call: Call,
    set: usize,
    planned: Arc<Planned>,
    before: Vec<(usize, Arc<Applied>)>,
) -> Result<Applied> {
    let (declared, mut seen) = (&run.project.sets[set], Seen::default());
    let changed = before.iter().filter_map(|(_, applied)| applied.changed).max();
    let apply = &declared.apply;
    let asks_more = apply.wait || apply.rollback_on_failure || apply.history_limit.is_some();
    let end = match (before.iter().find(|(_, applied)| applied.end.stops_others()), &planned.clusters[..]) {
        (Some((other, _)), _) => End::Stopped(format!("it depends on {}, which has failed", run.name(*other))),
        (None, [(_, plan)]) if plan.settled && changed.is_none() && !asks_more && declared.fleet.is_none() => {
            for events in batches(events_of_no_change(plan)) {
                let news = Some(News::Progress(ApplyResponse { events, ..Default::default() }));
                run.tell(set, Some(RolloutResponse { news, ..Default::default() })).await?;
            }
            End::Done(0)
        }
        _ if declared.needs_approval && planned.saved.is_empty() => planned.end.clone(),
        _ => {
            // One that needs an approval and has none was found unchanged, and is held to that.
            let approval = run.project.approval(set).or_else(|| declared.needs_approval.then(|| planned.saved.clone()));
            let call = Call { shared: call.shared.after(changed), ..call };
            let take = |part: RolloutResponse| {
                part.news.iter().for_each(|news| seen.take(news));
                Some(part)
            };
            run.visit(set, Operation::Apply(declared.apply.clone()).approved(approval), &call, take).await
        }
    };
    if matches!(end, End::Done(_)) && run.project.order.needs.iter().any(|needs| needs.contains(&set)) {
        timeout(SERVING, Box::pin(until_served(&run, set, &planned))).await.ok();
    }
    run.finish(set, &end, seen.has_changes).await?;
    Ok(Applied { end, changed: seen.has_changes.then(Instant::now) })
}

/// What an apply would say of a plan that is settled.
fn events_of_no_change(plan: &PlanResponse) -> Vec<Event> {
    let members = || plan.changes.iter().filter(|change| change.hook() == HookPhase::Unspecified);
    let results = members().map(|change| {
        let (object, action) = (change.object.clone(), change.action);
        Kind::Result(ObjectResult { object, action, outcome: Outcome::Done.into(), ..Default::default() })
    });
    let totals = Kind::Totals(Totals { unchanged: members().count() as u32, ..Totals::default() });
    let kinds = plan.summary.clone().map(Kind::Plan).into_iter().chain(results).chain([totals]);
    kinds.map(|kind| Event { kind: Some(kind) }).collect()
}

/// Waits until the kinds that a set has brought are served. An apply does so only for those that it uses itself.
async fn until_served(run: &Run, set: usize, planned: &Planned) -> Result<()> {
    let mut brought = BTreeMap::<&str, Vec<(&str, &str)>>::new();
    for provision in planned.provisions().filter(|provision| !provision.apis.is_empty()) {
        brought
            .entry(&provision.cluster)
            .or_default()
            .extend(provision.apis.iter().filter_map(|api| api.rsplit_once('/')));
    }
    for (cluster, kinds) in brought {
        let cluster = run.places[&set].site.connector.connect_to(&run.call, cluster).await?;
        loop {
            let served = cluster.rediscover().await?;
            if kinds.iter().all(|(api_version, kind)| served.find(api_version, kind).is_some()) {
                break;
            }
            sleep(PAUSE).await;
        }
    }
    Ok(())
}
