//! The copies of a file's own key in its `sops` section, each encrypted for one master key.

use std::collections::BTreeMap;

use capstan_yaml::{Content, Node};

/// One copy.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Wrapped {
    /// The list that it is in, such as `age`, `pgp` or `kms`.
    pub kind: String,
    /// By their paths within the copy.
    fields: BTreeMap<Vec<String>, String>,
}

impl Wrapped {
    /// Empty if there is none.
    pub fn field(&self, name: &str) -> &str {
        self.fields.iter().find(|(path, _)| *path == &[name]).map_or("", |(_, value)| value)
    }

    /// The entries of the mapping `name`.
    pub fn entries(&self, name: &str) -> impl Iterator<Item = (String, String)> {
        self.fields.iter().filter_map(move |(path, value)| match &path[..] {
            [outer, key] if outer == name => Some((key.clone(), value.clone())),
            _ => None,
        })
    }
}

/// With one group, each copy holds the key. With several, it holds its group's share.
pub(super) struct Groups {
    pub all: Vec<Vec<Wrapped>>,
    /// How many groups it takes.
    pub needed: usize,
}

impl Groups {
    /// Those in the section of a YAML or JSON file.
    pub fn in_tree(section: &Node) -> Self {
        fn flatten(node: &Node, path: &[String], into: &mut Vec<(Vec<String>, String)>) {
            let mut below = |step: String, node| flatten(node, &[path, &[step]].concat(), into);
            match &node.content {
                Content::Seq(items) => items.iter().zip(0..).for_each(|(item, at)| below(format!("{at}"), item)),
                Content::Map(entries) => entries.iter().for_each(|entry| below(entry.key.to_string(), &entry.value)),
                Content::Scalar(text) => into.extend((!node.is_null()).then(|| (path.into(), text.to_string()))),
            }
        }
        let mut settings = Vec::new();
        flatten(section, &[], &mut settings);
        Self::of(settings)
    }

    /// Those among settings with such names as `age__list_0__map_enc`.
    pub fn in_flat(settings: &[(&str, String)]) -> Self {
        let path = |name: &str| name.split("__map_").flat_map(|part| part.split("__list_")).map(String::from).collect();
        Self::of(settings.iter().map(|(name, value)| (path(name), value.clone())).collect())
    }

    fn of(settings: Vec<(Vec<String>, String)>) -> Self {
        let (mut groups, mut threshold) = (BTreeMap::<_, BTreeMap<_, Wrapped>>::new(), None);
        for (path, value) in settings {
            let (group, within) = match &path[..] {
                [name] if name == "shamir_threshold" => {
                    threshold = value.parse().ok().filter(|threshold| *threshold > 0);
                    continue;
                }
                [name, group, within @ ..] if name == "key_groups" => (group.as_str(), within),
                within => ("", within),
            };
            if let [kind, index, field @ ..] = within {
                let copy = groups.entry(group.to_owned()).or_default().entry((kind.clone(), index.clone()));
                let new = || Wrapped { kind: kind.clone(), fields: BTreeMap::new() };
                copy.or_insert_with(new).fields.insert(field.into(), value);
            }
        }
        let all: Vec<_> = groups.into_values().map(|group| group.into_values().collect()).collect();
        Self { needed: if all.len() > 1 { threshold.unwrap_or(all.len()) } else { 1 }, all }
    }

    /// The key, from what [`Self::needed`] groups hold.
    ///
    /// The shares are Shamir's, byte by byte in the field of AES, and each ends with the point at which it was taken.
    pub fn combine(&self, mut shares: Vec<Vec<u8>>) -> Vec<u8> {
        if self.all.len() == 1 {
            return shares.swap_remove(0);
        }
        let points: Vec<_> = shares.iter_mut().map(|share| share.pop().unwrap_or_default()).collect();
        let mut key = vec![0; shares[0].len()];
        for (share, own) in shares.iter().zip(&points) {
            let others = points.iter().filter(|other| *other != own);
            let weight = others.fold(1, |weight, other| times(weight, times(*other, inverse(other ^ own))));
            key.iter_mut().zip(share).for_each(|(byte, part)| *byte ^= times(*part, weight));
        }
        key
    }
}

fn times(a: u8, b: u8) -> u8 {
    let doublings = std::iter::successors(Some(a), |a| Some((a << 1) ^ ((a >> 7) * 0x1b)));
    doublings.zip(0..8).fold(0, |product, (doubled, bit)| product ^ (doubled * ((b >> bit) & 1)))
}

/// Points are no secret, so a search will do.
fn inverse(point: u8) -> u8 {
    (1..=u8::MAX).find(|other| times(point, *other) == 1).unwrap_or_default()
}
