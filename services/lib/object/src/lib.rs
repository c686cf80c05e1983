//! What Capstan knows about Kubernetes objects. Nothing here does I/O; objects are [`serde_json::Value`]s.
//!
//! - [`Id`] names an object, [`SetName`] a set, and [`Path`] a field.
//! - [`Desired`] is a manifest made ready to send, with the [`Directives`] that its marks give.
//! - [`managed`] reads who owns which field, and [`receipt`] turns that into proof that nothing has changed.
//! - [`diff`] compares two states of an object, [`merge`] and [`patch`] work out the next one by its [`schema`] and
//!   its kind's [`defaults`], and [`redact`] keeps secret values out of all that is shown, such as by [`compare`].
//! - [`references()`] finds what an object names, [`graph`] orders objects, and [`health`] says when one is ready.
//! - A [`Write`] is a desired object with the [`Instruction`] for it, and [`loss`] says what a delete or an update loses.
//! - [`delivery`] says what Flux and Argo CD would do with an object.

pub mod compare;
mod contract;
pub mod defaults;
pub mod delivery;
mod desired;
pub mod diff;
mod directives;
pub mod graph;
pub mod health;
mod id;
mod lookup;
pub mod loss;
pub mod managed;
pub mod merge;
pub mod meta;
pub mod owners;
pub mod patch;
mod path;
pub mod peers;
pub mod quantity;
pub mod receipt;
pub mod redact;
mod references;
mod release;
pub mod schema;
mod set;
mod takeover;
mod write;

pub use desired::Desired;
pub use directives::{DeletePolicy, Directives, Hook, Mode, Occasion, Phase, Protection};
pub use id::{Id, group_of, split_api_version};
pub use lookup::Lookup;
pub use path::{Path, Segment};
pub use references::{
    Reference, cluster_of, is_built_in, is_cluster_api, names_nothing, needs, pod_template, references,
};
pub use release::release;
pub use set::SetName;
pub use takeover::taken_over;
pub use write::{Instruction, Write};
