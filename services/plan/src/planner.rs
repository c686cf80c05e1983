//! The order in which a plan's rules are run.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::UNIX_EPOCH,
};

use capstan_api::{Error, Fault, Reason, Result, blocking, build::v1::Manifest, source::Built};
use capstan_capi::forecast::Edit;
use capstan_kube::Cluster;
use capstan_object::{Id, Reference, redact::Scrubber};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, info_span};

use crate::{
    decide::{
        advice,
        decision::{Check, Decision},
        departure,
        guard::{self, Objection, Removal, Route, Staying, Verdict},
        hooks::{self, HookStep},
        machines,
        member::{self, Changing, Look},
        question::Known,
        recheck,
        scope::{Run, Scope},
        snapshot::Snapshot,
        whole,
    },
    graph,
    observe::{Observer, Retries, namespaces, survey},
    report::{self, Detail, Outcome, Planned},
    resolve::resolve,
};

/// Up to this many deletes, dry-running each is cheaper than finding out which need it.
const FEW_DELETES: usize = 20;

/// A source, and the cluster as it was first read.
pub struct Planner {
    cluster: Cluster,
    observer: Observer,
    detail: Detail,
    /// Of objects that cannot be planned.
    faults: Vec<Fault>,
    notes: Vec<String>,
    /// About the Namespaces that are made on request.
    namespaces: Vec<Decision>,
}

/// The verdicts on the deletes that a recreate or a hook may come to, by the object's identity.
type Verdicts = HashMap<Id, (Removal, Verdict)>;

/// What the looks at the objects of the source have given so far.
#[derive(Default)]
struct Looks {
    decided: Vec<Planned>,
    /// The removals of those, by their place in `decided`.
    removals: Vec<(usize, Removal)>,
    refused: Vec<usize>,
    recreates: Vec<Removal>,
}

impl Planner {
    /// Reads the cluster while `built` is still on its way.
    pub async fn start(
        cluster: Cluster,
        scope: Scope,
        detail: Detail,
        retries: Retries,
        built: impl Future<Output = Result<Built>>,
    ) -> Result<Self> {
        let crashed = |_| Error::new(Reason::Internal, "the plan crashed");
        let survey = survey::survey(cluster.clone(), scope.set.clone());
        let mut survey = AbortOnDropHandle::new(tokio::spawn(survey.in_current_span()));
        // A fault in the source is reported first, and without waiting for a cluster that may not answer.
        let Built { mut manifests, warnings: notes, .. } = built.await?;
        let mut surveyed = None;
        if scope.run == Run::Destroy {
            let found = surveyed.insert((&mut survey).await.map_err(crashed)??);
            manifests = found.inventory.destroy_hooks.iter().map(Manifest::from).collect();
        }
        let resolving = async {
            let discovery = cluster.discover().await?;
            blocking(move || (resolve(&manifests, &scope, &discovery), scope)).await
        };
        let surveying = async {
            match surveyed {
                Some(found) => Ok(found),
                None => survey.await.map_err(crashed)?,
            }
        };
        let (found, ((objects, faults), scope)) = tokio::try_join!(biased; surveying, resolving)?;
        let (discovery, inventory, live) = (found.discovery, found.inventory, found.members);
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
        let mut snapshot = Snapshot { scope, discovery, inventory, objects, live, now, ..Snapshot::default() };
        survey::complete(&cluster, &mut snapshot).await;
        let missing = namespaces::missing(&cluster, &snapshot).await;
        snapshot.new_namespaces.extend(missing.iter().map(|(name, _)| name.clone()));
        let namespaces = missing.into_iter().map(|(name, answer)| whole::unowned_namespace(&name, answer)).collect();
        let observer = Observer::new(cluster.clone(), snapshot, retries);
        Ok(Self { observer, cluster, detail, faults, notes, namespaces })
    }

    /// Decides about every object that is asked about.
    pub async fn plan(self) -> Result<Outcome> {
        let (mut planned, whole, digest) = self.decide().instrument(info_span!("plan.decide")).await?;
        let Self { cluster, observer, detail, mut faults, mut notes, namespaces } = self;
        planned.splice(..0, namespaces.into_iter().map(|decision| Planned::new(decision, &[], detail)));
        let scope = &observer.snapshot.scope;
        if scope.consents.adopt || !scope.rules.is_empty() {
            notes.extend(observer.one(advice::warnings).await?);
        }
        faults.extend(whole);
        let mut outcome =
            blocking(move || Outcome::new(observer.snapshot, planned, detail, digest, faults, notes)).await?;
        (outcome.summary.context, outcome.summary.server) = (cluster.context().into(), cluster.server().into());
        Ok(outcome)
    }

