//! The apply service. Plan decides what happens to each object; this carries that out.
//!
//! - `service` and `history` are the gRPC edges, and make an `order` of what changes a set.
//! - `run` is one apply, rollback or destroy from start to end, and `report` takes its news.
//! - `revisions` is what goes into a set's history, and what comes out of it.
//! - `health` follows live objects and their health, for waits and for `status`.
//! - `sets` finds, shows and forgets sets, and keeps two writers of one apart.
//! - `live` is a service of its own, which follows sets and their objects for those who look on.
//! - `fleet` makes one request of many clusters, and `project` takes many sets together.

mod fleet;
mod health;
mod history;
mod live;
mod order;
mod project;
mod report;
mod revisions;
mod run;
mod scale;
mod service;
mod sets;

pub use history::History;
pub use live::Live;
pub use project::{Contexts, Projects, Site};
pub use service::Apply;
