//! Reads all that a deferred chart is made of, so that the inputs of the build cover it.

use std::{path::Path, sync::atomic::Ordering};

use super::{load, values};
use crate::read::Reader;

/// A fault is left for the build that renders the chart.
pub(super) fn survey(reader: &Reader<'_>, directory: &Path) {
    let Reader { session, source, .. } = reader;
    if session.charts.defers && session.request.is_some() {
        let given = source.chart.as_ref().map_or(&[][..], |chart| &chart.values);
        let has_components = source.overrides.as_ref().is_some_and(|changes| !changes.components.is_empty());
        let is_whole = !has_components && load::chart(reader, directory).is_ok() && values::read(reader, given).is_ok();
        session.reads.covers_chart.store(is_whole, Ordering::Relaxed);
    }
}
