//! Whether an object has reached the state that its manifest asks for.
//!
//! [`judge()`] asks, in this order: the user's own checks (`custom`), the rules for Kubernetes' kinds (`built_in`), the
//! table of other projects' kinds (`kinds`), and the conventions that most operators keep (`general`).
//!
//! A verdict of failed ends a wait, so it is given only where waiting will not mend the object. An error that a
//! controller retries is in progress.

mod built_in;
mod custom;
mod expression;
mod facts;
mod general;
mod judge;
mod kinds;
mod pods;
mod status;
#[cfg(test)]
mod tests;
mod verdict;
mod words;

pub use self::{
    custom::Checks,
    facts::{Facts, Promise},
    judge::{holding, judge},
    pods::{Trouble, trouble},
    verdict::{Health, Verdict},
};
