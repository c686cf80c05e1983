//! Holds a project file against its schema. Unlike serde, this knows lines, finds every fault and quotes no value.

use capstan_api::{Fault, Location, Reason};
use capstan_yaml::{Content, Node, Style, Tag};
use serde_json::Value;

use crate::order::nearest;

/// The faults of `root`. Fields that are null, which is how an empty one is written, are removed from it.
pub fn check(file: &str, root: &mut Node, schema: &Value) -> Vec<Fault> {
    let (mut walk, line) = (Walk { file, faults: Vec::new() }, root.line);
    walk.node(root, schema, "", line);
    walk.faults
}

/// A fault at a line of the file.
pub fn wrong(file: &str, line: u32, message: impl Into<String>) -> Fault {
    Fault::new(Reason::InvalidSource, message).at(Location { file: file.into(), line })
}

struct Walk<'a> {
    file: &'a str,
    faults: Vec<Fault>,
}

impl Walk<'_> {
    fn node(&mut self, node: &mut Node, schema: &Value, path: &str, line: u32) {
        if let Some(message) = mismatch(node, schema) {
            let message = if path.is_empty() { format!("a project {message}") } else { message };
            self.faults.push(wrong(self.file, line, message).in_field(path));
        } else if let Some(items) = node.as_seq_mut() {
            for (place, item) in items.iter_mut().enumerate() {
                let line = item.line;
                self.node(item, &schema["items"], &format!("{path}[{place}]"), line);
            }
        } else if node.as_map().is_some() && !schema["additionalProperties"].is_null() {
            self.fields(node, schema, path, line);
        }
    }

    fn fields(&mut self, node: &mut Node, schema: &Value, path: &str, line: u32) {
        let (entries, before) = (node.as_map_mut().expect("it is a mapping"), self.faults.len());
        let (known, others) = (&schema["properties"], &schema["additionalProperties"]);
        let is_for_anchors = |key: &str| key.starts_with("x-") && schema.get("patternProperties").is_some();
        entries
            .retain(|entry| !(entry.value.is_null() && known.get(&*entry.key).is_some() || is_for_anchors(&entry.key)));
        for entry in entries {
            let field = if path.is_empty() { entry.key.to_string() } else { format!("{path}.{}", entry.key) };
            match known.get(&*entry.key).unwrap_or(others) {
                _ if entry.style == Style::Plain && matches!(&*entry.key, "true" | "false") => {
                    let message = "YAML reads this key as true or false; put it in quotes";
                    self.faults.push(wrong(self.file, entry.line, message).in_field(path));
                }
                Value::Bool(false) => self.faults.push(self.unknown(&entry.key, entry.line, schema).in_field(field)),
                refused if refused.get("not").is_some() => {
                    let fault = wrong(self.file, entry.line, "only a ManifestSet can have this field");
                    self.faults
                        .push(fault.in_field(field).with_hint(refused["description"].as_str().unwrap_or_default()));
                }
                inner => self.node(&mut entry.value, inner, &field, entry.line),
            }
        }
        // A field that seems to be missing may only be misspelt.
        if self.faults.len() == before {
            let missing = words(&schema["required"]).filter(|field| node.get(field).is_none());
            self.faults
                .extend(missing.map(|field| wrong(self.file, line, format!("{field} is missing")).in_field(path)));
        }
    }

    fn unknown(&self, key: &str, line: u32, schema: &Value) -> Fault {
        let fields = || schema["properties"].as_object().into_iter().flatten();
        let known = || fields().filter(|(_, field)| field.get("not").is_none()).map(|(name, _)| name.as_str());
        let holds_it = |name: &&str| schema["properties"][*name]["properties"].get(key).is_some();
        let hint = match (nearest(key, known()), known().find(holds_it)) {
            (_, Some(parent)) => format!("It belongs under {parent}."),
            (Some(near), _) => format!("Did you mean {near}?"),
            _ => format!("The fields are {}.", known().collect::<Vec<_>>().join(", ")),
        };
        wrong(self.file, line, "unknown field").with_hint(hint)
    }
}

/// What is wrong with a node itself, whatever its children.
fn mismatch(node: &Node, schema: &Value) -> Option<String> {
    let found = match (&node.content, node.tag) {
        (Content::Map(_), _) => "object",
        (Content::Seq(_), _) => "array",
        (_, Tag::Null) => "null",
        (_, Tag::Bool) => "boolean",
        (_, Tag::Int) => "integer",
        (_, Tag::Float) => "number",
        _ => "string",
    };
    let types = || words(&schema["type"]).chain(schema["type"].as_str());
    if let Some(wanted) = types().next().filter(|_| types().all(|wanted| wanted != found)) {
        return Some(match (wanted, found) {
            ("string", "boolean" | "integer" | "number") => "must be text; put it in quotes".into(),
            ("string", _) => "must be text".into(),
            ("boolean", _) => "must be true or false".into(),
            ("array", _) => "must be a list".into(),
            ("object", _) => match words(&schema["required"]).collect::<Vec<_>>().join(" and ") {
                required if required.is_empty() => "must be a mapping".into(),
                required => format!("must be a mapping with {required}"),
            },
            (_, "string") => "must be a whole number, with no quotes".into(),
            _ => "must be a whole number".into(),
        });
    }
    if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(&node.to_value())) {
        let names = allowed.iter().filter(|value| !value.is_null()).map(|value| value.to_string().replace('"', ""));
        return Some(format!("must be {}", names.collect::<Vec<_>>().join(" or ")));
    }
    let (size, least, most) = match &node.content {
        Content::Map(entries) => (entries.len() as f64, "minProperties", "maxProperties"),
        Content::Seq(items) => (items.len() as f64, "minItems", "maxItems"),
        Content::Scalar(text) if found == "string" => (text.chars().count() as f64, "minLength", "maxLength"),
        Content::Scalar(text) => (text.parse().ok()?, "minimum", "maximum"),
    };
    match (schema[least].as_f64().filter(|least| size < *least), schema[most].as_f64().filter(|most| size > *most)) {
        (Some(least), _) if found == "integer" => Some(format!("must be at least {least}")),
        (Some(_), _) => Some("must not be empty".into()),
        (_, Some(most)) => Some(format!("is past the limit of {most}")),
        _ => None,
    }
}

fn words(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
