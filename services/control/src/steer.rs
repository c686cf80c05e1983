//! The patches that steer the controller, and the wait for its answer.

use std::time::Duration;

use capstan_api::{Error, Fault, ObjectRef, Reason, Result, control::v1};
use capstan_kube::{ApiError, Cluster, Event, Query, Request, Resource};
use capstan_object::SetName;
use capstan_spec::manifest_set::{API_VERSION, APPROVE, KIND, ManifestSet, PLURAL, REQUEST, approval, status::Plan};
use futures::TryStreamExt;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::view::{Detail, deleted, is_answered, view};

/// Not "capstan", whose fields an apply removes from a ManifestSet that is the member of a set.
const MANAGER: &str = "capstan-control";

pub fn manifest_sets() -> Resource {
    Resource::new(API_VERSION, KIND, PLURAL, true)
}

pub async fn list(cluster: &Cluster, namespace: String) -> Result<Vec<ManifestSet>> {
    let mut sets =
        match cluster.list_as::<ManifestSet>(&manifest_sets(), &Query { namespace, ..Query::default() }).await {
            // A cluster without the CRD has none.
            Err(error) if error.is_not_found() => Vec::new(),
            listed => listed?.items,
        };
    sets.sort_by_cached_key(|set| (set.metadata.namespace.clone(), set.metadata.name.clone()));
    Ok(sets)
}

/// One ManifestSet, with the caller's rights.
pub struct Handle {
    cluster: Cluster,
    name: SetName,
}

impl Handle {
    pub fn new(cluster: Cluster, set: &str, namespace: &str) -> Result<Self> {
        if set.is_empty() {
            return Err(Error::bad_request("set is required"));
        }
        let name = SetName::parse(set, if namespace.is_empty() { cluster.default_namespace() } else { namespace })?;
        Ok(Self { cluster, name })
    }

    pub async fn get(&self) -> Result<ManifestSet> {
        self.send(Request::get(self.path())).await
    }

    pub async fn reconcile(&self) -> Result<ManifestSet> {
        self.active().await?;
        self.patch(json!({"metadata": {"annotations": {REQUEST: request()}}})).await
    }

    pub async fn suspend(&self) -> Result<ManifestSet> {
        self.patch(json!({"spec": {"suspend": true}})).await
    }

    pub async fn resume(&self) -> Result<ManifestSet> {
        // A new generation is observed when its round begins. Only a request tells when that is over.
        self.patch(json!({"metadata": {"annotations": {REQUEST: request()}}, "spec": {"suspend": null}})).await
    }

    /// Also gives the caller's name.
    pub async fn approve(&self, id: &str) -> Result<(ManifestSet, String)> {
        self.waiting(&self.active().await?, id)?;
        let user = self.cluster.user().await?;
        let annotations = json!({APPROVE: approval(id, &user), REQUEST: request()});
        Ok((self.patch(json!({"metadata": {"annotations": annotations}})).await?, user))
    }

    /// What admission would say against an approval by the caller.
    pub async fn objection_to_approving(&self) -> Result<Option<String>> {
        let trial = json!({"metadata": {"annotations": {APPROVE: approval("0", &self.cluster.user().await?)}}});
        match self.send(self.patching(trial).query("dryRun", "All")).await {
            Err(error) if matches!(error.reason(), Reason::Forbidden | Reason::InvalidObject) => {
                Ok(Some(error.faults()[0].message.clone()))
            }
            tried => tried.map(|_| None),
        }
    }

    /// The plan of `set` that awaits approval. It must have this `id`, unless that is empty.
    pub fn waiting(&self, set: &ManifestSet, id: &str) -> Result<Plan> {
        let status = set.status();
        match status.plan.filter(|_| status.observed_generation == set.metadata.generation) {
            Some(plan) if id.is_empty() || plan.id == id => Ok(plan),
            None if id.is_empty() => Err(self.fault(Reason::NotFound, "has no plan that awaits approval").into()),
            waiting => {
                let instead = waiting.map_or("none does".into(), |plan| format!("{} does", plan.id));
                let fault = self.fault(Reason::StalePlan, format!("the plan {id} does not await approval; {instead}"));
                Err(fault.with_hint("Read the plan again.").into())
            }
        }
    }

