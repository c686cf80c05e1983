//! Works out what a write would do, for when the server cannot be asked about it as it is sent.

mod leftovers;
mod overlay;
mod prune;
mod stored;

use serde_json::Value;

pub use self::stored::stored;
use self::{
    overlay::Rules,
    prune::{Owners, Pruning},
    stored::is_custom,
};
use crate::{
    Path, defaults, meta,
    schema::{Model, Place},
    takeover,
};

/// A server-side apply by Capstan.
pub struct Apply<'a> {
    /// The manifest as it is sent.
    pub body: &'a Value,
    /// The managers whose fields become ours first.
    pub take_over: &'a [String],
    /// The fields that become ours first, in order to be removed.
    pub claimed: &'a [Path],
}

impl Apply<'_> {
    /// The object that the server merges, before it fills in defaults and runs admission.
    pub fn merged(&self, live: &Value, model: &Model) -> Value {
        self.onto(live, model).object
    }

    /// The object that the server would most likely store. It lacks admission's changes.
    pub fn predicted(&self, live: &Value, model: &Model) -> Value {
        let mut result = stored(self.merged(live, model), Some(live), model);
        self.note_keys(&mut result, model);
        result
    }

    /// Adds an entry to the `managedFields` of a result, from which a diff learns the keys of the lists that are sent.
    pub fn note_keys(&self, result: &mut Value, model: &Model) {
        takeover::add_ours(result, Place::root(model).field_set(self.body));
    }

    /// The structs, and a custom resource's maps and lists, that must be emptied by a patch first. An apply that empties
    /// one makes null of it, which the server refuses, or drops it although it is sent. One that removes a map takes
    /// along what the server has put there for good, such as the labels of a Job's Pods.
    pub fn emptied(&self, live: &Value, model: &Model) -> Vec<Path> {
        let may_empty = is_custom(live) || has_empty_map(self.body) || !takeover::given_in_maps(live).is_empty();
        if may_empty { self.onto(live, model).emptied } else { Vec::new() }
    }

    fn onto(&self, live: &Value, model: &Model) -> Merge {
        let (mut result, root) = (takeover::without_hollows(live, self.claimed), Place::root(model));
        Rules::Apply.value(&mut result, self.body, root);
        let (last, others) = takeover::ours_and_others(live, self.take_over, self.claimed);
        let owners = Owners { sent: Some(self.body), last: &last, others: Some(&others), abandoned: false };
        let mut pruning = Pruning { stores_empty: is_custom(live), emptied: Vec::new(), removed: Vec::new() };
        if let Value::Object(map) = &mut result {
            pruning.map(map, owners, root, &Path::default());
        }
        let Pruning { mut emptied, removed, .. } = pruning;
        for given in if removed.is_empty() { Vec::new() } else { takeover::given_in_maps(live) } {
            let Some(holder) = removed.iter().find(|holder| given.starts_with(holder)) else { continue };
            given.set(&mut result, given.get(live).cloned().unwrap_or_default());
            emptied.extend((!emptied.contains(holder)).then(|| holder.clone()));
        }
        Merge { object: result, emptied, removed }
    }
}

struct Merge {
    object: Value,
    emptied: Vec<Path>,
    removed: Vec<Path>,
}

/// Whether a map in `value` is stored as an empty one.
fn has_empty_map(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().all(defaults::is_blank) || map.values().any(has_empty_map),
        _ => meta::items(value).iter().any(has_empty_map),
    }
}

/// The object after a JSON merge patch, or a strategic one, before the server fills in defaults.
pub(crate) fn patched(live: &Value, patch: &Value, model: &Model, strategic: bool) -> Value {
    let (mut result, rules) = (live.clone(), if strategic { Rules::Strategic } else { Rules::Merge });
    rules.value(&mut result, patch, Place::root(model));
    result
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::managed::tests::sample;

    fn applied(live: &Value, body: Value, take_over: &[String]) -> Value {
        Apply { body: &body, take_over, claimed: &[] }.predicted(live, &Model::inferred(&sample()))
    }

    fn containers(names: &[&str]) -> Value {
        json!({"metadata": {}, "spec": {"containers": names.iter().map(|name| json!({"name": name})).collect::<Value>()}})
    }

    #[test]
    fn our_dropped_fields_go_and_those_of_others_stay() {
        let body =
            json!({"metadata": {}, "spec": {"containers": [{"name": "new"}, {"name": "web", "image": "web:2"}]}});
        let result = applied(&sample(), body.clone(), &[]);
        assert_eq!(result["metadata"]["labels"], json!({"note": "x"}));
        let web = json!({"name": "web", "image": "web:2", "imagePullPolicy": "Always"});
        assert_eq!(result["spec"]["containers"], json!([{"name": "new"}, web, {"name": "proxy"}]));
        assert_eq!(applied(&sample(), body, &["kubectl-label".into()])["metadata"].get("labels"), None);
    }

    #[test]
    fn an_item_of_ours_goes_with_the_fields_that_others_put_in_it() {
        let mut live = sample();
        live["spec"]["containers"][1]["image"] = "by-hand".into();
        live["metadata"]["managedFields"][1]["fieldsV1"] =
            json!({"f:spec": {"f:containers": {r#"k:{"name":"log"}"#: {"f:image": {}}}}});
        assert_eq!(applied(&live, containers(&["proxy"]), &[])["spec"], containers(&["proxy"])["spec"]);
    }

    #[test]
    fn without_owners_nothing_is_removed_and_foreign_items_keep_their_places() {
        let merged = |live: &[&str], sent: &[&str]| applied(&containers(live), containers(sent), &[])["spec"].take();
        assert_eq!(merged(&["x", "a", "y"], &["new", "a"]), containers(&["x", "new", "a", "y"])["spec"]);
        assert_eq!(merged(&["a", "x", "b", "y"], &["b", "a"]), containers(&["x", "b", "y", "a"])["spec"]);
    }

    #[test]
    fn a_merge_patch_replaces_lists() {
        let result = patched(&sample(), &containers(&["log"]), &Model::inferred(&sample()), false);
        assert_eq!(result["spec"], containers(&["log"])["spec"]);
    }
}
