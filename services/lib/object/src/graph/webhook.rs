//! Which requests an admission webhook sees.

use serde_json::Value;

use crate::{
    meta::items,
    references::{kind_of, text},
};

/// The group of webhook configurations. The API server sends none of its objects to a webhook.
const ADMISSION: &str = "admissionregistration.k8s.io";

/// A request about an object, as admission sees it.
#[derive(Clone, Copy)]
pub struct Admission<'a> {
    /// The object.
    pub object: &'a Value,
    /// Its resource's plural name.
    pub plural: &'a str,
    /// Any of `CREATE`, `UPDATE` and `DELETE`.
    pub operations: &'a [&'a str],
    /// The object's Namespace, if it is known. Otherwise only the label that holds its name is assumed.
    pub namespace: Option<&'a Value>,
}

/// Whether `object` configures admission webhooks.
pub fn is_webhook_configuration(object: &Value) -> bool {
    matches!(kind_of(object), (ADMISSION, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration"))
}

/// Whether any webhook of `configuration` is called for `request`. Match conditions are taken to hold.
pub fn intercepts(configuration: &Value, request: Admission<'_>) -> bool {
    kind_of(request.object).0 != ADMISSION
        && items(&configuration["webhooks"]).iter().any(|webhook| {
            items(&webhook["rules"]).iter().any(|rule| covers(rule, request))
                && selects(&webhook["objectSelector"], |key| label(request.object, key))
                && selects_namespace(&webhook["namespaceSelector"], request)
        })
}

/// Whether a webhook configuration or an admission policy has a rule for an operation on a resource.
pub fn may_intercept(configuration: &Value, group: &str, plural: &str, operation: &str) -> bool {
    let of_webhooks = items(&configuration["webhooks"]).iter().flat_map(|webhook| items(&webhook["rules"]));
    let mut rules = of_webhooks.chain(items(&configuration["spec"]["matchConstraints"]["resourceRules"]));
    rules.any(|rule| names(rule, group, plural, &[operation]))
}

fn covers(rule: &Value, request: Admission<'_>) -> bool {
    let other_scope = if text(&request.object["metadata"]["namespace"]).is_empty() { "Namespaced" } else { "Cluster" };
    names(rule, kind_of(request.object).0, request.plural, request.operations) && rule["scope"] != other_scope
}

// Versions are not compared: by default a webhook also sees the other versions of a resource.
fn names(rule: &Value, group: &str, plural: &str, operations: &[&str]) -> bool {
    let lists =
        |field: &str, word: &str| items(&rule[field]).iter().map(text).any(|item| [word, "*", "*/*"].contains(&item));
    lists("apiGroups", group) && lists("resources", plural) && operations.iter().any(|one| lists("operations", one))
}

fn selects_namespace(selector: &Value, request: Admission<'_>) -> bool {
    let metadata = &request.object["metadata"];
    let (name, namespace) = match (kind_of(request.object), text(&metadata["namespace"])) {
        (("", "Namespace"), _) => (text(&metadata["name"]), Some(request.object)),
        (_, "") => return true,
        (_, name) => (name, request.namespace),
    };
    selects(selector, |key| if key == "kubernetes.io/metadata.name" { Some(name) } else { label(namespace?, key) })
}

fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["labels"][key].as_str()
}

/// Whether a `LabelSelector` matches the labels that `label` looks up.
fn selects<'a>(selector: &Value, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    let holds = |expression: &Value| {
        let value = label(text(&expression["key"]));
        let listed = || items(&expression["values"]).iter().any(|item| item.as_str() == value);
        match text(&expression["operator"]) {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    };
    selector["matchLabels"].as_object().into_iter().flatten().all(|(key, value)| label(key) == value.as_str())
        && items(&selector["matchExpressions"]).iter().all(holds)
}
