//! Two states of one object, and the difference that they make.

use capstan_api::{
    build::v1::Manifest,
    diff::v1::Difference,
    plan::v1::{Action, Change},
};
use capstan_object::{
    Id,
    compare::{Detail, compare},
    delivery::Event,
    loss, meta,
    redact::Secrecy,
};
use serde_json::{Value, json};

use super::{
    fate::{Fate, Spared},
    fields,
    owners::{BASE, Owner},
};
use crate::report::restarts::{replaces_pods, updates_pods};

/// What a create shows in the place of a value that a chart will make.
const GENERATED: &str = "(generated)";

/// An object as an owner has it.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub owner: &'a Owner,
    pub manifest: &'a Manifest,
}

#[derive(Clone, Copy, Default)]
pub struct Pair<'a> {
    pub before: Option<State<'a>>,
    pub after: Option<State<'a>>,
    /// For a generated ConfigMap or Secret that is new, the one that it replaces.
    pub predecessor: Option<State<'a>>,
}

impl State<'_> {
    pub fn body(self) -> Value {
        let mut body: Value = serde_json::from_str(&self.manifest.text).unwrap_or_default();
        // SOPS's own section changes with every save.
        body.as_object_mut().map(|fields| fields.remove("sops"));
        if !body["metadata"].is_object() {
            body = json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": {}});
        }
        body
    }

    fn file(&self) -> &str {
        self.manifest.origin.as_ref().map_or("", |origin| &origin.file)
    }
}

impl<'a> Pair<'a> {
    pub fn latest(&self) -> Option<State<'a>> {
        self.after.or(self.before)
    }

    /// `None` if it makes none.
    pub fn describe(&self, fate: &Fate<'_>, detail: Detail) -> Option<Difference> {
        let State { owner, manifest } = self.latest()?;
        let mut difference = Difference { owner: Some(fate.owners.name(owner)), ..Difference::default() };
        let mut change = Change {
            object: manifest.object.clone(),
            origin: manifest.origin.clone(),
            generated_name: manifest.generated_name.clone(),
            ..Change::default()
        };
        let [mut old, mut new] = self.bodies();
        let (action, reason) = match (self.before.zip(old.as_mut()), self.after.zip(new.as_ref())) {
            (Some((before, old)), Some((after, new))) => {
                change.restarts_pods = updates_pods(old, new);
                difference.version_labels = fields::fold_version_labels(old, new, &versions(before.owner, owner));
                if before.owner.about.id != owner.about.id {
                    difference.moved_from = Some(fate.owners.name(before.owner));
                    change.notes.extend(fate.spares(before.owner, old, before.file()).is_none().then(|| {
                        format!("{} deletes it, unless {} has taken it over by then", before.owner.object, owner.object)
                    }));
                }
                decided(fate.holds(owner, new, after.file(), Event::Update), Action::Update, "differs")
            }
            (Some((before, old)), None) => match fate.spares(owner, old, before.file()) {
                Some(Spared::Kept(why)) => (Action::Keep, why),
                Some(Spared::Held(why)) => (Action::Hold, format!("is to be deleted, but {why}")),
                None => (Action::Delete, fate.departure(owner)),
            },
            (None, Some((after, new))) => {
                change.predecessor =
                    self.predecessor.and_then(|it| Some(it.manifest.object.clone()?.name)).unwrap_or_default();
                let reason = if change.predecessor.is_empty() {
                    "is new".into()
                } else {
                    format!("replaces {}", change.predecessor)
                };
                decided(fate.holds(owner, new, after.file(), Event::Create), Action::Create, &reason)
            }
            (None, None) => return None,
        };
        (change.action, change.reason) = (action.into(), reason);
        self.compare(&mut change, [&mut old, &mut new], detail);
        match (&old, &new) {
            (Some(old), Some(new)) if self.before.is_some() => {
                let is_same = change.fields.is_empty() && difference.version_labels == 0;
                if is_same && difference.moved_from.is_none() {
                    return None;
                } else if is_same {
                    (change.action, change.reason) = (Action::Unchanged.into(), "changes its owner".into());
                } else if action == Action::Update {
                    judge_update(&mut difference, &mut change, owner, [old, new]);
                }
            }
            (Some(old), None) if action == Action::Delete => {
                difference.data_loss = loss::holds_data(old).unwrap_or_default().into()
            }
            _ => {}
        }
        change.restarts_pods &= matches!(change.action(), Action::Update | Action::Recreate);
        Some(Difference { change: Some(change), ..difference })
    }

    /// The two states. One that replaces a generated object is compared with that.
    fn bodies(&self) -> [Option<Value>; 2] {
        let [mut old, mut new] = [self.before.or(self.predecessor), self.after].map(|state| state.map(State::body));
        if let (Some(old), Some(new)) = (&mut old, &new) {
            for field in ["name", "namespace"].into_iter().filter(|field| !new["metadata"][field].is_null()) {
                old["metadata"][field] = new["metadata"][field].clone();
            }
        }
        if let (None, Some(after), Some(new)) = (self.before, self.after, &mut new) {
            // A Secret's data is masked anyway.
            let is_secret = Id::of(new).is_secret();
            let is_shown =
                |field: &&String| *field != "/metadata/name" && (!is_secret || field.starts_with("/metadata/"));
            for field in after.manifest.fresh_fields.iter().filter(is_shown) {
                let values = old.iter_mut().chain([&mut *new]).filter_map(|state| state.pointer_mut(field));
                values.for_each(|value| *value = GENERATED.into());
            }
        }
        [old, new]
    }

    /// Fills in the fields and the unified diff, masked.
    fn compare(&self, change: &mut Change, [old, new]: [&mut Option<Value>; 2], detail: Detail) {
        let states = [self.before, self.predecessor, self.after].into_iter().flatten();
        let listed = [&*old, &*new].into_iter().flatten().filter_map(|state| meta::annotation(state, meta::SENSITIVE));
        let sensitive: Vec<_> =
            states.flat_map(|it| &it.manifest.sensitive_fields).map(String::as_str).chain(listed).collect();
        let sensitive = Some(sensitive.join("\n")).filter(|fields| !fields.is_empty());
        for (state, fields) in
            old.iter_mut().chain(new.iter_mut()).zip(std::iter::repeat(&sensitive).map_while(Option::as_ref))
        {
            if !state["metadata"]["annotations"].is_object() {
                state["metadata"]["annotations"] = json!({});
            }
            meta::put(state, "annotations", meta::SENSITIVE, fields.as_str());
        }
        match (&mut *old, &mut *new) {
            (Some(old), Some(new)) if old["metadata"]["managedFields"].is_null() => {
                let keys = fields::list_keys("", old, new);
                if !keys.is_null() {
                    old["metadata"]["managedFields"] = json!([{"fieldsV1": keys}]);
                }
            }
            // An object that is shown whole is shown without that note.
            (Some(only), None) | (None, Some(only)) if sensitive.is_some() => {
                Secrecy::of([&*only]).mask(only);
                meta::take(only, "annotations", meta::SENSITIVE);
            }
            _ => {}
        }
        let comparison = compare(old.as_ref(), new.as_ref(), false, detail);
        if comparison.count > comparison.fields.len() {
            change.notes.push(format!("{} more fields change", comparison.count - comparison.fields.len()));
        }
        (change.fields, change.diff) = (comparison.fields, comparison.diff);
    }
}

