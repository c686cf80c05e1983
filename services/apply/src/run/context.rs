//! What every part of a run shares.

use std::sync::Arc;

use capstan_api::{Call, Fault, Reason};
use capstan_kube::Cluster;
use capstan_object::{SetName, health::Checks};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{health::Inspector, report::Report};

/// The kind of run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Of the whole source.
    Apply,
    /// Of the part of the source that a selector names.
    PartialApply,
    Destroy,
}

/// A checked request.
pub struct Run {
    pub call: Call,
    pub cluster: Cluster,
    pub kind: Kind,
    pub set: Option<SetName>,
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
