//! Applies a ClusterClass's patches to a template, as far as that is possible without its controller.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Kind, topology::Part};

/// Stands among the variables for the built-in ones that end so.
pub(super) const REPLICAS: &str = ".replicas";

pub(super) type Variables<'a> = BTreeMap<&'a str, &'a Value>;

/// A template for one part of one cluster.
pub(super) struct Rendered {
    /// With the patches whose values are plain, or those of variables.
    pub template: Value,
    /// The others: where each writes, and all that its result depends on.
    pub opaque: Vec<(String, Value)>,
}

/// A Go template, a condition, a built-in variable and an extension are opaque.
pub(super) fn render(template: &Value, class: &Value, part: &Part, variables: &Variables) -> Rendered {
    let mut rendered = Rendered { template: json!({"spec": template["spec"]}), opaque: Vec::new() };
    for patch in items(&class["spec"]["patches"]) {
        let external = &patch["external"];
        if !external["generatePatchesExtension"].is_null() || !external["generateExtension"].is_null() {
            let declared: Vec<_> = variables.iter().filter(|(name, _)| **name != REPLICAS).collect();
            rendered.opaque.push((String::new(), json!([external, patch["enabledIf"], declared])));
        }
        let definitions = items(&patch["definitions"]).iter().filter(|it| selects(&it["selector"], template, part));
        for step in definitions.flat_map(|definition| items(&definition["jsonPatches"])) {
            if !patch["enabledIf"].is_null() || apply(&mut rendered.template, step, variables).is_none() {
                let text = json!([patch["enabledIf"], step["valueFrom"]]).to_string();
                let inputs: Variables =
                    variables.iter().filter(|it| text.contains(it.0)).map(|(a, b)| (*a, *b)).collect();
                rendered.opaque.push((reach(step), json!([patch["enabledIf"], step, inputs])));
            }
        }
    }
    rendered
}

/// Both templates, without what an opaque patch of either may overwrite.
pub(super) fn known_parts(both: [&Rendered; 2]) -> [Value; 2] {
    both.map(|rendered| {
        let mut known = rendered.template.clone();
        for (path, _) in both.iter().flat_map(|rendered| &rendered.opaque) {
            let (parent, key) = path.rsplit_once('/').unwrap_or_default();
            match known.pointer_mut(parent) {
                Some(whole) if path.is_empty() => _ = whole.take(),
                Some(Value::Object(fields)) => _ = fields.remove(&key.replace("~1", "/").replace("~0", "~")),
                _ => {}
            }
        }
        known
    })
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn selects(selector: &Value, template: &Value, part: &Part) -> bool {
    let resources = &selector["matchResources"];
    selector["kind"] == template["kind"]
        && match part {
            Part::Cluster => resources["infrastructureCluster"] == true,
            Part::ControlPlane => resources["controlPlane"] == true,
            Part::Workers(kind, class) => {
                let key = if *kind == Kind::MachinePool { "machinePoolClass" } else { "machineDeploymentClass" };
                items(&resources[key]["names"]).iter().filter_map(Value::as_str).any(|pattern| {
                    pattern == class
                        || pattern.strip_prefix('*').is_some_and(|end| class.ends_with(end))
                        || pattern.strip_suffix('*').is_some_and(|start| class.starts_with(start))
                })
            }
        }
}

fn apply(template: &mut Value, step: &Value, variables: &Variables) -> Option<()> {
    let value = match &step["valueFrom"] {
        Value::Null => &step["value"],
        source => {
            // As in `image.tags[0]`.
            let path = source["variable"].as_str()?.replace(['.', '['], "/").replace(']', "");
            let (name, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
            variables.get(name)?.pointer(rest)?
        }
    };
    let operation = serde_json::from_value(json!({"op": step["op"], "path": step["path"], "value": value})).ok()?;
    json_patch::patch(template, &[operation]).ok()
}

/// Where a step writes. One that writes into a list may move all of it.
fn reach(step: &Value) -> String {
    let path = step["path"].as_str().unwrap_or_default().split('/');
    path.take_while(|key| *key != "-" && key.parse::<usize>().is_err()).collect::<Vec<_>>().join("/")
}
