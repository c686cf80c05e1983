//! The charts that take part in a release: aliases, conditions, tags and imported values.

use capstan_template::{Map, Value, go::fmt::to_text, limits::Budget, semver::Range};

use crate::{
    Chart, Dependency, Error, Result,
    values::{
        coalesce::{self, Nulls},
        tree,
    },
};

/// Aliases can make a few charts into any number.
const MOST_PARTS: usize = 2000;

/// A chart under the name that it has in one release.
pub(super) struct Part<'a> {
    pub chart: &'a Chart,
    pub name: &'a str,
    /// Those that are turned on, under their aliases.
    pub dependencies: Vec<Dependency>,
    pub children: Vec<Part<'a>>,
    /// Its own values, and later those that it imports.
    defaults: Map,
}

/// What working out the parts has cost.
#[derive(Default)]
pub(super) struct Cost {
    parts: usize,
    budget: Budget,
}

impl<'a> Part<'a> {
    /// The chart and all that are in it, whatever the values say.
    pub fn new(chart: &'a Chart, name: &'a str, cost: &mut Cost) -> Result<Self> {
        cost.parts += 1;
        if cost.parts > MOST_PARTS {
            return Err(Error::limit(format!("the release has more than {MOST_PARTS} subcharts")));
        }
        let children = chart.subcharts.iter().map(|child| Self::new(child, &child.metadata.name, cost));
        let children = children.collect::<Result<_>>()?;
        let defaults = tree::merged(Map::default(), &chart.values);
        cost.budget.keep(defaults.clone().into())?;
        Ok(Self {
            chart,
            name,
            dependencies: chart.metadata.dependencies.clone().unwrap_or_default(),
            children,
            defaults,
        })
    }

    /// Gives subcharts their aliases, and drops those that `values` turn off. `path` leads to this chart's values.
    pub fn choose(&mut self, values: &Map, path: &str, cost: &mut Cost) -> Result<()> {
        let Some(wanted) = &self.chart.metadata.dependencies else { return Ok(()) };
        let serves = |chart: &Chart, wanted: &Dependency| {
            chart.metadata.name == wanted.name && Range::admits(&wanted.version, &chart.metadata.version)
        };
        let (mut listed, unlisted): (Vec<_>, _) = std::mem::take(&mut self.children)
            .into_iter()
            .partition(|child| wanted.iter().any(|one| serves(child.chart, one)));
        self.children = unlisted;
        for dependency in wanted {
            let Some(chart) = self.chart.subcharts.iter().find(|chart| serves(chart, dependency)) else { continue };
            let name = dependency.known_as();
            self.children.push(match listed.iter().position(|child| std::ptr::eq(child.chart, &**chart)) {
                Some(index) => Self { name, ..listed.swap_remove(index) },
                None => Self::new(chart, name, cost)?,
            });
        }
        let values = self.values(values, Nulls::Delete, cost)?;
        let (on, off): (Vec<_>, Vec<_>) = wanted.iter().partition(|dependency| is_on(dependency, &values, path));
        self.children.retain(|child| !off.iter().any(|dependency| dependency.known_as() == child.name));
        let named = |dependency: &Dependency| Dependency {
            name: dependency.known_as().into(),
            enabled: true,
            ..dependency.clone()
        };
        self.dependencies = on.into_iter().map(named).collect();
        self.children.iter_mut().try_for_each(|child| child.choose(&values, &format!("{path}{}.", child.name), cost))
    }

    /// Adds to each chart's own values those of its subcharts, and what it imports from them.
    pub fn import(&mut self, cost: &mut Cost) -> Result<()> {
        self.children.iter_mut().try_for_each(|child| child.import(cost))?;
        if self.dependencies.is_empty() {
            return Ok(());
        }
        let (all, imported) = (self.values(&Map::default(), Nulls::Keep, cost)?, Map::default());
        for dependency in &self.dependencies {
            for (child, parent) in dependency.imports.iter().filter_map(import_paths) {
                let Some(table) = tree::table(&all, &format!("{}.{child}", dependency.name)) else { continue };
                let keys = parent.rsplit('.').filter(|_| parent != ".");
                let wrapped = keys.fold(coalesce::copy(&table), |inner, key| Map::of([(key, inner.into())]));
                cost.budget.keep(wrapped.clone().into())?;
                coalesce::fill(&imported, &wrapped, Nulls::Keep);
            }
        }
        self.defaults = if imported.is_empty() { all } else { coalesce::copy(&all) };
        coalesce::fill(&self.defaults, &imported, Nulls::Keep);
        Ok(())
    }

    /// A copy of `given`, filled in from this chart and all below it.
    pub fn values(&self, given: &Map, nulls: Nulls, cost: &mut Cost) -> Result<Map> {
        cost.budget.keep(given.clone().into())?;
        let values = coalesce::copy(given);
        self.fill(&values, nulls, cost).map(|()| values)
    }

    fn fill(&self, values: &Map, nulls: Nulls, cost: &mut Cost) -> Result<()> {
        cost.budget.keep(self.defaults.clone().into())?;
        let is_subchart = |key: &[u8]| self.children.iter().any(|child| child.name.as_bytes() == key);
        coalesce::with_defaults(values, &self.defaults, nulls, is_subchart);
        for child in &self.children {
            let Value::Map(own) = values.get(child.name).unwrap_or_else(|| Map::default().into()) else {
                return Err(Error::new(format!(
                    "the value {} must be a mapping, since a subchart has that name",
                    child.name
                )));
            };
            values.insert(child.name, own.clone().into());
            cost.budget.keep(values.get("global").unwrap_or_default())?;
            coalesce::pass_globals(&own, values);
            child.fill(&own, nulls, cost)?;
        }
        Ok(())
    }
}

/// The first condition that is a boolean decides. Without one, any tag that is true does, and then any that is false.
fn is_on(dependency: &Dependency, values: &Map, path: &str) -> bool {
    let boolean = |value: Value| if let Value::Bool(on) = value { Some(on) } else { None };
    let mut conditions = dependency.condition.trim().split(',').filter(|condition| !condition.is_empty());
    let by_condition = conditions.find_map(|condition| boolean(tree::leaf(values, &format!("{path}{condition}"))?));
    let tags = tree::table(values, "tags").unwrap_or_default();
    by_condition.or_else(|| dependency.tags.iter().filter_map(|tag| boolean(tags.get(tag)?)).max()).unwrap_or(true)
}

/// The paths in the subchart and in the parent of one item of `import-values`.
pub(super) fn import_paths(item: &capstan_yaml::Node) -> Option<(String, String)> {
    let path = |key| to_text(&item.get(key).map(tree::to_value).unwrap_or_default()).lossy().into_owned();
    let exported = item.as_str().map(|name| (format!("exports.{name}"), ".".into()));
    exported.or_else(|| item.as_map().map(|_| (path("child"), path("parent"))))
}
