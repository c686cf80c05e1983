//! The arguments of `capstan inspect`.

use std::{path::PathBuf, time::Duration};

use capstan_api::inspect::v1::Verdict;

use crate::render::output::Format;

/// The arguments of `inspect`.
#[derive(clap::Args)]
pub struct Args {
    /// The cluster to show as a tree; without it, all are listed
    pub cluster: Option<String>,
    /// List the clusters of every namespace
    #[arg(short = 'A', long, conflicts_with = "cluster")]
    pub all_namespaces: bool,
    /// List only Clusters with these labels
    #[arg(short = 'l', long, conflicts_with = "cluster")]
    pub selector: Option<String>,
    /// List only clusters with these verdicts
    #[arg(long, value_delimiter = ',', value_parser = verdict, conflicts_with_all = ["cluster", "watch", "wait"])]
    pub verdict: Vec<Verdict>,
    /// List each cluster with its objects
    #[arg(long, conflicts_with_all = ["watch", "wait"])]
    pub objects: bool,
    /// Show every object, and group no Machines
    #[arg(long)]
    pub expand: bool,
    /// Show each change
    #[arg(short, long)]
    pub watch: bool,
    /// Wait until well; a failure ends the wait at once
    #[arg(long)]
    pub wait: bool,
    /// How long to wait or watch [default: 30m with --wait]
    #[arg(long, value_name = "DURATION", value_parser = capstan_runtime::parse_duration)]
    pub timeout: Option<Duration>,
    /// Judge the objects in this file, or in - for standard input, with no cluster
    #[arg(short, long, conflicts_with_all = ["all_namespaces", "selector", "verdict", "watch", "wait"])]
    pub file: Option<PathBuf>,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
}

fn verdict(word: &str) -> Result<Verdict, &'static str> {
    let verdict = Verdict::from_str_name(&format!("VERDICT_{}", word.to_uppercase()));
    verdict
        .filter(|&it| it != Verdict::Unspecified)
        .ok_or("expected well, progressing, degraded, failed, paused or deleting")
}
