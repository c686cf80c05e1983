//! The pages of one Cluster API cluster. Each is about a `subject`.

mod figures;
pub mod object;
pub mod overview;
pub mod scale;
mod subject;
mod tree;

pub use self::figures::ready;
