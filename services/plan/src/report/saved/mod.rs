//! The saved plan: an approval, not a payload. Apply plans again, and goes on only if it would save the same.

mod approve;
mod bind;
mod format;

pub use self::{
    bind::{Target, save},
    format::SavedPlan,
};
