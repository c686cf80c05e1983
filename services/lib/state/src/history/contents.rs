//! The contents of a revision in format 1. These types are the format: no contract's message is a part of it.
//!
//! It is lines of JSON: the [`Setting`], and then two for each [`Entry`], its head and its manifest.

use capstan_object::{Id, group_of};
use serde::{Deserialize, Serialize};

use super::{Unreadable, versioned, with_version};

/// A part ends after an entry, by the entry's name alone, so that an edit of one object changes one part. Past the
/// least size, that takes this many bytes on average.
const LEAST_PART_BYTES: usize = 256 << 10;
/// This fits in a Secret even if it cannot be compressed.
const MOST_PART_BYTES: usize = 1000 << 10;

/// The whole set as it stood. It has no `Debug`, since it holds secret values.
#[derive(Clone, Default, PartialEq)]
pub struct Contents {
    /// What holds for all its objects.
    pub setting: Setting,
    /// Its members and hooks.
    pub entries: Vec<Entry>,
}

/// What a rollback needs besides the objects.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Setting {
    /// The mode of objects that do not ask for one, as `--mode` has it. Empty for the default.
    pub mode: String,
    /// The fields that were left alone.
    pub ignore: Vec<IgnoreRule>,
    /// What the set remembered of its charts, in a format with its own version.
    pub charts: String,
}

/// Fields to leave alone.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct IgnoreRule {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub paths: Vec<String>,
    pub managers: Vec<String>,
}

/// One object.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Where it is, whatever its manifest says. Empty if it is cluster-scoped.
    pub namespace: String,
    /// Its name, or a hook's `generateName`.
    pub name: String,
    /// For a generated ConfigMap or Secret, its name without the hash suffix.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub generated_name: String,
    /// The fields whose values stay masked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive_fields: Vec<String>,
    /// It is a hook.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hook: bool,
    /// Its manifest has masks in place of its secret values.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
    /// Its manifest as JSON. Empty for a member of which only the name is known.
    #[serde(skip)]
    pub text: String,
}

impl Entry {
    /// Its identity.
    pub fn id(&self) -> Id {
        Id::new(group_of(&self.api_version), &self.kind, &self.namespace, &self.name)
    }
}

impl Contents {
    /// The stored form, in parts. Equal contents give equal parts.
    pub(super) fn cut(&self) -> Vec<Vec<u8>> {
        let (mut parts, mut open) = (Vec::new(), with_version(&self.setting));
        for entry in &self.entries {
            let start = open.len();
            open.push(b'\n');
            serde_json::to_writer(&mut open, entry).expect("strings serialize");
            let mut name = flate2::Crc::new();
            name.update(&open[start..]);
            open.push(b'\n');
            // In JSON a line break is only ever white space.
            entry.text.split('\n').for_each(|line| open.extend_from_slice(line.as_bytes()));
            let is_border = name.sum() as usize % LEAST_PART_BYTES < open.len() - start;
            if open.len() >= MOST_PART_BYTES || open.len() >= LEAST_PART_BYTES && is_border {
                parts.push(std::mem::take(&mut open));
            }
        }
        parts.extend((!open.is_empty()).then_some(open));
        let fitting = |part: Vec<u8>| match part.len() {
            ..=MOST_PART_BYTES => vec![part],
            _ => part.chunks(MOST_PART_BYTES).map(Vec::from).collect(),
        };
        parts.into_iter().flat_map(fitting).collect()
    }

    /// Reads the parts, joined.
    pub(super) fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        let mut lines = str::from_utf8(bytes).map_err(|_| Unreadable::Damaged)?.split('\n');
        let (setting, mut entries) = (versioned(lines.next().unwrap_or_default().as_bytes())?, Vec::new());
        while let Some(head) = lines.next() {
            let (head, text) = serde_json::from_str(head).ok().zip(lines.next()).ok_or(Unreadable::Damaged)?;
            entries.push(Entry { text: text.into(), ..head });
        }
        Ok(Self { setting, entries })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(sizes: impl IntoIterator<Item = usize>) -> Contents {
        let entry =
            |(name, size): (usize, usize)| Entry {
                name: name.to_string(), text: "é".repeat(size), ..Entry::default()
            };
        Contents { entries: sizes.into_iter().enumerate().map(entry).collect(), ..Contents::default() }
    }

    #[test]
    fn contents_of_any_size_fit_in_secrets_and_come_back_whole() {
        for whole in [contents([]), contents([0, 3, 0]), contents([1_500_001, 7, 600_000]), contents([500; 9000])] {
            let parts = whole.cut();
            assert!(parts.iter().all(|part| !part.is_empty() && part.len() <= MOST_PART_BYTES));
            assert!(Contents::read(&parts.concat()).ok() == Some(whole));
        }
    }

    #[test]
    fn an_object_that_goes_changes_few_of_many_parts() {
        let mut whole = contents([500; 9000]);
        let before = whole.cut();
        whole.entries.remove(100);
        assert!(before.len() > 10 && whole.cut().iter().filter(|part| !before.contains(part)).count() <= 2);
    }

    #[test]
    fn format_1_opens_and_a_later_one_is_named() {
        let text = [
            r#"{"format":1,"mode":"Replace","ignore":[{"kind":"K","namespace":"","name":"n","paths":["a"],"managers":["m"]}],"charts":"{}"}"#,
            r#"{"apiVersion":"v1","kind":"Secret","namespace":"a","name":"b-1","generatedName":"b","sensitiveFields":["/x"],"hook":true,"withheld":true}"#,
            r#"{"data":{"key":"***"}}"#,
        ]
        .join("\n");
        assert_eq!(Contents::read(text.as_bytes()).ok().unwrap().cut(), [text.as_bytes()]);
        assert_eq!(Contents::read(br#"{"format":2}"#).err(), Some(Unreadable::Later));
        assert_eq!(Contents::read(b"{\"format\":1}\n{}").err(), Some(Unreadable::Damaged));
    }
}
