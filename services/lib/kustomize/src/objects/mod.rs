//! Objects during a build: their names now and before, the set that holds them, and how they are selected.

pub(crate) mod id;
mod index;
pub(crate) mod lineage;
pub(crate) mod origin;
pub(crate) mod resource;
pub(crate) mod selector;
pub(crate) mod set;
pub(crate) mod taint;
