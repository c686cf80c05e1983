//! The right to write, and its end.

use std::{future::pending, time::Duration};

use capstan_api::{Error, Fault, Result, apply::v1::Activity};
use capstan_kube::Cluster;
use capstan_object::SetName;
use capstan_state::{Lease, lock};
use tokio::time::sleep;
use tracing::instrument;

use crate::report::Report;

const LOCK_POLL: Duration = Duration::from_secs(2);

/// Takes the Lease of a set, and tells the caller while another holds it.
#[instrument(name = "lease", skip_all)]
pub async fn take_lease(cluster: &Cluster, set: &SetName, report: &Report) -> Result<Lease> {
    let waiting = |holder: &str| {
        report.progress(None, Activity::Waiting, format!("another apply of {set} is under way ({holder})"));
    };
    Lease::acquire(cluster, set.namespace(), &set.parent(), waiting).await
}

/// Completes when the Lease is lost or the cluster is locked.
pub async fn revoked(cluster: &Cluster, lease: Option<&Lease>) -> Error {
    let lost = async {
        match lease {
            Some(lease) => lease.lost().await,
            None => pending().await,
        }
    };
    let locked = async {
        loop {
            sleep(LOCK_POLL).await;
            if let Ok(Some(lock)) = lock::read(cluster).await {
                return Fault::from(lock).into();
            }
        }
    };
    tokio::select! {
        biased;
        error = lost => error,
        error = locked => error,
    }
}
