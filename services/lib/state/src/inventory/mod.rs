//! What a set remembers: an ApplySet whose parent Secret also holds the members and their receipts.
//!
//! The Secret's data, in format 1:
//!
//! | Key | Value |
//! |---|---|
//! | `format` | `1` |
//! | `key` | 32 random bytes, with which saved plans bind secret values |
//! | `members.json.gz` | the members by kind and namespace with their receipts, the source's digest, the destroy hooks, and the [`runs`] |
//! | `charts.json.gz` | if the source has charts, their revisions and generated values, in a format with its own version |
//! | `history.json.gz` | the list of its revisions, a [`History`] with its own version too |

mod contents;
mod packed;
pub mod runs;

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{Error, Fault, Reason, Result, blocking};
use capstan_object::{Id, SetName, meta};
use jiff::Timestamp;
use ring::{hmac, rand};
use serde_json::{Value, json};

use capstan_kube::{
    Cluster, Request, Resource,
    write::{self, ABSENT},
};

pub use self::contents::{DestroyHook, Member, Role};
use self::{packed::Packed, runs::Runs};
use crate::{
    gzip,
    history::{History, Shelf, Unreadable},
};

/// The label that holds the ApplySet id on the parent.
pub const ID_LABEL: &str = "applyset.kubernetes.io/id";
/// The annotation that names the tool which keeps the parent.
pub const TOOLING: &str = "applyset.kubernetes.io/tooling";
/// The annotation that lists the kinds of the members, each as `Kind.group`.
pub const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
/// The annotation that lists the namespaces of the members, but for the parent's own.
pub const NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";

const FORMAT: &str = "1";
const MEMBERS: &str = "members.json.gz";
const CHARTS: &str = "charts.json.gz";
const HISTORY: &str = "history.json.gz";
/// A Secret holds 1 MiB, and the other keys need a little of it.
const MAX_PACKED_BYTES: usize = (1 << 20) - 1024;

/// A set's memory. The default is that of a set that has never been applied.
#[derive(Clone, Default, PartialEq)]
pub struct Inventory {
    /// Every object that may exist because of this set.
    pub members: BTreeMap<Id, Member>,
    /// The digest of the source that was last applied whole and with success.
    pub source_digest: String,
    /// The hooks to run on destroy, when there is no source to take them from.
    pub destroy_hooks: Vec<DestroyHook>,
    /// What has run.
    pub runs: Runs,
    /// What the build service has asked to be remembered of the source's charts. It has secret values.
    pub charts: Vec<u8>,
    /// Its revisions.
    pub history: History,
    /// When it was first stored.
    pub created: Option<Timestamp>,
    key: Vec<u8>,
    uid: String,
    version: String,
}

/// Names the set's parent in a fault.
fn about(set: &SetName) -> impl Fn(Fault) -> Error {
    move |fault| fault.about(Id::new("", "Secret", set.namespace(), &set.parent()).reference("v1")).into()
}

