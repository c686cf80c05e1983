//! How a command ends.

use capstan_api::apply::v1::{ProjectSummary, RolloutSummary};

/// How a command that did not fail ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Done, or no changes: exit status 0.
    Done,
    /// A plan has changes, or a cluster is unsettled: exit status 1.
    Pending,
}

impl Outcome {
    /// Of a change to a fleet. A cluster that was skipped still has its changes to come.
    pub fn after_change(summary: &RolloutSummary) -> Self {
        if summary.skipped > 0 { Self::Pending } else { Self::Done }
    }

    /// Of the apply of a project, likewise.
    pub fn after_project(summary: &ProjectSummary) -> Self {
        if summary.skipped + summary.skipped_clusters > 0 { Self::Pending } else { Self::Done }
    }
}
