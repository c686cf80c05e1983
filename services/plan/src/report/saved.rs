//! The saved plan: an approval, not a payload. Apply plans again, and goes on only if it would save the same.
//!
//! The file holds no secret value, and no digest from which one could be guessed. With the key of the set's inventory,
//! manifests and live values are bound by an HMAC. Without it, by a digest of what the plan shows of them.

use std::collections::{BTreeMap, BTreeSet};

use capstan_api::{
    Error, Fault, ObjectRef, Reason, Result,
    plan::v1::{Action, Change},
};
use capstan_kube::Resource;
use capstan_object::{Id, meta, receipt::Digest, redact::Secrecy};
use itertools::{EitherOrBoth, Itertools};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hashes::Hashes;
use crate::planner::{Outcome, Planned, Planner};

const FORMAT: u32 = 1;
const KIND: &str = "capstan.dev/saved-plan";

/// The note for a plan whose secret values cannot be bound.
pub const UNBOUND: &str = "The saved plan binds the keys of Secrets but not their values, since there is no inventory \
    yet to hold the key for that.";

#[derive(Deserialize)]
struct Header {
    kind: String,
    format: u32,
}

/// The content of a file that `capstan plan --save` writes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    kind: String,
    format: u32,
    server: String,
    /// The uid of the Namespace `kube-system`, if the caller may read it.
    cluster: String,
    set: String,
    /// A check value of the inventory's key. Empty if there was none.
    key: String,
    /// The changes come from schemas alone, so a dry run may find fewer.
    read_only: bool,
    notes: Vec<String>,
    changes: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    object: ObjectRef,
    action: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    hook: String,
    reason: String,
    /// The live object's.
    uid: String,
    /// Binds the manifest.
    manifest: String,
    /// Binds the live value of each field that changes.
    replaces: BTreeMap<String, String>,
    /// Those of them that have no live value, or only a default.
    #[serde(skip)]
    unset: BTreeSet<String>,
    takes_with_it: Vec<String>,
    /// For the reviewer. It is not compared, since it holds values that the server made up.
    diff: String,
}

struct Binder<'a> {
    planner: &'a Planner,
    key: Option<hmac::Key>,
    hashes: Hashes,
}

impl Binder<'_> {
    fn bind(&self, real: &impl Serialize, masked: &impl Serialize) -> String {
        match &self.key {
            Some(key) => Digest::of(hmac::sign(key, Digest::of(real).as_bytes()).as_ref()),
            None => Digest::of(&self.hashes.mask(&serde_json::to_string(masked).unwrap_or_default())),
        }
    }

    fn entry(&self, planned: &Planned) -> Entry {
        let (change, mask) = (planned.change(), |text: &str| self.hashes.mask(text));
        let objects = &self.planner.objects.selected;
        let position = planned
            .step
            .manifest
            .and_then(|position| objects.binary_search_by_key(&(position as usize), |w| w.position).ok());
        let manifest = position.map(|position| {
            let (real, mut masked) = (objects[position].body(), objects[position].body().clone());
            Secrecy::of([real]).mask(&mut masked);
            self.bind(real, &masked)
        });
        let replaces = planned
            .replaced
            .iter()
            .map(|field| (mask(&field.path), self.bind(&(&field.real, &field.masked), &field.masked)));
        let object = change.object.clone().unwrap_or_default();
        // A delete is of the whole object, whatever its fields are by then. What controllers make comes and goes.
        let goes_along = change.takes_with_it.iter().filter(|object| Id::from(*object).is("", "PersistentVolumeClaim"));
        Entry {
            object: ObjectRef { name: mask(&object.name), ..object },
            action: word(change.action().as_str_name()),
            hook: if change.hook == 0 { String::new() } else { word(change.hook().as_str_name()) },
            reason: mask(&change.reason),
            uid: planned.step.instruction.as_ref().map(|instruction| instruction.uid.clone()).unwrap_or_default(),
            manifest: manifest.unwrap_or_default(),
            replaces: replaces.collect(),
            unset: planned.replaced.iter().filter(|field| field.unset).map(|field| mask(&field.path)).collect(),
            takes_with_it: goes_along.map(|object| mask(&object.to_string())).collect(),
            diff: mask(&change.diff),
        }
    }
}

