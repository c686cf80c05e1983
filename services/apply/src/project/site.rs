//! Where each set of a project belongs.

use std::{collections::HashMap, sync::Arc};

use capstan_api::{Call, Caller, Channels, Error, Fault, Reason, Result};
use capstan_kube::Connector;
use capstan_object::SetName;

use super::request::{Project, Set};

/// The services for one context of a kubeconfig.
#[derive(Clone)]
pub struct Site {
    /// Reaches its cluster.
    pub connector: Connector,
    /// To services that reach the same.
    pub channels: Channels,
}

/// Gives the site of a context, or refuses it. An empty name is that of the process's own.
pub type Contexts = Arc<dyn Fn(&str) -> Result<Site> + Send + Sync>;

/// Where one set is.
pub struct Place {
    pub site: Site,
    pub context: String,
    pub server: String,
    /// The context's.
    pub namespace: String,
    /// The one Cluster API Cluster that holds the set, as `NAMESPACE/NAME`, or nothing.
    pub cluster: String,
    /// The set, with its namespace unless that is left to a workload cluster's kubeconfig.
    pub set: String,
}

/// The places of the selected sets. It makes no request of a cluster.
pub async fn find(project: &Project, contexts: &Contexts, call: &Call) -> Result<HashMap<usize, Place>> {
    let (mut places, mut faults) = (HashMap::new(), Vec::<Fault>::new());
    let mut homes = HashMap::new();
    for (position, set) in project.sets.iter().enumerate() {
        let is_selected = project.selected.contains(&position);
        let place = match place(set, contexts, call).await {
            Ok(place) => place,
            // Whoever takes some sets need not have the contexts of the others.
            Err(_) if !is_selected => continue,
            Err(error) if set.context.is_empty() => return Err(error),
            Err(error) => {
                faults.extend(error.map(|fault| set.blame(fault)).into_faults());
                continue;
            }
        };
        let fleet = set.fleet.as_ref().map(|fleet| (fleet.namespace.clone(), fleet.selector.clone()));
        if let Some(other) =
            homes.insert((place.server.clone(), place.cluster.clone(), fleet, place.set.clone()), &set.name)
        {
            faults.push(set.fault(same_set(other, &place.set)).with_hint("Give one of them another `set`."));
        }
        places.extend(is_selected.then_some((position, place)));
    }
    Error::check(faults)?;

    let mut servers = places.values().map(|place| &place.server);
    let first = servers.next();
    if !call.remote && matches!(call.caller, Caller::Token(_)) && servers.any(|server| Some(server) != first) {
        let fault = Fault::new(Reason::InvalidRequest, "the sets are in several clusters, and a token is for one");
        return Err(fault.with_hint("Drop --token and $CAPSTAN_TOKEN, or take one cluster's sets with --only.").into());
    }
    Ok(places)
}

/// What is wrong with two entries for one set.
pub fn same_set(other: &str, set: &str) -> String {
    format!("{other} is also the set {set} of this cluster, so each would prune the other's objects")
}

async fn place(set: &Set, contexts: &Contexts, call: &Call) -> Result<Place> {
    let site = contexts(&set.context)?;
    let own = site.connector.connect(call).await?;
    let (options, namespace) = (set.options(), own.default_namespace());
    let cluster = match options.cluster.as_str() {
        name if name.is_empty() || name.contains('/') => name.into(),
        name => format!("{namespace}/{name}"),
    };
    let is_here = cluster.is_empty() && set.fleet.is_none();
    let name = match (options.namespace.as_str(), is_here) {
        ("", false) => set.apply.set.clone(),
        ("", true) => SetName::parse(&set.apply.set, namespace)?.to_string(),
        (given, _) => SetName::parse(&set.apply.set, given)?.to_string(),
    };
    let (context, server) = (own.context().into(), own.server().into());
    Ok(Place { context, server, namespace: namespace.into(), cluster, set: name, site })
}
