//! Helm charts, as sources and in a kustomization's `helmCharts`.
//!
//! `load` reads a chart and fetches what it lacks, and `release` renders it, for the `cluster` if the request has a
//! target. `keep` wraps the whole render of a source, so that generated values stay.

mod adopt;
mod cluster;
pub(crate) mod faults;
pub(crate) mod inflate;
pub(crate) mod keep;
mod load;
mod release;
pub(crate) mod source;
mod survey;
pub(crate) mod values;
