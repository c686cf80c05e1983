//! The values that the server gives the fields of built-in kinds that a manifest leaves out.
//!
//! A default belongs to a kind and a path. A dry run has the last word on each value: the table is for plans that can
//! make none, and for knowing which defaults an edit outdates.

mod derived;
mod table;
#[cfg(test)]
mod tests;
mod unsaid;

use std::collections::HashSet;

use serde_json::Value;

pub use self::derived::UNKNOWN;
use self::table::{Rows, Rule};
pub(crate) use self::unsaid::drop_unsaid;
use crate::{Lookup, Path, Segment, meta, references::kind_of};

/// A field that the table has a rule for, in the map that holds it or would.
struct Field<'a> {
    holder: &'a mut Value,
    /// The holder's.
    path: &'a Path,
    key: &'static str,
    rule: Rule,
}

impl Field<'_> {
    fn path(&self) -> Path {
        self.path.join(Segment::Field(self.key.into()))
    }

    /// The items of the list that the holder is in, as `object` has them.
    fn siblings<'o>(&self, object: &'o Value) -> &'o [Value] {
        self.path.parent().get(object).map(meta::items).unwrap_or_default()
    }

    fn set(&mut self, value: Option<Value>) {
        let Some(map) = self.holder.as_object_mut() else { return };
        match value {
            Some(value) => map.insert(self.key.into(), value),
            None => map.remove(self.key),
        };
    }
}

