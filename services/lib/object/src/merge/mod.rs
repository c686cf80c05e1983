//! Works out what a write would do, for when the server cannot be asked about it as it is sent.

mod overlay;
mod prune;
mod stored;

use serde_json::Value;

use self::{
    overlay::{Overlay, Rules},
    prune::{Owners, Pruning},
};
use crate::{
    Path,
    references::{is_built_in, kind_of},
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
        self.onto(live, model, false).0
    }

    /// The object that the server would most likely store. It lacks admission's changes and, in a built-in kind, most
    /// defaults of new fields.
    pub fn predicted(&self, live: &Value, model: &Model) -> Value {
        let mut result = with_defaults(self.onto(live, model, true).0, model);
        self.note_keys(&mut result, model);
        result
    }

    /// Adds an entry to the `managedFields` of a result, from which a diff learns the keys of the lists that are sent.
    pub fn note_keys(&self, result: &mut Value, model: &Model) {
        takeover::add_ours(result, Place::root(model).field_set(self.body));
    }

    /// The maps and lists of a custom resource that must be emptied by a patch first. An apply that empties one makes
    /// null of it, which the server refuses, or drops it although it is sent.
    pub fn emptied(&self, live: &Value, model: &Model) -> Vec<Path> {
        self.onto(live, model, false).1
    }

    fn onto(&self, live: &Value, model: &Model, guess: bool) -> (Value, Vec<Path>) {
        let (mut result, root) = (live.clone(), Place::root(model));
        Overlay::new(Rules::Apply, live, guess).value(&mut result, self.body, root);
        let (last, others) = takeover::ours_and_others(live, self.take_over, self.claimed);
        let owners = Owners { sent: Some(self.body), last: &last, others: Some(&others), abandoned: false };
        let keeps_defaults = guess && !is_custom(live) && !self.take_over.is_empty();
        let mut pruning = Pruning { stores_empty: is_custom(live), guess, keeps_defaults, emptied: Vec::new() };
        if let Value::Object(map) = &mut result {
            pruning.map(map, owners, root, &Path::default());
        }
        (result, pruning.emptied)
    }
}

fn is_custom(object: &Value) -> bool {
    !is_built_in(kind_of(object).0)
}

/// The object that the server would most likely store after a JSON merge patch, or a strategic one.
pub fn patched(live: &Value, patch: &Value, model: &Model, strategic: bool) -> Value {
    let (mut result, rules) = (live.clone(), if strategic { Rules::Strategic } else { Rules::Merge });
    Overlay::new(rules, live, true).value(&mut result, patch, Place::root(model));
    with_defaults(result, model)
}

fn with_defaults(mut object: Value, model: &Model) -> Value {
    let custom = is_custom(&object);
    for (key, value) in object.as_object_mut().into_iter().flatten().filter(|(key, _)| *key != "metadata") {
        stored::fill_defaults(value, Place::root(model).field(key), custom);
    }
    object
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
