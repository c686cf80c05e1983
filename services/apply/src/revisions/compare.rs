//! What differs between two revisions, masked.

use std::collections::{BTreeMap, HashMap};

use capstan_api::{
    Result,
    plan::v1::{Action, Change, Summary},
};
use capstan_object::{
    Desired, Id,
    compare::{Detail, compare},
};
use capstan_state::history::Entry;
use serde_json::Value;

use super::compose::manifest;

const WITHHELD: &str = "Its secret values are outside the set's namespace, so they are not stored and not compared.";

/// The changes that lead from one revision's entries to another's, and their totals.
pub fn changes(from: &[Entry], to: &[Entry]) -> Result<(Vec<Change>, Summary)> {
    let mut pairs = BTreeMap::<_, [Option<&Entry>; 2]>::new();
    for (side, entries) in [from, to].into_iter().enumerate() {
        // Hooks may share a name.
        let mut seen = HashMap::<(Id, bool), usize>::new();
        for entry in entries {
            let ordinal = *seen.entry((entry.id(), entry.hook)).and_modify(|count| *count += 1).or_default();
            pairs.entry((entry.id(), entry.hook, ordinal)).or_default()[side] = Some(entry);
        }
    }
    let (mut changes, mut summary, mut unknown) = (Vec::new(), Summary::default(), 0);
    for [before, after] in pairs.into_values() {
        let Some(entry) = after.or(before) else { continue };
        if before.zip(after).is_some_and(|(before, after)| before.text.is_empty() || after.text.is_empty()) {
            unknown += usize::from(!entry.hook);
            continue;
        }
        let comparison = match before == after {
            true => Default::default(),
            false => compare(body(before)?.as_ref(), body(after)?.as_ref(), true, Detail::Diffs),
        };
        let (action, reason, count) = match (before, after) {
            (None, _) => (Action::Create, "is new", &mut summary.create),
            (_, None) => (Action::Delete, "has left the set", &mut summary.delete),
            _ if comparison.count > 0 => (Action::Update, "differs", &mut summary.update),
            _ => (Action::Unchanged, "", &mut summary.unchanged),
        };
        *count += 1;
        changes.extend((action != Action::Unchanged).then(|| Change {
            object: Some(entry.id().reference(&entry.api_version)),
            action: action.into(),
            reason: if entry.hook { format!("is a hook, and {reason}") } else { reason.into() },
            fields: comparison.fields,
            diff: comparison.diff.replacen("--- live\n+++ planned", "--- from\n+++ to", 1),
            notes: entry.withheld.then(|| WITHHELD.into()).into_iter().collect(),
            generated_name: entry.generated_name.clone(),
            ..Change::default()
        }));
    }
    summary.has_changes = !changes.is_empty();
    summary.notes.extend(
        (unknown > 0).then(|| format!("A revision has only the names of {unknown} members, so they are not compared.")),
    );
    Ok((changes, summary))
}

/// The object, with the marks that say which of its fields are secret.
fn body(entry: Option<&Entry>) -> Result<Option<Value>> {
    let Some(entry) = entry.filter(|entry| !entry.text.is_empty()) else { return Ok(None) };
    // A masked Secret is no valid manifest any more, and has its marks already.
    if entry.withheld {
        return Ok(serde_json::from_str(&entry.text).ok());
    }
    Ok(Some(Desired::new(&manifest(entry, entry.text.clone()), &entry.namespace, None)?.body))
}
