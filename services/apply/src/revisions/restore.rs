//! Turns a revision into what a rollback plans and applies.

use std::collections::{BTreeMap, HashMap, HashSet};

use capstan_api::{
    Error, Fault, ObjectRef, Reason, Result,
    build::v1::{Manifest, Releases},
    plan::v1::{Options, Restoration},
};
use capstan_kube::Cluster;
use capstan_object::{Id, SetName, meta};
use capstan_state::{
    history::{Entry, History, Outcome, Revision},
    inventory::{Inventory, runs},
};
use futures::future::try_join_all;
use serde_json::Value;
use tracing::instrument;

use super::{compose, setting, withhold};

/// How many objects a note names.
const NAMED: usize = 10;
const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

/// The members that a failed apply has made a request about.
#[derive(Clone, Default)]
pub struct Touched {
    /// The revision that it has left.
    pub revision: u32,
    pub all: HashSet<Id>,
    /// Only these are pruned. Any other was there before, if not as a member.
    pub created: HashSet<Id>,
}

/// A rollback, ready to be planned.
pub struct Restored {
    pub manifests: Vec<Manifest>,
    pub restoration: Restoration,
    pub options: Options,
    pub rollback: Rollback,
}

/// What the run of a rollback needs besides its plan.
pub struct Rollback {
    pub target: Revision,
    pub automatic: bool,
    /// It leaves something as an earlier failure has it.
    pub doubtful: bool,
    /// The resourceVersion of the inventory that all this was worked out from.
    pub inventory_version: String,
    pub releases: Releases,
    pub hooks: Vec<Entry>,
    pub notes: Vec<String>,
}

/// What a user is told of an object that is not simply put back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remark {
    Definition,
    Task,
    Unknown,
    LiveValues,
    NoValues,
}

/// The revision with this number, or for 0 the one that a rollback goes to by default.
pub fn target<'a>(history: &'a History, set: &SetName, number: u32) -> Result<&'a Revision> {
    let refuse = |reason, message: String| {
        Error::from(
            Fault::new(reason, message).with_hint(format!("`capstan history --set {set}` lists the revisions.")),
        )
    };
    let found = if number == 0 { history.default_rollback() } else { history.get(number) };
    let revision = found.ok_or_else(|| match number {
        _ if history.revisions.is_empty() => Error::new(Reason::NotFound, format!("the set {set} has no history")),
        0 => refuse(Reason::NotFound, format!("the set {set} has no good revision before the present one")),
        _ => refuse(Reason::NotFound, format!("the set {set} has no revision {number}")),
    })?;
    if revision.outcome == Outcome::Unfinished {
        let message = format!("revision {number} is unfinished, so it is not known what the set then was");
        return Err(refuse(Reason::InvalidRequest, message));
    }
    Ok(revision)
}

/// The rollback of a set to `target`: of all of it, or of what a failed apply has `touched`.
#[instrument(name = "restore", skip_all, fields(revision = target.number))]
pub async fn restore(
    (cluster, set): (&Cluster, &SetName),
    inventory: &Inventory,
    target: &Revision,
    touched: Option<&Touched>,
    options: Options,
) -> Result<Restored> {
    let shelf = inventory.shelf(cluster, set);
    let (earlier, present) = tokio::join!(shelf.get(target), compose::present(&shelf, &inventory.history));
    let earlier = earlier?;
    let members = present.entries.iter().filter(|entry| !entry.hook);
    let world = World { cluster, inventory, present: members.map(|entry| (entry.id(), entry)).collect() };
    let is_due = |entry: &&Entry| entry.hook || touched.is_none_or(|touched| touched.all.contains(&entry.id()));
    let due: Vec<_> = earlier.entries.iter().filter(is_due).collect();
    let fates = try_join_all(due.iter().map(|entry| world.fate(entry)).collect::<Vec<_>>()).await?;

    let (mut restored, mut manifests, mut remarks) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (entry, (text, remark)) in due.into_iter().zip(fates) {
        remark.into_iter().for_each(|remark| remarks.entry(remark).or_default().push(entry.id().reference("")));
        restored.extend(text.is_some().then_some(entry));
        manifests.extend(text.map(|text| compose::manifest(entry, text)));
    }
    let (known, given): (HashSet<_>, HashSet<_>) =
        (earlier.entries.iter().map(Entry::id).collect(), restored.iter().map(|entry| entry.id()).collect());
    let mut left_alone = Vec::new();
    for (id, member) in inventory.members.iter().filter(|(id, _)| !given.contains(id)) {
        let is_added = !known.contains(id) && touched.is_none_or(|touched| touched.created.contains(id));
        if is_added && id.is_crd() {
            remarks.entry(Remark::Definition).or_default().push(id.reference(""));
        }
        left_alone.extend((!is_added || id.is_crd()).then(|| id.reference(&member.api_version)));
    }
    let over: Vec<_> = known.iter().filter(|id| id.is_batch() && !given.contains(id)).collect();
    let is_gone =
        |id: &&Id| !inventory.members.contains_key(id) || inventory.runs.expiring.contains_key(&runs::key(id, 0));
    let gone: Vec<_> = over.into_iter().filter(is_gone).collect();
    manifests.iter_mut().filter(|_| !gone.is_empty()).for_each(|manifest| stop_waiting(manifest, &gone));

    let charts = setting::charts(&inventory.charts, &earlier.setting, &restored)?;
    let rollback = Rollback {
        target: target.clone(),
        automatic: touched.is_some(),
        doubtful: touched.is_some_and(|touched| touched.revision.abs_diff(target.number) > 1),
        inventory_version: inventory.version().into(),
        releases: Releases {
            previous: inventory.charts.clone(),
            pending: charts.clone(),
            settled: charts,
            ..Releases::default()
        },
        hooks: earlier.entries.iter().filter(|entry| entry.hook).cloned().collect(),
        notes: remarks.iter().map(|(remark, objects)| remark.note(objects)).collect(),
    };
    let options = setting::options(options, &earlier.setting, &present.setting);
    Ok(Restored { manifests, restoration: Restoration { left_alone }, options, rollback })
}

