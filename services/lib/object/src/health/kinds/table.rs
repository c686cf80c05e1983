//! Finds the row for a kind.

use super::{data, delivery, network, platform, row::Row, workloads};

/// The row that names the kind, or else one for its whole group.
pub(in crate::health) fn row_for(group: &str, kind: &str) -> Option<&'static Row> {
    let rows = || [data::ROWS, delivery::ROWS, network::ROWS, platform::ROWS, workloads::ROWS].into_iter().flatten();
    let is_match = |pattern: &str| pattern.strip_prefix('*').map_or(pattern == group, |end| group.ends_with(end));
    let rows = || rows().filter(|Row(groups, ..)| groups.split(' ').any(is_match));
    let named = rows().find(|Row(_, kinds, _)| kinds.split(' ').any(|named| named == kind));
    named.or_else(|| rows().find(|Row(_, kinds, _)| *kinds == "*"))
}
