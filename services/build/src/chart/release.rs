//! Renders one chart with its values, and answers what its templates ask.

use std::{cell::OnceCell, path::Path};

use capstan_api::{Error, Reason, Result};
use capstan_helm::{
    Capabilities, Chart, Document, Instance, Release, Rendered, Values,
    keep::{Drawer, Installed, Wishes},
};
use capstan_template::{CallSite, Host, Lookup, Recipe, Str, Value, go::json::Decoded};
use capstan_yaml::Node;
use ring::digest::{SHA256, digest};
use serde::Deserialize;

use super::{adopt, cluster, faults::from_chart, load};
use crate::{faults, read::Reader, session::charts::Place};

/// What to render.
#[derive(Default)]
pub(super) struct Order<'a> {
    pub release: &'a str,
    /// Empty for the request's.
    pub namespace: &'a str,
    pub values: Values,
    /// Whether some of the values are secrets.
    pub has_secrets: bool,
    pub kube_version: &'a str,
    pub api_versions: Vec<&'a str>,
    pub with_definitions: bool,
    pub skip_schema: bool,
    pub is_only_printed: bool,
}

pub(super) struct Output {
    /// The files in `crds/`.
    pub definitions: Vec<Document>,
    pub rendered: Rendered,
}

/// Says that a chart has been met. It fails if the request defers charts.
pub(super) fn announce(reader: &Reader<'_>) -> Result<()> {
    reader.session.charts.seen.lock().any = true;
    if reader.session.charts.defers { Err(Error::new(Reason::Cancelled, "the chart is deferred")) } else { Ok(()) }
}

#[tracing::instrument(name = "render chart", skip_all)]
pub(super) fn render(reader: &Reader<'_>, directory: &Path, order: &Order<'_>) -> Result<Output> {
    let (session, charts) = (reader.session, &reader.session.charts);
    session.proceed()?;
    let loaded = load::chart(reader, directory)?;
    let (chart, place) = (&loaded.0, cluster::place(session)?);
    let mut instance = Instance::new(chart, &order.values).map_err(from_chart)?;
    let definitions = if order.with_definitions { instance.definitions() } else { Vec::new() };
    let namespace = [order.namespace, place.map_or(&charts.namespace, |place| &place.namespace), "default"];
    let mut release =
        Release::first(order.release, namespace.into_iter().find(|name| !name.is_empty()).unwrap_or_default());
    let (mut identity, mut is_adopted) = (0, false);
    if let Some(place) = place {
        let key = format!("{}/{}/{}", release.namespace, release.name, chart.metadata.name);
        let inputs = hex::encode(digest(
            &SHA256,
            &[loaded.1.get_or_init(|| chart.digest()).as_bytes(), &order.values.to_json()].concat(),
        ));
        identity = u64::from_be_bytes(std::array::from_fn(|index| {
            digest(&SHA256, format!("{key}{inputs}").as_bytes()).as_ref()[index]
        }));
        let known =
            charts.seen.lock().releases.iter().find(|known| known.key == key && known.inputs == inputs).cloned();
        let state = known.map_or_else(|| state(reader, place, &release, chart, &instance, [key, inputs]), Ok)?;
        (release.revision, release.is_upgrade, is_adopted) = (state.revision, state.revision > 1, state.adopted);
        charts.seen.lock().releases.insert(state);
    }
    let drawer = charts.draws.drawer(identity, release.revision);
    let mut host =
        Answers { reader, place, drawer, has_secrets: order.has_secrets, has_looked: false, failure: OnceCell::new() };
    // The values are the same in each render of a source.
    instance.checks_schemas =
        !order.skip_schema && (place.is_none() || !charts.seen.lock().checked.contains(&identity));
    instance.keeps_trees = !order.is_only_printed;
    let rendered = instance.render(&release, &capabilities(place, order, &definitions)?, &mut host);
    let mut rendered = rendered.map_err(|error| match host.failure.take() {
        Some(cause) => cause.map(|fault| fault.at(faults::place(&error.place.file, error.place.line))),
        None => from_chart(error),
    })?;

    let mut seen = charts.seen.lock();
    if seen.checked.insert(identity) && host.has_looked && host.has_secrets {
        let values = instance.values().map_err(from_chart)?;
        seen.given.insert(format!(
            "{}-{} {} {}",
            release.name,
            chart.metadata.name,
            release.namespace,
            String::from_utf8_lossy(&values)
        ));
    }
    seen.is_blind |= place.is_none() && (host.has_looked || host.drawer.has_drawn());
    seen.notes.insert(format!("{}/{}", release.namespace, release.name), std::mem::take(&mut rendered.notes));
    seen.warnings.extend(chart.metadata.deprecated.then(|| format!("the chart {} is deprecated", chart.metadata.name)));
    if place.is_some() {
        // Helm has run the hooks of the revision that was adopted, and tests are no part of an apply.
        rendered.hooks.retain(|hook| hook.is_for_delete || !(is_adopted || hook.is_only_test));
    }
    Ok(Output { definitions, rendered })
}

