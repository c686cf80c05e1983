//! The objects that are applied as they are, for something in the cluster to decrypt.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use capstan_api::Location;
use capstan_yaml::Node;

const POLICY: &str = "kustomize.toolkit.fluxcd.io/decrypt";

/// Whether `object` asks not to be decrypted.
pub(crate) fn stays_sealed(object: &Node) -> bool {
    let policy = object.at(&["metadata", "annotations", POLICY]).and_then(Node::as_text);
    policy.is_some_and(|policy| policy.eq_ignore_ascii_case("disabled"))
}

/// Which documents are not decrypted, beside those that say so themselves.
pub(crate) enum Sealed {
    All,
    /// Those that have one of these lines, by file.
    At(HashMap<String, BTreeSet<u32>>),
}

impl Sealed {
    pub fn at(origins: &[Location]) -> Self {
        let mut files = HashMap::<_, BTreeSet<_>>::new();
        for origin in origins {
            files.entry(origin.file.clone()).or_default().insert(origin.line);
        }
        Self::At(files)
    }

    /// Whether the document in these lines of the file `name` is one.
    pub fn covers(&self, name: &str, lines: Range<u32>) -> bool {
        match self {
            Self::All => true,
            Self::At(files) => files.get(name).is_some_and(|known| known.range(lines).next().is_some()),
        }
    }
}
