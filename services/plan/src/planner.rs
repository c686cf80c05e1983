//! Runs the steps of a plan.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use capstan_api::{
    Error, Fault, Reason, Result,
    plan::v1::{Action, Basis, Change, Check, HookPhase, Step, Summary},
    source::Built,
};
use capstan_kube::{Cluster, Discovery, Resource};
use capstan_object::{Id, SetName, receipt::Digest};
use capstan_state::inventory::Inventory;
use futures::{
    StreamExt,
    future::{BoxFuture, join},
    stream,
};
use itertools::{Either, Itertools};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, info_span};

use crate::{
    assess::{self, Autoscaled, Changing, Look},
    graph,
    job::Job,
    live::LiveObjects,
    memo::Memo,
    prune,
    report::Replaced,
    schema::Schemas,
    wanted::{Objects, Wanted},
};

/// How many objects are worked on at once. The cluster client has a limit of its own; this one bounds memory.
const IN_FLIGHT: usize = 128;

/// The decision about one object.
#[derive(Default)]
pub struct Planned {
    pub step: Step,
    /// The live values that the change replaces, to which a saved plan is bound.
    pub replaced: Vec<Replaced>,
    /// What keeps the change from being carried out.
    pub faults: Vec<Fault>,
}

impl Planned {
    pub fn change(&self) -> &Change {
        self.step.change.as_ref().expect("every step is made with a change")
    }

    pub fn change_mut(&mut self) -> &mut Change {
        self.step.change.get_or_insert_default()
    }

    pub fn id(&self) -> Id {
        self.change().object.as_ref().map(Id::from).unwrap_or_default()
    }

    /// Whether apply would write or delete the object, if all goes well.
    pub fn acts(&self) -> bool {
        let change = self.change();
        change.hook() != HookPhase::OnFailure
            && matches!(change.action(), Action::Create | Action::Update | Action::Recreate | Action::Delete)
    }
}

/// All that is known while decisions are made.
pub struct Planner {
    pub cluster: Cluster,
    pub job: Job,
    pub discovery: Arc<Discovery>,
    pub inventory: Inventory,
    pub objects: Objects,
    pub live: LiveObjects,
    /// The Namespaces that this apply makes. Nothing in them can be dry-run.
    pub new_namespaces: HashSet<String>,
    pub autoscaled: Autoscaled,
    pub schemas: Schemas,
    pub claims: prune::Claims,
    pub absent_namespaces: Memo<String, bool>,
    /// The inventories of other sets. `None` for one that cannot be read.
    pub other_sets: Memo<SetName, Option<Arc<Inventory>>>,
}

/// A finished plan.
pub struct Outcome {
    pub planner: Arc<Planner>,
    pub planned: Vec<Planned>,
    pub faults: Vec<Fault>,
    pub summary: Summary,
    pub basis: Basis,
}

