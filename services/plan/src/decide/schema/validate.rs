//! Validation by the structural schemas of Kubernetes. It reports only what the server is sure to refuse, and never
//! quotes a value.

use std::collections::HashSet;

use capstan_object::{
    Path, Segment,
    schema::{Additional, Model, Schema},
};
use itertools::Itertools;
use serde_json::{Map, Value};

/// Counts of built-in kinds that cannot be negative, which their schemas do not say.
const COUNTS: &[&str] = &["backoffLimit", "completions", "minReadySeconds", "parallelism", "replicas"];
/// Port numbers of built-in kinds.
const PORTS: &[&str] = &["containerPort", "hostPort", "nodePort", "port"];
/// The required fields of built-in types that the server insists on. For many others it takes Go's zero value.
const ESSENTIAL: &[(&str, &[&str])] = &[
    ("ClusterRoleBinding RoleBinding", &["roleRef"]),
    ("ConfigMapKeySelector KeyToPath LabelSelectorRequirement NodeSelectorRequirement SecretKeySelector", &["key"]),
    ("Container EnvVar IngressServiceBackend MutatingWebhook RoleRef Subject ValidatingWebhook Volume", &["name"]),
    ("ContainerPort", &["containerPort"]),
    ("CronJobSpec", &["jobTemplate", "schedule"]),
    ("CrossVersionObjectReference CustomResourceDefinitionVersion", &["name"]),
    ("DaemonSetSpec DeploymentSpec JobSpec ReplicaSetSpec StatefulSetSpec", &["selector", "template"]),
    ("GRPCAction HTTPGetAction ServicePort TCPSocketAction", &["port"]),
    ("HTTPIngressPath", &["pathType"]),
    ("HorizontalPodAutoscalerSpec", &["maxReplicas", "scaleTargetRef"]),
    ("PodSpec", &["containers"]),
    ("PolicyRule", &["verbs"]),
    ("VolumeMount", &["mountPath", "name"]),
];

/// A field that the server would refuse.
#[derive(Debug, PartialEq)]
pub struct Violation {
    pub field: String,
    pub message: String,
    pub hint: String,
}

impl Violation {
    pub fn new(field: &Path, message: impl Into<String>) -> Self {
        Self { field: field.to_string(), message: message.into(), hint: String::new() }
    }
}

/// The faults of a whole object.
pub fn object(object: &Value, model: &Model) -> Vec<Violation> {
    let built_in = capstan_object::is_built_in(&capstan_object::Id::of(object).group);
    let mut validator = Validator { model, built_in, path: Vec::new(), faults: Vec::new() };
    validator.value(object, model.root());
    validator.faults
}

struct Validator<'a> {
    model: &'a Model,
    built_in: bool,
    path: Vec<Step<'a>>,
    faults: Vec<Violation>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Field(&'a str),
    Index(usize),
}

