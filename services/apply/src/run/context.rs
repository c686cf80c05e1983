//! What every part of a run shares.

use std::sync::Arc;

use capstan_api::{Call, Error, Fault, Reason, plan::v1::Options};
use capstan_kube::Cluster;
use capstan_object::{SetName, health::Checks};
use capstan_state::Lease;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{health::Inspector, report::Report, revisions::restore::Rollback};

/// The kind of run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Of the whole source, or of a stored revision.
    Apply,
    /// Of the part of the source that a selector names.
    PartialApply,
    Destroy,
}

/// What a request asks for besides its plan.
#[derive(Clone, Default)]
pub struct Wishes {
    pub logs: bool,
    pub history_limit: Option<u32>,
    pub source_revision: String,
    pub manifest_set: String,
}

/// A checked request.
pub struct Run {
    pub call: Call,
    pub cluster: Cluster,
    pub kind: Kind,
    pub set: Option<SetName>,
    pub options: Options,
    /// Set if the manifests are a stored revision.
    pub rollback: Option<Rollback>,
    pub wishes: Wishes,
    /// The Lease, between a failed apply and its automatic rollback. No other apply can come between the two.
    pub handover: Arc<Mutex<Option<Lease>>>,
    /// Whether such a rollback follows if this run fails.
    pub rolls_back: bool,
    pub wait: bool,
    pub deadline: Instant,
    pub checks: Arc<Checks>,
    pub inspector: Inspector,
    pub report: Report,
    pub cancel: CancellationToken,
}

pub fn timed_out() -> Fault {
    Fault::new(Reason::TimedOut, "the time ran out").with_hint("Run the command again, or allow more with --timeout.")
}

pub fn cancelled() -> Error {
    Error::new(Reason::Cancelled, "the caller has left")
}