/// What the set has stored of the release, or else what Helm has if that is adopted.
fn state(
    reader: &Reader<'_>,
    place: &Place,
    release: &Release,
    chart: &Chart,
    instance: &Instance<'_>,
    [key, inputs]: [String; 2],
) -> Result<Installed> {
    if let Some(stored) = place.memory.next(&key, &inputs) {
        return Ok(stored);
    }
    let adopts = reader.session.charts.target.as_ref().is_some_and(|target| target.adopt);
    let helms = if adopts { adopt::revision(reader.session, place, release, chart, instance)? } else { None };
    Ok(Installed { key, inputs, revision: helms.unwrap_or(1), settled: false, adopted: helms.is_some() })
}

/// The cluster's, with the APIs that the chart's own `crds/` will bring. What is given wins.
fn capabilities(place: Option<&Place>, order: &Order<'_>, definitions: &[Document]) -> Result<Capabilities> {
    let mut capabilities = place.map(|place| place.capabilities.clone()).unwrap_or_default();
    if !order.kube_version.is_empty() {
        capabilities.set_version(order.kube_version).map_err(|error| Error::bad_request(error.to_string()))?;
    }
    if !order.api_versions.is_empty() {
        capabilities.api_versions = Capabilities::default().api_versions;
        capabilities.api_versions.extend(order.api_versions.iter().map(|version| version.to_string()));
    } else if place.is_some() {
        for definition in definitions {
            capabilities.api_versions.extend(definition.trees().map_err(from_chart)?.iter().flat_map(apis_of));
        }
        capabilities.api_versions.sort_unstable();
        capabilities.api_versions.dedup();
    }
    Ok(capabilities)
}

fn apis_of(definition: &Node) -> Vec<String> {
    let text = |path: &[&str]| definition.at(path).and_then(Node::as_str).unwrap_or_default();
    let (group, kind) = (text(&["spec", "group"]), text(&["spec", "names", "kind"]));
    let versions = definition.at(&["spec", "versions"]).and_then(Node::as_seq).unwrap_or_default().iter();
    let served = versions.filter(|version| version.get("served").and_then(Node::as_text) == Some("true"));
    served
        .filter_map(|version| version.get("name")?.as_str())
        .flat_map(|name| [format!("{group}/{name}"), format!("{group}/{name}/{kind}")])
        .collect()
}

/// The objects that `--regenerate` names.
pub(super) fn to_regenerate(reader: &Reader<'_>) -> Result<Wishes> {
    let named = reader.session.charts.target.iter().flat_map(|target| &target.regenerate);
    let split = |text: &String| text.split_once('/').map(|(kind, name)| (kind.to_owned(), name.to_owned()));
    let regenerate = named
        .map(split)
        .collect::<Option<_>>()
        .ok_or_else(|| Error::bad_request("an object to regenerate is named as KIND/NAME"))?;
    Ok(Wishes { regenerate, ..Wishes::default() })
}

struct Answers<'a, 'b> {
    reader: &'a Reader<'b>,
    place: Option<&'a Place>,
    drawer: Drawer,
    has_secrets: bool,
    has_looked: bool,
    /// Why a lookup has failed.
    failure: OnceCell<Error>,
}

impl Answers<'_, '_> {
    fn find(&mut self, lookup: &Lookup) -> Result<Option<Value>> {
        self.has_looked = true;
        self.reader.disk.mount.inspect(|mount| mount.note_lookup());
        let Some(place) = self.place else { return Ok(None) };
        // A chart that keeps its own passwords makes new ones only when it finds none.
        if to_regenerate(self.reader)?.regenerates(&lookup.kind, &lookup.name) {
            return Ok(None);
        }
        let was_told = self.has_told_secrets();
        let found = cluster::lookup(self.reader.session, place, self.reader.vault.secrets, lookup).map_err(|error| {
            // The server's words name the object, whose name may be made of a secret.
            let hidden = || Error::new(error.reason(), "the cluster has refused this lookup, whose arguments are left out since they may hold a secret");
            if was_told { hidden() } else { error }
        })?;
        self.has_secrets |= found.is_some() && lookup.kind == "Secret";
        Ok(found.and_then(|found| Decoded::<true>::deserialize(&*found).ok()).map(|decoded| decoded.0))
    }
}

impl Host for Answers<'_, '_> {
    fn generate(&mut self, recipe: &Recipe, site: CallSite) -> capstan_template::Result<Str> {
        let stand_in = self.reader.disk.mount.and_then(|mount| mount.stand_in(recipe));
        stand_in.unwrap_or_else(|| self.drawer.draw(recipe, site))
    }

    fn lookup(&mut self, lookup: &Lookup) -> capstan_template::Result<Option<Value>> {
        self.find(lookup).map_err(|error| {
            self.failure.set(error).ok();
            capstan_template::Error::new("it has failed")
        })
    }

    fn has_told_secrets(&self) -> bool {
        self.has_secrets || self.drawer.has_told_secrets()
    }
}
