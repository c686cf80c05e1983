//! The pages of one set. Each is about a `subject`, which also gives them their common head.

mod causes;
mod clusters;
pub mod drift;
mod events;
pub mod history;
mod members;
pub mod object;
pub mod order;
pub mod overview;
pub mod plan;
pub mod rollback;
pub mod run;
pub mod steer;
mod subject;

pub use self::{clusters::bar, subject::is_elsewhere};
