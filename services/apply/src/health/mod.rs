//! Follows live objects, and judges their health as it changes.

pub mod cause;
mod masks;
mod monitor;
mod trees;
mod watches;

pub use self::{
    masks::Masks,
    monitor::{Monitor, NAME_PREFIX, Observer},
    trees::Inspector,
    watches::{Target, Watches},
};