impl<'a> Validator<'a> {
    fn fault(&mut self, message: impl Into<String>) {
        let segment = |step: &Step<'_>| match *step {
            Step::Field(key) => Segment::Field(key.into()),
            Step::Index(index) => Segment::Index(index),
        };
        let path = Path(self.path.iter().map(segment).collect());
        self.faults.push(Violation::new(&path, message));
    }

    fn at(&mut self, step: Step<'a>, check: impl FnOnce(&mut Self)) {
        self.path.push(step);
        check(self);
        self.path.pop();
    }

    fn value(&mut self, value: &'a Value, schema: &'a Schema) {
        let (keys, reference, schema) = (&schema.keys, schema.reference(), self.model.resolve(schema));
        match (schema.r#type.as_str(), value) {
            (_, Value::Null) | ("boolean", Value::Bool(_)) | ("", _) => {}
            // The schemas of an aggregated API server have no mark for a type that holds anything.
            ("object", Value::Object(_)) if reference.is_some() && schema.properties.is_empty() => {}
            ("object", Value::Object(map)) => {
                let name = reference.and_then(|name| name.rsplit('.').next()).or(value["kind"].as_str());
                self.map(map, schema, name.unwrap_or_default());
            }
            ("array", Value::Array(items)) => self.list(items, schema, keys),
            ("string", Value::String(text)) => self.text(text, schema),
            ("integer" | "number", Value::Number(number)) => self.number(number.as_f64().unwrap_or_default(), schema),
            ("string", Value::Number(_) | Value::Bool(_)) => self.fault("must be a string; put it in quotes"),
            ("object", _) => self.fault("must be a map"),
            ("array", _) => self.fault("must be a list"),
            ("integer", _) => self.fault("must be an integer"),
            (expected, _) => self.fault(format!("must be a {expected}")),
        }
        // To a built-in kind, an empty string means the default.
        let unset = value.is_null() || (self.built_in && value == "");
        if !unset && !schema.r#enum.is_empty() && !schema.r#enum.contains(value) {
            self.fault(format!("must be one of {}", schema.r#enum.iter().join(", ")));
        }
    }

    fn map(&mut self, map: &'a Map<String, Value>, schema: &'a Schema, type_name: &str) {
        let is_object = self.path.is_empty() || schema.embedded;
        for (key, value) in map {
            self.at(Step::Field(key), |this| match (schema.properties.get(key), &schema.additional_properties) {
                // A CRD cannot say more about these than the server does.
                _ if is_object && !this.built_in && ["apiVersion", "kind", "metadata"].contains(&key.as_str()) => {}
                (Some(field), _) => this.value(value, field),
                (None, Some(Additional::Schema(field))) => this.value(value, field),
                (None, Some(Additional::Allowed(true))) => {}
                _ if schema.open || (this.built_in && schema.properties.is_empty()) => {}
                _ => {
                    this.fault("is no field of this kind");
                    let distance = |known: &&String| strsim::osa_distance(&known.to_lowercase(), &key.to_lowercase());
                    let near = schema
                        .properties
                        .keys()
                        .filter(|known| distance(known) <= 2)
                        .min_by_key(|known| (distance(known), *known));
                    if let Some((fault, near)) = this.faults.last_mut().zip(near) {
                        fault.hint = format!("did you mean {near}?");
                    }
                }
            });
        }
        for key in schema.required.iter().filter(|key| !map.contains_key(*key)) {
            // Built-in schemas give Go's zero value as a default, which satisfies nothing.
            let default = schema.properties.get(key).and_then(|field| field.default.as_ref());
            let defaulted =
                default.is_some_and(|default| !self.built_in || default.as_str().is_some_and(|text| !text.is_empty()));
            let insists = |(types, keys): &(&str, &[&str])| {
                keys.contains(&key.as_str()) && types.split(' ').any(|name| name == type_name)
            };
            let optional = self.built_in && !ESSENTIAL.iter().any(insists);
            if !defaulted && !optional {
                self.at(Step::Field(key), |this| this.fault("is required"));
            }
        }
    }

    fn list(&mut self, items: &'a [Value], schema: &'a Schema, keys: &[String]) {
        self.bounds(items.len(), schema.min_items, schema.max_items, "items");
        let Some(item_schema) = &schema.items else { return };
        let (fields, mut seen) = (&self.model.resolve(item_schema).properties, HashSet::new());
        for (index, item) in items.iter().enumerate() {
            self.at(Step::Index(index), |this| {
                this.value(item, item_schema);
                let key = |key: &String| item.get(key).or_else(|| fields.get(key)?.default.as_ref());
                if !keys.is_empty() && !seen.insert(keys.iter().map(key).collect::<Vec<_>>()) {
                    this.fault(format!("is a duplicate: an earlier item has the same {}", keys.join(" and ")));
                } else if schema.list_type == "set" && !seen.insert(vec![Some(item)]) {
                    this.fault("is a duplicate of an earlier item");
                }
            });
        }
    }

    fn text(&mut self, text: &str, schema: &Schema) {
        self.bounds(text.chars().count(), schema.min_length, schema.max_length, "characters");
        if let Some(pattern) = &schema.pattern
            && capstan_go::regex::compile(pattern).is_some_and(|pattern| !pattern.is_match(text))
        {
            self.fault(format!("must match {pattern}"));
        }
    }

    fn number(&mut self, number: f64, schema: &Schema) {
        let named =
            |names: &[&str]| self.built_in && matches!(self.path.last(), Some(Step::Field(key)) if names.contains(key));
        let minimum = schema.minimum.or((named(COUNTS) || named(PORTS)).then_some(0.0));
        let maximum = schema.maximum.or(named(PORTS).then_some(65535.0));
        if schema.r#type == "integer" && number.fract() != 0.0 {
            self.fault("must be an integer");
        } else if let Some(minimum) = minimum.filter(|minimum| number < *minimum) {
            self.fault(format!("must be at least {minimum}"));
        } else if let Some(maximum) = maximum.filter(|maximum| number > *maximum) {
            self.fault(format!("must be at most {maximum}"));
        }
    }

    fn bounds(&mut self, count: usize, least: Option<usize>, most: Option<usize>, unit: &str) {
        if let Some(least) = least.filter(|least| count < *least) {
            self.fault(format!("must have at least {least} {unit}"));
        } else if let Some(most) = most.filter(|most| count > *most) {
            self.fault(format!("must have at most {most} {unit}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(spec: Value) -> Vec<String> {
        let port = json!({"type": "object", "properties": {"port": {"type": "integer"}, "protocol": {"type": "string", "default": "TCP"}}});
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "required": ["size", "tier"], "properties": {
            "size": {"type": "integer", "minimum": 1},
            "tier": {"type": "string", "default": "a", "enum": ["a", "b"]},
            "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
            "ports": {"type": "array", "items": port, "x-kubernetes-list-map-keys": ["port", "protocol"]},
        }}}});
        let body = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec});
        object(&body, &Model::from(serde_json::from_value::<Schema>(schema).unwrap()))
            .iter()
            .map(|found| format!("{}: {}", found.field, found.message))
            .collect()
    }

    #[test]
    fn a_valid_object_passes() {
        assert_eq!(
            faults(json!({"size": 1, "free": {"a": 1}, "ports": [{"port": 53}, {"port": 53, "protocol": "UDP"}]})),
            [""; 0]
        );
    }

    #[test]
    fn every_fault_is_named_without_its_value() {
        assert_eq!(
            faults(json!({"sise": 1, "tier": "hunter2", "ports": [{"port": 53}, {"port": 53, "protocol": "TCP"}]})),
            [
                "spec.ports[1]: is a duplicate: an earlier item has the same port and protocol",
                "spec.sise: is no field of this kind",
                r#"spec.tier: must be one of "a", "b""#,
                "spec.size: is required",
            ]
        );
    }
}
