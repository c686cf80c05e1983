//! What the pages of one credential share. Nothing here outlives the credential, or is seen by another.
//!
//! - `api` makes calls as the credential.
//! - A `feed` holds the latest state of one source, and `feeds` all those of a session.
//! - `life` keeps the sessions, and ends each with its credential.
//! - `pulse` tells a browser which feeds have changed.

mod api;
mod feed;
mod feeds;
mod life;
pub mod pulse;

pub use self::{
    api::{Api, Channels},
    feed::{Feed, Source, tick},
    life::{Session, Sessions},
};