/// `HOOK_PHASE_ON_FAILURE` as `on failure`.
pub(super) fn word(constant: &str) -> String {
    constant.trim_start_matches("ACTION_").trim_start_matches("HOOK_PHASE_").to_lowercase().replace('_', " ")
}

fn is_saved(change: &Change) -> bool {
    matches!(change.action(), Action::Create | Action::Update | Action::Recreate | Action::Delete)
}

/// The uid that identifies the cluster, or nothing if the caller may not read it.
pub async fn cluster_uid(cluster: &capstan_kube::Cluster) -> String {
    let namespace = cluster.get(&Resource::namespaces(), "", "kube-system").await;
    meta::text(&namespace.ok().flatten().unwrap_or(Value::Null), "uid").into()
}

impl SavedPlan {
    /// The saved form of a plan, bound with the inventory's key if `keyed` and there is one.
    pub(crate) fn new(outcome: &Outcome, cluster: String, keyed: bool) -> Self {
        let planner = &outcome.planner;
        let binder = Binder { planner, key: planner.inventory.key().filter(|_| keyed), hashes: Hashes::of(planner) };
        let changes = outcome.planned.iter().filter(|planned| is_saved(planned.change()));
        let has_secrets =
            |planned: &Planned| planner.objects.get(&planned.id()).is_some_and(|w| !Secrecy::of([w.body()]).is_empty());
        let unbound = binder.key.is_none() && changes.clone().any(has_secrets);
        let server = url::Url::parse(planner.cluster.server());
        Self {
            kind: KIND.into(),
            format: FORMAT,
            server: server.map(|url| url.origin().ascii_serialization() + url.path()).unwrap_or_default(),
            cluster,
            set: outcome.summary.set.clone(),
            key: binder.key.as_ref().map(|_| binder.bind(&KIND, &())).unwrap_or_default(),
            read_only: planner.job.read_only,
            notes: unbound.then(|| UNBOUND.into()).into_iter().collect(),
            changes: changes.map(|planned| binder.entry(planned)).collect(),
        }
    }