/// The set as it is now.
struct World<'a> {
    cluster: &'a Cluster,
    inventory: &'a Inventory,
    present: HashMap<Id, &'a Entry>,
}

impl World<'_> {
    /// The manifest that an entry is put back with, unless it is left alone.
    async fn fate(&self, entry: &Entry) -> Result<(Option<String>, Option<Remark>)> {
        let (id, stored) = (entry.id(), Some(entry.text.clone()).filter(|text| !text.is_empty()));
        let differs = self.present.get(&id).is_none_or(|present| present.text != entry.text);
        let left = |remark| (None, Some(remark).filter(|_| differs));
        Ok(if entry.hook {
            // None runs now. Those of a destroy are stored for it, and must have their values then.
            let kept = || self.inventory.destroy_hooks.iter().find(|hook| hook.id == id).map(|hook| hook.text.clone());
            (if entry.withheld { kept() } else { stored }, None)
        } else if stored.is_none() {
            (None, Some(Remark::Unknown).filter(|_| self.inventory.members.contains_key(&id)))
        } else if runs_once(entry) {
            left(Remark::Task)
        } else if id.is_crd() && (self.inventory.members.contains_key(&id) || self.live(entry).await?.is_some()) {
            left(Remark::Definition)
        } else if entry.withheld {
            let text = self.source_of_values(entry).await?.and_then(|live| withhold::filled(&entry.text, &live));
            let remark = if text.is_some() { Remark::LiveValues } else { Remark::NoValues };
            (text, Some(remark))
        } else {
            (stored, None)
        })
    }

    /// The live object, or for a generated one the generation that has replaced it.
    async fn source_of_values(&self, entry: &Entry) -> Result<Option<Value>> {
        let succeeds = |other: &&&Entry| {
            !entry.generated_name.is_empty()
                && (&other.generated_name, &other.kind, &other.namespace)
                    == (&entry.generated_name, &entry.kind, &entry.namespace)
        };
        match (self.live(entry).await?, self.present.values().filter(succeeds).min_by_key(|other| &other.name)) {
            (None, Some(successor)) => self.live(successor).await,
            (live, _) => Ok(live),
        }
    }

    async fn live(&self, entry: &Entry) -> Result<Option<Value>> {
        let discovery = self.cluster.discover().await?;
        let Some(resource) = discovery.readable(&entry.api_version, &entry.kind) else { return Ok(None) };
        let live = self.cluster.get(resource, &entry.namespace, &entry.name).await;
        Ok(live.map_err(|error| Fault::from(error).about(entry.id().reference(&entry.api_version)))?)
    }
}

/// Whether making the object does a piece of work, as a migration is.
fn runs_once(entry: &Entry) -> bool {
    let ends = || {
        let pod: Value = serde_json::from_str(&entry.text).unwrap_or_default();
        pod["spec"]["restartPolicy"].as_str().is_some_and(|policy| policy != "Always")
    };
    entry.id().is_batch() && (entry.kind != "Pod" || ends())
}

/// Takes Jobs that have run and are `gone` out of what an object depends on, or it would wait for them for ever.
fn stop_waiting(manifest: &mut Manifest, gone: &[&Id]) {
    let body = manifest.text.contains(DEPENDS_ON).then(|| serde_json::from_str::<Value>(&manifest.text).ok());
    let Some(mut body) = body.flatten() else { return };
    let Some(Value::String(all)) = meta::take(&mut body, "annotations", DEPENDS_ON) else { return };
    let is_gone = |one: &&str| {
        gone.iter().any(|id| one.trim() == format!("{}/namespaces/{}/{}/{}", id.group, id.namespace, id.kind, id.name))
    };
    let rest: Vec<_> = all.split(',').filter(|one| !is_gone(one)).collect();
    if !rest.is_empty() {
        meta::put(&mut body, "annotations", DEPENDS_ON, rest.join(","));
    }
    manifest.text = body.to_string();
}

impl Remark {
    fn note(self, objects: &[ObjectRef]) -> String {
        let start = match self {
            Self::Definition => "A rollback leaves CRDs as they are",
            Self::Task => "A rollback makes and changes no Job, so that none runs again",
            Self::Unknown => "These are left as they are, since the revision has only their names",
            Self::LiveValues => {
                "These keep their live secret values, since the history has none from outside the set's namespace"
            }
            Self::NoValues => {
                "These are not rolled back, since the history has no secret values from outside the set's namespace, \
                 and the cluster no longer has theirs"
            }
        };
        let named: Vec<_> = objects.iter().take(NAMED).map(ObjectRef::to_string).collect();
        let more = if objects.len() > NAMED { format!(" and {} more", objects.len() - NAMED) } else { String::new() };
        format!("{start}: {}{more}.", named.join(", "))
    }
}
