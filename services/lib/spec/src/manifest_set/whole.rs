//! All of a plan that is too large for a status to spell out: its changes as JSON, in gzip and base64.

use std::io::Read;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};
use serde::{Deserialize, Serialize};

use super::status::{Change, Plan};

/// What stands for a diff that there is no room for.
pub const LEFT_OUT: &str = "(too long to show)";

const FORMAT: u32 = 1;
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Whole<T> {
    format: u32,
    changes: T,
}

/// Packs `changes` into at most `room` bytes. The longest diffs give way first. Empty if even the rest does not fit.
pub fn pack(mut changes: Vec<Change>, room: usize) -> String {
    loop {
        let (text, mut zipped) = (serde_json::to_vec(&Whole { format: FORMAT, changes: &changes }), Vec::new());
        let text = text.unwrap_or_default();
        let is_zipped = GzEncoder::new(&text[..], Compression::default()).read_to_end(&mut zipped).is_ok();
        let packed = BASE64_STANDARD.encode(zipped);
        if is_zipped && packed.len() <= room && text.len() as u64 <= MAX_UNPACKED_BYTES {
            return packed;
        }
        let longest = changes.iter().map(|change| change.diff.len()).max().unwrap_or_default();
        if longest <= LEFT_OUT.len() {
            return String::new();
        }
        let long = changes.iter_mut().filter(|change| change.diff.len() > longest / 2);
        long.for_each(|change| change.diff = LEFT_OUT.into());
    }
}

impl Plan {
    /// As many of its changes and diffs as it holds.
    pub fn into_changes(self) -> Vec<Change> {
        let unpack = || {
            let (zipped, mut text) = (BASE64_STANDARD.decode(&self.whole).ok()?, Vec::new());
            GzDecoder::new(&zipped[..]).take(MAX_UNPACKED_BYTES).read_to_end(&mut text).ok()?;
            serde_json::from_slice::<Whole<Vec<Change>>>(&text).ok().filter(|whole| whole.format == FORMAT)
        };
        unpack().map_or(self.changes, |whole| whole.changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(lines: u64) -> Change {
        let line = |number: u64| format!("+{:x}\n", number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        Change { diff: (0..lines).map(line).collect(), ..Change::default() }
    }

    fn unpacked(whole: String) -> Vec<Change> {
        Plan { whole, changes: vec![change(1)], ..Plan::default() }.into_changes()
    }

    #[test]
    fn the_longest_diffs_give_way_first() {
        let changes = vec![change(10), change(10_000)];
        assert_eq!(unpacked(pack(changes.clone(), 1 << 20)), changes);
        let cut = unpacked(pack(changes.clone(), 2000));
        assert_eq!((&cut[0], &*cut[1].diff), (&changes[0], LEFT_OUT));
        assert_eq!(pack(changes, 10), "");
    }

    #[test]
    fn a_plan_with_nothing_packed_gives_what_it_spells_out() {
        assert_eq!(unpacked(String::new()), [change(1)]);
        assert_eq!(unpacked("no gzip".into()), [change(1)]);
    }
}
