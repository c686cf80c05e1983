//! Clusters as a table, one on each line.

use capstan_api::inspect::v1::{ClusterStatus, Replicas, Verdict};

use super::{
    table::{Cell, cell, table},
    terminal::{CYAN, DIM, GREEN, RED, YELLOW},
    time,
};

const LONGEST_SUMMARY: usize = 64;

pub fn render<'a>(clusters: impl IntoIterator<Item = &'a ClusterStatus>, with_namespace: bool) -> String {
    let row = |status: &ClusterStatus| {
        [
            cell(if with_namespace { status.namespace.as_str() } else { "" }),
            cell(&status.cluster),
            if status.deleted() { (DIM, "gone".into()) } else { verdict(status.verdict()) },
            cell(status.version()),
            ready(status.control_plane),
            ready(status.workers),
            cell(status.create_time.map(time::seconds_since).map(time::rough).unwrap_or_default()),
            cell(cause(status)),
        ]
    };
    let header = ["NAMESPACE", "CLUSTER", "VERDICT", "VERSION", "CONTROL PLANE", "WORKERS", "AGE", "ROOT CAUSE"];
    table(header, &clusters.into_iter().map(row).collect::<Vec<_>>())
}

pub fn verdict(verdict: Verdict) -> Cell {
    let style = match verdict {
        Verdict::Well => GREEN,
        Verdict::Progressing => CYAN,
        Verdict::Degraded | Verdict::Paused | Verdict::Deleting | Verdict::Unspecified => YELLOW,
        Verdict::Failed => RED,
    };
    (style, verdict.as_str_name().trim_start_matches("VERDICT_").to_lowercase())
}

/// Ready of desired, such as `2/3`.
pub fn ready(replicas: Option<Replicas>) -> Cell {
    let Some(Replicas { ready, desired, .. }) = replicas.filter(|it| it.ready.or(it.desired).is_some()) else {
        return cell("");
    };
    let count = |count: Option<i32>| count.map_or("?".into(), |count| count.to_string());
    (if ready == desired { GREEN } else { YELLOW }, format!("{}/{}", count(ready), count(desired)))
}

/// The root cause on one line.
pub fn cause(status: &ClusterStatus) -> String {
    status.root_cause.as_ref().map(|it| format!("{}/{}: {}", it.kind, it.name, summary(&it.why))).unwrap_or_default()
}

/// A message of many lines, cut to fit a column.
pub fn summary(message: &str) -> String {
    let line = message.split_whitespace().filter(|word| *word != "*").collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_SUMMARY) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
