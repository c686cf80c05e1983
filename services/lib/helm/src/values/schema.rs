//! `values.schema.json`. A schema is not followed out of its own file, and no message shows a value.

use std::{sync::Once, thread};

use boon::{CompileError, Compiler, ErrorKind, Schemas, UrlLoader, ValidationError};
use capstan_template::{Map, Str, Value};
use foldhash::HashMap;
use serde_json::Value as Json;

use crate::{Error, Result};

const LOCATION: &str = "file:///values.schema.json";
const MOST_FAULTS: usize = 20;
/// Bounds on a schema with each reference replaced by what it names.
const EXPANDED_NODES: u64 = 20_000_000;
const EXPANDED_DEPTH: usize = 1000;

/// A thread for checks. A schema is walked recursively.
pub(crate) fn thread() -> thread::Builder {
    thread::Builder::new().stack_size(16 << 20)
}

/// Has the schemas of schemas compiled in the background, since that takes longer than a small chart's render.
pub(crate) fn prepare() {
    static BEGUN: Once = Once::new();
    BEGUN.call_once(|| drop(thread().spawn(|| Check::new("", &"true".into(), &Map::default()).run())));
}

/// Values and the schema that they must meet, ready for another thread.
pub(crate) struct Check {
    /// The path of the chart.
    chart: String,
    schema: Str,
    values: Json,
}

impl Check {
    pub fn new(chart: &str, schema: &Str, values: &Map) -> Self {
        Self { chart: chart.into(), schema: schema.clone(), values: to_json(&values.clone().into()) }
    }

    pub fn run(self) -> Result<()> {
        let file = format!("{}/values.schema.json", self.chart);
        self.validate().map_err(|error| error.within(&file))
    }

    fn validate(self) -> Result<()> {
        let schema = serde_json::Deserializer::from_slice(&self.schema).into_iter::<Json>().next();
        let schema = schema.ok_or_else(|| Error::new("the file is empty"))?;
        let schema = schema.map_err(|error| Error::new(format!("this is not JSON: {error}")))?;
        expanded_size(&schema, &schema, 0, &mut HashMap::default())?;
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.use_loader(Box::new(Nothing));
        compiler.add_resource(LOCATION, schema).map_err(unusable)?;
        let compiled = compiler.compile(LOCATION, &mut schemas).map_err(unusable)?;
        schemas.validate(&self.values, compiled).map_err(|error| {
            let mut lines = Vec::new();
            describe(&error, &mut lines);
            lines.dedup();
            lines.truncate(MOST_FAULTS);
            Error::new(format!("the values do not meet the schema:\n{}", lines.join("\n")))
        })
    }
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(value) => (*value).into(),
        Value::Int(number, _) => (*number).into(),
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 9e18 => (*number as i64).into(),
        Value::Float(number) => (*number).into(),
        Value::String(text) => text.lossy().into(),
        Value::List(list) => list.iter().map(to_json).collect(),
        Value::Map(map) => map.entries().iter().map(|(key, item)| (key.lossy(), to_json(item))).collect(),
        _ => Json::Null,
    }
}

fn expanded_size<'a>(root: &'a Json, node: &'a Json, depth: usize, known: &mut HashMap<&'a str, u64>) -> Result<u64> {
    let too_large =
        || Error::limit(format!("references expand the schema past {EXPANDED_NODES} parts or {EXPANDED_DEPTH} levels"));
    if depth > EXPANDED_DEPTH {
        return Err(too_large());
    }
    let mut size = 1;
    if let Some(pointer) = node.get("$ref").and_then(|target| target.as_str()?.strip_prefix('#')) {
        if !known.contains_key(pointer) {
            known.insert(pointer, 0);
            let target = root.pointer(pointer).map_or(Ok(0), |target| expanded_size(root, target, depth + 1, known))?;
            known.insert(pointer, target);
        }
        size += known[pointer];
    }
    let children =
        node.as_array().into_iter().flatten().chain(node.as_object().into_iter().flat_map(|map| map.values()));
    for child in children {
        size += expanded_size(root, child, depth + 1, known)?;
    }
    if size > EXPANDED_NODES { Err(too_large()) } else { Ok(size) }
}

/// Loads nothing. A URN stands for a schema that admits anything, as in Helm.
struct Nothing;

impl UrlLoader for Nothing {
    fn load(&self, url: &str) -> Result<Json, Box<dyn std::error::Error>> {
        if url.starts_with("urn:") { Ok(Json::Bool(true)) } else { Err("it is outside the file".into()) }
    }
}

fn unusable(error: CompileError) -> Error {
    Error::new(match error {
        CompileError::LoadUrlError { url, .. } | CompileError::UnsupportedUrlScheme { url } => {
            format!(
                "the schema refers to {url}, and nothing outside the file is read: pass --skip-schema to do without"
            )
        }
        error => format!("this is not a schema: {error:#}"),
    })
}

fn describe(error: &ValidationError<'_, '_>, lines: &mut Vec<String>) {
    if !error.causes.is_empty() {
        return error.causes.iter().for_each(|cause| describe(cause, lines));
    }
    let problem = match &error.kind {
        ErrorKind::Format { want, .. } => format!("must be a {want}"),
        ErrorKind::Pattern { want, .. } => format!("must match {want}"),
        ErrorKind::Minimum { want, .. } => format!("must be at least {want}"),
        ErrorKind::Maximum { want, .. } => format!("must be at most {want}"),
        ErrorKind::ExclusiveMinimum { want, .. } => format!("must be more than {want}"),
        ErrorKind::ExclusiveMaximum { want, .. } => format!("must be less than {want}"),
        ErrorKind::MultipleOf { want, .. } => format!("must be a multiple of {want}"),
        ErrorKind::FalseSchema => "is not allowed".into(),
        other => other.to_string(),
    };
    let path = error.instance_location.to_string().replace('/', ".").replace("~1", "/").replace("~0", "~");
    lines.push(format!("{}: {problem}", path.strip_prefix('.').unwrap_or("at the top")));
}