    /// What the user should know about the file.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The file.
    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("strings and maps of strings serialize") + "\n"
    }

    /// Reads a file of any format so far.
    pub fn parse(text: &str) -> Result<Self> {
        let unreadable = |error: serde_json::Error| {
            Error::bad_request(format!(
                "the approved plan is not a file that `capstan plan --save` wrote (line {})",
                error.line()
            ))
        };
        match serde_json::from_str::<Header>(text).map_err(unreadable)? {
            Header { kind, .. } if kind != KIND => {
                Err(Error::bad_request("the approved plan is not a saved plan of Capstan"))
            }
            Header { format: FORMAT, .. } => serde_json::from_str(text).map_err(unreadable),
            Header { format, .. } => {
                Err(Error::bad_request(format!("the approved plan has format {format}; upgrade Capstan to read it")))
            }
        }
    }

    /// Fails with every way in which a new plan differs from this one.
    pub(crate) fn check(&self, outcome: &Outcome, cluster: String) -> Result<()> {
        self.approves(&Self::new(outcome, cluster, !self.key.is_empty()))
    }

    /// Fails with every way in which `now`, bound with the same key, differs from this plan.
    pub fn approves(&self, now: &Self) -> Result<()> {
        let by_uid = !self.cluster.is_empty() && !now.cluster.is_empty();
        let set = |plan: &Self| if plan.set.is_empty() { "no set".into() } else { format!("the set {}", plan.set) };
        let faults = if (by_uid && self.cluster != now.cluster) || (!by_uid && self.server != now.server) {
            vec![stale(format!("it was made for another cluster, at {}", self.server))]
        } else if self.set != now.set {
            vec![stale(format!("it was made for {}, and this apply is for {}", set(self), set(now)))]
        } else if self.key != now.key {
            vec![stale("the set has been removed or made anew since".into())]
        } else {
            let pairs =
                sorted(&self.changes).merge_join_by(sorted(&now.changes), |old, new| old.place().cmp(&new.place()));
            pairs.flat_map(|pair| self.differences(pair)).collect()
        };
        Error::check(faults)
    }

    fn differences(&self, pair: EitherOrBoth<&Entry, &Entry>) -> Vec<Fault> {
        let about = |entry: &Entry, what: String| stale(what).about(entry.object.clone());
        let (old, new) = match pair {
            EitherOrBoth::Both(old, new) => (old, new),
            EitherOrBoth::Left(old) if self.read_only && old.action == "update" => return Vec::new(),
            EitherOrBoth::Left(old) => {
                return vec![about(old, format!("its {} is no longer part of the plan", old.action))];
            }
            EitherOrBoth::Right(new) => {
                let field = new.replaces.keys().next().cloned().unwrap_or_default();
                return vec![
                    about(new, format!("apply would now {} it, which was not approved", new.action)).in_field(field),
                ];
            }
        };
        if old.uid != new.uid {
            let what = match (old.uid.is_empty(), new.uid.is_empty()) {
                (true, _) => "it has been created since",
                (_, true) => "it has been deleted since",
                _ => "it has been deleted and created again since",
            };
            return vec![about(new, what.into()).in_field("metadata.uid")];
        }
        if old.manifest != new.manifest {
            return vec![about(new, "its manifest has changed since".into())];
        }
        if old.action != new.action {
            return vec![about(new, format!("apply would now {} it, and not {} it", new.action, old.action))];
        }
        // Without a dry run, it is unknown which defaults come and go.
        let is_bound =
            |path: &&String| !self.read_only || old.replaces.contains_key(*path) || !new.unset.contains(*path);
        let paths =
            new.replaces.keys().filter(is_bound).chain(old.replaces.keys().filter(|_| !self.read_only)).unique();
        let changed = paths.filter(|path| old.replaces.get(*path) != new.replaces.get(*path));
        let more = new.takes_with_it.iter().filter(|claim| !old.takes_with_it.contains(claim));
        (changed.map(|path| about(new, "the live value has changed since".into()).in_field(path)))
            .chain(more.map(|claim| about(new, format!("it would now take {claim} with it"))))
            .collect()
    }
}

impl Entry {
    /// What an entry is matched by. Two generations of a Secret have the same masked name, but not the same action.
    fn place(&self) -> (Id, &str, bool) {
        (Id::from(&self.object), &self.hook, self.action == "delete")
    }
}

fn sorted(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    entries.iter().sorted_by_cached_key(|entry| (entry.place(), &entry.uid))
}

fn stale(what: String) -> Fault {
    Fault::new(Reason::StalePlan, format!("the saved plan is stale: {what}"))
        .with_hint("plan again, and approve that plan")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_opens_and_a_later_one_is_named() {
        let text = r#"{"kind": "capstan.dev/saved-plan", "format": 1, "server": "https://a/", "cluster": "u", "set": "a/b",
            "key": "", "readOnly": false, "notes": [], "changes": [{"object": {"apiVersion": "v1", "kind": "Service", "name": "web"},
            "action": "update", "reason": "", "uid": "1", "manifest": "m", "replaces": {"spec.type": "d"}, "takesWithIt": [], "diff": ""}]}"#;
        assert_eq!(SavedPlan::parse(text).unwrap().changes[0].replaces["spec.type"], "d");
        let later = SavedPlan::parse(&text.replace(r#""format": 1"#, r#""format": 2"#)).err().unwrap();
        assert!(later.to_string().contains("format 2"));
    }
}
