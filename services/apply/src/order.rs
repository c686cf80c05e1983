//! A checked request for a run, from its connection to the rollback that may follow its failure.

use std::{sync::Arc, time::Duration};

use capstan_api::{
    Call, Channel, Error, Fault, Reason, Result,
    apply::v1::{Activity, Event, HealthCheck},
    blocking,
    build::v1::Source,
    plan::v1::{Job, Options},
    reply::{self, Reply, Sender, Stream},
};
use capstan_kube::{Cluster, Connector};
use capstan_object::{SetName, health::Checks};
use capstan_state::{Lease, inventory::Inventory};
use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::Response;
use tracing::{Instrument, instrument};

use crate::{
    health::Inspector,
    report::Report,
    revisions::{
        message, owner,
        restore::{self, Restored, Rollback, Touched},
    },
    run::{Failure, Kind, Run, Wishes},
    sets,
};

/// Of what a request says of its source's revision.
pub const MAX_REVISION_BYTES: usize = 500;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
/// A run ends this long before its caller's deadline, at most, so that the causes of a timeout still arrive.
const REPORTING: Duration = Duration::from_secs(5);

/// What every run is carried out with.
#[derive(Clone)]
pub struct Runner {
    pub connector: Connector,
    pub build: Channel,
    pub plan: Channel,
    pub inspect: Channel,
    pub runs: TaskTracker,
}

/// What an apply, a rollback and a destroy ask for alike.
pub struct Order {
    pub call: Call,
    pub work: Work,
    pub job: Job,
    pub timeout: Duration,
    pub checks: Vec<HealthCheck>,
    pub wishes: Wishes,
}

/// What the set is to become.
pub enum Work {
    Apply(Box<Source>),
    /// This revision, or for 0 the default one.
    Rollback(u32),
    Destroy,
}

/// An order whose work is under way.
struct Errand {
    runner: Runner,
    call: Call,
    cluster: Cluster,
    set: Option<SetName>,
    checks: Arc<Checks>,
    wishes: Wishes,
    report: Report,
    cancel: CancellationToken,
    handover: Arc<Mutex<Option<Lease>>>,
}

impl Runner {
    /// Carries an order out, and streams its events.
    pub fn stream<T: Reply>(&self, order: Order, wrap: fn(Vec<Event>) -> T) -> Response<Stream<T>> {
        let runner = self.clone();
        reply::stream(move |out: Sender<T>| async move {
            let ((report, mut events), cancel) = (Report::new(), CancellationToken::new());
            let _cancel_on_leaving = cancel.clone().drop_guard();
            let run = runner.runs.clone().spawn(runner.run(order, report, cancel).in_current_span());
            let mut batch = Vec::new();
            while events.recv_many(&mut batch, 4096).await > 0 {
                out.send_all(std::mem::take(&mut batch), wrap).await?;
            }
            run.await.map_err(|error| Error::new(Reason::Internal, error.to_string()))?
        })
    }

    pub fn inspector(&self, call: &Call, workload_cluster: String, watch: bool) -> Inspector {
        Inspector { channel: self.inspect.clone(), call: call.clone(), workload_cluster, watch }
    }

    /// Connects for a call that has no timeout of its own.
    pub async fn connect(&self, call: Call, cluster: &str) -> Result<Cluster> {
        self.connector.connect_to(&Call { deadline: Some(deadline(&call, DEFAULT_TIMEOUT, 1)), ..call }, cluster).await
    }

    /// Works out a rollback by hand, which the ManifestSet `asking` may have asked for.
    pub async fn restore(
        &self,
        call: &Call,
        (cluster, set): (&Cluster, &SetName),
        number: u32,
        options: Options,
        asking: &str,
    ) -> Result<Restored> {
        let inventory = Inventory::existing(cluster, set).await?;
        let (target, place) = (restore::target(&inventory.history, set, number)?, options.cluster.clone());
        let unopposed = async {
            let management = if place.is_empty() { cluster.clone() } else { self.connect(call.clone(), "").await? };
            owner::check(&management, &place, set, &inventory.history, asking).await
        };
        Ok(tokio::try_join!(biased; unopposed, restore::restore((cluster, set), &inventory, target, None, options))?.1)
    }

