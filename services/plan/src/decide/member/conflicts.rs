//! Where a write meets the fields of other managers.

use capstan_object::{
    Id, Path, Write,
    managed::{self, Entry, Shape},
    redact::{Scrubber, Secrecy},
};
use itertools::Itertools;
use serde_json::Value;

use crate::decide::decision::Conflict;

/// How many fields a note names.
const NAMED: usize = 5;

fn others<'a>(live: &'a Value, write: &'a Write<'_>) -> impl Iterator<Item = Entry<'a>> {
    managed::entries(live).filter(|entry| !entry.is_capstan() && !entry.becomes_ours(&write.instruction.take_over))
}

/// A path can hold the key of a list item, which in a kind other than Secret may be a secret value.
fn scrubber(live: &Value, body: &Value) -> Scrubber {
    let secrecy = if Id::of(live).is_secret() { Secrecy::default() } else { Secrecy::of([live, body]) };
    secrecy.scrubber([live, body])
}

/// The fields of other managers that the manifest sets to another value.
pub fn between(live: &Value, after: &Value, write: &Write<'_>) -> Vec<Conflict> {
    let (body, all) = (write.body(Some(live)), managed::union(managed::entries(live)));
    let scrubber = scrubber(live, &body);
    let mut conflicts = Vec::new();
    for entry in others(live, write) {
        // Whoever made an empty map does not own what is put into it.
        let is_one_value = |path: &Path| {
            Shape(Some(&all)).owns(path, live)
                && path.get(live).and_then(Value::as_object).is_none_or(|map| !map.is_empty())
        };
        let changes = |path: &Path| path.get(&body).is_some() && path.get(live) != path.get(after);
        conflicts.extend(entry.paths().into_iter().filter(|path| changes(path) && is_one_value(path)).map(|path| {
            Conflict {
                path: scrubber.scrub(&path.to_string()),
                manager: entry.manager.into(),
                drift: entry.is_by_hand(),
            }
        }));
    }
    conflicts
}

/// A note for each of a person's tools that added fields which stay.
pub fn added_by_hand(live: &Value, after: &Value, write: &Write<'_>) -> Vec<String> {
    // The maker of an object owns all its defaults, and a restart is no edit.
    let edits =
        |entry: &Entry<'_>| entry.is_by_hand() && !["kubectl-create", "kubectl-rollout"].contains(&entry.manager);
    let note = |entry: Entry<'_>| {
        let stays = |path: &Path| path.get(&write.desired.body).is_none() && path.get(after).is_some();
        let paths: Vec<_> = entry.paths().into_iter().filter(stays).collect();
        // An item is named as a whole, and a map by its keys.
        let is_map =
            |path: &Path| !path.names_an_item() && paths.iter().any(|inner| inner != path && inner.starts_with(path));
        let outer: Vec<_> = paths.iter().filter(|path| !is_map(path)).collect();
        let named: Vec<_> =
            outer.iter().filter(|path| !outer.iter().any(|item| item != *path && path.starts_with(item))).collect();
        let more = if named.len() > NAMED { format!(" and {} more", named.len() - NAMED) } else { String::new() };
        let list = scrubber(live, &write.desired.body).scrub(&named.iter().take(NAMED).join(", "));
        (!named.is_empty()).then(|| format!("Added by hand ({}), and stays: {list}{more}.", entry.manager))
    };
    others(live, write).filter(edits).filter_map(note).collect()
}
