//! `capstan status`.

use capstan_api::{
    Channel, Error, Result,
    apply::v1::{
        Health, ListSetsRequest, ListSetsResponse, MemberStatus, StatusRequest, StatusResponse,
        apply_service_client::ApplyServiceClient, rollout_request::Work,
    },
    reply::Reader,
};

use super::{Outcome, lock};
use crate::{
    backend::Backend,
    fleet::{TargetArgs, roll_out},
    health_checks::HealthCheckArgs,
    output::{self, Format},
    services::Service,
    table::{Cell, cell, table},
    terminal::{GREEN, RED, YELLOW, plain, styled},
};

type Client = ApplyServiceClient<Channel>;

/// The arguments of `capstan status`.
#[derive(clap::Args)]
pub struct Args {
    /// The set whose members to show; without it, the sets of the cluster or of -n are listed
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    set: Option<String>,
    /// Go on to show each change
    #[arg(short, long, requires = "set")]
    watch: bool,
    #[command(flatten)]
    checks: HealthCheckArgs,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    target: TargetArgs,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let client = ApplyServiceClient::new(backend.channel(Service::Apply)?);
    let request = StatusRequest {
        set: args.set.clone().unwrap_or_default(),
        namespace: backend.namespace(),
        watch: args.watch,
        health_checks: args.checks.read()?,
        cluster: args.target.cluster(),
    };
    match (&args.set, args.target.fleet()) {
        (Some(_), None) => members(request, &args, client, backend).await?,
        (None, None) => sets(request.cluster, args.output, client, backend).await?,
        (Some(_), Some(fleet)) => {
            roll_out(fleet, Work::Status(request), Default::default(), args.output.into(), backend).await?;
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
        (all.set, all.warnings) = (part.set, part.warnings);
    }
    all.warnings.iter().for_each(|warning| output::warn(warning));
    args.output.print(&all, render)?;
    while let Some(part) = reply.next().await? {
        let line = |[(style, health), (_, object), (_, cause)]: [Cell; 3]| {
            format!(
                "{:11} {}{}{}\n",
                styled(style, health),
                plain(object),
                if cause.is_empty() { "" } else { ": " },
                plain(&cause)
            )
        };
        args.output.print(&part, |part| part.members.iter().map(row).map(line).collect())?;
    }
    Ok(())
}

/// The members of a set, as a table.
pub fn render(all: &StatusResponse) -> String {
    let rows: Vec<_> = all.members.iter().map(row).collect();
    let current = all.members.iter().filter(|member| member.health() == Health::Current).count();
    format!("{}{current} of {} members are current\n", table(["HEALTH", "OBJECT", "CAUSE"], &rows), rows.len())
}

fn row(member: &MemberStatus) -> [Cell; 3] {
    let (style, word) = match member.health() {
        Health::Current => (GREEN, "Current"),
        Health::InProgress => (YELLOW, "InProgress"),
        Health::Terminating => (YELLOW, "Terminating"),
        Health::Failed => (RED, "Failed"),
        Health::Missing => (RED, "Missing"),
        Health::Unknown | Health::Unspecified => (RED, "Unknown"),
    };
    [(style, word.into()), cell(member.object.clone().unwrap_or_default()), cell(&member.message)]
}

async fn sets(cluster: String, format: Format, mut client: Client, backend: &Backend) -> Result<()> {
    let request = backend.call().request(ListSetsRequest { namespace: backend.namespace(), cluster });
    let (mut reply, mut all) = (Reader::new(client.list_sets(request).await)?, ListSetsResponse::default());
    while let Some(part) = reply.next().await? {
        all.sets.extend(part.sets);
        all.lock = all.lock.or(part.lock);
    }
    format.print(&all, |all| {
        let rows: Vec<_> =
            all.sets.iter().map(|set| [cell(&set.namespace), cell(&set.name), cell(set.members)]).collect();
        let sets =
            if rows.is_empty() { "There are no sets.\n".into() } else { table(["NAMESPACE", "SET", "MEMBERS"], &rows) };
        sets + &all.lock.as_ref().map(lock::describe).unwrap_or_default()
    })
}