    async fn run(self, order: Order, report: Report, cancel: CancellationToken) -> Result<()> {
        let Order { call, work, job, timeout, checks, wishes } = order;
        // A rollback must fit before the caller's deadline too.
        let first = deadline(&call, timeout, 1 + u32::from(job.rollback_on_failure));
        let checks = Arc::new(blocking(move || Checks::compile(&checks)).await??);
        let options = job.options.clone().unwrap_or_default();
        let cluster = self
            .connector
            .connect_to(&Call { deadline: Some(first), ..call.clone().unshared() }, &options.cluster)
            .await?;
        let set = (!job.set.is_empty()).then(|| sets::name(&cluster, &job.set, &options.namespace)).transpose()?;
        let errand =
            Errand { runner: self, call, cluster, set, checks, wishes, report, cancel, handover: Arc::default() };
        let outcome = match (work, &errand.set) {
            (Work::Apply(source), _) => errand.perform(job.clone(), Some(*source), None, first).await,
            (Work::Rollback(number), Some(set)) => {
                let Errand { runner, call, cluster, wishes, .. } = &errand;
                let restored = runner.restore(call, (cluster, set), number, options, &wishes.manifest_set).await?;
                errand.report.rollback(message::of(&restored.rollback.target));
                return errand.put_back(job, restored, first).await;
            }
            _ => errand.perform(job.clone(), None, None, first).await,
        };
        let outcome = match (outcome, &errand.set) {
            (Err(Failure { error, touched: Some(touched) }), Some(set)) if job.rollback_on_failure => {
                let deadline = deadline(&errand.call, timeout, 1);
                Err(with_sequel(error, errand.recover(set, job, touched, deadline).await))
            }
            (outcome, _) => outcome.map_err(|failure| failure.error),
        };
        let unused = errand.handover.lock().take();
        OptionFuture::from(unused.map(Lease::release)).await;
        outcome
    }
}

impl Errand {
    async fn perform(
        &self,
        job: Job,
        source: Option<Source>,
        rollback: Option<Rollback>,
        deadline: Instant,
    ) -> Result<(), Failure> {
        let (call, options) =
            (Call { deadline: Some(deadline), ..self.call.clone() }, job.options.clone().unwrap_or_default());
        let run = Run {
            kind: match job.destroy {
                true => Kind::Destroy,
                false if options.selector.is_empty() => Kind::Apply,
                false => Kind::PartialApply,
            },
            inspector: self.runner.inspector(&call, options.cluster.clone(), true),
            cluster: self.cluster.with_deadline(Some(deadline)),
            set: self.set.clone(),
            wait: job.waits,
            handover: self.handover.clone(),
            rolls_back: job.rollback_on_failure && rollback.is_none(),
            checks: self.checks.clone(),
            wishes: self.wishes.clone(),
            report: self.report.clone(),
            cancel: self.cancel.clone(),
            call,
            deadline,
            options,
            rollback,
        };
        Box::pin(run.perform((self.runner.build.clone(), self.runner.plan.clone()), source, job)).await
    }

    async fn put_back(&self, job: Job, restored: Restored, deadline: Instant) -> Result<()> {
        let Restored { manifests, restoration, options, rollback } = restored;
        let job = Job { options: Some(options), restoration: Some(restoration), ..job };
        self.perform(job, Some(manifests.into()), Some(rollback), deadline).await.map_err(|failure| failure.error)
    }

