//! The arguments that several commands share, and the parts of a request that they become.

mod approval;
mod chart;
mod health_checks;
mod kustomize;
mod options;
mod source;
mod target;

pub use self::{
    approval::ApprovalArgs, health_checks::HealthCheckArgs, kustomize::KustomizeArgs, options::OptionArgs,
    source::SourceArgs, target::TargetArgs,
};
