//! The follow service: from an entry point of a GitOps repository to all that it leads to.
//!
//! - `repository` lists a revision, and reads its files in place. `remotes` gives every other source, from a `mirror` or
//!   by a fetch. The `world` of a call has both.
//! - `kinds` is the table of declarations. Each turns into sources that a `run` builds in the ordinary way, through a
//!   `view` that notes whether the change touches what is read.
//! - `walk` goes from `owner` to owner, beginning where the request or `discover` says, and `reply` picks what is sent.

mod address;
mod discover;
mod index;
mod kinds;
mod limits;
mod mirror;
mod owner;
mod parallel;
mod remotes;
mod reply;
mod repository;
mod run;
mod service;
mod stand_in;
mod survey;
mod trees;
mod view;
mod walk;
mod wanted;
mod world;

pub use service::Follow;
