//! The flags of `kustomize build`, for sources and for the Argo CD plugin.

use capstan_api::build::v1::{LoadRestrictor, Reorder, Source};
use clap::ValueEnum;

/// The heading of these flags in the help.
pub const KUSTOMIZE: &str = "Kustomizations";

/// The flags of `kustomize build`.
#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub struct KustomizeArgs {
    /// Whether a kustomization may read files outside its own directory
    #[arg(long, value_name = "RULE", ignore_case = true, help_heading = KUSTOMIZE)]
    load_restrictor: Option<Restrictor>,
    /// The order of a kustomization that has no sortOptions
    #[arg(long, value_name = "ORDER", help_heading = KUSTOMIZE)]
    reorder: Option<Order>,
    /// Render a kustomization's helmCharts
    #[arg(long, help_heading = KUSTOMIZE)]
    enable_helm: bool,
    /// In `build`, render them with this helm program
    #[arg(long, value_name = "PROGRAM", help_heading = KUSTOMIZE)]
    helm_command: Option<String>,
    /// The Kubernetes version for charts that name none
    #[arg(long, value_name = "VERSION", help_heading = KUSTOMIZE)]
    helm_kube_version: Option<String>,
    /// The API versions for charts that name none
    #[arg(long, value_name = "VERSION", value_delimiter = ',', help_heading = KUSTOMIZE)]
    helm_api_versions: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Restrictor {
    #[value(name = "LoadRestrictionsRootOnly", alias = "rootOnly")]
    RootOnly,
    #[value(name = "LoadRestrictionsNone", alias = "none")]
    None,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    Legacy,
    None,
}

impl KustomizeArgs {
    /// A source with these flags, and no place yet.
    pub fn source(&self) -> Source {
        let load_restrictor = match self.load_restrictor {
            Some(Restrictor::None) => LoadRestrictor::None,
            Some(Restrictor::RootOnly) => LoadRestrictor::RootOnly,
            None => LoadRestrictor::Unspecified,
        };
        let reorder = self.reorder.map_or(Reorder::Unspecified, |order| match order {
            Order::Legacy => Reorder::Legacy,
            Order::None => Reorder::None,
        });
        Source {
            load_restrictor: load_restrictor.into(),
            reorder: reorder.into(),
            enable_helm: self.enable_helm,
            helm_command: self.helm_command.clone().unwrap_or_default(),
            helm_kube_version: self.helm_kube_version.clone().unwrap_or_default(),
            helm_api_versions: self.helm_api_versions.clone(),
            ..Source::default()
        }
    }
}