    /// Judges the removals of an earlier plan again, and gives the objections to them.
    pub async fn recheck(self, planned: Vec<recheck::Planned>) -> Result<Vec<(Removal, Objection)>> {
        let leaving = planned.iter().filter(|one| one.route == Route::Prune).map(|one| one.id.clone()).collect();
        let removals = self.observer.each(planned, recheck::removal).await?;
        let removals: Vec<_> = removals.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        let judged = self.review(removals, HashMap::new, leaving).await?;
        let objection = |(removal, verdict)| match verdict {
            Verdict::Refused(objection) => Some((removal, objection)),
            Verdict::Allowed(_) => None,
        };
        Ok(judged.into_iter().filter_map(objection).collect())
    }

    /// The decisions, the faults of the plan as a whole, and the digest of the source.
    async fn decide(&self) -> Result<(Vec<Planned>, Vec<Fault>, String)> {
        let (observer, snapshot) = (&self.observer, &*self.observer.snapshot);
        let Snapshot { scope, objects, .. } = snapshot;
        let asked = objects.selected.iter().enumerate().filter(|(_, object)| scope.asks_about(object.id()));
        let members: Vec<usize> = asked.filter(|(_, object)| !object.is_hook()).map(|(index, _)| index).collect();
        // One member's delete depends on the others', so either all are decided or none.
        let departs = snapshot.departed().any(|(id, _)| scope.asks_about(id));
        let departed: Vec<Id> = snapshot.departed().filter(|_| departs).map(|(id, _)| id.clone()).collect();
        let check_whole = |snapshot: &Snapshot| {
            let lacking = whole::prerequisites(snapshot)?;
            let faults = lacking.into_iter().flat_map(|(index, problem)| report::faults_at(snapshot, index, problem));
            Ok((
                graph::cycle(snapshot).into_iter().chain(faults).collect::<Vec<_>>(),
                snapshot.objects.digest().to_owned(),
            ))
        };
        // A decision is large, so the list of them is made once, with room for all.
        let mut looks =
            Looks { decided: Vec::with_capacity(objects.selected.len() + departed.len()), ..Looks::default() };
        let (first, departures, (mut faults, digest)) = tokio::try_join!(
            self.look(members, |snapshot, &index| member::first_look(snapshot, index)),
            observer.each(departed, departure::decide),
            observer.one(check_whole),
        )?;
        looks.extend(first);
        let (mut departures, prunes): (Vec<_>, Vec<_>) = departures.into_iter().flatten().unzip();

        let changes = |one: &Planned| one.decision.acts() && !one.decision.only_drift;
        let members_change = !looks.refused.is_empty() || looks.decided.is_empty() || looks.decided.iter().any(changes);
        let steps = hooks::steps(snapshot, &digest, members_change);
        let has_hooks = !steps.is_empty();
        let verdicts = Arc::new(self.guard_deletes(&mut looks, &steps, &mut departures, prunes).await?);
        faults.splice(..0, whole::mass_prune(snapshot, &departures).into_iter().flat_map(report::faults_of));
        departures.retain(|decision| scope.asks_about(&decision.id));

        // What the server refused may be explained by the other changes, which are only now known.
        let changing = Arc::new(self.changing(&looks, &departures));
        let ((changes, judged), (more_changes, more_judged)) =
            ((changing.clone(), verdicts.clone()), (changing.clone(), verdicts));
        let (second, hooks, mut departures) = tokio::try_join!(
            self.look(std::mem::take(&mut looks.refused), move |snapshot, &index| {
                member::second_look(snapshot, index, &changes, judged.get(snapshot.objects.selected[index].id()))
            }),
            self.look(steps, move |snapshot, &step| {
                member::hook_step(
                    snapshot,
                    step,
                    &more_changes,
                    more_judged.get(snapshot.objects.selected[step.index()].id()),
                )
            }),
            self.confirm(departures, changing),
        )?;
        looks.extend(second.into_iter().chain(hooks));
        self.guard_the_rest(&mut looks, &departures).await?;

        let mut planned = looks.decided;
        planned.sort_by_cached_key(|one| one.decision.index);
        if has_hooks {
            hooks::share(snapshot, planned.iter_mut().map(|one| &mut one.decision).collect());
        }
        whole::make_room(planned.iter().map(|one| &one.decision), departures.iter_mut().map(|one| &mut one.decision));
        self.forecast(&mut planned).await?;
        planned.extend(departures);
        Ok((planned, faults, digest))
    }

