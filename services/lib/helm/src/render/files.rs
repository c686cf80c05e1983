//! `.Files`: the files of a chart that are not templates.

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_template::{Error, Machine, Map, MapType, Result, Str, Value, function, go::path};

use crate::{File, functions::yaml, glob::Glob};

static FILES: MapType = MapType {
    name: "engine.files",
    nil: false,
    zero: || Value::Bytes(Str::EMPTY),
    methods: &[
        function("Get", "s", |_, a| Ok(get(a).unwrap_or_default().into())),
        function("GetBytes", "s", |_, a| Ok(Value::Bytes(get(a).unwrap_or_default()))),
        function("Glob", "s", glob),
        function("AsConfig", "", |m, a| by_last_name(m, &a[0], |content| content.clone().into())),
        function("AsSecrets", "", |m, a| by_last_name(m, &a[0], |content| BASE64_STANDARD.encode(content).into())),
        function("Lines", "s", |m, a| match get(a) {
            None => Ok(Value::strings::<Str>([])),
            Some(text) if text.is_empty() => Err(Error::new("the file is empty")),
            Some(text) => {
                m.budget.keep(Value::strings(text.strip_suffix(b"\n").unwrap_or(&text).split(|byte| *byte == b'\n')))
            }
        }),
    ],
};

pub(super) fn to_value(files: &[File]) -> Value {
    let entries = files.iter().map(|file| (file.name.as_str().into(), Value::Bytes(file.content.clone())));
    Map::new(entries.collect()).typed(&FILES).into()
}

fn get(a: &[Value]) -> Option<Str> {
    Some(a[0].as_map()?.get(a[1].text())?.text().clone())
}

/// What is not a pattern matches every file, as in Helm.
fn glob(machine: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let found = a[0].as_map().map(|all| all.map_values(Value::clone)).unwrap_or_default();
    if let Some(glob) = Glob::extended(&a[1].text().lossy()) {
        machine.budget.step((1 + found.len()) * glob.size())?;
        found.retain(|name, _| glob.matches(&name.lossy()));
    }
    Ok(found.into())
}

fn by_last_name(machine: &mut Machine<'_>, files: &Value, encode: fn(&Str) -> Value) -> Result<Value> {
    machine.budget.weigh(files)?;
    let entry = |(name, content): &(Str, Value)| (path::base(name).into(), encode(content.text()));
    let entries = files.as_map().map(|all| all.entries().iter().map(entry).collect()).unwrap_or_default();
    Ok(yaml::write(&Map::new(entries).into()).unwrap_or_default().into())
}
