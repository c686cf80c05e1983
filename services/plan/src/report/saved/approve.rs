//! Whether a saved plan still says what apply would do.

use std::{collections::HashSet, fmt};

use capstan_api::{Error, Fault, ObjectRef, Reason, Result};
use capstan_object::{Id, defaults::UNKNOWN};
use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;

use super::{
    bind::{Target, manifests, save},
    format::{Action, Entry, Object, Phase, SavedPlan},
};
use crate::report::{hashes::Hashes, outcome::Outcome};

const DONE: &str = "The approved plan is done: its changes have been made, and the cluster still matches it.";

impl SavedPlan {
    /// Fails with every way in which a new plan differs from this one, unless that is because this one is done.
    pub(crate) fn check(&self, outcome: &mut Outcome, target: Target) -> Result<()> {
        let now = save(outcome, target, !self.key.is_empty());
        if self.foreignness(&now).is_some() || !self.is_done(&now, outcome) {
            return self.approves(&now);
        }
        outcome.summary.notes.push(DONE.into());
        Ok(())
    }

    /// Whether nothing is left to do, with the manifests that were approved, and all that was to go is gone.
    fn is_done(&self, now: &Self, outcome: &Outcome) -> bool {
        if self.changes.is_empty() || !now.changes.is_empty() {
            return false;
        }
        let (held, hashes) = (manifests(&outcome.snapshot, !self.key.is_empty()), Hashes::of(&outcome.snapshot));
        let steps = outcome.steps.iter().filter(|one| !one.step.gone).filter_map(|one| one.change().object.clone());
        let there: HashSet<_> =
            steps.map(|object| Id::from(&ObjectRef { name: hashes.mask(&object.name), ..object })).collect();
        // The generations of a Secret have one masked name.
        let made: HashSet<_> =
            self.changes.iter().filter(|it| it.action == Action::Create).map(|it| it.place().0).collect();
        self.changes.iter().all(|entry| match (entry.action, there.contains(&entry.place().0)) {
            (Action::Delete, is_there) => !is_there || made.contains(&entry.place().0),
            // What a chart was still to generate has a value by now, so such a manifest is bound differently.
            (_, is_there) => held.contains(&entry.manifest) || (is_there && entry.diff.contains(UNKNOWN)),
        })
    }

    /// Fails with every way in which `now`, bound with the same key, differs from this plan.
    pub fn approves(&self, now: &Self) -> Result<()> {
        if let Some(why) = self.foreignness(now) {
            return Err(stale(why).into());
        }
        let pairs = sorted(&self.changes).merge_join_by(sorted(&now.changes), |old, new| old.place().cmp(&new.place()));
        Error::check(pairs.flat_map(|pair| self.differences(pair)).collect())
    }

    /// Why `now` is not about the same set of the same cluster, if it is not.
    fn foreignness(&self, now: &Self) -> Option<String> {
        let by_uid = !self.cluster.is_empty() && !now.cluster.is_empty();
        let set = |plan: &Self| if plan.set.is_empty() { "no set".into() } else { format!("the set {}", plan.set) };
        if (by_uid && self.cluster != now.cluster) || (!by_uid && self.server != now.server) {
            Some(format!("it was made for another cluster, at {}", self.server))
        } else if self.set != now.set {
            Some(format!("it was made for {}, and this apply is for {}", set(self), set(now)))
        } else {
            (self.key != now.key).then(|| "the set has been removed or made anew since".into())
        }
    }

