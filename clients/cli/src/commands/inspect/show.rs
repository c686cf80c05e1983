//! The statuses of a reply: put together, printed, and summed up as an exit status.

use capstan_api::{
    Result,
    inspect::v1::{ClusterStatus, ListClustersResponse},
};

use super::Args;
use crate::{
    commands::Outcome,
    render::{
        cluster_tree, clusters,
        output::{self, Format},
    },
};

/// Adds statuses, putting together those that came in parts.
pub fn join(clusters: &mut Vec<ClusterStatus>, parts: impl IntoIterator<Item = ClusterStatus>) {
    for part in parts {
        match clusters.last_mut().filter(|last| last.continues()) {
            Some(last) => {
                last.continues = part.continues;
                last.objects.extend(part.objects);
            }
            None => clusters.push(part),
        }
    }
}

pub fn outcome<'a>(clusters: impl IntoIterator<Item = &'a ClusterStatus>) -> Outcome {
    if clusters.into_iter().any(|status| status.root_cause.is_some()) { Outcome::Pending } else { Outcome::Done }
}

pub fn print_one(args: &Args, status: &ClusterStatus) -> Result<()> {
    warn([status]);
    args.output.print(status, |status| cluster_tree::render(status, args.expand))
}

pub fn print_many(args: &Args, clusters: Vec<ClusterStatus>) -> Result<()> {
    if clusters.is_empty() && args.output == Format::Text {
        output::note(if args.all_namespaces {
            "No clusters found.\n"
        } else {
            "No clusters found; -A lists every namespace.\n"
        });
        return Ok(());
    }
    warn(&clusters);
    args.output.print(&ListClustersResponse { clusters, ..Default::default() }, |list| match args.objects {
        true => {
            list.clusters.iter().map(|status| cluster_tree::render(status, args.expand)).collect::<Vec<_>>().join("\n")
        }
        false => clusters::render(&list.clusters, args.all_namespaces),
    })
}

/// The clusters of one call share their warnings.
pub fn warn<'a>(clusters: impl IntoIterator<Item = &'a ClusterStatus>) {
    clusters.into_iter().take(1).flat_map(|status| &status.warnings).for_each(|warning| output::warn(warning));
}
