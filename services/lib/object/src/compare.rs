//! Describes the difference between two states of an object.

use std::time::Duration;

use capstan_api::plan::v1::FieldChange;
use serde_json::Value;
use similar::TextDiff;

use crate::{
    Lookup, Path,
    diff::{self, Difference},
    managed::{self, Shape},
    meta,
    redact::{MASK, Secrecy},
};

const MAX_FIELDS: usize = 200;
const MAX_VALUE_BYTES: usize = 4 << 10;
const MAX_DIFF_BYTES: usize = 1 << 20;
/// After this, a diff settles for more lines than it needs.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

/// A live value that a change replaces.
pub struct Replaced {
    /// The field.
    pub path: String,
    /// As it is shown.
    pub masked: Option<Value>,
    /// As it is.
    pub real: Option<Value>,
}

/// Whether changes get unified diffs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// They do.
    Diffs,
    /// They get only their fields, and a create or a delete nothing.
    Brief,
}

/// The difference between two states, masked.
#[derive(Default)]
pub struct Comparison {
    /// The first of the fields that change.
    pub fields: Vec<FieldChange>,
    /// How many change in all.
    pub count: usize,
    /// The earlier value of each.
    pub replaced: Vec<Replaced>,
    /// A unified diff of the states as YAML, from "live" to "planned".
    pub diff: String,
}

/// Compares two states, of which one may be absent.
pub fn compare(before: Option<&Value>, after: Option<&Value>, with_status: bool, detail: Detail) -> Comparison {
    let mut comparison = Comparison::default();
    if detail == Detail::Brief && (before.is_none() || after.is_none()) {
        return comparison;
    }
    let secrecy = Secrecy::of(before.into_iter().chain(after));
    let content = |state: Option<&Value>| state.map(|state| meta::content(state, with_status));
    let (mut old, mut new) = (content(before), content(after));
    match (&mut old, &mut new) {
        (Some(old), Some(new)) => secrecy.mask_pair(old, new),
        (old, new) => old.iter_mut().chain(new).for_each(|state| secrecy.mask(state)),
    }
    if let (Some(before), Some(old), Some(new)) = (before, &old, &new) {
        let fields = managed::union(managed::entries(before).chain(after.into_iter().flat_map(managed::entries)));
        let differences = diff::diff(old, new, Shape(Some(&fields)));
        let live = Lookup::new(before);
        let replaced = |difference: Difference<'_>| Replaced {
            path: difference.path.to_string(),
            masked: difference.before.cloned(),
            real: live.get(&difference.path).cloned(),
        };
        comparison.replaced = differences.iter().flat_map(Difference::by_keys).map(replaced).collect();
        comparison.fields =
            differences.iter().take(MAX_FIELDS).map(|found| field_change(found, before, &fields)).collect();
        comparison.count = differences.len();
    }
    if detail == Detail::Diffs {
        comparison.diff = unified(old.as_ref(), new.as_ref());
    }
    comparison
}

fn field_change(difference: &Difference<'_>, live: &Value, fields: &Value) -> FieldChange {
    let Difference { path, before, after, reordered } = difference;
    let mut texts = [before, after].map(|value| value.map(Value::to_string));
    if *reordered {
        let (old, new) = (before.map(meta::items).unwrap_or_default(), after.map(meta::items).unwrap_or_default());
        if let Some((old, new)) = diff::item_names(old, new, Shape(Shape(Some(fields)).under(path, live))) {
            let names = |names: Vec<_>| names.into_iter().map(|name| Path(vec![name]).to_string()).collect::<Value>();
            texts = [Some(names(old).to_string()), Some(names(new).to_string())];
        }
    }
    let masked = texts.iter().flatten().any(|text| text.contains(&format!("\"{MASK}")));
    let [before, after] = texts.map(|text| text.map(|text| cut(text, MAX_VALUE_BYTES, "…")));
    FieldChange { path: path.to_string(), before, after, masked }
}

fn cut(mut text: String, most: usize, sign: &str) -> String {
    if text.len() > most {
        text.truncate(text.floor_char_boundary(most));
        text.push_str(sign);
    }
    text
}

fn unified(old: Option<&Value>, new: Option<&Value>) -> String {
    let [old, new] = [old, new].map(|state| state.map(capstan_yaml::value_to_yaml).unwrap_or_default());
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&old, &new);
    cut(
        diff.unified_diff().header("live", "planned").to_string(),
        MAX_DIFF_BYTES,
        "\n\\ The rest of the diff is cut.\n",
    )
}