    fn differences(&self, pair: EitherOrBoth<&Entry, &Entry>) -> Vec<Fault> {
        let about = |entry: &Entry, what: String| stale(what).about(entry.reference());
        let (old, new) = match pair {
            EitherOrBoth::Both(old, new) => (old, new),
            EitherOrBoth::Left(old) if self.read_only && old.action == Action::Update => return Vec::new(),
            // A Namespace that is made on request, which has no manifest. Another set may have asked first.
            EitherOrBoth::Left(old) if old.action == Action::Create && old.manifest.is_empty() => return Vec::new(),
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
        // A read-only plan may have shown more than apply does, but never less.
        let paths = new.replaces.keys().chain(old.replaces.keys().filter(|_| !self.read_only)).unique();
        // A new struct that was shown by its fields is stored empty if the server drops them all.
        let is_made_for = |path: &String| {
            let start = format!("{path}.");
            let mut inner = old.replaces.range(start.clone()..).take_while(|(inner, _)| inner.starts_with(&start));
            self.read_only && inner.any(|(_, value)| Some(value) == new.replaces.get(path))
        };
        // A list that the server makes up was shown whole, though it may come to differ in single items only.
        let is_made_up = |path: &String| {
            let list = path.strip_suffix(']').and_then(|path| path.rsplit_once('['));
            let list = list.filter(|(_, index)| index.parse::<usize>().is_ok());
            self.read_only
                && old.diff.contains(UNKNOWN)
                && list.is_some_and(|(list, _)| old.replaces.contains_key(list))
        };
        let changed = paths.filter(|path| old.replaces.get(*path) != new.replaces.get(*path));
        let changed = changed.filter(|path| !is_made_for(path) && !is_made_up(path));
        // Names with a masked suffix can stand more than once.
        let mut approved = old.takes_with_it.iter().map(String::as_str).counts();
        let is_approved =
            |what: &&String| approved.get_mut(what.as_str()).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
        let (_, more): (Vec<_>, Vec<_>) = new.takes_with_it.iter().partition(is_approved);
        let fault = |path: &String| match self.read_only && !old.replaces.contains_key(path) {
            true => about(new, "apply would also change this field, which the read-only plan did not show".into())
                .with_hint("plan again; if admission changes the field, only a plan without --read-only shows it"),
            false => about(new, "the live value has changed since".into()),
        };
        (changed.map(|path| fault(path).in_field(path)))
            .chain(more.into_iter().map(|what| about(new, format!("it would now take {what} with it"))))
            .collect()
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Entry {
    fn reference(&self) -> ObjectRef {
        let Object { api_version, kind, namespace, name } = &self.object;
        ObjectRef {
            api_version: api_version.clone(),
            kind: kind.clone(),
            namespace: namespace.clone(),
            name: name.clone(),
        }
    }

    /// What an entry is matched by. Two generations of a Secret have the same masked name, but not the same action.
    fn place(&self) -> (Id, Option<Phase>, bool) {
        (Id::from(&self.reference()), self.hook, self.action == Action::Delete)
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
    use serde_json::{Value, json};

    use super::*;

    fn plan(read_only: bool, replaces: &Value) -> SavedPlan {
        let change = json!({"object": {"apiVersion": "v1", "kind": "Service", "name": "web"}, "action": "update",
            "reason": "", "uid": "1", "manifest": "m", "replaces": replaces, "takesWithIt": [], "diff": ""});
        let file = json!({"kind": "capstan.dev/saved-plan", "format": 1, "server": "", "cluster": "u", "set": "a/b",
            "key": "", "readOnly": read_only, "notes": [], "changes": [change]});
        SavedPlan::parse(&file.to_string()).unwrap()
    }

    #[test]
    fn an_approval_covers_what_was_shown_and_nothing_else() {
        let shown = json!({"spec.a": "old", "spec.b.c": "none"});
        for (read_only, now, approved) in [
            (false, shown.clone(), true),
            (false, json!({"spec.a": "old"}), false),
            (true, json!({"spec.a": "old"}), true),
            (true, json!({"spec.a": "newer"}), false),
            (true, json!({"spec.a": "old", "spec.b.d": "none"}), false),
            (true, json!({"spec.b": "none"}), true),
            (true, json!({"spec.b": "set since"}), false),
        ] {
            assert_eq!(plan(read_only, &shown).approves(&plan(false, &now)).is_ok(), approved, "{now}");
        }
    }
}
