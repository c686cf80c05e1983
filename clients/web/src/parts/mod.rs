//! What pages are made of. All markup comes from `maud`, which escapes every value, and every link from an [`Address`].

mod address;
pub mod assets;
pub mod changes;
mod diff;
pub mod filters;
pub mod frame;
mod gap;
pub mod mark;
pub mod notice;
pub mod paging;
pub mod sign_in;
pub mod text;
pub mod tree;

pub use self::{address::Address, gap::Gap};
