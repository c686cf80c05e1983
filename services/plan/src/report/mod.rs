//! What people and files are told about a plan. Nothing that leaves here holds a secret value.

mod compare;
mod hashes;
pub mod markdown;
pub mod roles;
pub mod saved;

pub use self::{
    compare::{Replaced, compare, hide_made_up},
    hashes::strip_hash,
};
