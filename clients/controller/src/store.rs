//! All that the controller does with its own rights, but for its Lease and its watch of ManifestSets.

use capstan_api::{Error, Reason, Result};
use capstan_kube::{ApiError, Cluster, Request, Resource};
use capstan_object::meta;
use capstan_spec::manifest_set::{API_VERSION, FINALIZER, KIND, ManifestSet, Metadata, PLURAL, status::Status};
use jiff::Timestamp;
use serde_json::{Value, json};

/// Not "capstan", which is the manager of a ManifestSet that is itself the member of a set.
const MANAGER: &str = "capstan-controller";

#[derive(Clone)]
pub struct Store(Cluster);

impl Store {
    pub fn new(own: Cluster) -> Self {
        Self(own)
    }

    pub async fn write_status(&self, metadata: &Metadata, status: &Status) -> Result<(), ApiError> {
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": metadata.uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        self.patch(path(metadata) + "/status", "application/json-patch+json", patch).await
    }

    /// Fails if the ManifestSet has been deleted meanwhile.
    pub async fn add_finalizer(&self, metadata: &Metadata) -> Result<()> {
        match self.set_finalizer(metadata, true).await? {
            true => Ok(()),
            false => Err(Error::new(Reason::ChangedMeanwhile, "the ManifestSet has been deleted")),
        }
    }

    pub async fn remove_finalizer(&self, metadata: &Metadata) -> Result<(), ApiError> {
        self.set_finalizer(metadata, false).await.map(drop)
    }

    /// Says whether the ManifestSet was still there.
    async fn set_finalizer(&self, known: &Metadata, present: bool) -> Result<bool, ApiError> {
        let mut metadata = known.clone();
        while metadata.uid == known.uid && metadata.has_finalizer() != present {
            let others = metadata.finalizers.iter().map(String::as_str).filter(|name| *name != FINALIZER);
            let finalizers: Vec<_> = others.chain(present.then_some(FINALIZER)).collect();
            let patch = json!({"metadata": {"resourceVersion": metadata.resource_version, "finalizers": finalizers}});
            let fresh = match self.patch(path(known), "application/merge-patch+json", patch).await {
                Ok(()) => return Ok(true),
                Err(error) if error.is_conflict() => self.0.send(Request::get(path(known))).await,
                Err(error) => Err(error),
            };
            match fresh {
                Err(error) if error.is_not_found() => return Ok(false),
                fresh => metadata = fresh?.json::<ManifestSet>()?.metadata,
            }
        }
        Ok(metadata.uid == known.uid)
    }

    /// Whether the ManifestSet's namespace is being deleted, and with it the account's rights.
    pub async fn is_namespace_going(&self, metadata: &Metadata) -> bool {
        let namespace = self.0.get(&Resource::namespaces(), "", &metadata.namespace).await;
        namespace.is_ok_and(|namespace| namespace.as_ref().is_some_and(meta::is_terminating))
    }

    /// Logs some news and emits it as an Event.
    pub async fn announce(&self, metadata: &Metadata, is_warning: bool, reason: &str, message: &str) {
        log(metadata, is_warning, reason, message);
        self.emit(metadata, is_warning, reason, message, Timestamp::now()).await;
    }

    /// Emits the Event of something that happened at `time`. One that is lost does no harm.
    pub async fn emit(&self, metadata: &Metadata, is_warning: bool, reason: &str, message: &str, time: Timestamp) {
        let Metadata { namespace, name, uid, .. } = metadata;
        let time = format!("{time:.0}");
        let event = json!({
            "metadata": {"generateName": format!("{name}-")},
            "involvedObject": {"apiVersion": API_VERSION, "kind": KIND, "namespace": namespace, "name": name, "uid": uid},
            "type": if is_warning { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message,
            "source": {"component": MANAGER},
            "count": 1,
            "firstTimestamp": time,
            "lastTimestamp": time,
        });
        let events = Resource::new("v1", "Event", "events", true).path(namespace, "");
        if let Err(error) = self.0.send(Request::post(events, event.to_string().into()).once()).await {
            tracing::warn!(namespace, name, %error, "cannot emit an Event");
        }
    }

    async fn patch(&self, path: String, style: &'static str, patch: Value) -> Result<(), ApiError> {
        self.0
            .send(Request::patch(path, style, patch.to_string().into()).query("fieldManager", MANAGER))
            .await
            .map(drop)
    }
}

pub fn log(Metadata { namespace, name, .. }: &Metadata, is_warning: bool, reason: &str, message: &str) {
    if is_warning {
        tracing::warn!(namespace, name, reason, "{message}");
    } else {
        tracing::info!(namespace, name, reason, "{message}");
    }
}

pub fn manifest_sets() -> Resource {
    Resource::new(API_VERSION, KIND, PLURAL, true)
}

fn path(metadata: &Metadata) -> String {
    manifest_sets().path(&metadata.namespace, &metadata.name)
}
