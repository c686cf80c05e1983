//! Generated values that stay.
//!
//! The rule: a generated value that has reached a field neither changes nor moves to another field, until its object
//! is regenerated. Where that cannot be kept, the render is refused. A value that lands only in a Pod template's
//! annotations or a Job's name is there to vary, and is renewed with the revision.
//!
//! A source is rendered with stand-ins, and again for each call with that one's stand-in changed. What differs is a
//! *gap*: a place in a field that the call fills. `gaps` finds them and names them by what surrounds them, never by
//! the position of a call. `locate` reads a gap in a live object, and `memory` has what earlier applies filled it
//! with. `choose` decides what each call is to give, `draws` answers the calls, and `settle` runs it all. `revert`
//! takes the memory back with a rollback.

mod choose;
mod draws;
mod gaps;
mod locate;
mod memory;
mod revert;
mod settle;
mod spans;
#[cfg(test)]
mod tests;

pub use draws::{Drawer, Draws};
pub use memory::{Installed, Memory};
pub use revert::Holder;
pub use settle::{GeneratedValues, Kept, Wishes, World};
