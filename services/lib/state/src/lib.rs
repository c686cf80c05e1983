//! What Capstan keeps in a cluster, so that its services need keep nothing.
//!
//! - [`inventory`] is what a set remembers, and [`history`] what it has been.
//! - A [`Lease`] keeps two applies of one set apart.
//! - The [`lock`] stops every apply to a cluster.

mod gzip;
pub mod history;
pub mod inventory;
mod lease;
pub mod lock;

pub use lease::Lease;
