//! A revision as the contracts have it.

use capstan_api::{
    Timestamp,
    apply::v1::{self, RevisionCounts, RevisionOutcome},
};
use capstan_state::history::{Counts, Outcome, Revision};

pub fn of(revision: &Revision) -> v1::Revision {
    let time = |seconds| (seconds != 0).then_some(Timestamp { seconds, nanos: 0 });
    let Counts { created, updated, deleted, unchanged, failed, skipped, hooks } = revision.counts;
    let (outcome, rollback) = (revision.outcome, revision.rollback.unwrap_or_default());
    v1::Revision {
        number: revision.number,
        start_time: time(revision.began),
        end_time: time(revision.ended),
        caller: revision.caller.clone(),
        source_revision: revision.source_revision.clone(),
        outcome: match outcome {
            Outcome::Unfinished => RevisionOutcome::Unfinished,
            Outcome::Succeeded => RevisionOutcome::Succeeded,
            Outcome::Failed => RevisionOutcome::Failed,
        }
        .into(),
        message: revision.message.clone(),
        counts: Some(RevisionCounts { created, updated, deleted, unchanged, failed, skipped, hooks }),
        selector: revision.selector.clone(),
        rollback_to: rollback.to,
        automatic: rollback.automatic,
        restorable: revision.is_restorable(),
    }
}
