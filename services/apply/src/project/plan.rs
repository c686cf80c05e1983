//! Plans the sets of a project, each in the light of what its dependencies will bring.

use std::{sync::Arc, time::Duration};

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::{
        Activity, ApplyResponse, Event, Progress, ProjectPlan, RolloutResponse, event::Kind, rollout_response::News,
    },
    build::v1::Provision,
    fleet::Operation,
    plan::v1::{Change, PlanRequest, PlanResponse, Retry},
};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::{
    claims::Claims,
    expected::{self, Dependency},
    markdown::Report,
    request::Work,
    schedule::{self, Ended},
    visit::{End, Run},
};

/// What a set's plan has come to.
pub struct Planned {
    pub end: End,
    pub has_changes: bool,
    /// Its saved plan, if one was asked for.
    pub saved: String,
    /// The whole reply for each cluster, by the name that provisions give it. Of a plan that was passed on, only what
    /// other sets need.
    pub clusters: Vec<(String, PlanResponse)>,
    /// What it was planned in the light of.
    expected: Vec<Provision>,
}

impl Planned {
    pub fn provisions(&self) -> impl Iterator<Item = &Provision> {
        self.clusters.iter().flat_map(|(_, plan)| &plan.provisions)
    }

    pub fn report<'a>(&'a self, name: &'a str) -> Report<'a> {
        let texts = self.clusters.iter().map(|(_, plan)| &*plan.markdown).collect();
        Report { name, is_valid: !self.end.stops_others(), has_changes: self.has_changes, texts }
    }

    /// Keeps what it needs of a part of the reply, and gives what the caller is to see.
    fn take(&mut self, mut part: RolloutResponse, own_cluster: &str, is_shown: bool) -> Option<RolloutResponse> {
        self.saved += &std::mem::take(&mut part.saved_plan);
        let Some(News::Plan(plan)) = &mut part.news else { return Some(part).filter(|_| is_shown) };
        self.has_changes |= plan.summary.as_ref().is_some_and(|summary| summary.has_changes);
        let saved = std::mem::take(&mut plan.saved_plan);
        // A fleet's comes at the end, for all its clusters.
        self.saved += if part.cluster.is_empty() { &saved } else { "" };

        let cluster = if part.cluster.is_empty() { own_cluster } else { &part.cluster };
        let known = self.clusters.iter().rposition(|(known, _)| known == cluster).unwrap_or(self.clusters.len());
        self.clusters.extend((known == self.clusters.len()).then(|| (cluster.into(), PlanResponse::default())));
        let whole = &mut self.clusters[known].1;
        whole.provisions.append(&mut plan.provisions);
        whole.markdown += &std::mem::take(&mut plan.markdown);
        whole.settled |= std::mem::take(&mut plan.settled);
        whole.summary = plan.summary.clone().or(whole.summary.take());
        whole.changes.extend(plan.changes.iter().map(|change| Change {
            object: change.object.clone(),
            action: change.action,
            hook: change.hook,
            ..Default::default()
        }));
        if is_shown {
            return (*plan != PlanResponse::default()).then_some(part);
        }
        let events: Vec<_> = std::mem::take(&mut plan.retries).into_iter().map(retrying).collect();
        let news = (!events.is_empty()).then(|| News::Progress(ApplyResponse { events, ..Default::default() }))?;
        Some(RolloutResponse { news: Some(news), ..part })
    }
}

fn retrying(Retry { object, message }: Retry) -> Event {
    Event { kind: Some(Kind::Progress(Progress { object, activity: Activity::Retrying.into(), message })) }
}

/// Plans the sets `taken`. If the plans are what the caller has asked for, they are sent, each with its result.
#[tracing::instrument(name = "plan sets", skip_all, fields(sets = taken.len()))]
pub async fn all(run: &Arc<Run>, taken: &[usize]) -> Result<Ended<Planned>> {
    let claims = Arc::default();
    let start = |set, before: &[_]| one(run.clone(), set, before.to_vec(), Arc::clone(&claims));
    schedule::each(taken, |set| run.project.order.before(set), run.project.parallel, start).await
}

