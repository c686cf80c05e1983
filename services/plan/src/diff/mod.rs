//! The diff service: what a change to a GitOps repository will do.
//!
//! The follow service gives the `owners` and their objects. Those of the head are paired with those of the base in
//! `revisions`, or with the cluster's in `live`. For each `pair`, `fate` says what the owner's tool does, and `fields`
//! what that means. `digest` puts the most important first, and `markdown` writes the comment.

mod digest;
mod fate;
mod fields;
mod live;
mod markdown;
mod owners;
mod pair;
mod predict;
mod revisions;
mod service;

pub use service::Diff;
