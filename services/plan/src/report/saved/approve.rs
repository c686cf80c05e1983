//! Whether a saved plan still says what apply would do.

use std::fmt;

use capstan_api::{Error, Fault, ObjectRef, Reason, Result};
use capstan_object::Id;
use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;

use super::{
    bind::{Target, save},
    format::{Action, Entry, Object, Phase, SavedPlan},
};
use crate::report::outcome::Outcome;

impl SavedPlan {
    /// Fails with every way in which a new plan differs from this one.
    pub(crate) fn check(&self, outcome: &Outcome, target: Target) -> Result<()> {
        self.approves(&save(outcome, target, !self.key.is_empty()))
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
        let about = |entry: &Entry, what: String| stale(what).about(entry.reference());
        let (old, new) = match pair {
            EitherOrBoth::Both(old, new) => (old, new),
            EitherOrBoth::Left(old) if self.read_only && old.action == Action::Update => return Vec::new(),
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
        let changed = paths.filter(|path| old.replaces.get(*path) != new.replaces.get(*path) && !is_made_for(path));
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
