//! The plan service: says everything that apply would do, and writes nothing.
//!
//! - `request` checks what is asked, and `resolve` turns the built manifests into objects that the cluster can place.
//! - `observe` does all I/O. It reads the set's members while the source is still being built, and then answers the
//!   questions of the rules.
//! - `decide` has the rules, and does no I/O.
//! - `report` turns decisions into the contract's messages, the saved plan, the Markdown and the Roles.
//!
//! `planner` runs the rules in their order, and `service` is the gRPC edge. `diff` is a service of its own, which reports
//! on two revisions of a repository in the same terms.

mod decide;
mod diff;
mod get;
mod graph;
mod observe;
mod planner;
mod report;
mod request;
mod resolve;
mod service;

pub use diff::Diff;
pub use report::saved::SavedPlan;
pub use service::Plan;
