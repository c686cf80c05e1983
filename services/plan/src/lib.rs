//! The plan service: says everything that apply would do, and writes nothing.
//!
//! A plan goes through these modules in turn:
//!
//! 1. `job` checks the request, and `wanted` turns the built manifests into objects that the cluster can place.
//! 2. `live` lists the set's members while the source is still being built, and looks up what the lists missed.
//! 3. `assess` decides about each wanted object: by its receipt if it can, else by a dry run, else by its `schema`.
//! 4. `prune` decides about the members that have left the source.
//! 5. `report` describes the changes, and makes the saved plan, the Markdown and the Roles.
//!
//! `planner` runs the steps, and `service` is the gRPC edge.

mod assess;
mod get;
mod graph;
mod job;
mod live;
mod memo;
mod planner;
mod prune;
mod report;
mod schema;
mod service;
mod wanted;

pub use report::saved::SavedPlan;
pub use service::Plan;
