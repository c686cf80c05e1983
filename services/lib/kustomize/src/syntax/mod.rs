//! The small languages inside a kustomization, and which of its lines an error may show.

pub(crate) mod excerpt;
pub(crate) mod label_selector;
pub mod names;
pub(crate) mod pattern;
