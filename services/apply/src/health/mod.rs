//! Follows live objects, and judges their health as it changes.

mod monitor;
mod trees;
mod watches;

pub use self::{
    monitor::{Monitor, Observer},
    trees::Inspector,
    watches::{Target, Watches},
};
