//! The parts of Go's standard library whose behaviour shows in what a template prints.

pub mod fmt;
pub mod json;
pub mod number;
pub mod path;
pub(crate) mod printf;
pub mod quote;
pub(crate) mod regex;
pub(crate) mod time;
pub mod unicode;
pub(crate) mod url;
