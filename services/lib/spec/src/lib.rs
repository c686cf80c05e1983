//! What a set is declared to be: the spec of a ManifestSet, which is also an entry of `capstan.yaml`. No I/O.
//!
//! - [`Spec`] and the types in it are what is stored. The CRD and the project file's JSON Schema are generated from them.
//! - Its methods, such as [`Spec::source`] and [`Spec::apply`], turn it into requests.
//! - [`manifest_set`] has the rest of a ManifestSet: its metadata and its status.
//! - [`project`] reads `capstan.yaml`, and [`order`] puts sets after those that they depend on.

pub mod manifest_set;
pub mod order;
pub mod project;
mod request;
mod spec;

pub use request::Place;
pub use spec::*;
