//! The decision about an object of the source.
//!
//! The first look settles an object by its receipt or by a dry run. If the server refuses the dry run, a second look
//! follows once the other changes are known, since they may be what the object needs.

mod changing;
mod conclusion;
mod conflicts;
mod draft;
mod ignored;
mod look;
pub(super) mod made_up;

pub use self::{
    changing::Changing,
    ignored::idlers,
    look::{Look, first_look, hook_step, reruns, second_look},
};