/// Runs `work` on each item, many at a time, and keeps their order.
pub async fn each<'a, T: Send + 'a, R>(items: Vec<T>, work: impl Fn(T) -> BoxFuture<'a, R> + Send) -> Vec<R> {
    let numbered =
        items.into_iter().enumerate().map(move |(number, item)| join(std::future::ready(number), work(item)));
    let mut done: Vec<_> = stream::iter(numbered).buffer_unordered(IN_FLIGHT).collect().await;
    done.sort_unstable_by_key(|(number, _)| *number);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Plans `job`. The cluster is read while `built` is still on its way.
pub async fn plan(cluster: Cluster, job: Job, built: impl Future<Output = Result<Built>>) -> Result<Outcome> {
    let source = async {
        let built = built.await?;
        let objects = cluster.discover().await.map(|discovery| Objects::resolve(&built.manifests, &job, &discovery));
        Ok::<_, Error>((objects, built.warnings))
    };
    // As a task, so that no request waits while this one takes in the manifests.
    let survey = survey(cluster.clone(), job.set.clone(), job.only.is_empty());
    let survey = AbortOnDropHandle::new(tokio::spawn(survey.in_current_span()));
    // A fault in the source is reported first, and without waiting for a cluster that may not answer.
    let (objects, mut notes) = source.await?;
    let (discovery, inventory, live) = survey.await.map_err(|_| Error::new(Reason::Internal, "the plan crashed"))??;
    let objects = if job.destroy { Objects::resolve(&inventory.destroy_hooks, &job, &discovery) } else { objects? };

    let mut planner = Planner {
        autoscaled: Autoscaled::in_source(&objects),
        cluster,
        job,
        discovery,
        inventory,
        objects,
        live,
        new_namespaces: HashSet::new(),
        schemas: Schemas::default(),
        claims: prune::Claims::default(),
        absent_namespaces: Memo::default(),
        other_sets: Memo::default(),
    };
    planner.look_up().instrument(info_span!("plan.look_up")).await;
    let planner = Arc::new(planner);
    let digests = planner.objects.selected.iter().map(|wanted| (wanted.id().to_string(), &wanted.digest));
    let source_digest = Digest::of(&itertools::sorted(digests).collect::<Vec<_>>());

    let (planned, mut faults) = planner.decide(&source_digest).instrument(info_span!("plan.decide")).await;
    faults.splice(..0, planner.objects.faults.clone());
    if planner.objects.selected.is_empty() && !planner.job.destroy && faults.is_empty() {
        notes.push("The source has no objects, or the selector lets none through.".into());
    }
    let summary = summarize(&planner.job, &planned, notes);
    let basis = Basis { inventory_version: planner.inventory.version().into(), source_digest };
    Ok(Outcome { planner, planned, faults, summary, basis })
}

/// Reads what the cluster serves, the set's inventory and, if the plan is of the `whole` set, its members.
async fn survey(
    cluster: Cluster,
    set: Option<SetName>,
    whole: bool,
) -> Result<(Arc<Discovery>, Inventory, LiveObjects)> {
    let Some(set) = &set else {
        return Ok((cluster.discover().await?, Inventory::default(), LiveObjects::default()));
    };
    let (discovery, inventory) = tokio::try_join!(cluster.discover(), Inventory::read(&cluster, set))?;
    let inventory = inventory.unwrap_or_default();
    let live =
        if whole { LiveObjects::members(&cluster, &discovery, set, &inventory).await } else { LiveObjects::default() };
    Ok((discovery, inventory, live))
}

impl Planner {
    /// The resource through which a wanted object is read.
    pub fn reader(&self, wanted: &Wanted) -> Option<&Resource> {
        self.discovery.readable(wanted.desired.api_version(), &wanted.id().kind)
    }

    /// Reads the wanted objects and departed members that the lists missed.
    async fn look_up(&mut self) {
        let mut live = std::mem::take(&mut self.live);
        let asked = || self.objects.selected.iter().filter(|wanted| self.job.asks_about(wanted.id()));
        let readers = || {
            let named = asked().filter(|wanted| !wanted.desired.has_generate_name());
            named.filter_map(|wanted| Some((wanted.id(), self.reader(wanted)?)))
        };
        // Namespaces first: nothing exists in one that does not.
        live.look_up(&self.cluster, readers().filter(|(id, _)| id.is_namespace()).collect()).await;
        let is_new = |id: &Id| live.get(id).is_ok_and(|live| live.is_none_or(|live| live.terminating));
        let new = asked().map(Wanted::id).filter(|id| id.is_namespace() && is_new(id));
        let new: HashSet<_> = new.map(|id| id.name.clone()).collect();

        let departed = prune::departed(self)
            .filter_map(|(id, member)| Some((id, self.discovery.readable(&member.api_version, &id.kind)?)));
        let rest = readers().filter(|(id, _)| !id.is_namespace()).chain(departed);
        live.look_up(&self.cluster, rest.filter(|(id, _)| !new.contains(&id.namespace)).collect()).await;
        (self.live, self.new_namespaces) = (live, new);
    }

    async fn decide(self: &Arc<Self>, source_digest: &str) -> (Vec<Planned>, Vec<Fault>) {
        let asked = self.objects.selected.iter().enumerate().filter(|(_, wanted)| self.job.asks_about(wanted.id()));
        let (hooks, members) =
            asked.partition_map(
                |(place, wanted)| if wanted.is_hook() { Either::Left(wanted) } else { Either::Right(place) },
            );
        let first_looks = assess::first_looks(self, members);
        let (looks, (mut departures, mut faults), set_faults) =
            tokio::join!(first_looks, prune::decide(self), self.check_prerequisites());
        faults.extend(set_faults);

        // What the server refused may be explained by the other changes, which are only now known.
        let changing = Changing::new(self, &looks, &departures);
        let hooks = assess::hook_looks(self, hooks, &looks, &departures, source_digest).await;
        let looks: Vec<Look<'_>> = looks.into_iter().chain(hooks).collect();
        let second_looks = each(looks, |look| assess::second_look(self, look, &changing));
        let (decided, refused) = join(second_looks, prune::dry_run(self, &departures, &changing)).await;

        let mut planned = Vec::with_capacity(decided.len() + departures.len());
        for decision in decided {
            match decision {
                Ok(decision) => planned.push(decision),
                Err(error) => faults.extend(error.into_faults()),
            }
        }
        planned.sort_by_key(|planned| planned.step.manifest);
        prune::conclude(self, &mut planned, &mut departures, refused, &changing);
        planned.extend(departures);
        faults.extend(planned.iter().flat_map(|planned| planned.faults.clone()));
        (planned, faults)
    }

    /// Checks what the plan as a whole needs: a place for the inventory, and an order for the objects.
    async fn check_prerequisites(&self) -> Vec<Fault> {
        let mut faults = graph::check(self).await;
        if let Some(set) = self.job.set.as_ref().filter(|_| self.inventory.version().is_empty() && !self.job.destroy)
            && self.job.only.is_empty()
            && self.lacks_namespace(set.namespace()).await
        {
            let message = format!("the set's namespace {:?} does not exist, and is not in the source", set.namespace());
            faults.push(Fault::new(Reason::NotFound, message));
        }
        faults
    }

    /// Whether a namespace is known to be neither in the cluster nor in the source.
    pub async fn lacks_namespace(&self, name: &str) -> bool {
        if name.is_empty() || self.objects.get(&Id::new("", "Namespace", "", name)).is_some() {
            return false;
        }
        let namespaces = Resource::namespaces();
        let absent = async { matches!(self.cluster.get(&namespaces, "", name).await, Ok(None)) };
        self.absent_namespaces.get(name.into(), absent).await
    }
}

fn summarize(job: &Job, planned: &[Planned], notes: Vec<String>) -> Summary {
    let shown = || planned.iter().filter(|planned| !prune::is_gone(&planned.step)).map(Planned::change);
    let counts: HashMap<_, _> = shown().map(Change::action).counts();
    let count = |action| counts.get(&action).copied().unwrap_or_default() as u32;
    Summary {
        set: job.set.as_ref().map(SetName::to_string).unwrap_or_default(),
        create: count(Action::Create),
        update: count(Action::Update),
        recreate: count(Action::Recreate),
        delete: count(Action::Delete),
        keep: count(Action::Keep),
        hold: count(Action::Hold),
        unchanged: count(Action::Unchanged),
        unconfirmed: shown().filter(|change| matches!(change.check(), Check::Schema | Check::None)).count() as u32,
        has_changes: planned.iter().any(Planned::acts),
        notes,
    }
}
