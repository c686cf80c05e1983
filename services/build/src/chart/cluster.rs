//! The cluster and the set that charts are rendered for, read as the caller.

use std::sync::Arc;

use capstan_api::{Error, Reason, Result, build::v1::Target, source};
use capstan_helm::{Capabilities, keep::Memory};
use capstan_kube::{Query, Request};
use capstan_object::{SetName, redact};
use capstan_state::inventory::Inventory;
use capstan_template::Lookup;
use serde_json::{Value, json};

use super::faults::from_chart;
use crate::{
    faults::hinted,
    mask::secrets::Secrets,
    session::{Session, charts::Place},
};

const MOST_LOOKUPS: usize = 2000;

/// The target, if the request has one.
pub(super) fn place(session: &Session) -> Result<Option<&Place>> {
    let read = |target| session.charts.place.get_or_init(|| read(session, target)).as_ref().map_err(Clone::clone);
    session.charts.target.as_ref().map(read).transpose()
}

#[tracing::instrument(name = "read target", skip_all)]
fn read(session: &Session, target: &Target) -> Result<Place> {
    let cluster = session.rights.target(&target.cluster)?;
    let home = if target.namespace.is_empty() { cluster.default_namespace() } else { &target.namespace };
    let set = (!target.set.is_empty()).then(|| SetName::parse(&target.set, home)).transpose()?;
    let (discovery, version, inventory) = session.wait(async {
        let version =
            cluster.recent("version", async { Ok(cluster.send(Request::get("/version")).await?.json::<Value>()?) });
        let inventory = async { if let Some(set) = &set { Inventory::recent(&cluster, set).await } else { Ok(None) } };
        tokio::try_join!(cluster.discover(), version, inventory)
    })?;
    let mut capabilities = Capabilities::default();
    capabilities.set_version(version["gitVersion"].as_str().unwrap_or_default()).map_err(from_chart)?;
    let names = discovery
        .resources()
        .flat_map(|resource| [resource.api_version(), format!("{}/{}", resource.api_version(), resource.kind)]);
    let expected = target.expected.iter().filter(|it| it.cluster == target.cluster).flat_map(|it| &it.apis);
    let expected = expected.flat_map(|api| [api.rsplit_once('/').unwrap_or_default().0.to_owned(), api.clone()]);
    capabilities.api_versions = names.chain(expected).collect();
    let stored = inventory.map(|inventory| inventory.charts).unwrap_or_default();
    Ok(Place {
        memory: Memory::read(&stored).map_err(|error| Error::new(Reason::Misconfigured, error.to_string()))?,
        namespace: source::default_namespace(target, session.rights.call(), home),
        set: set.map(|set| set.name().into()),
        cluster,
        discovery,
        capabilities,
        stored,
    })
}

/// Answers `lookup`, the same for as long as the build lasts. What the caller may not read is an error.
pub(super) fn lookup(
    session: &Session,
    place: &Place,
    secrets: &Secrets,
    lookup: &Lookup,
) -> Result<Option<Arc<Value>>> {
    let (known, count) = {
        let seen = session.charts.seen.lock();
        (seen.lookups.get(lookup).cloned(), seen.lookups.len())
    };
    if count > MOST_LOOKUPS {
        return Err(Error::new(Reason::LimitExceeded, format!("the charts make more than {MOST_LOOKUPS} lookups")));
    }
    let found = known.map_or_else(|| session.wait(fetch(place, lookup)).map(|found| found.map(Arc::new)), Ok)?;
    if let Some(found) = found.as_ref().filter(|_| lookup.kind == "Secret") {
        secrets.add_variables(values_of(found));
    }
    Ok(session.charts.seen.lock().lookups.entry(lookup.clone()).or_insert(found).clone())
}

/// The values of a Secret, or of a list of them.
pub(super) fn values_of(found: &Value) -> Vec<String> {
    let all = found["items"].as_array().map_or(std::slice::from_ref(found), Vec::as_slice);
    let data = all.iter().filter_map(|secret| secret["data"].as_object()).flat_map(|data| data.values());
    data.filter_map(|value| Some(String::from_utf8_lossy(&redact::decode(value.as_str()?)?).into_owned())).collect()
}

#[tracing::instrument(name = "lookup", skip_all, fields(kind = lookup.kind))]
pub(super) async fn fetch(place: &Place, lookup: &Lookup) -> Result<Option<Value>> {
    let Lookup { api_version, kind, namespace, name } = lookup;
    let Some(resource) = place.discovery.find(api_version, kind) else {
        let group = api_version.rsplit_once('/').unwrap_or_default().0;
        let unavailable =
            || hinted(Reason::Unavailable, format!("the API {api_version} does not answer"), "repair its APIService");
        return if place.discovery.is_unavailable(group) { Err(unavailable()) } else { Ok(None) };
    };
    // A name is a step of a path, and a chart must not choose another.
    let is_step = |text: &str| !matches!(text, "." | "..") && !text.contains(['/', '%']);
    if !is_step(name) || !is_step(namespace) {
        return Err(Error::new(
            Reason::InvalidSource,
            "a name or a namespace cannot be `.` or `..`, or hold `/` or `%`",
        ));
    }
    let namespace = if resource.namespaced { namespace } else { "" };
    if !name.is_empty() {
        return if resource.namespaced && namespace.is_empty() {
            Ok(None)
        } else {
            Ok(place.cluster.get(resource, namespace, name).await?)
        };
    }
    let mut items =
        place.cluster.list(resource, &Query { namespace: namespace.into(), ..Query::default() }).await?.items;
    for item in &mut items {
        (item["apiVersion"], item["kind"]) = (json!(api_version), json!(kind));
    }
    Ok(Some(json!({"apiVersion": api_version, "kind": format!("{kind}List"), "metadata": {}, "items": items})))
}
