//! The functions that Helm adds to Sprig's.

mod pretty;
mod table;
mod toml;
pub(crate) mod yaml;

pub(crate) use table::without_missing;
pub use table::{FUNCTIONS, LIBRARY};
