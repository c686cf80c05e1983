//! `inspect --watch` and `inspect --wait`.

use std::{
    collections::BTreeMap,
    io::{IsTerminal, stdout},
    time::Duration,
};

use capstan_api::{
    Channel, Error, Reason, Result,
    inspect::v1::{
        ClusterStatus, WatchClusterRequest, WatchClusterResponse, inspect_service_client::InspectServiceClient,
    },
    reply::Reader,
};
use tokio::time::timeout;

use super::{
    Args,
    show::{join, outcome, print_many, print_one, warn},
};
use crate::{
    backend::Backend,
    commands::Outcome,
    render::{
        cluster_tree, clusters,
        output::{self, Format},
        terminal::{YELLOW, plain, styled},
    },
};

const WAIT: Duration = Duration::from_secs(30 * 60);
/// Statuses that follow each other this closely are shown together, up to a bound that keeps a busy fleet moving.
const TOGETHER: Duration = Duration::from_millis(5);
const MOST_TOGETHER: usize = 2000;
const CLEAR_SCREEN: &[u8] = b"\x1b[H\x1b[2J";

/// The latest status of each cluster, by namespace and name.
type Latest = BTreeMap<(String, String), ClusterStatus>;

pub(super) async fn run(args: &Args, client: InspectServiceClient<Channel>, backend: &Backend) -> Result<Outcome> {
    let mut latest = Latest::new();
    let limit = args.timeout.unwrap_or(if args.wait { WAIT } else { Duration::MAX });
    let gave_up = match timeout(limit, follow(args, client, backend, &mut latest)).await {
        Ok(Ok(())) => None,
        Ok(Err(error)) if error.reason() == Reason::Unhealthy => Some("a cluster has failed"),
        Ok(Err(error)) => return Err(error),
        Err(_) if latest.is_empty() && (args.wait || args.cluster.is_some()) => {
            return Err(Error::new(Reason::TimedOut, "there was no answer within --timeout"));
        }
        Err(_) => args.wait.then_some("--timeout has passed"),
    };
    let outcome = outcome(latest.values());
    match &args.cluster {
        _ if args.watch => {}
        Some(_) => latest.values().try_for_each(|status| print_one(args, status))?,
        None => print_many(args, latest.into_values().collect())?,
    }
    if let Some(reason) = gave_up {
        output::note(&format!("{} {reason}\n", styled(YELLOW.bold(), "Stopped waiting:")));
    }
    Ok(outcome)
}

async fn follow(
    args: &Args,
    mut client: InspectServiceClient<Channel>,
    backend: &Backend,
    latest: &mut Latest,
) -> Result<()> {
    let request = WatchClusterRequest {
        namespace: backend.namespace(),
        name: args.cluster.clone().unwrap_or_default(),
        all_namespaces: args.all_namespaces,
        selector: args.selector.clone().unwrap_or_default(),
        until_well: args.wait,
        mark_complete: false,
    };
    let mut reply = Reader::new(client.watch_cluster(backend.call().request(request)).await)?;
    loop {
        let mut changes = Vec::new();
        let more = gather(&mut reply, &mut changes).await;
        if args.watch && latest.is_empty() {
            warn(&changes);
        }
        for status in &changes {
            let key = (status.namespace.clone(), status.cluster.clone());
            let before = if status.deleted() { latest.remove(&key) } else { latest.insert(key, status.clone()) };
            if !args.watch {
                tell_progress(before.as_ref(), status);
            }
        }
        if args.watch && !changes.is_empty() {
            show(args, &changes, latest)?;
        }
        if !more? {
            return Ok(());
        }
    }
}

/// Waits for news, and takes all that comes with it. Says whether the stream goes on.
async fn gather(reply: &mut Reader<WatchClusterResponse>, changes: &mut Vec<ClusterStatus>) -> Result<bool> {
    loop {
        let whole = changes.last().is_some_and(|last| !last.continues());
        if whole && changes.len() >= MOST_TOGETHER {
            return Ok(true);
        }
        let Ok(message) = timeout(if whole { TOGETHER } else { Duration::MAX }, reply.next()).await else {
            return Ok(true);
        };
        let Some(message) = message? else { return Ok(false) };
        join(changes, message.cluster);
    }
}

fn tell_progress(before: Option<&ClusterStatus>, status: &ClusterStatus) {
    let cause = clusters::cause(status);
    if status.root_cause.is_some() && before.is_none_or(|before| clusters::cause(before) != cause) {
        let (style, verdict) = clusters::verdict(status.verdict());
        output::note(&format!("{} is {}: {}\n", plain(&status.cluster), styled(style, verdict), plain(cause)));
    }
}

/// A terminal shows the present; a pipe gets each change.
fn show(args: &Args, changes: &[ClusterStatus], latest: &Latest) -> Result<()> {
    if args.output != Format::Text {
        return changes.iter().try_for_each(|status| args.output.print(status, |_| String::new()));
    }
    let redraw = stdout().is_terminal();
    let text = match (&args.cluster, changes.last()) {
        (Some(name), Some(last)) if last.deleted() => format!("Cluster {} is gone.\n", plain(name)),
        (Some(_), Some(last)) => cluster_tree::render(last, args.expand),
        _ if redraw => clusters::render(latest.values(), args.all_namespaces),
        _ => clusters::render(changes, args.all_namespaces),
    };
    if redraw {
        output::raw(CLEAR_SCREEN)?;
    }
    output::text(&(text + "\n"))
}
