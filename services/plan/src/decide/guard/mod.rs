//! Says what a step would destroy, and whether it may: one function and one judge, for every route.
//!
//! - A [`Removal`] is a request that destroys something.
//! - `census` gathers the metadata of what may go with it, and `destruction` follows Kubernetes' rules through that.
//! - `judge` looks for an [`Objection`] in the result, given what is [`Staying`].
//! - [`review`] repeats that until nothing changes, since what is refused stays, and keeps what it needs.

mod census;
mod destruction;
mod judge;
mod removal;
mod review;
mod staying;
mod users;
mod verdict;

pub use self::{
    removal::{Foreseen, Removal, Route},
    review::review,
    staying::Staying,
    users::user_kinds,
    verdict::{Destruction, Ground, Objection, Verdict},
};