    /// Looks at each item, and describes each decision at once, so that its states are not all kept.
    async fn look<T: Send + 'static>(
        &self,
        items: Vec<T>,
        rule: impl Fn(&Snapshot, &T) -> Known<Look> + Send + Sync + 'static,
    ) -> Result<Vec<Described>> {
        let detail = self.detail;
        let describe = move |snapshot: &Snapshot, item: &T| {
            Ok(match rule(snapshot, item)? {
                Look::Refused(index, recreate) => Described::Refused(index, recreate),
                Look::Decided(decision, removals) => {
                    if decision.check != Some(Check::Receipt) && decision.hook.is_none() {
                        decision.index.into_iter().for_each(|index| snapshot.answers.forget_dry_runs(index));
                    }
                    Described::Decided(Box::new(Planned::new(*decision, &removals, detail)), removals)
                }
            })
        };
        self.observer.each(items, describe).await
    }

    /// Has the guard judge every delete that the plan may come to. The prunes are settled by that.
    async fn guard_deletes(
        &self,
        looks: &mut Looks,
        steps: &[HookStep],
        departures: &mut [Decision],
        prunes: Vec<Option<Removal>>,
    ) -> Result<Verdicts> {
        let (pruned, mut removals): (Vec<_>, Vec<_>) =
            departures.iter_mut().zip(prunes).filter_map(|(decision, removal)| Some((decision, removal?))).unzip();
        let leaving = removals.iter().map(|removal| removal.object.id.clone()).collect();
        removals.append(&mut looks.recreates);
        removals.extend(member::reruns(&self.observer.snapshot, steps));
        let mut judged = self.review(removals, || looks.needs(&self.observer.snapshot), leaving).await?.into_iter();
        pruned
            .into_iter()
            .zip(judged.by_ref())
            .for_each(|(decision, (removal, verdict))| decision.accept(removal, verdict));
        Ok(judged.map(|judged| (judged.0.object.id.clone(), judged)).collect())
    }

    /// Has the guard judge what updates destroy, and the clean-ups of hooks.
    async fn guard_the_rest(&self, looks: &mut Looks, departures: &[Planned]) -> Result<()> {
        let (places, removals): (Vec<_>, Vec<_>) = std::mem::take(&mut looks.removals).into_iter().unzip();
        let deleted = departures.iter().map(|one| &one.decision).filter(|decision| decision.deletes());
        let leaving = if removals.is_empty() { HashSet::new() } else { deleted.map(|one| one.id.clone()).collect() };
        for (place, (removal, verdict)) in
            places.into_iter().zip(self.review(removals, || looks.needs(&self.observer.snapshot), leaving).await?)
        {
            looks.decided[place].decision.accept(removal, verdict);
        }
        Ok(())
    }

    async fn review(
        &self,
        removals: Vec<Removal>,
        written: impl FnOnce() -> HashMap<Id, Vec<Reference>>,
        leaving: HashSet<Id>,
    ) -> Result<Vec<(Removal, Verdict)>> {
        if removals.is_empty() {
            return Ok(Vec::new());
        }
        let (snapshot, written, span) =
            (self.observer.snapshot.clone(), written(), info_span!("plan.guard", removals = removals.len()));
        let judge = async {
            let staying = blocking(move || Staying::new(&snapshot, &written, leaving)).await?;
            let judged = move |snapshot: &Snapshot| {
                let verdicts = guard::review(snapshot, &removals, &staying)?;
                Ok(removals.iter().cloned().zip(verdicts).collect())
            };
            self.observer.one(judged).await
        };
        judge.instrument(span).await
    }

    fn changing(&self, looks: &Looks, departures: &[Decision]) -> Changing {
        let snapshot = &self.observer.snapshot;
        let written =
            looks.decided.iter().map(|one| &one.decision).filter(|decision| decision.acts()).map(|one| &one.id);
        let refused = looks.refused.iter().map(|&index| snapshot.objects.selected[index].id());
        let deleted: Vec<_> = departures.iter().filter(|decision| decision.deletes()).map(|one| &one.id).collect();
        Changing::new(snapshot, written.chain(refused), &deleted)
    }

    /// Tells each change of an object of Cluster API what it means for Machines.
    async fn forecast(&self, planned: &mut [Planned]) -> Result<()> {
        let take = |(place, one): (usize, &mut Planned)| {
            let transition = one.description.transition.take()?;
            Some((place, transition.before, transition.after?, one.decision.check == Some(Check::DryRun)))
        };
        let (states, now) =
            (planned.iter_mut().enumerate().filter_map(take).collect::<Vec<_>>(), jiff::Timestamp::now());
        if states.is_empty() {
            return Ok(());
        }
        let forecast = move |snapshot: &Snapshot| {
            let edits = states.iter().map(|(_, before, after, defaulted)| Edit {
                before: before.as_deref(),
                after,
                defaulted: *defaulted,
            });
            let effects = machines::effects(snapshot, &edits.collect::<Vec<_>>(), now)?;
            let scrubber = Scrubber::of(states.iter().map(|(_, _, after, _)| after));
            Ok(effects
                .into_iter()
                .map(|it| (states[it.edit].0, report::machine_effect(it, &scrubber)))
                .collect::<Vec<_>>())
        };
        for (place, effect) in self.observer.one(forecast).instrument(info_span!("plan.machines")).await? {
            planned[place].description.machines.push(effect);
        }
        Ok(())
    }

    /// Dry-runs the deletes among the departures.
    async fn confirm(&self, departures: Vec<Decision>, changing: Arc<Changing>) -> Result<Vec<Planned>> {
        let detail = self.detail;
        let deletes: Vec<_> = departures.iter().filter_map(departure::Delete::of).collect();
        // A plan that is shown says of each delete that it was tried.
        let may_spare = detail == Detail::Brief && deletes.len() > FEW_DELETES;
        let confirm = move |snapshot: &Snapshot, delete: &departure::Delete| {
            let is_certain = may_spare && departure::is_certain(snapshot, delete)?;
            let check = (!is_certain).then(|| departure::confirm(snapshot, delete, &changing)).transpose()?;
            Ok((check, report::Description::of_delete(snapshot, &delete.id, detail)))
        };
        let mut confirmed = self.observer.each(deletes, confirm).await?.into_iter();
        let complete = |mut decision: Decision| {
            let Some((check, description)) = decision.deletes().then(|| confirmed.next()).flatten() else {
                return Planned::new(decision, &[], detail);
            };
            match check.transpose() {
                Ok(check) => decision.check = check,
                Err(problem) => decision.problems.push(problem),
            }
            Planned { decision, description }
        };
        Ok(departures.into_iter().map(complete).collect())
    }
}

/// A look, with its decision described.
enum Described {
    Decided(Box<Planned>, Vec<Removal>),
    Refused(usize, Option<Box<Removal>>),
}

impl Looks {
    fn extend(&mut self, looks: impl IntoIterator<Item = Described>) {
        for look in looks {
            match look {
                Described::Decided(planned, removals) => {
                    self.removals.extend(removals.into_iter().map(|removal| (self.decided.len(), removal)));
                    self.decided.push(*planned);
                }
                Described::Refused(index, recreate) => {
                    self.refused.push(index);
                    self.recreates.extend(recreate.map(|removal| *removal));
                }
            }
        }
    }

    /// What the objects that are written will need afterwards.
    ///
    /// Of one whose dry run was refused, only the manifest tells.
    fn needs(&self, snapshot: &Snapshot) -> HashMap<Id, Vec<Reference>> {
        let decisions = self.decided.iter().map(|one| &one.decision);
        let known = decisions.filter_map(|decision| Some((decision.id.clone(), decision.needs.clone()?)));
        known
            .chain(self.refused.iter().map(|&index| (snapshot.objects.selected[index].id().clone(), Vec::new())))
            .collect()
    }
}
