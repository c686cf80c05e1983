//! What a build asks the cluster: whether its caller may use the server's files and keys, and the caller's own Secrets.

use std::{
    collections::{BTreeMap, HashMap},
    sync::OnceLock,
};

use capstan_api::{
    Call, Caller, Error, Reason, Result,
    build::v1::{Provision, SecretRef},
};
use capstan_kube::{Cluster, Connector, Resource};
use capstan_object::{Id, redact};
use parking_lot::Mutex;
use serde_json::Value;

use super::{reads::Read, waiter::Waiter};
use crate::faults::hinted;

const GROUP: &str = "capstan.dev";

type Data = BTreeMap<String, String>;

/// The cluster as the caller sees it, which most builds never need, and the answers that it gave in this call.
pub(crate) struct Rights {
    pub(super) connector: Connector,
    call: Call,
    /// Whether this process serves only the person who started it.
    local: bool,
    waiter: Waiter,
    cluster: OnceLock<Result<Cluster>>,
    reviewed: Mutex<HashMap<(&'static str, String), bool>>,
    /// By kind, namespace and name.
    data: Mutex<HashMap<[String; 3], Result<Data>>>,
    /// What other sets will have brought. It stands in for what the cluster has now.
    pub expected: Vec<Provision>,
}

impl Rights {
    pub fn new(connector: Connector, call: Call, local: bool, waiter: Waiter) -> Self {
        Self {
            connector,
            call,
            local,
            waiter,
            cluster: OnceLock::new(),
            reviewed: Mutex::default(),
            data: Mutex::default(),
            expected: Vec::new(),
        }
    }

    pub fn call(&self) -> &Call {
        &self.call
    }

    /// Whether the caller is the account that runs this process.
    pub fn is_owner(&self) -> bool {
        self.local || (matches!(self.call.caller, Caller::Local) && self.call.impersonation.is_none())
    }

    /// Fails unless the caller may read the entry `name` of the server's root, or all of it if that is empty.
    pub fn may_read(&self, name: &str) -> Result<()> {
        self.require("get", "sources", name)
    }

    /// Fails unless the caller may use the server's `age` keys or its `credentials`.
    pub fn may_use(&self, name: &str) -> Result<()> {
        self.require("use", "keys", name)
    }

    fn require(&self, verb: &str, resource: &'static str, name: &str) -> Result<()> {
        if self.is_owner() {
            return Ok(());
        }
        let key = (resource, name.to_owned());
        let known = self.reviewed.lock().get(&key).copied();
        let allowed = known.map_or_else(|| self.review(verb, resource, name), Ok)?;
        self.reviewed.lock().insert(key, allowed);
        if allowed {
            return Ok(());
        }
        let named = if name.is_empty() { "all".into() } else { format!("{name:?} of") };
        let message = format!("the caller may not {verb} {named} {resource}.{GROUP}");
        let hint = format!("bind a ClusterRole with apiGroups [{GROUP}], resources [{resource}] and verbs [{verb}]");
        Err(hinted(Reason::Forbidden, message, hint))
    }

    fn review(&self, verb: &str, resource: &str, name: &str) -> Result<bool> {
        let (cluster, resource) =
            (self.cluster()?, Resource { group: GROUP.into(), plural: resource.into(), ..Resource::default() });
        self.waiter.wait(async { Ok(cluster.allows(verb, &resource, "", name).await?) })
    }

    /// The cluster, as the caller.
    pub fn cluster(&self) -> Result<&Cluster> {
        let cluster = self.cluster.get_or_init(|| self.waiter.wait(self.connector.connect(&self.call)));
        cluster.as_ref().map_err(Clone::clone)
    }

    /// The Cluster API Cluster `name` as the caller, or without a name the cluster itself.
    pub fn target(&self, name: &str) -> Result<Cluster> {
        self.waiter.wait(self.connector.connect_to(&self.call, name))
    }

    /// What has been read, and which of the server's keys have been used.
    pub fn reads(&self) -> Vec<Read> {
        let (data, reviewed) = (self.data.lock(), self.reviewed.lock());
        let objects = data.keys().cloned().map(|[kind, namespace, name]| Read::Data(kind, namespace, name));
        let keys =
            reviewed.keys().filter(|(resource, _)| *resource == "keys").map(|(_, name)| Read::Right(name.clone()));
        objects.chain(keys).collect()
    }

    /// The `data` of a ConfigMap or Secret, as text. One build sees one state of it.
    pub fn data(&self, kind: &str, namespace: &str, name: &str) -> Result<Data> {
        let key = [kind, namespace, name].map(String::from);
        let known = self.data.lock().get(&key).cloned();
        known.unwrap_or_else(|| {
            let data = self.read_data(kind, namespace, name);
            self.data.lock().entry(key).or_insert(data).clone()
        })
    }

    fn read_data(&self, kind: &str, namespace: &str, name: &str) -> Result<Data> {
        let resource = match kind {
            _ if name.is_empty() => {
                return Err(Error::bad_request("a reference to a ConfigMap or Secret needs a name"));
            }
            "ConfigMap" => Resource::new("v1", kind, "configmaps", true),
            "Secret" => Resource::new("v1", kind, "secrets", true),
            _ => return Err(Error::bad_request(format!("{kind:?} is neither \"ConfigMap\" nor \"Secret\""))),
        };
        let cluster = self.cluster()?;
        let namespace = if namespace.is_empty() { cluster.default_namespace() } else { namespace };
        let id = Some(Id::new("", kind, namespace, name).reference("v1"));
        let object =
            match self.expected.iter().rfind(|it| it.object == id && it.cluster.is_empty() && !it.text.is_empty()) {
                Some(expected) => serde_json::from_str(&expected.text).ok(),
                None => self.waiter.wait(async { Ok(cluster.get(&resource, namespace, name).await?) })?,
            };
        let object =
            object.ok_or_else(|| Error::new(Reason::NotFound, format!("{kind} {namespace}/{name} does not exist")))?;
        let text = |value: &Value| match (kind, value.as_str().unwrap_or_default()) {
            ("Secret", encoded) => String::from_utf8_lossy(&redact::decode(encoded).unwrap_or_default()).into_owned(),
            (_, text) => text.to_owned(),
        };
        let entries = |field: &str| object[field].as_object().into_iter().flatten();
        let plain = entries("stringData").map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().into()));
        Ok(entries("data").map(|(key, value)| (key.clone(), text(value))).chain(plain).collect())
    }

    /// The keys of a Secret that `reference` means.
    pub fn secret(&self, reference: &SecretRef) -> Result<Data> {
        let SecretRef { namespace, name, key } = reference;
        let mut data = self.data("Secret", namespace, name)?;
        data.retain(|known, _| key.is_empty() || known == key);
        if data.is_empty() && !key.is_empty() {
            return Err(Error::new(Reason::NotFound, format!("Secret {name} has no key {key:?}")));
        }
        Ok(data)
    }
}
