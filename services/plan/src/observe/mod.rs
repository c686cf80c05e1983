//! All I/O of a plan: the reads that every plan starts with, and the answers to what its rules ask.

mod answer;
pub mod live;
mod memo;
pub mod namespaces;
mod neighbours;
mod rounds;
pub mod survey;

pub use answer::{Retries, document};
pub use rounds::Observer;
