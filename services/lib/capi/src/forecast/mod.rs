//! What a change means for Machines, by the rules of Cluster API's controllers.
//!
//! [`forecast`] says which objects it has to see. Give it those, and ask again until it answers.

mod direct;
mod effect;
mod from_class;
mod kubeadm;
mod live;
mod patches;
#[cfg(test)]
mod tests;

pub use effect::{Effect, Machines};
use live::World;
pub use live::{Edit, Live, Need};

/// The effects of a plan's `edits`, or what is still missing from `live`.
pub fn forecast(edits: &[Edit], live: &Live, now: jiff::Timestamp) -> Result<Vec<Effect>, Vec<Need>> {
    let world = World::new(edits, live, now.into());
    let mut effects = direct::effects(&world);
    effects.extend(from_class::effects(&world));
    world.into_needs().map_or(Ok(effects), Err)
}
