//! What people, files and the apply service are told about a plan. Nothing that leaves here holds a secret value.

mod compare;
mod description;
mod faults;
mod generations;
mod hashes;
mod machines;
pub mod markdown;
mod outcome;
pub mod roles;
pub mod saved;
mod step;

pub use self::{
    compare::Detail,
    description::{Description, Planned},
    faults::{faults_at, faults_of, objection},
    machines::machine_effect,
    outcome::Outcome,
};
