//! The secret values of one file, and whether a text holds any of them.

use std::{collections::HashSet, sync::OnceLock};

use aho_corasick::AhoCorasick;
use base64::{Engine, prelude::BASE64_STANDARD};

/// A field can hold a part of a value. A shorter part is there by chance, and tells nothing.
const SHORTEST_PART: usize = 4;
/// A long value is known by this many bytes at its end.
const TELLING_BYTES: usize = 64;
const RUN: usize = size_of::<u64>();

#[derive(Default)]
pub(super) struct Revealed {
    /// Each value, also in base64, as a generated Secret holds it.
    pub values: HashSet<String>,
    /// The whole plaintext, likewise.
    whole: [String; 2],
    index: OnceLock<Index>,
}

/// Makes the time of a search independent of the number of values.
struct Index {
    /// `None` if there are too many for an automaton. Then every text counts as holding one.
    values: Option<AhoCorasick>,
    /// The bytes that follow each place in each value, sorted.
    runs: Vec<u64>,
}

/// The start of `bytes`, filled up with `filler`. Runs sort as their bytes do.
fn run(bytes: &[u8], filler: u8) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|place| bytes.get(place).copied().unwrap_or(filler)))
}

impl Index {
    fn of(values: &HashSet<String>) -> Self {
        let values = values.iter().map(String::as_bytes).filter(|value| !value.is_empty());
        let mut runs: Vec<_> =
            values.clone().flat_map(|value| (0..value.len()).map(|start| run(&value[start..], 0))).collect();
        runs.sort_unstable();
        let endings = values.map(|value| &value[value.len().saturating_sub(TELLING_BYTES)..]);
        let automaton =
            AhoCorasick::builder().kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA)).build(endings);
        Self { values: automaton.ok(), runs }
    }

    /// Whether each run of `text` is in some value, as it is when `text` is a part of one.
    fn has_part(&self, text: &[u8]) -> bool {
        text.windows(RUN.min(text.len())).all(|window| {
            let first = self.runs.partition_point(|&known| known < run(window, 0));
            self.runs.get(first).is_some_and(|&known| known <= run(window, u8::MAX))
        })
    }
}

impl Revealed {
    pub fn add(&mut self, plaintext: &[u8], values: Vec<String>) {
        self.values.extend(values.into_iter().flat_map(|value| [BASE64_STANDARD.encode(&value), value]));
        self.whole = [String::from_utf8_lossy(plaintext).into_owned(), BASE64_STANDARD.encode(plaintext)];
        self.index = OnceLock::new();
    }

    /// Whether `text` holds a value, or is a part of one.
    pub fn shows_in(&self, text: &str) -> bool {
        let (unwrapped, index) = (text.replace('\n', ""), self.index.get_or_init(|| Index::of(&self.values)));
        !text.is_empty()
            && (text == self.whole[0]
                || unwrapped == self.whole[1]
                || index.values.as_ref().is_none_or(|values| values.is_match(text))
                || (unwrapped.len() >= SHORTEST_PART && index.has_part(unwrapped.as_bytes())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_whole_in_part_and_in_base64() {
        let (mut revealed, long) = (Revealed::default(), "0123456789".repeat(20) + "end");
        revealed.add(b"the file", vec!["user:hunter2@db".into(), "47".into(), String::new(), long.clone()]);
        for text in
            ["x user:hunter2@db", "hunter2", "hunter2@db", "2@db", "pin=47", "NDc=", "the file", &format!("a{long}b")]
        {
            assert!(revealed.shows_in(text), "{text}");
        }
        for text in ["", "db", "hunter3", "user:hunter3", "4 7"] {
            assert!(!revealed.shows_in(text), "{text}");
        }
    }
}
