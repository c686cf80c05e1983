//! A set's revisions, what differs between two, and the plan of a rollback.

use capstan_api::{
    apply::v1::{Revision, RevisionCounts, RevisionOutcome},
    history::v1::{CompareRevisionsResponse, ListRevisionsResponse, PlanRollbackResponse},
    plan::v1::PlanResponse,
};

use super::{
    plan::{self, Detail},
    table::{cell, table},
    terminal::{BOLD, GREEN, RED, YELLOW, plain, styled},
    time,
};

/// How much of a digest tells one commit from another.
const DIGEST: usize = 12;
/// How many characters of a fault fit in a row.
const MESSAGE: usize = 100;

/// The revisions, as a table.
pub fn revisions(all: &ListRevisionsResponse) -> String {
    if all.revisions.is_empty() {
        let why = if all.limit == 0 { "It keeps none: see --history-limit" } else { "Its next change makes the first" };
        return format!("The set has no revisions. {why}.\n");
    }
    let row = |revision: &Revision| {
        let time = revision.start_time.and_then(|time| jiff::Timestamp::try_from(time).ok());
        let outcome = match revision.outcome() {
            RevisionOutcome::Succeeded => (GREEN, "succeeded".into()),
            RevisionOutcome::Failed => (RED, "failed".into()),
            RevisionOutcome::Unfinished | RevisionOutcome::Unspecified => (YELLOW, "unfinished".into()),
        };
        let (time, source) = (time.map(|time| time.to_string()).unwrap_or_default(), source(revision));
        [
            cell(revision.number),
            cell(time),
            cell(&revision.caller),
            cell(source),
            outcome,
            cell(counts(revision)),
            cell(remarks(revision)),
        ]
    };
    table(
        ["REVISION", "TIME", "CALLER", "SOURCE", "OUTCOME", "CHANGES", "NOTE"],
        &all.revisions.iter().map(row).collect::<Vec<_>>(),
    )
}

/// The source's revision, with its digests cut short.
fn source(revision: &Revision) -> String {
    let short = |one: &str| match one.rsplit_once(':') {
        Some((start, digest)) if digest.len() > DIGEST && digest.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            format!("{start}:{}", &digest[..DIGEST])
        }
        _ => one.into(),
    };
    revision.source_revision.split(',').map(short).collect::<Vec<_>>().join(",")
}

fn counts(revision: &Revision) -> String {
    let RevisionCounts { created, updated, deleted, unchanged, failed, skipped, hooks } =
        revision.counts.unwrap_or_default();
    let hooks_run = if hooks == 1 { "hook run" } else { "hooks run" };
    let all = [
        (created, "created"),
        (updated, "updated"),
        (deleted, "deleted"),
        (hooks, hooks_run),
        (unchanged, "unchanged"),
        (failed, "failed"),
        (skipped, "skipped"),
    ];
    all.iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn remarks(revision: &Revision) -> String {
    let Revision { rollback_to, automatic, selector, message, .. } = revision;
    let cut = |(end, _)| format!("{}…", &message[..end]);
    let remarks = [
        (*rollback_to > 0).then(|| format!("{}rollback to {rollback_to}", if *automatic { "automatic " } else { "" })),
        (!selector.is_empty()).then(|| format!("only {selector}")),
        (!revision.restorable && revision.outcome() != RevisionOutcome::Unfinished).then(|| "not stored".into()),
        (!message.is_empty()).then(|| message.char_indices().nth(MESSAGE).map_or_else(|| message.clone(), cut)),
    ];
    remarks.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// The line that says where a rollback goes.
pub fn target(revision: &Revision) -> String {
    let age = time::rough(revision.start_time.map(time::seconds_since).unwrap_or_default());
    let source = Some(source(revision)).filter(|source| !source.is_empty()).map(|source| format!(", from {source}"));
    let title = styled(BOLD, format!("Rollback to revision {}", revision.number));
    format!("{title}, of {age} ago{}\n", plain(source.unwrap_or_default()))
}

/// The plan of a rollback.
pub fn plan(plan: &PlanRollbackResponse, detail: Detail) -> String {
    let PlanRollbackResponse { revision, changes, summary, faults, .. } = plan.clone();
    revision.as_ref().map(target).unwrap_or_default()
        + &plan::render(&PlanResponse { changes, summary, faults, ..PlanResponse::default() }, detail)
}

/// What differs between two revisions.
pub fn comparison(all: &CompareRevisionsResponse) -> String {
    let summary = all.summary.clone().unwrap_or_default();
    let changes =
        plan::render(&PlanResponse { changes: all.changes.clone(), ..PlanResponse::default() }, Detail::Fields);
    let notes: String =
        summary.notes.iter().map(|note| format!("{} {}\n", styled(YELLOW, "note:"), plain(note))).collect();
    let from = if all.from_revision == 0 { "nothing".into() } else { format!("revision {}", all.from_revision) };
    let title = styled(BOLD, format!("From {from} to revision {} of {}", all.to_revision, summary.set));
    let (create, update, delete, unchanged) = (summary.create, summary.update, summary.delete, summary.unchanged);
    format!("{changes}{notes}{title}: {create} created, {update} updated, {delete} deleted, {unchanged} unchanged.\n")
}
