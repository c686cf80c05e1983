//! `members.json.gz` in format 1. These types are the format: none of them is used for anything else.

use std::collections::BTreeMap;

use capstan_object::{Id, group_of};
use serde::{Deserialize, Serialize};

use super::{
    contents::{DestroyHook, Member, Role},
    runs::Runs,
};
use crate::gzip::{unzip, zip};

type By<T> = BTreeMap<String, T>;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Packed {
    /// By `apiVersion`, kind, namespace and name.
    members: By<By<By<By<Entry>>>>,
    pub source_digest: String,
    destroy_hooks: Vec<Hook>,
    #[serde(default)]
    pub runs: Runs,
}

#[derive(Serialize, Deserialize)]
enum Entry {
    #[serde(rename = "hook")]
    Hook,
    #[serde(rename = "")]
    NoReceipt,
    #[serde(untagged)]
    Receipt(String),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Hook {
    object: Object,
    text: String,
    generated_name: String,
    sensitive_fields: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Object {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
}

impl Packed {
    pub fn new(members: &BTreeMap<Id, Member>, receipts: bool, source_digest: &str, hooks: &[DestroyHook]) -> Self {
        let hook = |hook: &DestroyHook| {
            let DestroyHook { id, api_version, text, generated_name, sensitive_fields } = hook.clone();
            let object = Object { api_version, kind: id.kind, namespace: id.namespace, name: id.name };
            Hook { object, text, generated_name, sensitive_fields }
        };
        let destroy_hooks = hooks.iter().map(hook).collect();
        let mut packed = Self { source_digest: source_digest.into(), destroy_hooks, ..Self::default() };
        for (id, member) in members {
            let entry = match &member.role {
                Role::Hook => Entry::Hook,
                Role::Object { receipt: Some(receipt) } if receipts => Entry::Receipt(receipt.clone()),
                Role::Object { .. } => Entry::NoReceipt,
            };
            let kinds = packed.members.entry(member.api_version.clone()).or_default();
            let names = kinds.entry(id.kind.clone()).or_default().entry(id.namespace.clone()).or_default();
            names.insert(id.name.clone(), entry);
        }
        packed
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(&unzip(bytes)?).ok()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        zip(&serde_json::to_vec(self).expect("strings serialize"))
    }

    pub fn members(&self) -> BTreeMap<Id, Member> {
        let mut members = Vec::new();
        for (api_version, kinds) in &self.members {
            for (kind, namespaces) in kinds {
                for (namespace, names) in namespaces {
                    members.extend(names.iter().map(|(name, entry)| {
                        let role = match entry {
                            Entry::Hook => Role::Hook,
                            Entry::NoReceipt => Role::Object { receipt: None },
                            Entry::Receipt(receipt) => Role::Object { receipt: Some(receipt.clone()) },
                        };
                        let member = Member { api_version: api_version.clone(), role };
                        (Id::new(group_of(api_version), kind, namespace, name), member)
                    }));
                }
            }
        }
        // They come in a few sorted runs, from which the map is built with hardly a comparison.
        members.into_iter().collect()
    }

    pub fn destroy_hooks(&self) -> Vec<DestroyHook> {
        let hook = |Hook { object, text, generated_name, sensitive_fields }: &Hook| DestroyHook {
            id: Id::new(group_of(&object.api_version), &object.kind, &object.namespace, &object.name),
            api_version: object.api_version.clone(),
            text: text.clone(),
            generated_name: generated_name.clone(),
            sensitive_fields: sensitive_fields.clone(),
        };
        self.destroy_hooks.iter().map(hook).collect()
    }
}
