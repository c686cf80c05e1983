//! Adds a run to its set's history.
//!
//! The revision is in the inventory, as unfinished, before the first member is written, so a kill leaves the history
//! true. Its contents are stored while the members are written, and it succeeds only once they are there.

use std::{collections::HashSet, sync::Arc, time::Duration};

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::Activity,
    blocking,
    build::v1::Manifest,
    plan::v1::{Action, Basis},
};
use capstan_object::SetName;
use capstan_state::history::{self, Entry, History, Outcome, Part, Revision, Shelf};
use jiff::Timestamp;
use tokio::{
    sync::OnceCell,
    time::{Instant, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, instrument};

use super::{
    context::{Kind, Run, timed_out},
    ledger::Ledger,
    passes::Passes,
    planning::Planner,
    runs,
    task::{Effect, Task},
};
use crate::revisions::{
    compose::{self, Item, Makings, State},
    message,
};

/// The least time that the history gets at the end of a run.
const STORING: Duration = Duration::from_secs(10);

/// The revision of one run.
pub struct Recorder<'a> {
    run: &'a Run,
    set: &'a SetName,
    manifests: Arc<[Manifest]>,
    charts: Vec<u8>,
    /// The history that the run has found, and what the set was then.
    found: History,
    before: OnceCell<Arc<[Entry]>>,
    revision: Revision,
    stage: Stage,
}

enum Stage {
    /// The run makes no revision.
    Idle,
    /// It changes no object, so it makes one only if it succeeds.
    Waiting(Vec<Part>),
    /// The revision is in the ledger.
    Begun(Vec<Part>),
    Storing(AbortOnDropHandle<Result<()>>),
    /// Its parts are stored, or never will be.
    Stored {
        is_begun: bool,
    },
}

impl<'a> Recorder<'a> {
    /// Works out the revision that the plan would make, and enters it into the ledger if it changes an object.
    #[instrument(name = "history.draft", skip_all)]
    pub async fn new(
        run: &'a Run,
        set: &'a SetName,
        planner: &Planner,
        (passes, basis, ledger): (&Passes, &Basis, &Ledger),
    ) -> Result<Self> {
        let (found, manifests) = (ledger.inventory().history.clone(), planner.manifests.clone());
        let charts = planner.releases.as_ref().map(|releases| releases.settled.clone()).unwrap_or_default();
        let (before, revision) = (OnceCell::new(), revision(run, planner));
        let mut this = Self { run, set, manifests, charts, found, before, revision, stage: Stage::Idle };
        if run.kind == Kind::Destroy || this.found.limit() == 0 || !passes.act() && this.found.revisions.is_empty() {
            return Ok(this);
        }
        ledger.inventory().make_key()?;
        let (parts, caller) = tokio::join!(this.parts(&passes.tasks, ledger, |_| Effect::Made), caller(run));
        let parts = parts?;
        (this.revision.parts, this.revision.caller) = (names(&parts), caller);

        // Mending drift would push the revisions that differ out of the history.
        let is_mending = this.found.present().filter(|present| present.parts == this.revision.parts).is_some_and(
            |present| match &run.rollback {
                Some(rollback) => present.is_good() && present.source_digest == rollback.target.source_digest,
                None if run.kind == Kind::Apply => present.is_good() && present.source_digest == basis.source_digest,
                None => present.outcome == Outcome::Succeeded && !passes.act(),
            },
        );
        if is_mending {
            return Ok(this);
        }
        this.stage = if passes.act() { Stage::Begun(parts) } else { Stage::Waiting(parts) };
        if this.has_begun() {
            ledger.inventory().history.push(this.revision.clone());
        }
        Ok(this)
    }

    /// Whether the ledger must be stored before any member is written.
    pub fn has_begun(&self) -> bool {
        matches!(self.stage, Stage::Begun(_))
    }

