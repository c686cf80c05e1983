//! A chart with a user's values, and its rendering.

use std::{cmp::Reverse, sync::Arc};

use capstan_template::{Host, Machine, Map, Str, Template, Templates, Value, semver::Range};
use foldhash::HashMap;

use super::{
    capabilities::Capabilities,
    documents::{Document, Rendered},
    part::{Cost, Part},
    scope::{self, Release, Scope, VALUES},
};
use crate::{
    Chart, Error, File, Result, Values,
    functions::{LIBRARY, without_missing},
    values::{
        coalesce::Nulls,
        schema::{self, Check},
    },
};

const WITHHELD: &str = "(the text is left out, since it may hold a secret)";

/// A chart with the subcharts that a user's values turn on. It can be rendered any number of times.
pub struct Instance<'a> {
    /// Whether a render checks the values against the schemas. It does at first.
    pub checks_schemas: bool,
    /// Whether a render keeps the tree of each document, as it does at first. One that is only printed needs none.
    pub keeps_trees: bool,
    root: Part<'a>,
    given: &'a Values,
}

/// A template that is rendered by itself, and the index of its scope.
type Page = (String, usize);

impl<'a> Instance<'a> {
    /// Fails if the chart cannot be installed, or a dependency is missing.
    pub fn new(chart: &'a Chart, given: &'a Values) -> Result<Self> {
        let in_chart = |message: String| Error::new(message).within("Chart.yaml").within(&chart.metadata.name);
        if chart.metadata.kind == "library" {
            return Err(in_chart("a library chart cannot be installed".into()));
        }
        if let Some(missing) = chart.missing()?.first() {
            return Err(in_chart(format!("the dependency {} is not in charts/", missing.name)));
        }
        let mut cost = Cost::default();
        let mut root = Part::new(chart, &chart.metadata.name, &mut cost)?;
        root.choose(&given.0, "", &mut cost)?;
        root.import(&mut cost)?;
        Ok(Self { checks_schemas: true, keeps_trees: true, root, given })
    }

    /// The values that the templates see, as JSON.
    pub fn values(&self) -> Result<Vec<u8>> {
        Ok(Values(self.root.values(&self.given.0, Nulls::Delete, &mut Cost::default())?).to_json())
    }

    /// The files in `crds/` of each chart that takes part. They are not templates, and are not parsed.
    pub fn definitions(&self) -> Vec<Document> {
        let mut all = Vec::new();
        definitions(&self.root, self.root.name, &mut all);
        all
    }

    /// Renders every template.
    pub fn render(&self, release: &Release, capabilities: &Capabilities, host: &mut dyn Host) -> Result<Rendered> {
        let (needed, version) = (&self.root.chart.metadata.kube_version, &capabilities.version);
        if !needed.is_empty() && !Range::admits(needed, &version.plain) {
            let error = Error::new(format!("the chart needs Kubernetes {needed}, not {}", version.full));
            return Err(error.within("Chart.yaml").within(self.root.name));
        }
        let shared = Map::of([("Capabilities", capabilities.to_value()), ("Release", release.to_value()?)]);
        let values = self.root.values(&self.given.0, Nulls::Delete, &mut Cost::default())?;
        let mut scopes = Vec::new();
        scope::collect(&self.root, self.root.name.into(), values, &shared, &mut scopes);

        let check = |scope: &Scope<'_>| Some(Check::new(&scope.path, scope.part.chart.schema.as_ref()?, &scope.values));
        let checks: Vec<_> = scopes.iter().filter(|_| self.checks_schemas).filter_map(check).collect();
        if checks.is_empty() {
            return render(&scopes, self.keeps_trees, host);
        }
        // Compiling a schema takes about as long as all the rest.
        let checking = schema::thread().spawn(|| checks.into_iter().try_for_each(Check::run));
        let rendered = render(&scopes, self.keeps_trees, host);
        let checked = checking.ok().and_then(|thread| thread.join().ok());
        checked.unwrap_or_else(|| Err(Error::new("the schemas could not be checked"))).and(rendered)
    }
}

fn definitions(part: &Part<'_>, path: &str, all: &mut Vec<Document>) {
    let document = |(file, trees): &(File, _)| {
        Document::new(format!("{path}/{}", file.name), file.content.clone(), Arc::clone(trees))
    };
    all.extend(part.chart.definitions.iter().map(document));
    part.children.iter().for_each(|child| definitions(child, &format!("{path}/charts/{}", child.name), all));
}

fn render(scopes: &[Scope<'_>], keeps_trees: bool, host: &mut dyn Host) -> Result<Rendered> {
    let (templates, pages) = parse(scopes)?;
    let mut machine = Machine::new(&templates, &LIBRARY, host);
    let mut outputs = Vec::with_capacity(pages.len());
    for (name, scope) in pages {
        let Scope { dot, path, .. } = &scopes[scope];
        let about = Map::of([("BasePath", format!("{path}/templates").into()), ("Name", name.as_str().into())]);
        dot.insert("Template", about.typed(&VALUES).into());
        match machine.render(name.as_bytes(), &Value::Map(dot.clone())) {
            Ok(text) => outputs.push((name, without_missing(text))),
            Err(mut error) => {
                if machine.host.has_told_secrets() {
                    error.withhold(WITHHELD, |text| templates.spell_out(text));
                }
                return Err(error.into());
            }
        }
    }
    Rendered::sort(outputs, &format!("{}/templates/NOTES.txt", scopes[0].path), keeps_trees)
}

/// Parses the deepest files first, so that a parent's definitions replace theirs. They are rendered in that order too.
fn parse(scopes: &[Scope<'_>]) -> Result<(Templates, Vec<Page>)> {
    let mut files = Vec::new();
    for (index, Scope { part, path, .. }) in scopes.iter().enumerate() {
        for (file, parsed) in &part.chart.templates {
            let is_partial = file.name.rsplit('/').next().is_some_and(|name| name.starts_with('_'));
            if is_partial || part.chart.metadata.kind != "library" {
                let name = format!("{path}/{}", file.name);
                files.push((Reverse((name.matches('/').count(), name, index)), is_partial, &file.content, parsed));
            }
        }
    }
    files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    files.dedup_by(|a, b| a.0.0.1 == b.0.0.1);
    // Each subchart brings its own copy of the libraries that it uses.
    let mut by_text = HashMap::<&Str, &Arc<Template>>::default();
    let (mut templates, mut pages) = (Templates::default(), Vec::new());
    for (Reverse((_, name, scope)), is_partial, text, parsed) in files {
        let template = match parsed.get().or_else(|| by_text.get(text).copied()) {
            Some(known) => known,
            None => {
                let template = Template::parse(text.clone(), &LIBRARY).map_err(|error| error.in_file(&name))?;
                parsed.get_or_init(|| Arc::new(template))
            }
        };
        if is_partial && scopes.len() > 2 {
            by_text.insert(text, template);
        }
        templates.add(&name, template.clone());
        pages.extend((!is_partial).then_some((name, scope)));
    }
    Ok((templates, pages))
}
