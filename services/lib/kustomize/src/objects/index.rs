//! Narrows down the objects that a selector can match, so that a thousand patches do not each look at every object.

use std::{collections::BTreeSet, hash::BuildHasher, ops::RangeInclusive};

use foldhash::fast::FixedState;

use super::resource::Resource;
use crate::tree::edit::text_of;

/// A key holds this many bytes of a text.
const KEY_BYTES: usize = size_of::<u128>();

/// Something by which objects are selected.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Facet {
    Name,
    Namespace,
    Kind,
    /// The field of `metadata`: `labels` or `annotations`.
    Entries(&'static str),
}

/// Something that holds of every object that a selector matches: it has a key of `facet` in one of `ranges`.
pub(super) struct Clue {
    facet: Facet,
    ranges: Vec<RangeInclusive<u128>>,
}

/// The start of `text`, filled up with `filler`. Keys sort as their texts do.
fn text_key(text: &[u8], filler: u8) -> u128 {
    u128::from_be_bytes(std::array::from_fn(|place| text.get(place).copied().unwrap_or(filler)))
}

/// The entries of one key lie side by side.
fn entry_key(key: &str, value: &str) -> u128 {
    let hash = |text| u128::from(FixedState::default().hash_one(text));
    hash(key) << 64 | hash(value)
}

impl Clue {
    /// The facet contains one of `texts`. A long text may differ from others at either end, so there is a clue for each.
    pub(super) fn containing(facet: Facet, texts: &[Vec<u8>]) -> [Self; 2] {
        [false, true].map(|at_end| {
            let parts = texts.iter().map(|text| &text[if at_end { text.len().saturating_sub(KEY_BYTES) } else { 0 }..]);
            Self { facet, ranges: parts.map(|part| text_key(part, 0)..=text_key(part, u8::MAX)).collect() }
        })
    }

    /// The `field` of the metadata has `key`, with one of `values` if they are given.
    pub(super) fn entry(field: &'static str, key: &str, values: Option<&[String]>) -> Self {
        let (one, any_value) = (|value: &String| entry_key(key, value), u128::from(u64::MAX));
        let ranges = match values {
            Some(values) => values.iter().map(|value| one(value)..=one(value)).collect(),
            None => vec![entry_key(key, "") & !any_value..=entry_key(key, "") | any_value],
        };
        Self { facet: Facet::Entries(field), ranges }
    }
}

impl Facet {
    /// A text has a key for each of its endings, so that any part of it can be looked up.
    fn keys(self, resource: &Resource) -> Vec<u128> {
        let texts: Vec<&str> = match self {
            Self::Name => resource.aliases().map(|alias| alias.name).collect(),
            Self::Kind => resource.aliases().map(|alias| alias.kind).collect(),
            Self::Namespace => resource.aliases().map(|alias| alias.scope).chain([&*resource.id.namespace]).collect(),
            Self::Entries(field) => {
                let entries = resource.node.at(&["metadata", field]).and_then(|map| map.as_map()).unwrap_or_default();
                return entries.iter().map(|entry| entry_key(&entry.key, text_of(&entry.value))).collect();
            }
        };
        texts.iter().flat_map(|text| (0..text.len()).map(|start| text_key(&text.as_bytes()[start..], 0))).collect()
    }
}

/// For each facet that has been asked about, at least the keys that each object has, with its place.
#[derive(Clone, Default)]
pub(super) struct Index(Vec<(Facet, BTreeSet<(u128, usize)>)>);

impl Index {
    /// Takes in an object that is new or has changed.
    pub(super) fn update(&mut self, place: usize, resource: &Resource) {
        for (facet, keys) in &mut self.0 {
            keys.extend(facet.keys(resource).into_iter().map(|key| (key, place)));
        }
    }

    /// The places that the best of `clues` leaves, in order. `None` if none of them rules out much.
    pub(super) fn candidates(&mut self, resources: &[Resource], clues: &[Clue]) -> Option<Vec<usize>> {
        // The bound grows, so that a clue which most objects fit costs no more than the best one does.
        let bounds = std::iter::successors(Some(8), |bound| Some(bound * 4));
        for bound in bounds.take_while(|&bound| bound <= resources.len()) {
            for clue in clues {
                let keys = self.keys(clue.facet, resources);
                let found =
                    clue.ranges.iter().flat_map(|range| keys.range((*range.start(), 0)..=(*range.end(), usize::MAX)));
                let mut places: Vec<usize> = found.map(|&(_, place)| place).take(bound).collect();
                if places.len() < bound {
                    places.sort_unstable();
                    places.dedup();
                    return Some(places);
                }
            }
        }
        None
    }

    fn keys(&mut self, facet: Facet, resources: &[Resource]) -> &BTreeSet<(u128, usize)> {
        let slot = self.0.iter().position(|(known, _)| *known == facet).unwrap_or_else(|| {
            let keys = |(place, resource)| facet.keys(resource).into_iter().map(move |key| (key, place));
            self.0.push((facet, resources.iter().enumerate().flat_map(keys).collect()));
            self.0.len() - 1
        });
        &self.0[slot].1
    }
}
