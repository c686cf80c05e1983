//! `capstan inspect`: the state of Cluster API clusters.

mod fleet;
mod follow;
mod tree;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use capstan_api::{
    Channel, Error, Fault, Location, MAX_REQUEST_BYTES, Reason, Result,
    inspect::v1::{
        ClusterStatus, GetClusterRequest, ListClustersRequest, ListClustersResponse, NormalizeRequest,
        NormalizeResponse, Verdict, inspect_service_client::InspectServiceClient,
    },
    reply::Reader,
};

use super::Outcome;
use crate::{
    backend::Backend,
    output::{self, Format},
    services::Service,
};

type Client = InspectServiceClient<Channel>;

/// The arguments of `inspect`.
#[derive(clap::Args)]
pub struct Args {
    /// The cluster to show as a tree; without it, all are listed
    cluster: Option<String>,
    /// List the clusters of every namespace
    #[arg(short = 'A', long, conflicts_with = "cluster")]
    all_namespaces: bool,
    /// List only Clusters with these labels
    #[arg(short = 'l', long, conflicts_with = "cluster")]
    selector: Option<String>,
    /// List only clusters with these verdicts
    #[arg(long, value_delimiter = ',', value_parser = verdict, conflicts_with_all = ["cluster", "watch", "wait"])]
    verdict: Vec<Verdict>,
    /// List each cluster with its objects
    #[arg(long, conflicts_with_all = ["watch", "wait"])]
    objects: bool,
    /// Show every object, and group no Machines
    #[arg(long)]
    expand: bool,
    /// Show each change
    #[arg(short, long)]
    watch: bool,
    /// Wait until well; a failure ends the wait at once
    #[arg(long)]
    wait: bool,
    /// How long to wait or watch [default: 30m with --wait]
    #[arg(long, value_name = "DURATION", value_parser = capstan_runtime::parse_duration)]
    timeout: Option<Duration>,
    /// Judge the objects in this file, or in - for standard input, with no cluster
    #[arg(short, long, conflicts_with_all = ["all_namespaces", "selector", "verdict", "watch", "wait"])]
    file: Option<PathBuf>,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

fn verdict(word: &str) -> Result<Verdict, &'static str> {
    let verdict = Verdict::from_str_name(&format!("VERDICT_{}", word.to_uppercase()));
    verdict
        .filter(|&it| it != Verdict::Unspecified)
        .ok_or("expected well, progressing, degraded, failed, paused or deleting")
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let client = InspectServiceClient::new(backend.channel(Service::Inspect)?);
    if args.watch || args.wait {
        return follow::run(&args, client, backend).await;
    }
    let work = async {
        match (&args.file, &args.cluster) {
            (Some(file), _) => normalize(&args, file, client, backend).await,
            (None, Some(name)) => get(&args, name, client, backend).await,
            (None, None) => list(&args, client, backend).await,
        }
    };
    let late = |_| Error::new(Reason::TimedOut, "there was no answer within --timeout");
    tokio::time::timeout(args.timeout.unwrap_or(Duration::MAX), work).await.map_err(late)?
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
            let strays = (!all.objects.is_empty()).then(|| tree::render_strays(&all.objects));
            all.clusters
                .iter()
                .map(|status| tree::render(status, args.expand))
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

/// Adds statuses, putting together those that came in pieces.
fn join(clusters: &mut Vec<ClusterStatus>, pieces: impl IntoIterator<Item = ClusterStatus>) {
    for piece in pieces {
        match clusters.last_mut().filter(|last| last.continues()) {
            Some(last) => {
                last.continues = piece.continues;
                last.objects.extend(piece.objects);
            }
            None => clusters.push(piece),
        }
    }
}

fn outcome<'a>(clusters: impl IntoIterator<Item = &'a ClusterStatus>) -> Outcome {
    if clusters.into_iter().any(|status| status.root_cause.is_some()) { Outcome::Pending } else { Outcome::Done }
}

fn print_one(args: &Args, status: &ClusterStatus) -> Result<()> {
    warn([status]);
    args.output.print(status, |status| tree::render(status, args.expand))
}

fn print_many(args: &Args, clusters: Vec<ClusterStatus>) -> Result<()> {
    if clusters.is_empty() && args.output == Format::Text {
        output::note(if args.all_namespaces {
            "No clusters found.\n"
        } else {
            "No clusters found; -A lists every namespace.\n"
        });
        return Ok(());
    }
    warn(&clusters);
    args.output.print(&ListClustersResponse { clusters, ..Default::default() }, |list| match args.objects {
        true => list.clusters.iter().map(|status| tree::render(status, args.expand)).collect::<Vec<_>>().join("\n"),
        false => fleet::render(&list.clusters, args.all_namespaces),
    })
}

/// The clusters of one call share their warnings.
fn warn<'a>(clusters: impl IntoIterator<Item = &'a ClusterStatus>) {
    clusters.into_iter().take(1).flat_map(|status| &status.warnings).for_each(|warning| output::warn(warning));
}
