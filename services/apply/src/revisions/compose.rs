//! What a set is after a run, as a revision stores it.

use std::collections::{HashMap, HashSet};

use capstan_api::{ObjectRef, Result, build::v1::Manifest, plan::v1::Options};
use capstan_object::Id;
use capstan_state::history::{Contents, Entry, History, Outcome, Shelf};

use super::{setting, withhold};

/// One object of the set.
pub struct Item {
    pub object: ObjectRef,
    pub hook: bool,
    pub state: State,
}

/// What an object is after a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// As the manifest at this position has it.
    Desired(usize),
    /// As it was before.
    AsBefore,
    /// Either, since a request got no answer.
    Unknown,
}

/// All that a revision is made from.
pub struct Makings<'a> {
    pub items: &'a [Item],
    pub manifests: &'a [Manifest],
    /// What the set was before. Only the items that are as before need it.
    pub before: &'a [Entry],
    /// Hooks that the run has not been given, and that are still the set's.
    pub hooks: &'a [Entry],
    pub options: &'a Options,
    pub charts: &'a [u8],
    /// The set's namespace.
    pub home: &'a str,
}

impl Makings<'_> {
    /// The order of the source plays no part, so that the same set has the same contents however it came about.
    pub fn contents(&self) -> Result<Contents> {
        let is_given = |item: &&Item| item.hook && item.state != State::AsBefore;
        let mut hooks: HashSet<Id> = self.items.iter().filter(is_given).map(|item| Id::from(&item.object)).collect();
        let mut entries: Vec<_> =
            self.hooks.iter().filter(|hook| hook.hook && !hooks.contains(&hook.id())).cloned().collect();
        hooks.extend(entries.iter().map(Entry::id));
        let before: HashMap<_, _> = self.before.iter().map(|entry| ((entry.id(), entry.hook), entry)).collect();
        entries.extend(self.items.iter().filter_map(|item| match item.state {
            State::Desired(position) => Some(self.entry(item, self.manifests.get(position)?)),
            State::AsBefore if item.hook && hooks.contains(&Id::from(&item.object)) => None,
            State::AsBefore => Some(
                before.get(&(Id::from(&item.object), item.hook)).map_or_else(|| bare(item), |&entry| entry.clone()),
            ),
            State::Unknown => Some(bare(item)),
        }));
        entries.sort_by(|a, b| (&a.namespace, &a.kind, &a.name, a.hook).cmp(&(&b.namespace, &b.kind, &b.name, b.hook)));
        Ok(Contents { setting: setting::of(self.options, self.charts, &entries, self.home)?, entries })
    }

    fn entry(&self, item: &Item, manifest: &Manifest) -> Entry {
        let is_away = item.object.namespace != self.home;
        let masked = is_away.then(|| withhold::masked(manifest, &Id::from(&item.object))).flatten();
        Entry {
            generated_name: manifest.generated_name.clone(),
            sensitive_fields: manifest.sensitive_fields.clone(),
            withheld: masked.is_some(),
            text: masked.unwrap_or_else(|| manifest.text.clone()),
            ..bare(item)
        }
    }
}

fn bare(item: &Item) -> Entry {
    let ObjectRef { api_version, kind, namespace, name } = item.object.clone();
    Entry { api_version, kind, namespace, name, hook: item.hook, ..Entry::default() }
}

/// The manifest of an entry, with `text`.
pub fn manifest(entry: &Entry, text: String) -> Manifest {
    Manifest {
        object: Some(entry.id().reference(&entry.api_version)),
        text,
        generated_name: entry.generated_name.clone(),
        sensitive_fields: entry.sensitive_fields.clone(),
        free_namespace: true,
        ..Manifest::default()
    }
}

/// What the set is known to be at present. After runs that were killed, that is only what they were not to change.
pub async fn present(shelf: &Shelf, history: &History) -> Contents {
    let mut known: Option<Contents> = None;
    for revision in history.revisions.iter().rev() {
        let Ok(contents) = shelf.get(revision).await else { break };
        let known = match &mut known {
            None => known.insert(contents),
            Some(known) => {
                let earlier: HashSet<_> = contents.entries.iter().map(|entry| (entry.id(), &entry.text)).collect();
                known.entries.retain(|entry| entry.hook || earlier.contains(&(entry.id(), &entry.text)));
                known
            }
        };
        if revision.outcome != Outcome::Unfinished {
            return std::mem::take(known);
        }
        if history.get(revision.number.wrapping_sub(1)).is_none() {
            break;
        }
    }
    Contents::default()
}
