//! All I/O of a plan: the reads that every plan starts with, and the answers to what its rules ask.

mod answer;
pub mod live;
mod memo;
mod rounds;
pub mod survey;

pub use rounds::Observer;
