//! `capstan inspect`: the state of Cluster API clusters.

mod args;
mod follow;
mod show;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use capstan_api::{
    Channel, Error, Fault, Location, MAX_REQUEST_BYTES, Reason, Result,
    inspect::v1::{
        GetClusterRequest, ListClustersRequest, NormalizeRequest, NormalizeResponse, Verdict,
        inspect_service_client::InspectServiceClient,
    },
    reply::Reader,
};

pub use self::args::Args;
use self::show::{join, outcome, print_many, print_one, warn};
use super::Outcome;
use crate::{
    backend::{Backend, Service},
    render::cluster_tree,
};

type Client = InspectServiceClient<Channel>;

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let client = InspectServiceClient::new(backend.channel(Service::Inspect)?);
    if args.watch || args.wait {
        return follow::run(&args, client, backend).await;
    }
    let answer = async {
        match (&args.file, &args.cluster) {
            (Some(file), _) => normalize(&args, file, client, backend).await,
            (None, Some(name)) => get(&args, name, client, backend).await,
            (None, None) => list(&args, client, backend).await,
        }
    };
    let late = |_| Error::new(Reason::TimedOut, "there was no answer within --timeout");
    tokio::time::timeout(args.timeout.unwrap_or(Duration::MAX), answer).await.map_err(late)?
}

async fn get(args: &Args, name: &str, mut client: Client, backend: &Backend) -> Result<Outcome> {
    let request = GetClusterRequest { namespace: backend.namespace(), name: name.into() };
    let mut reply = Reader::new(client.get_cluster(backend.call().request(request)).await)?;
    let mut clusters = Vec::new();
    while let Some(message) = reply.next().await? {
        join(&mut clusters, message.cluster);
    }
    clusters.iter().try_for_each(|status| print_one(args, status))?;
    Ok(outcome(&clusters))
}

async fn list(args: &Args, mut client: Client, backend: &Backend) -> Result<Outcome> {
    let request = ListClustersRequest {
        namespace: backend.namespace(),
        all_namespaces: args.all_namespaces,
        selector: args.selector.clone().unwrap_or_default(),
        verdicts: args.verdict.iter().map(|&verdict| verdict.into()).collect(),
        with_objects: args.objects,
        ..Default::default()
    };
    let mut reply = Reader::new(client.list_clusters(backend.call().request(request)).await)?;
    let mut clusters = Vec::new();
    while let Some(message) = reply.next().await? {
        join(&mut clusters, message.clusters);
    }
    let outcome = outcome(&clusters);
    print_many(args, clusters)?;
    Ok(outcome)
}

async fn normalize(args: &Args, file: &Path, mut client: Client, backend: &Backend) -> Result<Outcome> {
    let request = NormalizeRequest { manifests: read(file)?, file: file.display().to_string() };
    let mut reply = Reader::new(client.normalize(backend.call().request(request)).await)?;
    let mut all = NormalizeResponse::default();
    while let Some(message) = reply.next().await? {
        join(&mut all.clusters, message.clusters);
        all.objects.extend(message.objects);
    }
    if let Some(namespace) = &backend.flags.namespace {
        let meant = |own: &String| own.is_empty() || own == namespace;
        all.clusters.retain(|status| meant(&status.namespace));
        all.objects.retain(|object| meant(&object.namespace));
    }
    let Some(name) = &args.cluster else {
        warn(&all.clusters);
        args.output.print(&all, |all| {
            let strays = (!all.objects.is_empty()).then(|| cluster_tree::render_strays(&all.objects));
            all.clusters
                .iter()
                .map(|status| cluster_tree::render(status, args.expand))
                .chain(strays)
                .collect::<Vec<_>>()
                .join("\n")
        })?;
        let unsettled = all.objects.iter().any(|object| object.verdict() != Verdict::Well);
        return Ok(if unsettled { Outcome::Pending } else { outcome(&all.clusters) });
    };
    all.clusters.retain(|status| status.cluster == *name);
    match all.clusters.as_slice() {
        [status] => print_one(args, status).map(|()| outcome(&all.clusters)),
        [] => Err(Error::new(Reason::NotFound, format!("there is no Cluster {name:?} in {}", file.display()))),
        _ => Err(Error::bad_request(format!("several namespaces have a Cluster {name:?}: add -n"))),
    }
}

fn read(file: &Path) -> Result<String> {
    let fault = |reason, message: String| {
        Fault::new(reason, message).at(Location { file: file.display().to_string(), line: 0 })
    };
    let (mut bytes, limit) = (Vec::new(), MAX_REQUEST_BYTES as u64);
    let read = match file.to_str() {
        Some("-") => io::stdin().take(limit).read_to_end(&mut bytes),
        _ => File::open(file).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
    };
    if read.map_err(|error| fault(Reason::NotFound, format!("cannot be read: {error}")))? == MAX_REQUEST_BYTES {
        return Err(fault(Reason::LimitExceeded, format!("is larger than {} MiB", limit >> 20)).into());
    }
    Ok(capstan_yaml::decode(&bytes)
        .map_err(|error| fault(Reason::InvalidSource, error.problem.to_string()))?
        .into_owned())
}
