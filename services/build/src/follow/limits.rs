//! The stated bounds on following, beside those on each build.

use crate::session::limits::Limit;

pub(super) const DEPTH: Limit = Limit::new(32, "levels of sources that name sources");
pub(super) const OWNERS: Limit = Limit::new(20_000, "sources that an entry point leads to");
pub(super) const ROUNDS: Limit = Limit::new(32, "rounds for the sources that take values from each other");
pub(super) const RENDERS: Limit = Limit::new(200_000, "renders in one call");
pub(super) const OBJECTS: Limit = Limit::new(1_000_000, "objects rendered in one call");
pub(super) const BYTES: Limit = Limit::new(1 << 30, "bytes of objects rendered in one call");
pub(super) const FETCHES: Limit = Limit::new(2000, "remote sources in one call");
