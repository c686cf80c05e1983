//! Where a write meets the fields of other managers.

use std::collections::HashSet;

use capstan_object::{
    Id, Lookup, Path, Segment, Write,
    managed::{self, Entry, Shape},
    redact::{Scrubber, Secrecy},
};
use itertools::Itertools;
use serde_json::Value;

use crate::decide::decision::Conflict;

/// How many fields a note names.
const NAMED: usize = 5;

/// A path can hold the key of a list item, which in a kind other than Secret may be a secret value.
fn scrubber(live: &Value, body: &Value) -> Scrubber {
    let secrecy = if Id::of(live).is_secret() { Secrecy::default() } else { Secrecy::of([live, body]) };
    secrecy.scrubber([live, body])
}

/// The fields of other managers that the manifest sets to another value.
pub fn between(live: &Value, after: &Value, write: &Write<'_>) -> Vec<Conflict> {
    let (body, all) = (write.body(Some(live)), managed::union(managed::entries(live)));
    let ([old, new, sent], mut conflicts) = ([live, after, &body].map(Lookup::new), Vec::new());
    for entry in write.others(live) {
        // Whoever made an empty map does not own what is put into it.
        let is_one_value = |path: &Path| {
            Shape(Some(&all)).look_up(path, &old).is_some_and(managed::is_leaf)
                && old.get(path).and_then(Value::as_object).is_none_or(|map| !map.is_empty())
        };
        let changes = |path: &Path| sent.get(path).is_some() && old.get(path) != new.get(path);
        conflicts.extend(
            entry.paths().into_iter().filter(|path| changes(path) && is_one_value(path)).map(|path| Conflict {
                path: path.to_string(),
                manager: entry.manager.into(),
                drift: entry.is_by_hand(),
            }),
        );
    }
    let paths = scrubber(live, &body).scrub_all(conflicts.iter().map(|conflict| &conflict.path));
    conflicts.into_iter().zip(paths).map(|(conflict, path)| Conflict { path, ..conflict }).collect()
}

/// A note for each of a person's tools that added fields which stay.
pub fn added_by_hand(live: &Value, after: &Value, write: &Write<'_>) -> Vec<String> {
    // The maker of an object owns all its defaults, and a restart is no edit.
    let edits =
        |entry: &Entry<'_>| entry.is_by_hand() && !["kubectl-create", "kubectl-rollout"].contains(&entry.manager);
    let [new, sent] = [after, &write.desired.body].map(Lookup::new);
    let note = |entry: Entry<'_>| {
        let mut paths = entry.paths();
        paths.retain(|path| sent.get(path).is_none() && new.get(path).is_some());
        // An item is named as a whole, and a map by its keys.
        let items: HashSet<_> = paths.iter().filter(|path| path.names_an_item()).map(|path| &path.0[..]).collect();
        let holders: HashSet<_> = paths.iter().flat_map(above).collect();
        let is_named = |path: &&Path| {
            (path.names_an_item() || !holders.contains(&path.0[..])) && !above(path).any(|outer| items.contains(outer))
        };
        let list = listed(&paths.iter().filter(is_named).collect_vec(), live, write)?;
        Some(format!("Added by hand ({}), and stays: {list}.", entry.manager))
    };
    write.others(live).filter(edits).filter_map(note).collect()
}

/// The note for fields that the update leaves as they are, although the source asks for something else.
pub fn kept_by_server(live: &Value, paths: &[Path], write: &Write<'_>) -> Option<String> {
    let list = listed(&paths.iter().collect_vec(), live, write)?;
    Some(format!("Kept by the server, and would differ in a new object: {list}."))
}

/// The paths that lead to `path`.
fn above(path: &Path) -> impl Iterator<Item = &[Segment]> {
    (0..path.0.len()).map(|length| &path.0[..length])
}

fn listed(paths: &[&Path], live: &Value, write: &Write<'_>) -> Option<String> {
    let more = if paths.len() > NAMED { format!(" and {} more", paths.len() - NAMED) } else { String::new() };
    (!paths.is_empty()).then(|| scrubber(live, &write.desired.body).scrub(&paths.iter().take(NAMED).join(", ")) + &more)
}
