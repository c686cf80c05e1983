//! What pages read. Most sources are requests of the contracts, whose replies are gathered into one value.

mod access;
mod clusters;
mod plans;
mod sets;

pub use self::{
    access::{everywhere, scope},
    clusters::Clusters,
    plans::AtRevision,
    sets::{ManifestSets, Sets, Tree},
};
