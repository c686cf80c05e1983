//! What people, files and the apply service are told about a plan. Nothing that leaves here holds a secret value.

mod description;
mod faults;
mod generations;
pub mod hashes;
mod machines;
pub mod markdown;
mod outcome;
pub mod provisions;
pub mod restarts;
pub mod roles;
mod rollback;
pub mod saved;
mod step;

pub use capstan_object::compare::Detail;

pub use self::{
    description::{Description, Planned},
    faults::{faults_at, faults_of, objection},
    machines::machine_effect,
    outcome::Outcome,
};