    /// With the ledger stored, begins to store the contents, and to delete those of the revisions that are dropped.
    pub fn start(&mut self, ledger: &Ledger) {
        let Stage::Begun(parts) = &mut self.stage else { return };
        let (parts, shelf, found) = (std::mem::take(parts), self.shelf(ledger), self.found.clone());
        let (spare, forget) = (ledger.inventory().history.spare.clone(), ledger.forgetter_of_parts());
        let storing = async move {
            let put = || shelf.put(parts.clone(), |name| found.has_part(name));
            let (stored, removed) = tokio::join!(put(), shelf.remove(&spare));
            if removed.is_err() || spare.is_empty() {
                return stored;
            }
            forget(&spare);
            // A quota may have room by now.
            if stored.is_ok() { stored } else { put().await }
        };
        self.stage = Stage::Storing(AbortOnDropHandle::new(tokio::spawn(storing.in_current_span())));
    }

    /// Sees to it that what the set has come to is stored. If it cannot be, the revision goes without.
    #[instrument(name = "history.store", skip_all)]
    pub async fn store(&mut self, tasks: &[Task], effects: &[Effect], ledger: &Ledger, succeeded: bool) {
        let stage = std::mem::replace(&mut self.stage, Stage::Idle);
        let is_begun = match stage {
            Stage::Storing(_) => true,
            Stage::Waiting(_) if succeeded => false,
            _ => return,
        };
        let as_planned =
            tasks.iter().zip(effects).all(|(task, effect)| task.is_hook() || !task.acts() || *effect == Effect::Made);
        let storing = async {
            let parts = match stage {
                Stage::Waiting(parts) => parts,
                Stage::Storing(storing) => {
                    match storing.await.map_err(|_| Error::new(Reason::Internal, "it crashed"))? {
                        Ok(()) if as_planned => return Ok(self.revision.parts.clone()),
                        // A webhook that this run has brought may not have been up at first.
                        _ => self.parts(tasks, ledger, |index| effects[index]).await?,
                    }
                }
                _ => self.parts(tasks, ledger, |index| effects[index]).await?,
            };
            let names = names(&parts);
            ledger.inventory().history.announce(names.clone());
            ledger.store(&self.run.cluster.with_deadline(None), self.set).await?;
            self.shelf(ledger).put(parts, |name| self.found.has_part(name)).await.map(|()| names)
        };
        let soon = Instant::now() + STORING;
        let stored = timeout_at(if succeeded { soon.max(self.run.deadline) } else { soon }, storing).await;
        self.revision.parts = stored.unwrap_or_else(|_| Err(timed_out().into())).unwrap_or_else(|error| {
            let message = format!("nothing can be rolled back to this revision, since it could not be stored: {error}");
            self.run.report.progress(None, Activity::Warning, message);
            Vec::new()
        });
        self.stage = Stage::Stored { is_begun };
    }

    /// Enters the end of the run, with its first fault if it has failed.
    pub fn end(&self, ledger: &Ledger, fault: Option<&Fault>) {
        let Stage::Stored { is_begun } = self.stage else { return };
        let inventory = &mut *ledger.inventory();
        let follows_trouble = self.found.present().is_some_and(|present| {
            present.doubtful || present.outcome == Outcome::Unfinished || inventory.runs.failure.is_some()
        });
        let ended = Revision {
            ended: Timestamp::now().as_second(),
            outcome: if fault.is_some() { Outcome::Failed } else { Outcome::Succeeded },
            message: fault
                .map(|fault| runs::brief(&Fault { location: None, ..fault.clone() }.to_string()))
                .unwrap_or_default(),
            doubtful: match &self.run.rollback {
                Some(rollback) => rollback.doubtful,
                None => self.run.kind == Kind::PartialApply && follows_trouble,
            },
            counts: self.run.report.counts(),
            source_digest: inventory.source_digest.clone(),
            ..self.revision.clone()
        };
        match is_begun {
            true => inventory.history.amend(|present| *present = Revision { number: present.number, ..ended }),
            false => inventory.history.push(ended),
        }
    }

    /// With the ledger stored for the last time, tells the caller of the revision, and gives its number.
    pub async fn close(self, ledger: &Ledger) -> Option<u32> {
        let history = ledger.inventory().history.clone();
        // They stay on the list, so the next run tries again.
        timeout_at(Instant::now() + STORING, self.shelf(ledger).remove(&history.spare)).await.ok();
        let present = history.present().filter(|_| matches!(self.stage, Stage::Stored { .. }))?;
        self.run.report.revision(message::of(present));
        Some(present.number)
    }

