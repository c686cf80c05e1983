//! Follows live objects, and judges their health as it changes.

mod monitor;
mod watches;

pub use self::{
    monitor::{Monitor, Observer},
    watches::{Target, Watches},
};