#[tracing::instrument(name = "plan set", skip_all, fields(set = run.name(set)))]
async fn one(
    run: Arc<Run>,
    set: usize,
    before: Vec<(usize, Arc<Planned>)>,
    claims: Arc<Mutex<Claims>>,
) -> Result<Planned> {
    let mut planned = Planned {
        end: End::Done(0),
        has_changes: false,
        saved: String::new(),
        clusters: Vec::new(),
        expected: Vec::new(),
    };
    let (declared, place) = (&run.project.sets[set], &run.places[&set]);
    let timeout = declared.apply.timeout.and_then(|timeout| Duration::try_from(timeout).ok());
    // That of a fleet is for each cluster.
    let deadline = timeout.filter(|_| declared.fleet.is_none()).and_then(|timeout| Instant::now().checked_add(timeout));
    planned.end = match (before.iter().find(|(_, plan)| plan.end.stops_others()), deadline) {
        (Some((other, _)), _) => End::Stopped(format!("it depends on {}, which has no valid plan", run.name(*other))),
        (None, None) => ask(&run, set, &before, &mut planned).await,
        (None, Some(deadline)) => {
            timeout_at(deadline, ask(&run, set, &before, &mut planned)).await.unwrap_or_else(|_| {
                End::Failed(
                    Fault::new(Reason::TimedOut, "the time ran out").with_hint("Allow more with --timeout.").into(),
                )
            })
        }
    };
    match &planned.end {
        End::Done(_) => {
            let mut faults = claims.lock().enter(&declared.name, &place.server, &planned.clusters);
            if planned.has_changes && declared.needs_approval && matches!(run.project.work, Work::Apply(None)) {
                let fault = Fault::new(Reason::ConsentRequired, "it has changes, and they need an approval");
                faults
                    .push(fault.with_hint("Answer on a terminal, or pass what `capstan plan --save` wrote to --plan."));
            }
            planned.end = Error::check(faults).map_or_else(End::Failed, |()| planned.end.clone());
        }
        End::Failed(error) if before.iter().any(|(_, plan)| plan.has_changes) => {
            planned.end = End::Failed(error.clone().map(advise));
        }
        End::Absent(_) => planned.saved.clear(),
        _ => {}
    }
    if matches!(run.project.work, Work::Plan(_)) {
        run.finish(set, &planned.end, planned.has_changes).await?;
    }
    Ok(planned)
}

async fn ask(run: &Run, set: usize, before: &[(usize, Arc<Planned>)], planned: &mut Planned) -> End {
    let (declared, place) = (&run.project.sets[set], &run.places[&set]);
    let dependencies = before.iter().map(|(other, plan)| Dependency {
        set: &run.project.sets[*other],
        place: &run.places[other],
        provisions: plan.provisions().collect(),
        expected: &plan.expected,
    });
    planned.expected = match Box::pin(expected::of(declared, place, dependencies.collect(), &run.call)).await {
        Ok(expected) => expected,
        Err(error) => return End::Failed(error),
    };
    let request = PlanRequest { expected: planned.expected.clone(), provisions: true, ..declared.plan() };
    let (request, is_shown) = match run.project.work {
        Work::Plan(ProjectPlan { read_only, save, markdown }) => {
            (PlanRequest { read_only, save, markdown, ..request }, true)
        }
        _ => (PlanRequest { brief: true, save: declared.needs_approval, ..request }, false),
    };
    let operation = Operation::Plan(request).approved(run.project.approval(set));
    run.visit(set, operation, &run.call, |part| planned.take(part, &place.cluster, is_shown)).await
}

/// What a dependency's operator makes at run time is in no plan.
fn advise(fault: Fault) -> Fault {
    match fault.reason() {
        Reason::UnknownKind if !fault.hint.starts_with("it has ") => {
            fault.with_hint("no dependency has its CRD; if one installs it as it runs, apply that first with --only")
        }
        _ => fault,
    }
}
