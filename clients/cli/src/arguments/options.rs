//! The flags that plan, apply and destroy share.

use capstan_api::plan::v1::{IgnoreRule, Mode, Options};
use clap::ValueEnum;

use super::TargetArgs;
use crate::backend::Backend;

/// The heading of the flags that lift a safe default.
pub const CONSENT: &str = "Consent";

/// The flags that become a request's `Options`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct OptionArgs {
    /// Only objects with these labels; pruning is narrowed with the source
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Make the Namespaces that are missing; they are no members, so they are never deleted
    #[arg(long)]
    create_namespace: bool,
    /// Dry-run every object, even where its receipt says that nothing has changed
    #[arg(long)]
    thorough: bool,
    /// How to write the objects that do not ask for a mode
    #[arg(long, ignore_case = true)]
    mode: Option<ModeName>,
    /// Leave a field of existing objects alone, such as Deployment/web:spec.replicas; may be repeated
    #[arg(long, value_name = "[KIND[/NAME]:]PATH")]
    ignore: Vec<String>,
    /// Leave the fields of this field manager alone; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore_manager: Vec<String>,

    /// Make the values anew that a chart has generated for this object; may be repeated
    #[arg(long, value_name = "KIND/NAME", help_heading = super::chart::CHARTS)]
    regenerate: Vec<String>,

    /// Take fields that another controller owns
    #[arg(long, help_heading = CONSENT)]
    force_conflicts: bool,
    /// Take objects that belong to another set, or to Flux, Argo CD, Helm, kapp or razee
    #[arg(long, help_heading = CONSENT)]
    adopt: bool,
    /// Delete and make again an object whose only fault is a change to an immutable field
    #[arg(long, help_heading = CONSENT)]
    recreate: bool,
    /// Prune every member, or more than half and more than five
    #[arg(long, help_heading = CONSENT)]
    allow_mass_prune: bool,
    /// Destroy Namespaces, CRDs, volumes, claims, Cluster API Clusters and stored fields
    #[arg(long, help_heading = CONSENT)]
    allow_data_loss: bool,

    /// The clusters to act on.
    #[command(flatten)]
    pub target: TargetArgs,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "verbatim")]
enum ModeName {
    ServerSideApply,
    MergePatch,
    StrategicMergePatch,
    AdditiveMergePatch,
    Replace,
    EnsureExists,
}

impl OptionArgs {
    /// The options of a request.
    pub fn options(&self, backend: &Backend) -> Options {
        let mode = match self.mode {
            None => Mode::Unspecified,
            Some(ModeName::ServerSideApply) => Mode::ServerSideApply,
            Some(ModeName::MergePatch) => Mode::MergePatch,
            Some(ModeName::StrategicMergePatch) => Mode::StrategicMergePatch,
            Some(ModeName::AdditiveMergePatch) => Mode::AdditiveMergePatch,
            Some(ModeName::Replace) => Mode::Replace,
            Some(ModeName::EnsureExists) => Mode::EnsureExists,
        };
        let by_manager = |manager: &String| IgnoreRule { managers: vec![manager.clone()], ..IgnoreRule::default() };
        Options {
            namespace: backend.namespace(),
            selector: self.selector.clone().unwrap_or_default(),
            create_namespace: self.create_namespace,
            force_conflicts: self.force_conflicts,
            adopt: self.adopt,
            recreate: self.recreate,
            allow_mass_prune: self.allow_mass_prune,
            allow_data_loss: self.allow_data_loss,
            thorough: self.thorough,
            regenerate: self.regenerate.clone(),
            mode: mode.into(),
            cluster: self.target.cluster(),
            ignore: self
                .ignore
                .iter()
                .map(|text| by_path(text))
                .chain(self.ignore_manager.iter().map(by_manager))
                .collect(),
            ..Options::default()
        }
    }
}

fn by_path(text: &str) -> IgnoreRule {
    // A colon in the path itself comes after a bracket or a leading slash.
    let scoped = text.split_once(':').filter(|(scope, _)| !scope.starts_with('/') && !scope.contains('['));
    let (scope, path) = scoped.unwrap_or(("", text));
    let (kind, name) = scope.split_once('/').unwrap_or((scope, ""));
    IgnoreRule { kind: kind.into(), name: name.into(), paths: vec![path.into()], ..IgnoreRule::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ignored_path_may_name_its_objects() {
        let parts = |text| {
            let rule = by_path(text);
            [rule.kind, rule.name, rule.paths.concat()]
        };
        assert_eq!(parts("Deployment/web:spec.replicas"), ["Deployment", "web", "spec.replicas"]);
        assert_eq!(parts("Secret:/data/a"), ["Secret", "", "/data/a"]);
        assert_eq!(parts(r#"data["a:b"]"#), ["", "", r#"data["a:b"]"#]);
    }
}
