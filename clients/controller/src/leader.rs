//! The election, and a reconciler for each ManifestSet of the shard.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    env,
    net::SocketAddr,
    pin::pin,
    sync::Arc,
};

use capstan_api::{Error, Fault, Reason, Result};
use capstan_kube::{ApiError, Cluster, Event, Query};
use capstan_spec::manifest_set::ManifestSet;
use capstan_state::Lease;
use futures::TryStreamExt;
use tokio::{sync::watch, task::JoinSet};

use crate::{
    context::{Context, Leader},
    metrics::LEADER,
    reconcile::Reconciler,
    store::manifest_sets,
};

const LEASE: &str = "capstan-controller";
const SHARD_LABEL: &str = "capstan.dev/shard";

/// Waits to be elected, and then works until `stop` completes or the Lease is lost.
pub async fn lead(
    context: Arc<Context>,
    own: Cluster,
    namespace: String,
    receiver: Option<SocketAddr>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let mut stop = pin!(stop);
    let (mut name, labels) = match &context.options.shard {
        Some(shard) => (format!("{LEASE}-{shard}"), format!("{SHARD_LABEL}={shard}")),
        None => (LEASE.into(), format!("!{SHARD_LABEL}")),
    };
    if !namespace.is_empty() {
        name = format!("{name}.{namespace}");
    }
    let home = context.options.lease_namespace.as_deref().unwrap_or(own.default_namespace());
    let quiet = own.unobserved();
    let stand_by = |leader: &str| {
        *context.leader.lock() = Leader::Other(receiver_of(leader));
        tracing::info!(leader, "standing by");
    };
    LEADER.set(0);
    let lease = tokio::select! {
        lease = Lease::acquire_as(&quiet, home, &name, identity(receiver), stand_by) => lease?,
        () = &mut stop => return Ok(()),
    };
    tracing::info!(lease = format!("{home}/{name}"), "leading");
    LEADER.set(1);

    let mut reconcilers = JoinSet::new();
    let end = tokio::select! {
        biased;
        _ = lease.lost() => Err(Error::new(Reason::ChangedMeanwhile, format!("the Lease {home}/{name} was lost"))),
        () = stop => Ok(()),
        end = follow(&context, &own, Query { namespace, labels, ..Query::default() }, &mut reconcilers) => end,
    };
    reconcilers.shutdown().await;
    *context.leader.lock() = Leader::Other(None);
    lease.release().await;
    end
}

/// What the Lease calls this process: its Pod, and with a receiver `@IP:PORT`, where a standby passes pushes on to.
fn identity(receiver: Option<SocketAddr>) -> String {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let pod = variable("POD_NAME").or_else(|| variable("HOSTNAME")).unwrap_or_else(|| LEASE.into());
    let reachable = receiver.and_then(|address| match address.ip().is_unspecified() {
        true => Some(SocketAddr::new(variable("POD_IP")?.parse().ok()?, address.port())),
        false => Some(address),
    });
    pod + &reachable.map(|address| format!("@{address}")).unwrap_or_default()
}

fn receiver_of(holder: &str) -> Option<SocketAddr> {
    holder.rsplit_once('_')?.0.rsplit_once('@')?.1.parse().ok()
}

/// Hands each version of a ManifestSet to its reconciler.
async fn follow(context: &Arc<Context>, own: &Cluster, query: Query, reconcilers: &mut JoinSet<()>) -> Result<()> {
    let mut events = own.watch_as::<ManifestSet>(&manifest_sets(), query);
    let mut known: HashMap<String, watch::Sender<Arc<ManifestSet>>> = HashMap::new();
    loop {
        let event = tokio::select! {
            event = events.try_next() => event.map_err(unwatched)?,
            // Better to start again than to go on with a set that nobody keeps.
            Some(end) = reconcilers.join_next() => match end {
                Ok(()) => continue,
                Err(_) => return Err(Error::new(Reason::Internal, "the task of a ManifestSet crashed")),
            },
        };
        let sets = match event {
            Some(Event::Listed(sets)) => {
                let listed: HashSet<_> = sets.iter().map(|set| &set.metadata.uid).collect();
                known.retain(|uid, _| listed.contains(uid));
                sets
            }
            Some(Event::Changed(set)) => vec![set],
            Some(Event::Deleted(set)) => {
                known.remove(&set.metadata.uid);
                continue;
            }
            None => return Ok(()),
        };
        for set in sets {
            match known.entry(set.metadata.uid.clone()) {
                Entry::Occupied(sender) => _ = sender.get().send_replace(Arc::new(set)),
                Entry::Vacant(slot) => {
                    let latest = slot.insert(watch::Sender::new(Arc::new(set))).subscribe();
                    reconcilers.spawn(Reconciler::run(context.clone(), latest));
                }
            }
        }
        *context.leader.lock() = Leader::This;
    }
}

fn unwatched(error: ApiError) -> Fault {
    let hint = if error.is_not_found() { "Install the CRD from deploy/controller." } else { "" };
    let fault = Fault::from(error);
    Fault { message: format!("cannot watch ManifestSets: {}", fault.message), ..fault }.with_hint(hint)
}
