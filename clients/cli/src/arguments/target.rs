//! The flags that aim a command at Cluster API clusters, and not at the kubeconfig's own.

use capstan_api::apply::v1::Fleet;
use clap::{builder::NonEmptyStringValueParser, value_parser};

const FLEET: &str = "Cluster API clusters";

/// Which Cluster API clusters to act on.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct TargetArgs {
    /// Act on this Cluster, through its kubeconfig Secret
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = FLEET)]
    cluster: Option<String>,
    /// Act on every Cluster with these labels: one first, then a few at a time, and no more after a failure
    #[arg(long, value_name = "SELECTOR", conflicts_with = "cluster", help_heading = FLEET)]
    cluster_selector: Option<String>,
    /// The namespace of those Clusters, or * for all [default: the context's]
    #[arg(long, value_name = "NAME", requires = "cluster_selector", help_heading = FLEET)]
    cluster_namespace: Option<String>,
    /// How many of them to take at once [default: 3], or how many of a project's sets [default: 64]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..))]
    #[arg(conflicts_with = "cluster", help_heading = FLEET)]
    parallel: Option<u32>,
    /// Do not skip those that are progressing or degraded
    #[arg(long, requires = "cluster_selector", help_heading = FLEET)]
    include_unwell: bool,
}

impl TargetArgs {
    /// The value of `--cluster`, or nothing, as requests take it.
    pub fn cluster(&self) -> String {
        self.cluster.clone().unwrap_or_default()
    }

    /// The value of `--parallel`, or 0, as requests take it.
    pub fn parallel(&self) -> u32 {
        self.parallel.unwrap_or_default()
    }

    /// Whether any cluster is named.
    pub fn is_given(&self) -> bool {
        self.cluster.is_some() || self.cluster_selector.is_some()
    }

    /// The clusters of a rollout, if one is asked for.
    pub fn fleet(&self) -> Option<Fleet> {
        let namespace = self.cluster_namespace.clone().unwrap_or_default();
        Some(Fleet {
            selector: self.cluster_selector.clone()?,
            all_namespaces: namespace == "*",
            namespace: if namespace == "*" { String::new() } else { namespace },
            parallel: self.parallel(),
            include_unwell: self.include_unwell,
            first: Vec::new(),
        })
    }
}
