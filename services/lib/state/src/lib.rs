//! What Capstan keeps in a cluster, so that its services need keep nothing.
//!
//! - [`inventory`] is what a set remembers.
//! - A [`Lease`] keeps two applies of one set apart.
//! - The [`lock`] stops every apply to a cluster.

pub mod inventory;
mod lease;
pub mod lock;

pub use lease::Lease;