fn decided(held: Option<String>, action: Action, reason: &str) -> (Action, String) {
    held.map_or_else(|| (action, reason.into()), |why| (Action::Hold, why))
}

/// The versions of charts that change from one owner to the other.
pub fn versions<'a>(before: &'a Owner, after: &'a Owner) -> Vec<(&'a str, &'a str)> {
    let both = before
        .about
        .charts
        .iter()
        .filter_map(|(name, old)| Some((old.as_str(), after.about.charts.get(name)?.as_str())));
    both.filter(|(old, new)| old != new && before.side() == BASE).collect()
}

fn judge_update(difference: &mut Difference, change: &mut Change, owner: &Owner, [old, new]: [&Value; 2]) {
    difference.images = fields::images(&change.fields);
    difference.data_loss = fields::loss(old, new).unwrap_or_default().into();
    let immutable = fields::immutable(old, new, &change.fields);
    if change.fields.is_empty() {
        change.reason = "only labels that repeat the chart's version".into();
    } else if !immutable.is_empty() && Fate::recreates(owner, new) {
        (change.action, change.reason) = (Action::Recreate.into(), format!("{} cannot change", immutable.join(", ")));
        change.restarts_pods = replaces_pods(old, new);
        difference.data_loss = loss::holds_data(old).unwrap_or_default().into();
    } else if !immutable.is_empty() {
        change.warnings.push(format!("the API server will refuse this, since {} cannot change", immutable.join(", ")));
        change.restarts_pods = false;
    }
    // A hook is made anew each time.
    let is_hook = ["helm.sh/hook", "argocd.argoproj.io/hook"].iter().any(|key| meta::annotation(new, key).is_some());
    if !(is_hook && Id::of(new).is_batch()) {
        difference.immutable_fields = immutable;
    } else {
        change.restarts_pods = false;
    }
}
