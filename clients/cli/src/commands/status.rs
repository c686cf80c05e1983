//! `capstan status`.

use capstan_api::{
    Channel, Error, Result,
    apply::v1::{
        ApplyRequest, ListSetsRequest, ListSetsResponse, ProjectStatus, StatusRequest, StatusResponse,
        apply_service_client::ApplyServiceClient, run_project_request::Work,
    },
    fleet::Operation,
    reply::Reader,
};

use super::Outcome;
use crate::{
    arguments::{HealthCheckArgs, ProjectArgs, TargetArgs},
    backend::{Backend, Service},
    calls::{self, fleet::roll_out},
    render::{
        output::{self, Format},
        status,
    },
};

type Client = ApplyServiceClient<Channel>;

/// The arguments of `capstan status`.
#[derive(clap::Args)]
pub struct Args {
    /// The set whose members to show; without it, the sets of capstan.yaml, or else of the cluster or of -n
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    set: Option<String>,
    #[command(flatten)]
    project: ProjectArgs,
    /// List the sets of all namespaces, also if -n is given or there is a capstan.yaml
    #[arg(short = 'A', long, conflicts_with_all = ["set", "project", "only"])]
    all_namespaces: bool,
    /// Go on to show each change
    #[arg(short, long, requires = "set")]
    watch: bool,
    #[command(flatten)]
    checks: HealthCheckArgs,
    /// The time allowed.
    #[command(flatten)]
    pub time: crate::arguments::TimeoutArgs,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    target: TargetArgs,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let lists = args.all_namespaces || backend.flags.namespace.is_some() && !args.project.is_given();
    if let Some(file) = args.project.file(lists || args.set.is_some() || args.target.is_given())? {
        let flags = ApplyRequest { health_checks: args.checks.read()?, ..ApplyRequest::default() };
        let request = args.project.request(&file, flags, &args.target, backend).await?;
        calls::project::run(request, Work::Status(ProjectStatus {}), args.output.into(), backend).await?;
        return Ok(Outcome::Done);
    }
    let client = ApplyServiceClient::new(backend.channel(Service::Apply)?);
    let request = StatusRequest {
        set: args.set.clone().unwrap_or_default(),
        namespace: if args.all_namespaces { String::new() } else { backend.namespace() },
        watch: args.watch,
        health_checks: args.checks.read()?,
        cluster: args.target.cluster(),
    };
    match (&args.set, args.target.fleet()) {
        (Some(_), None) => members(request, &args, client, backend).await?,
        (None, None) => sets(request, args.output, client, backend).await?,
        (Some(_), Some(fleet)) => {
            roll_out(fleet, Operation::Status(request), args.output.into(), backend).await?;
        }
        (None, Some(_)) => return Err(Error::bad_request("--cluster-selector needs --set")),
    }
    Ok(Outcome::Done)
}

async fn members(request: StatusRequest, args: &Args, mut client: Client, backend: &Backend) -> Result<()> {
    let mut reply = Reader::new(client.status(backend.call().request(request)).await)?;
    let mut all = StatusResponse::default();
    while all.set.is_none()
        && let Some(part) = reply.next().await?
    {
        all.members.extend(part.members);
        (all.set, all.warnings, all.failed_run) = (part.set, part.warnings, part.failed_run);
    }
    all.warnings.iter().for_each(|warning| output::warn(warning));
    let place = backend.cluster_line(&args.target.cluster()).await;
    args.output.print(&all, |all| status::members(all) + &place)?;
    while let Some(part) = reply.next().await? {
        args.output.print(&part, status::changes)?;
    }
    Ok(())
}

async fn sets(
    StatusRequest { namespace, cluster, .. }: StatusRequest,
    format: Format,
    mut client: Client,
    backend: &Backend,
) -> Result<()> {
    let request = backend.call().request(ListSetsRequest { namespace, cluster, with_health: true });
    let (mut reply, mut all) = (Reader::new(client.list_sets(request).await)?, ListSetsResponse::default());
    while let Some(part) = reply.next().await? {
        all.sets.extend(part.sets);
        all.lock = all.lock.or(part.lock);
    }
    format.print(&all, status::sets)
}
