//! `capstan status`.

use capstan_api::{
    Channel, Result,
    apply::v1::{
        Health, ListSetsRequest, ListSetsResponse, MemberStatus, StatusRequest, StatusResponse,
        apply_service_client::ApplyServiceClient,
    },
    reply::Reader,
};

use super::{Outcome, lock};
use crate::{
    backend::Backend,
    health_checks::HealthCheckArgs,
    output::Format,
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
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let client = ApplyServiceClient::new(backend.channel(Service::Apply)?);
    match args.set.clone() {
        Some(set) => members(set, &args, client, backend).await?,
        None => sets(args.output, client, backend).await?,
    }
    Ok(Outcome::Done)
}

async fn members(set: String, args: &Args, mut client: Client, backend: &Backend) -> Result<()> {
    let request =
        StatusRequest { set, namespace: backend.namespace(), watch: args.watch, health_checks: args.checks.read()? };
    let mut reply = Reader::new(client.status(backend.call().request(request)).await)?;
    let mut all = StatusResponse::default();
    while all.set.is_none()
        && let Some(part) = reply.next().await?
    {
        all.members.extend(part.members);
        all.set = part.set;
    }
    args.output.print(&all, |all| {
        let rows: Vec<_> = all.members.iter().map(row).collect();
        let current = all.members.iter().filter(|member| member.health() == Health::Current).count();
        format!("{}{current} of {} members are current\n", table(["HEALTH", "OBJECT", "CAUSE"], &rows), rows.len())
    })?;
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

async fn sets(format: Format, mut client: Client, backend: &Backend) -> Result<()> {
    let request = backend.call().request(ListSetsRequest { namespace: backend.namespace() });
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
