//! The table of Helm's functions.

use std::sync::LazyLock;

use bstr::ByteSlice;
use capstan_template::{
    Error, Function, Library, List, Lookup, Machine, Map, Result, Str, Value, function, go::json, types,
};

use super::{pretty, toml, yaml};

/// Every function that a chart may call.
pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::new(&[FUNCTIONS]));

/// Those that Helm adds to Sprig's.
pub const FUNCTIONS: &[Function] = &[
    function("include", "sa", |m, a| m.render(a[0].text(), &a[1]).map(Value::from)),
    function("tpl", "sa", |m, a| m.render_text(a[0].text(), &a[1]).map(|text| without_missing(text).into())),
    function("required", "sa", |_, a| match &a[1] {
        Value::String(text) if !text.is_empty() => Ok(a[1].clone()),
        Value::Nil | Value::String(_) => Err(Error::with_text("", a[0].text().lossy())),
        given => Ok(given.clone()),
    }),
    function("lookup", "ssss", lookup),
    function("toYaml", "a", |m, a| m.budget.weigh(&a[0]).map(|_| yaml::write(&a[0]).unwrap_or_default().into())),
    function("mustToYaml", "a", |m, a| {
        m.budget.weigh(&a[0])?;
        yaml::write(&a[0]).map(Value::from).ok_or_else(|| Error::new("YAML cannot hold this value"))
    }),
    function("toYamlPretty", "a", |m, a| m.budget.weigh(&a[0]).map(|_| pretty::write(&a[0]).into())),
    function("toToml", "a", |m, a| {
        m.budget.weigh(&a[0])?;
        Ok(toml::write(&a[0]).unwrap_or_else(|why| why.into()).into())
    }),
    function("mustToToml", "a", |m, a| {
        m.budget.weigh(&a[0]).and_then(|_| toml::write(&a[0]).map(Value::from).map_err(Error::new))
    }),
    function("fromYaml", "s", |m, a| decoded(m, a, yaml::read, Format::Yaml, false)),
    function("fromYamlArray", "s", |m, a| decoded(m, a, yaml::read, Format::Yaml, true)),
    function("fromJson", "s", |m, a| decoded(m, a, json::read, Format::Json, false)),
    function("fromJsonArray", "s", |m, a| decoded(m, a, json::read, Format::Json, true)),
    function("fromToml", "s", |m, a| decoded(m, a, toml::read, Format::Json, false)),
];

/// `text` without what Go prints for a missing value.
pub(crate) fn without_missing(text: Str) -> Str {
    const MISSING: &str = "<no value>";
    if text.contains_str(MISSING) { text.replace(MISSING, "").into() } else { text }
}

fn lookup(machine: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let [api_version, kind, namespace, name] = [0, 1, 2, 3].map(|index| a[index].text().lossy().into_owned());
    machine.budget.step(5000)?;
    let found = machine.host.lookup(&Lookup { api_version, kind, namespace, name })?;
    machine.budget.keep(found.unwrap_or_else(|| Map::default().into()))
}

#[derive(PartialEq)]
enum Format {
    Yaml,
    Json,
}

/// A mapping or a list. A fault is no error, but the only thing in the result.
fn decoded(
    machine: &mut Machine<'_>,
    a: &[Value],
    read: fn(&[u8]) -> Result<Value, String>,
    format: Format,
    is_list: bool,
) -> Result<Value> {
    machine.budget.step(a[0].text().len() / 4)?;
    let nil = format == Format::Json;
    let fault = match (read(a[0].text()), is_list) {
        (Ok(value @ Value::Map(_)), false) | (Ok(value @ Value::List(_)), true) => return machine.budget.keep(value),
        (Ok(Value::Nil), true) => {
            return Ok(Value::List(List::new(if nil { &types::NIL_LIST } else { &types::LIST }, Vec::new())));
        }
        (Ok(Value::Nil), false) => {
            return Ok(Map::default().typed(if nil { &types::NIL_MAP } else { &types::MAP }).into());
        }
        (Err(why), _) => why,
        (Ok(other), _) => {
            let lead = if format == Format::Yaml { "error unmarshaling JSON: while decoding JSON: " } else { "" };
            let found = match other.kind() {
                "map" => "object",
                "slice" => "array",
                "float64" => "number",
                kind => kind,
            };
            let wanted = if is_list { types::LIST.name } else { types::MAP.name };
            format!("{lead}json: cannot unmarshal {found} into Go value of type {wanted}")
        }
    };
    Ok(if is_list { Value::list([fault.into()]) } else { Map::of([("Error", fault.into())]).into() })
}