/// Visits each field of `object` that has a rule. What a visit sets is visited too.
fn walk(object: &mut Value, visit: &mut dyn FnMut(Field<'_>)) {
    fn follow(rows: Rows, holder: &mut Value, path: &mut Path, visit: &mut dyn FnMut(Field<'_>)) {
        for (key, rule) in rows.iter().flat_map(|(keys, rule)| keys.split(' ').map(|key| (key, *rule))) {
            let (keys, rows) = match rule {
                Rule::Has(rows) => (None, rows),
                Rule::Each(keys, rows) => (Some(keys), rows),
                _ => {
                    visit(Field { holder, path, key, rule });
                    continue;
                }
            };
            let Some(value) = holder.get_mut(key) else { continue };
            path.0.push(Segment::Field(key.into()));
            match value {
                Value::Object(_) => follow(rows, value, path, visit),
                Value::Array(items) => {
                    for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| item.is_object()) {
                        path.0.push(keys.map_or(Segment::Index(index), |keys| Segment::keyed(item, keys)));
                        follow(rows, item, path, visit);
                        path.0.pop();
                    }
                }
                _ => {}
            }
            path.0.pop();
        }
    }
    follow(table::rows(kind_of(object)), object, &mut Path::default(), visit);
}

/// Whether a value is as good as none to a field of a built-in kind that has a default.
pub(crate) fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Whether the server makes up a value, or a part of it.
pub(crate) fn is_unknown(value: &Value) -> bool {
    value == UNKNOWN || meta::items(value).iter().any(is_unknown)
}

/// Whether anything is known about the defaults of this object's kind.
pub(crate) fn are_known(object: &Value) -> bool {
    !table::rows(kind_of(object)).is_empty()
}

/// `object` with the defaults that the server gives it: as an update of `live`, or as a new object.
pub(crate) fn filled(object: &Value, live: Option<&Value>) -> Value {
    let (mut result, old) = (object.clone(), Lookup::new(live.unwrap_or(&Value::Null)));
    walk(&mut result, &mut |mut field| {
        let given = &field.holder[field.key];
        let (is_unset, is_zero) = (is_blank(given), given == 0 || given == false);
        let read = |text: &str| Some(serde_json::from_str(text).unwrap_or_else(|_| text.into()));
        let value = match field.rule {
            Rule::Is(text) if is_unset => read(text),
            Rule::NonZero(text) if is_unset || is_zero => read(text),
            Rule::Null if given.is_null() => Some(Value::Null),
            Rule::Omitted if is_unset || is_zero => None,
            Rule::Derived(derive) | Rule::Once(derive) if is_unset => derive(field.holder, object),
            Rule::Forced(derive) => derive(field.holder, object),
            Rule::Kept(derive) => {
                let (fresh, path) = (derive(field.holder, object), field.path());
                let stored = old.get(&path);
                let was_needed = || live.and_then(|live| derive(old.get(field.path)?, live)).is_some();
                // An item of a list keeps it by its name, and only if no other has it too, as two ports can.
                let (items, name) = (field.siblings(object), old.get(field.path).map(|holder| &holder["name"]));
                let is_renamed = !items.is_empty() && name != Some(&field.holder["name"]);
                let is_free = |stored: &&Value| !is_renamed && !items.iter().any(|item| item[field.key] == **stored);
                match fresh {
                    Some(fresh) if is_unset => Some(stored.filter(is_free).cloned().unwrap_or(fresh)),
                    None if stored == Some(given) && was_needed() => None,
                    _ => return,
                }
            }
            _ => return,
        };
        field.set(value);
    });
    count_templates(&mut result, live);
    result
}

fn count_templates(object: &mut Value, live: Option<&Value>) {
    let (kind, annotation) = table::COUNTER;
    if kind_of(object) == kind {
        let count = live.and_then(|live| meta::annotation(live, annotation)?.parse::<u64>().ok()).unwrap_or(0);
        let is_new = live.is_none_or(|live| live["spec"]["template"] != object["spec"]["template"]);
        meta::put(object, "annotations", annotation, count.saturating_add(is_new.into()).to_string());
    }
}

/// Whether the struct at `path`, which `body` has as null, is in `live` only because it was once sent empty.
pub(crate) fn only_fill(path: &Path, body: &Value, live: &Value) -> bool {
    let mut with_it = body.clone();
    path.set(&mut with_it, derived::empty());
    // Go writes some fields as null where they have no value.
    let content = |object: &Value| {
        let entries = path.get(object)?.as_object()?.iter().filter(|(_, value)| !value.is_null());
        Some(entries.map(|(key, value)| (key.clone(), value.clone())).collect::<Vec<_>>())
    };
    path.get(&filled(body, None)).is_none_or(Value::is_null) && content(&filled(&with_it, None)) == content(live)
}

/// The fields of `object` whose rule is `chosen`.
fn paths(object: &Value, chosen: impl Fn(Rule) -> bool) -> Vec<Path> {
    let mut found = Vec::new();
    walk(&mut meta::content(object, false), &mut |field| {
        found.extend((chosen(field.rule) && field.holder.get(field.key).is_some()).then(|| field.path()));
    });
    found
}

/// The fields that the server or a controller has filled in for good, unless a manifest did.
pub(crate) fn kept(object: &Value) -> Vec<Path> {
    paths(object, |rule| matches!(rule, Rule::Kept(_)))
}

/// The fields that keep the value which they were given at first, though a new object might get another.
pub(crate) fn lasting(object: &Value) -> Vec<Path> {
    paths(object, |rule| matches!(rule, Rule::Kept(_) | Rule::Once(_)))
}

/// The defaults of a live object that would stay after a write, although the server would no longer give them.
#[derive(Debug, Default)]
pub(crate) struct Outdated {
    /// `imagePullPolicy` when the tag becomes `latest`, or `serviceAccount`, which would bring back a dropped
    /// `serviceAccountName`.
    pub removable: Vec<Path>,
    /// Those that cannot change.
    pub lasting: Vec<Path>,
}

/// `merged` is the result of the write, before defaults. `was_set` and `is_set` say whether anyone has set a field,
/// before the write and after it.
pub(crate) fn outdated(
    live: &Value,
    merged: &Value,
    was_set: impl Fn(&Path) -> bool,
    is_set: impl Fn(&Path) -> bool,
) -> Outdated {
    let defaults = |object: &Value| {
        let mut found = paths(object, |rule| !matches!(rule, Rule::Omitted));
        // A list without keys is replaced whole, and its defaults with it.
        found.retain(|path| !path.0.iter().any(|step| matches!(step, Segment::Index(_))));
        found
    };
    let anew = |object: &Value, unset: &[Path]| {
        let (mut bare, unset) = (meta::content(object, false), unset.iter().collect::<HashSet<_>>());
        walk(&mut bare, &mut |mut field| {
            if field.holder.get(field.key).is_some() && unset.contains(&field.path()) {
                field.set(None);
            }
        });
        filled(&bare, None)
    };
    let mut staying = defaults(merged);
    staying.retain(|path| !is_set(path));
    let (fresh, updated) = (anew(merged, &staying), anew(merged, &[]));
    if fresh == updated {
        return Outdated::default();
    }

    let mut unset = defaults(live);
    // A field that was set to a blank is owned, and yet its value is a default that others have followed from.
    let bare = anew(live, &unset);
    unset.retain(|path| !was_set(path));
    let before = anew(live, &unset);
    let [old, bare, before, new, updated] = [live, &bare, &before, &fresh, &updated].map(Lookup::new);
    // Admission may have put another value there, which an update might not bring back.
    let is_spare = |path: &Path| before.get(path).is_some_and(is_unknown) && new.get(path).is_none();
    staying.retain(|path| [&before, &bare].iter().any(|it| it.get(path) == old.get(path)) || is_spare(path));
    let holders: HashSet<_> = staying.iter().map(Path::parent).collect();
    // A struct that the server would still make stays, with the defaults in it that are still right.
    staying.retain(|path| new.get(path).is_none() || !holders.contains(path));
    let mut found: Vec<_> = staying.iter().filter(|path| updated.get(path) != new.get(path)).cloned().collect();
    // One default can keep the server from giving another, as a Job's `parallelism` does its `completions`.
    let mended = anew(merged, &found);
    let mended = Lookup::new(&mended);
    let lacking: HashSet<_> =
        defaults(&fresh).iter().filter(|path| mended.get(path).is_none()).map(Path::parent).collect();
    found.extend(staying.into_iter().filter(|path| lacking.contains(&path.parent())));
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    let all_lasting: HashSet<_> = lasting(live).into_iter().collect();
    let (lasting, removable) = found.into_iter().partition(|path| all_lasting.contains(path));
    Outdated { removable, lasting }
}

/// The field of `live` that makes it another sort of object than `body` would create, although an update that lacks
/// the field passes: the server keeps a Service headless.
pub(crate) fn stuck(live: &Value, body: &Value) -> Option<Path> {
    let (spec, address) = (&body["spec"], Path::fields(["spec", "clusterIP"]));
    let asks_for_one = derived::has_address(spec) && is_blank(&spec["clusterIP"]) && is_blank(&spec["clusterIPs"]);
    (kind_of(live) == ("", "Service") && live["spec"]["clusterIP"] == "None" && asks_for_one).then_some(address)
}
