//! The `crds` field: OpenAPI definitions whose extensions mark labels, annotations, names and references.

use capstan_yaml::Node;
use foldhash::HashMap;

use super::{Config, References};
use crate::{
    error::{Error, ErrorKind, Result},
    kinds::{field_spec::FieldSpec, gvk::Gvk},
    tree::edit::{mismatch, text_at},
};

/// Definitions may name each other in a circle, or double at each level.
const MOST_FIELDS: usize = 100_000;
const DEEPEST: usize = 64;

fn properties(definition: &Node) -> Option<&Node> {
    definition.as_map()?.iter().find(|entry| entry.key.eq_ignore_ascii_case("schema"))?.value.get("properties")
}

pub(crate) fn read(file: &Node) -> Result<Config> {
    let entries = file.as_map().unwrap_or_default();
    let mut nodes = entries.iter().map(|entry| &entry.value).chain([file]);
    if let Some(other) = nodes.find(|node| node.as_map().is_none() && !node.is_null()) {
        return Err(mismatch("OpenAPI definitions by name", other));
    }
    let definitions: HashMap<&str, &Node> =
        entries.iter().filter_map(|entry| Some((&*entry.key, properties(&entry.value)?))).collect();
    let (mut config, mut budget) = (Config::default(), MOST_FIELDS);
    for entry in entries {
        let is_object =
            |fields: &&&Node| ["apiVersion", "kind", "metadata"].iter().all(|key| fields.get(key).is_some());
        let Some(&top) = definitions.get(&*entry.key).filter(is_object) else { continue };
        let gvk = Gvk::new("", entry.key.rsplit('.').next().unwrap_or_default());
        let (mut found, mut pending) = (Config::default(), vec![(String::new(), top, 0)]);
        while let Some((parent, fields, depth)) = pending.pop() {
            for field in fields.as_map().unwrap_or_default() {
                let too_many = || Error::new(ErrorKind::Limit, "the definitions refer to each other without end");
                budget = budget.checked_sub(1).filter(|_| depth < DEEPEST).ok_or_else(too_many)?;
                let path = format!("{parent}{}", field.key);
                mark(&mut found, &gvk, &path, &field.value);
                pending.extend(
                    definitions.get(text_at(&field.value, &["$ref"])).map(|&inner| (path + "/", inner, depth + 1)),
                );
            }
        }
        config.merge(found)?;
    }
    Ok(config)
}

fn mark(config: &mut Config, gvk: &Gvk, path: &str, field: &Node) {
    let extension = |name: &str| field.get(&format!("x-kubernetes-{name}")).and_then(Node::as_str);
    let lists = [
        ("annotation", &mut config.annotations),
        ("label-selector", &mut config.common_labels),
        ("identity", &mut config.prefix),
    ];
    for (name, specs) in lists {
        specs.extend(extension(name).map(|_| FieldSpec::new(gvk.clone(), path, false)));
    }
    if let (Some(version), Some(kind)) = (extension("object-ref-api-version"), extension("object-ref-kind")) {
        let path = format!("{path}/{}", extension("object-ref-name-key").unwrap_or("name"));
        let target = Gvk { version: version.into(), kind: kind.into(), ..Gvk::default() };
        config.references.push(References { target, referrers: vec![FieldSpec::new(gvk.clone(), &path, false)] });
    }
}