    fn shelf(&self, ledger: &Ledger) -> Shelf {
        ledger.inventory().shelf(&self.run.cluster.with_deadline(None), self.set)
    }

    /// The set after the run, if each task's requests have this `effect`.
    async fn parts(&self, tasks: &[Task], ledger: &Ledger, effect: impl Fn(usize) -> Effect) -> Result<Vec<Part>> {
        let (items, shelf) = (items(tasks, ledger, effect), self.shelf(ledger));
        let is_partial = self.run.kind == Kind::PartialApply;
        let read = async || compose::present(&shelf, &self.found).await.entries.into();
        let before = match is_partial || items.iter().any(|item| item.state == State::AsBefore) {
            true => self.before.get_or_init(read).await.clone(),
            false => Arc::default(),
        };
        let restored = self.run.rollback.as_ref().map(|rollback| rollback.hooks.clone()).unwrap_or_default();
        let (manifests, charts) = (self.manifests.clone(), self.charts.clone());
        let (options, home) = (self.run.options.clone(), self.set.namespace().to_owned());
        blocking(move || {
            let hooks = if is_partial { &before[..] } else { &restored };
            let (items, manifests, before) = (&items, &manifests, &before);
            let makings = Makings { items, manifests, before, hooks, options: &options, charts: &charts, home: &home };
            Ok(shelf.cut(&makings.contents()?))
        })
        .await?
    }
}

/// Each object that the set has after a run.
fn items(tasks: &[Task], ledger: &Ledger, effect: impl Fn(usize) -> Effect) -> Vec<Item> {
    let (mut items, mut settled, mut positions) = (Vec::new(), HashSet::new(), HashSet::new());
    for (index, task) in tasks.iter().enumerate() {
        let hook = !task.step.hook_key.is_empty();
        let effect = if hook || task.instruction.is_none() { Effect::Made } else { effect(index) };
        let state = match (task.action(), effect, task.step.manifest) {
            (_, Effect::Unknown, _) => Some(State::Unknown),
            (Action::Delete, Effect::Made, _) | (Action::Create, Effect::None | Effect::Refused, _) => None,
            (Action::Keep, ..) | (_, Effect::None | Effect::Refused, _) | (_, _, None) => continue,
            // A hook has a task for each of its phases.
            (_, Effect::Made, Some(position)) => {
                positions.insert(position).then_some(State::Desired(position as usize))
            }
        };
        settled.extend((!hook || !task.step.shared).then(|| task.id()));
        items.extend(state.map(|state| Item { object: task.object.clone(), hook, state }));
    }
    let inventory = ledger.inventory();
    items.extend(inventory.members.iter().filter(|(id, _)| !settled.contains(id)).map(|(id, member)| Item {
        object: id.reference(&member.api_version),
        hook: member.is_hook(),
        state: State::AsBefore,
    }));
    items
}

fn revision(run: &Run, planner: &Planner) -> Revision {
    let rollback = run.rollback.as_ref();
    let known = [
        rollback.map_or("", |rollback| &rollback.target.source_revision),
        &run.wishes.source_revision,
        &planner.revision,
    ];
    Revision {
        began: Timestamp::now().as_second(),
        source_revision: runs::brief(known.into_iter().find(|text| !text.is_empty()).unwrap_or_default()),
        selector: runs::brief(&run.options.selector),
        manifest_set: run.wishes.manifest_set.clone(),
        rollback: rollback
            .map(|rollback| history::Rollback { to: rollback.target.number, automatic: rollback.automatic }),
        ..Revision::default()
    }
}

async fn caller(run: &Run) -> String {
    match (&run.call.impersonation, &run.call.user) {
        (Some(other), _) => runs::brief(&other.user),
        (None, Some(user)) => user.clone(),
        (None, None) => run.cluster.user().await.unwrap_or_default(),
    }
}

fn names(parts: &[Part]) -> Vec<String> {
    parts.iter().map(|part| part.name.clone()).collect()
}