    /// Puts back what a failed apply has touched, and gives the revision that it went to if there was one to go to.
    #[instrument(name = "roll back", skip_all)]
    async fn recover(
        &self,
        set: &SetName,
        failed: Job,
        mut touched: Touched,
        deadline: Instant,
    ) -> Result<Option<u32>> {
        let cluster = self.cluster.with_deadline(Some(deadline));
        let inventory = Inventory::existing(&cluster, set).await?;
        if inventory.history.present().is_none_or(|present| present.number != touched.revision) {
            return Err(Error::new(Reason::ChangedMeanwhile, "another apply has changed the set meanwhile"));
        }
        let Some(target) = inventory.history.last_good().filter(|_| !touched.all.is_empty()) else { return Ok(None) };
        self.report.rollback(message::of(target));
        let Options { namespace, default_namespace, cluster: place, ignore, .. } = failed.options.unwrap_or_default();
        let options = Options { namespace, default_namespace, cluster: place, ignore, ..Options::default() };
        let job = Job { set: failed.set, brief: true, waits: true, ..Job::default() };
        loop {
            let restored =
                restore::restore((&cluster, set), &inventory, target, Some(&touched), options.clone()).await?;
            match self.put_back(job.clone(), restored, deadline).await {
                // So many prunes need a consent, and must not keep the rest from going back.
                Err(error) if error.faults().iter().all(is_mass_prune) && !touched.created.is_empty() => {
                    let message = format!("what the failed apply has created stays: {}", error.faults()[0].message);
                    self.report.progress(None, Activity::Warning, message);
                    touched.created.clear();
                }
                outcome => return outcome.map(|()| Some(target.number)),
            }
        }
    }
}

fn is_mass_prune(fault: &Fault) -> bool {
    fault.reason() == Reason::ConsentRequired && fault.object.is_none()
}

/// The error of an apply, with how its rollback has ended.
fn with_sequel(error: Error, rollback: Result<Option<u32>>) -> Error {
    let mut faults = error.into_faults();
    match (rollback, faults.last_mut()) {
        (Ok(Some(number)), Some(last)) => {
            last.hint = format!("What this apply touched was rolled back to revision {number}.")
        }
        (Err(error), _) => faults.extend(error.into_faults().into_iter().map(|fault| Fault {
            message: format!("the rollback failed too: {}", fault.message),
            hint: format!("{} `capstan rollback` tries again, and takes consents.", fault.hint).trim().into(),
            ..fault
        })),
        _ => {}
    }
    Error::check(faults).expect_err("an error has a fault")
}

/// The timeout of a request.
pub fn timeout(asked: Option<pbjson_types::Duration>) -> Result<Duration> {
    let timeout = asked.map_or(Some(DEFAULT_TIMEOUT), |timeout| timeout.try_into().ok());
    let timeout = timeout.filter(|timeout| !timeout.is_zero() && *timeout <= LONGEST_TIMEOUT);
    timeout.ok_or_else(|| Error::bad_request("the timeout must be more than nothing, and at most a week"))
}

/// The end of a run that begins now, and is the first of `runs` that the caller's time must do for.
fn deadline(call: &Call, timeout: Duration, runs: u32) -> Instant {
    let now = Instant::now();
    let left = call.deadline.map(|end| end.saturating_duration_since(now));
    now + left.map_or(timeout, |left| timeout.min((left - REPORTING.min(left / 10)) / runs))
}

/// An approval that got lost on its way, as an unset variable does, must not pass for none.
pub fn approval(plan: Option<String>) -> Result<String> {
    match plan {
        Some(plan) if plan.trim().is_empty() => Err(Error::bad_request("the saved plan is empty")),
        plan => Ok(plan.unwrap_or_default()),
    }
}

pub fn required(set: String) -> Result<String> {
    if set.is_empty() { Err(Error::bad_request("set is required")) } else { Ok(set) }
}

/// The name of a ManifestSet that a request is made for, or nothing.
pub fn manifest_set(name: String) -> Result<String> {
    let is_valid = name.is_empty() || SetName::parse(&name, "").is_ok();
    if is_valid { Ok(name) } else { Err(Error::bad_request("manifest_set is not NAMESPACE/NAME")) }
}
