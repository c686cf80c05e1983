//! The file of a saved plan, in format 1. These types are the format: no contract's message is a part of it.

use std::collections::BTreeMap;

use capstan_api::{Error, Result};
use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 1;
pub const KIND: &str = "capstan.dev/saved-plan";

#[derive(Deserialize)]
struct Header {
    kind: String,
    format: u32,
}

/// The content of a file that `capstan plan --save` writes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    pub(super) kind: String,
    pub(super) format: u32,
    pub(super) server: String,
    /// The uid of the Namespace `kube-system`, if the caller may read it.
    pub(super) cluster: String,
    pub(super) set: String,
    /// A check value of the inventory's key. Empty if there was none.
    pub(super) key: String,
    /// The changes come from schemas alone, so a dry run may find fewer.
    pub(super) read_only: bool,
    pub(super) notes: Vec<String>,
    /// What the source's charts have resolved or made up that is no secret: versions, names and times.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) bound: BTreeMap<String, String>,
    pub(super) changes: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub object: Object,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<Phase>,
    pub reason: String,
    /// The live object's.
    pub uid: String,
    /// Binds the manifest.
    pub manifest: String,
    /// Binds the live value of each field that changes.
    pub replaces: BTreeMap<String, String>,
    /// The other objects and the stored fields that the change destroys.
    pub takes_with_it: Vec<String>,
    /// For the reviewer. It is not compared, since it holds values that the server made up.
    pub diff: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Object {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Recreate,
    Delete,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Before,
    During,
    After,
    #[serde(rename = "on failure")]
    OnFailure,
    #[serde(rename = "before destroy")]
    BeforeDestroy,
    #[serde(rename = "after destroy")]
    AfterDestroy,
}

impl SavedPlan {
    /// The same plan, with what an apply of it must give the source's charts.
    pub fn binding(self, bound: std::collections::HashMap<String, String>) -> Self {
        Self { bound: bound.into_iter().collect(), ..self }
    }

    /// What an apply of it must give the source's charts.
    pub fn bound(&self) -> std::collections::HashMap<String, String> {
        self.bound.clone().into_iter().collect()
    }

    /// What the user should know about the file.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The file.
    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("strings and maps of strings serialize") + "\n"
    }

    /// Reads a file of any format so far.
    pub fn parse(text: &str) -> Result<Self> {
        let unreadable = |error: serde_json::Error| {
            let line = error.line();
            Error::bad_request(format!(
                "the approved plan is not a file that `capstan plan --save` wrote (line {line})"
            ))
        };
        match serde_json::from_str::<Header>(text).map_err(unreadable)? {
            Header { kind, .. } if kind != KIND => {
                Err(Error::bad_request("the approved plan is not a saved plan of Capstan"))
            }
            Header { format: FORMAT, .. } => serde_json::from_str(text).map_err(unreadable),
            Header { format, .. } => {
                Err(Error::bad_request(format!("the approved plan has format {format}; upgrade Capstan to read it")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_files_of_format_1_open_whole() {
        for text in [
            include_str!("../../../../../tests/fixtures/saved-plan-1-first.json"),
            include_str!("../../../../../tests/fixtures/saved-plan-1-changes.json"),
        ] {
            assert_eq!(SavedPlan::parse(text).unwrap().to_text(), text);
        }
    }

    #[test]
    fn format_1_opens_and_a_later_one_is_named() {
        let text = r#"{"kind": "capstan.dev/saved-plan", "format": 1, "server": "https://a/", "cluster": "u", "set": "a/b",
            "key": "", "readOnly": false, "notes": [], "changes": [{"object": {"apiVersion": "v1", "kind": "Service", "name": "web"},
            "action": "update", "reason": "", "uid": "1", "manifest": "m", "replaces": {"spec.type": "d"}, "takesWithIt": [], "diff": ""}]}"#;
        assert_eq!(SavedPlan::parse(text).unwrap().changes[0].replaces["spec.type"], "d");
        let later = SavedPlan::parse(&text.replace(r#""format": 1"#, r#""format": 2"#)).err().unwrap();
        assert!(later.to_string().contains("format 2"));
    }
}
