//! The apply service. Plan decides what happens to each object; this carries that out.
//!
//! - `run` is one apply or destroy from start to end, and `report` takes its news.
//! - `health` follows live objects and their health, for waits and for `status`.
//! - `sets` finds, shows and forgets sets, and keeps two writers of one apart.
//! - `fleet` makes one request of many clusters, and `project` takes many sets together.

mod fleet;
mod health;
mod project;
mod report;
mod run;
mod scale;
mod service;
mod sets;

pub use project::{Contexts, Projects, Site};
pub use service::Apply;
