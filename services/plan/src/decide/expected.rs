//! What other sets will have brought by the time that this one is applied.

use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

use capstan_kube::Resource;
use capstan_object::Id;
use serde_json::Value;

use super::objects::definition_of;

/// The objects that those sets make or change.
#[derive(Default)]
pub struct Expected {
    pub ids: HashSet<Id>,
    /// The Namespaces among them that do not exist yet.
    pub new_namespaces: HashSet<String>,
    pub definitions: HashMap<Id, Definition>,
}

/// A CRD. Most are of no concern to a source, so it is parsed only when it is needed.
pub struct Definition {
    /// As `GROUP/VERSION/KIND`.
    apis: Vec<String>,
    text: String,
    body: OnceLock<Value>,
}

impl Definition {
    pub fn new(apis: Vec<String>, text: String) -> Self {
        Self { apis, text, body: OnceLock::new() }
    }

    fn body(&self) -> &Value {
        self.body.get_or_init(|| serde_json::from_str(&self.text).unwrap_or_default())
    }
}

impl Expected {
    /// The CRD that will define a resource.
    pub fn definition(&self, resource: &Resource) -> Option<&Value> {
        self.definitions.get(&definition_of(resource)).map(Definition::body)
    }

    /// The CRDs that will serve any of these APIs.
    pub fn serving<'a>(&'a self, apis: &'a HashSet<String>) -> impl Iterator<Item = &'a Value> {
        self.definitions.values().filter(|one| one.apis.iter().any(|api| apis.contains(api))).map(Definition::body)
    }

    /// Whether a webhook that is down may be up by then: one is changed, or what could serve one.
    pub fn may_repair_webhooks(&self) -> bool {
        self.ids
            .iter()
            .any(|id| id.kind.ends_with("WebhookConfiguration") || id.is("", "Service") || id.group == "apps")
    }
}
