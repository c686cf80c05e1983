//! What a set has been.
//!
//! The list of its revisions, the [`History`], is a key of the inventory's Secret, so that the two change in one write.
//! The [`Contents`] of a revision are cut into *parts*, each an immutable Secret on the set's [`Shelf`]. A part is named
//! after what it holds, so revisions share the parts that have not changed.
//!
//! The list names a part before it is made and until it is gone. So nothing needs the right to list Secrets, and a kill
//! leaves no part unknown.

mod contents;
mod list;
mod shelf;

use serde::{Deserialize, de::DeserializeOwned};

pub use self::{
    contents::{Contents, Entry, IgnoreRule, Setting},
    list::{Counts, History, Outcome, Revision, Rollback},
    shelf::{Part, Shelf},
};

const FORMAT: u32 = 1;

/// Why something stored cannot be read.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// It is not what Capstan wrote.
    Damaged,
    /// It is in the format of a later Capstan.
    Later,
}

/// Reads JSON that has a `format`.
fn versioned<T: DeserializeOwned>(json: &[u8]) -> Result<T, Unreadable> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    match serde_json::from_slice(json) {
        Ok(Header { format: FORMAT }) => serde_json::from_slice(json).map_err(|_| Unreadable::Damaged),
        Ok(_) => Err(Unreadable::Later),
        Err(_) => Err(Unreadable::Damaged),
    }
}

/// Writes `value` as JSON, with the present `format`.
fn with_version(value: &impl serde::Serialize) -> Vec<u8> {
    #[derive(serde::Serialize)]
    struct Versioned<T> {
        format: u32,
        #[serde(flatten)]
        value: T,
    }
    serde_json::to_vec(&Versioned { format: FORMAT, value }).expect("strings and numbers serialize")
}
