//! The arguments that several commands share, and the parts of a request that they become.

mod approval;
pub mod chart;
mod detail;
pub mod entry;
pub mod habits;
mod health_checks;
mod history;
mod kustomize;
mod options;
mod project;
mod source;
mod target;
mod timeout;
mod verification;

pub use self::{
    approval::{ApprovalArgs, confirm},
    detail::DetailArgs,
    health_checks::HealthCheckArgs,
    history::HistoryArgs,
    kustomize::KustomizeArgs,
    options::{CONSENT, OptionArgs},
    project::ProjectArgs,
    source::SourceArgs,
    target::TargetArgs,
    timeout::TimeoutArgs,
};