    /// What becomes of `patched`: with `patience`, once the controller has answered all that it asks for.
    pub async fn follow(&self, patched: ManifestSet, patience: Option<Duration>) -> Result<v1::ManifestSet> {
        let Some(patience) = patience else { return Ok(view(&patched, Detail::Whole)) };
        let (namespace, fields) = (self.name.namespace().into(), format!("metadata.name={}", self.name.name()));
        let mut events = self.cluster.watch_as(&manifest_sets(), Query { namespace, fields, ..Query::default() });
        let (known, mut latest) = (patched.metadata.clone(), patched);
        let answered = async {
            loop {
                let set: Option<ManifestSet> = match events.try_next().await? {
                    Some(Event::Listed(mut sets)) => sets.pop(),
                    Some(Event::Changed(set)) => Some(set),
                    Some(Event::Deleted(_)) | None => None,
                };
                match set.filter(|set| set.metadata.uid == known.uid) {
                    Some(set) if is_answered(&set) => return Ok(view(&set, Detail::Whole)),
                    Some(set) => latest = set,
                    None => return Ok(deleted(&known)),
                }
            }
        };
        timeout(patience, answered).await.unwrap_or_else(|_| Err(self.unanswered(&latest).into()))
    }

    fn unanswered(&self, set: &ManifestSet) -> Fault {
        if set
            .status()
            .headline()
            .is_some_and(|it| it.status == "Unknown" && it.observed_generation == set.metadata.generation)
        {
            self.fault(Reason::TimedOut, "its round is still under way")
                .with_hint(format!("`capstan status --set {}` shows what it waits for.", self.name))
        } else {
            self.fault(Reason::TimedOut, "no controller has answered")
                .with_hint("The request stands. Check that a controller runs for its namespace and shard.")
        }
    }

    /// The ManifestSet, unless it is suspended.
    async fn active(&self) -> Result<ManifestSet> {
        let set = self.get().await?;
        if set.spec()?.suspend {
            let hint = format!("`capstan resume --set {}` lifts that.", self.name);
            return Err(self.fault(Reason::Locked, "is suspended").with_hint(hint).into());
        }
        Ok(set)
    }

    async fn patch(&self, patch: Value) -> Result<ManifestSet> {
        self.send(self.patching(patch)).await
    }

    fn patching(&self, patch: Value) -> Request {
        let request = Request::patch(self.path(), "application/merge-patch+json", patch.to_string().into());
        request.query("fieldManager", MANAGER)
    }

    async fn send(&self, request: Request) -> Result<ManifestSet> {
        let explain = |error: ApiError| match error.is_not_found() {
            true => {
                self.fault(Reason::NotFound, "does not exist").with_hint("`kubectl get manifestsets -A` lists them.")
            }
            false => Fault::from(error).about(self.reference()),
        };
        Ok(self.cluster.send(request).await.and_then(|response| response.json()).map_err(explain)?)
    }

    fn path(&self) -> String {
        manifest_sets().path(self.name.namespace(), self.name.name())
    }

    fn fault(&self, reason: Reason, message: impl Into<String>) -> Fault {
        Fault::new(reason, message).about(self.reference())
    }

    fn reference(&self) -> ObjectRef {
        let (namespace, name) = (self.name.namespace().into(), self.name.name().into());
        ObjectRef { api_version: API_VERSION.into(), kind: KIND.into(), namespace, name }
    }
}

/// A value for the annotation that no earlier request has had.
fn request() -> String {
    format!("{:.9}", Timestamp::now())
}
