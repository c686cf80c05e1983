//! What a set remembers of its charts. This is a stored format: JSON, in version 1.

use capstan_template::Recipe;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const FORMAT: u32 = 1;

/// The releases of a set, and its generated values. It has no `Debug`, since those are secrets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    format: u32,
    /// Decides the values that land nowhere.
    pub(super) seed: String,
    /// Each chart with its values.
    pub releases: Vec<Installed>,
    pub(super) gaps: Vec<Record>,
}

/// The state of one release.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Installed {
    /// Its namespace, its name and its chart's.
    pub key: String,
    /// A digest of the chart and the values.
    pub inputs: String,
    /// From 1.
    pub revision: u32,
    /// Whether an apply of this revision has succeeded.
    pub settled: bool,
    /// Whether Helm has installed this revision, and run its hooks.
    pub adopted: bool,
}

/// What has filled one gap.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    #[serde(flatten)]
    pub name: GapName,
    /// One for each call that goes into the gap; none for one that another gap keeps.
    pub values: Vec<Option<Stored>>,
    /// Set if the live text stays though the values give another: the digest of what they give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<String>,
    /// The pointer of its field, which stays masked once a `lookup` fills it.
    #[serde(default)]
    pub pointer: String,
}

/// What a gap is known by, from one version of a source to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct GapName {
    pub object: String,
    pub field: String,
    /// The way to it inside the field, and the text before it on its line.
    pub near: String,
    /// More of what surrounds it, enough to tell it from the others in the field.
    pub wide: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Stored {
    pub kind: String,
    pub value: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// For a value that is renewed with the revision, that revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
}

impl Memory {
    /// Reads what [`Memory::to_bytes`] wrote. No bytes are the memory of a set that has no charts yet.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        if bytes.is_empty() {
            let seed = Recipe::Base64(32).make(jiff::Timestamp::UNIX_EPOCH)?.lossy().into_owned();
            return Ok(Self { format: FORMAT, seed, ..Self::default() });
        }
        let damaged = |_| Error::new("what the set remembers of its charts is damaged");
        match serde_json::from_slice::<Header>(bytes).map_err(damaged)?.format {
            FORMAT => serde_json::from_slice(bytes).map_err(damaged),
            _ => Err(Error::new("the set's charts were applied by a later Capstan")),
        }
    }

    /// Equal memories give equal bytes, and one with no release gives none.
    pub fn to_bytes(&self) -> Vec<u8> {
        if self.releases.is_empty() { Vec::new() } else { serde_json::to_vec(self).unwrap_or_default() }
    }

    /// The state in which the release `key` is rendered with these inputs, if the set has it. The revision moves on
    /// only when they change after a successful apply.
    pub fn next(&self, key: &str, inputs: &str) -> Option<Installed> {
        let known = self.releases.iter().filter(|release| release.key == key);
        let last = known.max_by_key(|release| (release.inputs == inputs, release.revision))?.clone();
        Some(match last.inputs == inputs {
            true => last,
            false => {
                let revision = last.revision + u32::from(last.settled || last.adopted);
                Installed { inputs: inputs.into(), revision, settled: false, adopted: false, ..last }
            }
        })
    }
}