impl Inventory {
    /// Reads a set's inventory. `None` means that the set is known not to exist.
    pub async fn read(cluster: &Cluster, set: &SetName) -> Result<Option<Self>> {
        match cluster.get(&Resource::secrets(), set.namespace(), &set.parent()).await {
            Ok(None) => Ok(None),
            Ok(Some(parent)) => blocking(move || Self::from_parent(&parent).map(Some).map_err(Box::new))
                .await?
                .map_err(|fault| about(set)(*fault)),
            Err(error) if error.is_forbidden() => {
                Err(about(set)(Fault::from(error).with_hint("this Secret is the inventory of the set")))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Likewise, or takes what another call of the same request has just read. A write of an outdated one is refused.
    pub async fn recent(cluster: &Cluster, set: &SetName) -> Result<Option<Self>> {
        cluster.recent(&format!("set {set}"), Self::read(cluster, set)).await
    }

    /// Reads the inventory of a set that must exist.
    pub async fn existing(cluster: &Cluster, set: &SetName) -> Result<Self> {
        let absent = || Fault::new(Reason::NotFound, format!("there is no set {set}"));
        Ok(Self::read(cluster, set).await?.ok_or_else(|| absent().with_hint("`capstan status` lists the sets."))?)
    }

    /// Reads a parent Secret.
    #[allow(clippy::result_large_err)]
    pub fn from_parent(parent: &Value) -> Result<Self, Fault> {
        let unusable = |message: &str| Fault::new(Reason::Misconfigured, message);
        match meta::annotation(parent, TOOLING) {
            Some(tool) if tool.starts_with("capstan/") => {}
            Some(tool) => return Err(Fault::new(Reason::OwnedElsewhere, format!("this set is kept by {tool}"))),
            None => return Err(unusable("exists, and is no inventory").with_hint("choose another name for the set")),
        }
        let data = |key: &str| BASE64_STANDARD.decode(parent["data"][key].as_str()?).ok();
        let damaged = || unusable("the inventory is damaged").with_hint("delete this Secret and apply again");
        let later = || unusable("the inventory was written by a later Capstan").with_hint("upgrade Capstan");
        if data("format").ok_or_else(damaged)? != FORMAT.as_bytes() {
            return Err(later());
        }
        let unzipped = |key| data(key).map_or(Some(Vec::new()), |bytes| gzip::unzip(&bytes));
        let packed = data(MEMBERS).and_then(|bytes| Packed::read(&bytes)).ok_or_else(damaged)?;
        Ok(Self {
            members: packed.members(),
            destroy_hooks: packed.destroy_hooks(),
            source_digest: packed.source_digest,
            runs: packed.runs,
            charts: unzipped(CHARTS).ok_or_else(damaged)?,
            history: match History::read(&unzipped(HISTORY).ok_or_else(damaged)?) {
                Err(Unreadable::Damaged) => return Err(damaged()),
                Err(Unreadable::Later) => return Err(later()),
                Ok(history) => history,
            },
            created: meta::text(parent, "creationTimestamp").parse().ok(),
            key: data("key").ok_or_else(damaged)?,
            uid: meta::text(parent, "uid").into(),
            version: meta::text(parent, "resourceVersion").into(),
        })
    }

    /// The resourceVersion that was read or last written. Empty if the inventory is not stored yet.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The key that binds secret values, once the inventory is stored.
    pub fn key(&self) -> Option<hmac::Key> {
        (!self.key.is_empty()).then(|| hmac::Key::new(hmac::HMAC_SHA256, &self.key))
    }

    /// The uid of its Secret. Empty if it is not stored yet.
    pub fn uid(&self) -> &str {
        &self.uid
    }

    /// Where the contents of its revisions are. Nothing can be put there before the inventory is stored.
    pub fn shelf(&self, cluster: &Cluster, set: &SetName) -> Shelf {
        Shelf::new(cluster, set, &self.uid, &self.key)
    }

    /// Makes the key, if there is none yet.
    pub fn make_key(&mut self) -> Result<()> {
        if self.key.is_empty() {
            let key = rand::generate::<[u8; 32]>(&rand::SystemRandom::new());
            self.key =
                key.map_err(|_| Error::new(Reason::Internal, "the system gave no random bytes"))?.expose().into();
        }
        Ok(())
    }

    /// Stores the inventory, unless the stored one has changed since it was read.
    pub async fn write(&mut self, cluster: &Cluster, set: &SetName) -> Result<()> {
        self.make_key()?;
        let (copy, name) = (self.clone(), set.clone());
        let parent = blocking(move || copy.to_parent(&name)).await??;
        let stored =
            match cluster.send(write::apply_request(&Resource::secrets(), &parent).accept(write::METADATA)).await {
                Ok(response) => response.json()?,
                Err(error) if error.is_conflict() => {
                    // The conflict may be with our own write, whose reply was lost.
                    let stored = cluster.get(&Resource::secrets(), set.namespace(), &set.parent()).await?;
                    let changed = || Fault::new(Reason::ChangedMeanwhile, "something else changed the set's inventory");
                    stored.filter(|stored| stored["data"] == parent["data"]).ok_or_else(|| about(set)(changed()))?
                }
                Err(error) => return Err(about(set)(write::scrubbed(error, [&parent]).into())),
            };
        self.uid = meta::text(&stored, "uid").into();
        self.version = meta::text(&stored, "resourceVersion").into();
        Ok(())
    }

    /// Takes note that a copy of this inventory has been stored as `written`, so that the next write follows that one.
    pub fn follow(&mut self, written: &Self) {
        (self.key, self.uid, self.version) = (written.key.clone(), written.uid.clone(), written.version.clone());
    }

    /// Deletes the stored history and inventory, unless they have changed since they were read.
    pub async fn delete(&mut self, cluster: &Cluster, set: &SetName) -> Result<()> {
        // First the list, so that a kill leaves no revision whose parts are gone.
        if self.history.clear() {
            self.write(cluster, set).await?;
        }
        self.shelf(cluster, set).remove(&self.history.spare).await?;
        let options = json!({"preconditions": {"uid": self.uid, "resourceVersion": self.version}});
        let path = Resource::secrets().path(set.namespace(), &set.parent());
        match cluster.send(Request::delete(path, options.to_string().into())).await {
            Err(error) if !error.is_not_found() => Err(about(set)(error.into())),
            _ => Ok(()),
        }
    }

    fn to_parent(&self, set: &SetName) -> Result<Value> {
        let optional = [(CHARTS, &self.charts), (HISTORY, &self.history.to_bytes())]
            .map(|(key, bytes)| (!bytes.is_empty()).then(|| (key, gzip::zip(bytes))));
        let room = MAX_PACKED_BYTES.saturating_sub(optional.iter().flatten().map(|(_, bytes)| bytes.len()).sum());
        // Receipts only save time, so they give way when there is no room for them.
        let fitting = [true, false].into_iter().map(|receipts| self.pack(receipts)).find(|p| p.len() <= room);
        let packed = fitting.ok_or_else(|| {
            let message = format!("the names of {} members do not fit in the inventory's 1 MiB", self.members.len());
            about(set)(Fault::new(Reason::LimitExceeded, message).with_hint("split the source into several sets"))
        })?;
        let joined = |words: BTreeSet<String>| words.into_iter().collect::<Vec<_>>().join(",");
        let kind = |id: &Id| format!("{}.{}", id.kind, id.group).trim_end_matches('.').to_owned();
        let elsewhere = self.members.keys().filter(|id| !id.namespace.is_empty() && id.namespace != set.namespace());
        let mut parent = json!({
                    "apiVersion": "v1",
                    "kind": "Secret",
                    "metadata": {
                        "name": set.parent(),
                        "namespace": set.namespace(),
                        "resourceVersion": if self.version.is_empty() { ABSENT } else { &self.version },
                        "labels": {ID_LABEL: set.id()},
                        "annotations": {
                            TOOLING: concat!("capstan/v", env!("CARGO_PKG_VERSION")),
        KINDS: joined(self.members.keys().map(kind).collect()),
        NAMESPACES: joined(elsewhere.map(|id| id.namespace.clone()).collect()),
                        },
                    },
                    "data": {
                        "format": BASE64_STANDARD.encode(FORMAT),
                        "key": BASE64_STANDARD.encode(&self.key),
                        MEMBERS: BASE64_STANDARD.encode(packed),
                    },
                });
        for (key, bytes) in optional.into_iter().flatten() {
            parent["data"][key] = BASE64_STANDARD.encode(bytes).into();
        }
        if !self.uid.is_empty() {
            parent["metadata"]["uid"] = self.uid.as_str().into();
        }
        Ok(parent)
    }

    fn pack(&self, receipts: bool) -> Vec<u8> {
        let mut packed = Packed::new(&self.members, receipts, &self.source_digest, &self.destroy_hooks);
        packed.runs = self.runs.clone();
        packed.to_bytes()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use capstan_object::receipt::Digest;
    use flate2::{Compression, write::GzEncoder};

    use super::*;

    fn set() -> SetName {
        SetName::parse("prod/shop", "").unwrap()
    }

    fn inventory(size: usize) -> Inventory {
        let member = |number: usize| {
            let noise = Digest::default().add(&number).finish();
            let name = format!("checkout-settings-{}", Digest::default().add(&noise).finish()[..10].to_lowercase());
            let id = Id::new("apps", "Deployment", &format!("team-{}", number % 100), &name);
            (id, Member { api_version: "apps/v1".into(), role: Role::Object { receipt: Some(noise) } })
        };
        Inventory { members: (0..size).map(member).collect(), key: vec![7; 32], ..Inventory::default() }
    }

    #[test]
    fn twenty_thousand_members_fit_with_their_receipts() {
        let written = inventory(20_000);
        let read = Inventory::from_parent(&written.to_parent(&set()).unwrap()).unwrap();
        assert!(read.members == written.members);
    }

    #[test]
    fn receipts_give_way_to_members() {
        let read = Inventory::from_parent(&inventory(50_000).to_parent(&set()).unwrap()).unwrap();
        assert_eq!(read.members.len(), 50_000);
        assert!(read.members.values().all(|member| member.receipt().is_none()));
    }

    #[test]
    fn an_inventory_of_format_1_opens_whole_and_is_stored_the_same() {
        let parent = serde_json::from_str(include_str!("../../../../../tests/fixtures/inventory-1.json")).unwrap();
        let read = Inventory::from_parent(&parent).unwrap();
        let named = |keep: fn(&Member) -> bool| -> Vec<_> {
            read.members.iter().filter(|(_, member)| keep(member)).map(|(id, _)| id.name.as_str()).collect()
        };
        assert_eq!(named(|member| member.receipt().is_some()), ["fixed", "old", "settings", "web", "stored"]);
        assert_eq!(named(Member::is_hook), ["alarm", "migrate"]);
        assert_eq!(
            (read.destroy_hooks[0].id.name.as_str(), read.source_digest.len(), read.key.len()),
            ("farewell", 20, 32)
        );
        assert!(
            Inventory::from_parent(&read.to_parent(&set()).unwrap()).unwrap() == Inventory { created: None, ..read }
        );
    }

    #[test]
    fn format_1_opens() {
        let json = r#"{"members":{"apps/v1":{"Deployment":{"prod":{"web":"r"}}}},"sourceDigest":"d",
            "destroyHooks":[{"object":{"kind":"Job"},"text":"{}"}]}"#;
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(json.as_bytes()).unwrap();
        let data = json!({"format": "MQ==", "key": "a2V5", MEMBERS: BASE64_STANDARD.encode(encoder.finish().unwrap())});
        let read =
            Inventory::from_parent(&json!({"metadata": {"annotations": {TOOLING: "capstan/v0.1.0"}}, "data": data}));
        let read = read.unwrap();
        assert_eq!(read.members[&Id::new("apps", "Deployment", "prod", "web")].receipt(), Some("r"));
        assert_eq!((read.source_digest.as_str(), read.destroy_hooks[0].text.as_str()), ("d", "{}"));
    }

    #[test]
    fn another_tools_parent_and_a_later_format_are_refused() {
        let mut parent = inventory(1).to_parent(&set()).unwrap();
        parent["data"]["format"] = "Mg==".into();
        assert!(Inventory::from_parent(&parent).err().unwrap().message.contains("later Capstan"));
        meta::put(&mut parent, "annotations", TOOLING, "kubectl/v1.34.0");
        assert_eq!(Inventory::from_parent(&parent).err().unwrap().reason(), Reason::OwnedElsewhere);
    }
}
