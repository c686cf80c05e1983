//! The dot of a chart's templates: `.Values`, `.Release`, `.Chart` and the rest.

use capstan_template::{Error, Map, MapType, Value, function, types};

use super::{
    files,
    part::{Part, import_paths},
};
use crate::{Dependency, Result, functions::yaml, values::tree};

/// The longest name that Helm gives a release.
const NAME_BYTES: usize = 53;

/// `.Release`
#[derive(Clone, Debug)]
pub struct Release {
    /// Its name.
    pub name: String,
    /// Its namespace.
    pub namespace: String,
    /// From 1.
    pub revision: u32,
    /// Whether an earlier revision has been installed.
    pub is_upgrade: bool,
}

impl Release {
    /// A first install.
    pub fn first(name: &str, namespace: &str) -> Self {
        Self { name: name.into(), namespace: namespace.into(), revision: 1, is_upgrade: false }
    }

    /// Fails unless Helm would take its name.
    pub fn check(&self) -> Result<()> {
        let is_label = |label: &str| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        if self.name.len() > NAME_BYTES || !self.name.split('.').all(is_label) {
            let rule = format!("at most {NAME_BYTES} small letters, digits, `-` and `.`");
            return Err(crate::Error::new(format!("{:?} cannot name a release: use {rule}", self.name)));
        }
        Ok(())
    }

    pub(super) fn to_value(&self) -> Result<Value> {
        self.check()?;
        let fields = [
            ("IsInstall", (!self.is_upgrade).into()),
            ("IsUpgrade", self.is_upgrade.into()),
            ("Name", self.name.as_str().into()),
            ("Namespace", self.namespace.as_str().into()),
            ("Revision", Value::int(self.revision.into())),
            ("Service", "Helm".into()),
        ];
        Ok(Map::of(fields).into())
    }
}

/// The type of the dot, and of `.Values`.
pub(super) static VALUES: MapType = MapType {
    name: "common.Values",
    nil: false,
    zero: || Value::Nil,
    methods: &[
        function("AsMap", "", |_, a| Ok(plain(&a[0]).into())),
        function("YAML", "", |m, a| {
            m.budget.weigh(&a[0]).map(|_| (yaml::write(&a[0]).unwrap_or_default() + "\n").into())
        }),
        function("Table", "s", |_, a| {
            let (path, start) = (a[1].text().lossy(), plain(&a[0]));
            tree::table(&start, &path)
                .map(|map| map.typed(&VALUES).into())
                .ok_or_else(|| Error::with_text("not a table", path))
        }),
        function("PathValue", "s", |_, a| {
            let path = a[1].text().lossy();
            tree::leaf(&plain(&a[0]), &path).ok_or_else(|| Error::with_text("not a value", path))
        }),
    ],
};

static NIL_STRING_MAP: MapType = MapType { nil: true, ..types::STRING_MAP };

fn plain(values: &Value) -> Map {
    values.as_map().cloned().unwrap_or_default().typed(&types::MAP)
}

/// One chart of a release, ready to be rendered.
pub(super) struct Scope<'a> {
    pub part: &'a Part<'a>,
    /// Such as `web/charts/database`.
    pub path: String,
    pub values: Map,
    pub dot: Map,
}

/// Adds the scope of `part` and then those of all below it, and gives its dot. `shared` is what all have in common.
pub(super) fn collect<'a>(
    part: &'a Part<'a>,
    path: String,
    values: Map,
    shared: &Map,
    all: &mut Vec<Scope<'a>>,
) -> Map {
    let (dot, subcharts) = (shared.map_values(Value::clone), Map::default());
    dot.insert("Chart", describe(part, all.is_empty()));
    dot.insert("Files", files::to_value(&part.chart.files));
    dot.insert("Subcharts", subcharts.clone().into());
    dot.insert("Values", values.clone().typed(&VALUES).into());
    all.push(Scope { part, path: path.clone(), values: values.clone(), dot: dot.clone().typed(&VALUES) });
    for child in &part.children {
        let own = tree::table(&values, child.name).unwrap_or_default();
        subcharts.insert(child.name, collect(child, format!("{path}/charts/{}", child.name), own, shared, all).into());
    }
    dot
}

fn texts(items: &[String]) -> Value {
    Value::list(items.iter().map(|item| item.as_str().into()))
}

fn string_map<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Map {
    Map::new(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()).typed(&types::STRING_MAP)
}

/// `.Chart`
fn describe(part: &Part<'_>, is_root: bool) -> Value {
    let metadata = &part.chart.metadata;
    let person = |[name, email, url]: &[String; 3]| {
        Map::of([("Email", email.as_str().into()), ("Name", name.as_str().into()), ("URL", url.as_str().into())]).into()
    };
    let annotations = match &metadata.annotations {
        Some(pairs) => string_map(pairs.iter().map(|(key, value)| (key.as_str(), value.as_str()))),
        None => Map::default().typed(&NIL_STRING_MAP),
    };
    let chart = Map::of([
        ("APIVersion", metadata.api_version.as_str().into()),
        ("Annotations", annotations.into()),
        ("Dependencies", Value::list(part.dependencies.iter().map(dependency))),
        ("Deprecated", metadata.deprecated.into()),
        ("IsRoot", is_root.into()),
        ("KubeVersion", metadata.kube_version.as_str().into()),
        ("Maintainers", Value::list(metadata.maintainers.iter().map(person))),
        ("Name", part.name.into()),
        ("Type", metadata.kind.as_str().into()),
        ("Version", metadata.version.as_str().into()),
    ]);
    metadata.texts.iter().for_each(|(name, text)| chart.insert(*name, text.as_str().into()));
    metadata.lists.iter().for_each(|(name, items)| chart.insert(*name, texts(items)));
    chart.into()
}

fn dependency(dependency: &Dependency) -> Value {
    let import = |(child, parent): (String, String)| string_map([("child", &*child), ("parent", &*parent)]).into();
    let fields = [
        ("Alias", dependency.alias.as_str().into()),
        ("Condition", dependency.condition.as_str().into()),
        ("Enabled", dependency.enabled.into()),
        ("ImportValues", Value::list(dependency.imports.iter().filter_map(import_paths).map(import))),
        ("Name", dependency.name.as_str().into()),
        ("Repository", dependency.repository.as_str().into()),
        ("Tags", texts(&dependency.tags)),
        ("Version", dependency.version.as_str().into()),
    ];
    Map::of(fields).into()
}
