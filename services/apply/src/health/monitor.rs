//! The health of live objects as it changes, with its root cause.

use std::{collections::HashMap, sync::Arc, time::Duration};

use capstan_kube::{ApiError, Cluster, Query, Request, Resource};
use capstan_object::{
    health::{Checks, Facts, Health, Promise, Verdict, judge, trouble},
    is_built_in, meta, pod_template,
    redact::Scrubber,
};
use futures::{StreamExt, future::OptionFuture, stream::BoxStream};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::OnceCell,
    time::{Instant, sleep},
};

use super::{
    trees::{Feed, Inspector, Trees, combine},
    watches::{State, Target, Watches},
};

/// How often the watched Pods of an unhealthy workload are looked through.
const POD_SCAN: Duration = Duration::from_millis(300);
/// Generated names keep at least this much of their owner's.
const NAME_PREFIX: usize = 40;
/// The time for finding the last warning, which is often looked for after the deadline.
const EVENT_SEARCH: Duration = Duration::from_secs(3);
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

/// Judges the objects of one call.
pub struct Monitor {
    cluster: Cluster,
    pub watches: Watches,
    trees: Trees,
    checks: Arc<Checks>,
    promises: Mutex<HashMap<Resource, Arc<OnceCell<Promise>>>>,
    /// When this call began to change things. A Pod that was failing before may yet be mended by that.
    changes_since: Option<Timestamp>,
}

/// The health of one object over time.
pub struct Observer<'a> {
    monitor: &'a Monitor,
    resource: Resource,
    hook: bool,
    states: BoxStream<'a, Result<State, ApiError>>,
    /// The latest state, once there is one.
    state: Option<State>,
    verdict: Option<Verdict>,
    /// The Pod that the verdict blames.
    culprit: Option<Value>,
    /// For an object of Cluster API, where its tree is judged.
    tree: Option<Feed>,
}

impl Monitor {
    pub fn new(
        cluster: &Cluster,
        watches: Watches,
        inspector: Inspector,
        checks: Arc<Checks>,
        changes_since: Option<Timestamp>,
    ) -> Self {
        Self {
            cluster: cluster.with_deadline(None),
            watches,
            trees: Trees::new(inspector),
            checks,
            promises: Mutex::default(),
            changes_since,
        }
    }

    /// Whether objects of a kind can be anything but healthy while they exist.
    pub fn has_health(&self, group: &str, kind: &str) -> bool {
        self.checks.judges(group, kind)
    }

    /// Follows an object, from `known` if its state is at hand.
    pub fn observe(&self, target: Target, known: State, hook: bool) -> Observer<'_> {
        let resource = target.resource.clone();
        let states = self.watches.follow(target, known.as_deref(), !self.has_health(&resource.group, &resource.kind));
        Observer {
            monitor: self,
            resource,
            hook,
            states,
            state: known.map(Some),
            verdict: None,
            culprit: None,
            tree: None,
        }
    }

    async fn facts(&self, resource: &Resource, object: &Value, hook: bool) -> Result<Facts, ApiError> {
        let mut facts = Facts { hook, ..Facts::default() };
        if !is_built_in(&resource.group) {
            let cell = self.promises.lock().entry(resource.clone()).or_default().clone();
            facts.promise = cell.get_or_try_init(|| self.promise(resource, object)).await?.clone();
        } else if resource.kind == "PersistentVolumeClaim"
            && object["status"]["phase"] != "Bound"
            && let Some(class) = object["spec"]["storageClassName"].as_str()
        {
            let classes = Resource::new("storage.k8s.io/v1", "StorageClass", "storageclasses", false);
            let class = self.cluster.get(&classes, "", class).await.ok().flatten();
            facts.binds_late = class.is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer");
        }
        Ok(facts)
    }

    async fn promise(&self, resource: &Resource, object: &Value) -> Result<Promise, ApiError> {
        let definitions =
            Resource::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", false);
        match self.cluster.get(&definitions, "", &format!("{}.{}", resource.plural, resource.group)).await {
            Ok(definition) => {
                let mut versions = definition.iter().filter_map(|found| found["spec"]["versions"].as_array()).flatten();
                let version = versions.find(|version| version["name"] == *resource.version);
                Ok(version.map(|version| Promise::of(&version["additionalPrinterColumns"])).unwrap_or_default())
            }
            // Whoever may not read the CRD still sees the names of its columns.
            Err(error) if error.is_forbidden() => {
                let field = |name: &str| meta::text(object, name);
                let request = Request::get(resource.path(field("namespace"), field("name"))).accept(TABLE);
                Ok(Promise::of(&self.cluster.send(request).await?.json::<Value>()?["columnDefinitions"]))
            }
            Err(error) => Err(error),
        }
    }

    /// The Pods and ReplicaSets that are named after a workload.
    async fn near(&self, workload: &Value) -> Vec<Arc<Value>> {
        let (namespace, name) = (meta::text(workload, "namespace"), meta::text(workload, "name"));
        let prefix = &name[..name.floor_char_boundary(NAME_PREFIX)];
        let mut near = self.watches.named(&Resource::new("v1", "Pod", "pods", true), namespace, prefix, false).await;
        if workload["kind"] == "Deployment" && !near.is_empty() {
            let sets = Resource::new("apps/v1", "ReplicaSet", "replicasets", true);
            near.extend(self.watches.named(&sets, namespace, prefix, true).await);
        }
        near
    }

    fn predates_changes(&self, pod: &Value) -> bool {
        let created = pod["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        created.zip(self.changes_since).is_some_and(|(created, since)| created.as_second() < since.as_second())
    }

    async fn last_warning(&self, object: &Value) -> Option<String> {
        let metadata = &object["metadata"];
        let query = Query {
            namespace: metadata["namespace"].as_str().unwrap_or("default").into(),
            fields: format!("type=Warning,involvedObject.uid={}", metadata["uid"].as_str()?),
            ..Query::default()
        };
        let cluster = self.cluster.with_deadline(Some(Instant::now() + EVENT_SEARCH));
        let events = cluster.list(&Resource::new("v1", "Event", "events", true), &query).await.ok()?.items;
        let time = |event: &&Value| {
            let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
            times.iter().find_map(|path| event.pointer(path)?.as_str()?.parse::<Timestamp>().ok())
        };
        let last = events.iter().max_by_key(time)?;
        Some(format!("{}: {}", last["reason"].as_str().unwrap_or("Warning"), last["message"].as_str()?.trim()))
    }
}

impl Observer<'_> {
    /// The object's health: first as it is, then whenever it differs.
    pub async fn next(&mut self) -> Verdict {
        let mut judge_first = self.verdict.is_none() && self.state.is_some();
        loop {
            let verdict = self.step(std::mem::take(&mut judge_first)).await;
            let verdict = verdict.unwrap_or_else(|error| Verdict::new(Health::Unknown, error.message));
            if self.verdict.replace(verdict.clone()).as_ref() != Some(&verdict) {
                return verdict;
            }
        }
    }

    /// The latest reason, with the last warning event of the Pod at fault or of the object.
    pub async fn cause(self) -> String {
        let message = self.verdict.as_ref().map_or("it has not been read yet", |verdict| &verdict.message);
        for object in self.culprit.iter().chain(self.state.iter().flatten().map(AsRef::as_ref)) {
            if let Some(warning) = self.monitor.last_warning(object).await {
                return format!("{message}; last warning: {}", self.scrub(&warning));
            }
        }
        message.into()
    }

    /// A controller's message may repeat the secret values that it was given.
    fn scrub(&self, message: &str) -> String {
        Scrubber::of(self.object().filter(|_| !message.is_empty())).scrub(message)
    }

    fn object(&self) -> Option<&Value> {
        self.state.as_ref()?.as_deref()
    }

    async fn step(&mut self, judge_first: bool) -> Result<Verdict, ApiError> {
        if !judge_first {
            let health = self.verdict.as_ref().map(|verdict| verdict.health);
            let scan = health == Some(Health::Unknown)
                || health != Some(Health::Current) && self.object().and_then(pod_template).is_some();
            tokio::select! {
                Some(state) = self.states.next() => self.state = Some(state.inspect_err(|_| self.state = None)?),
                Some(Ok(())) = OptionFuture::from(self.tree.as_mut().map(Feed::changed)) => {}
                () = sleep(POD_SCAN), if scan && self.state.is_some() => {}
            }
        }
        let Some(object) = self.state.clone().flatten() else {
            return Ok(Verdict::new(Health::Missing, "it is not in the cluster"));
        };
        let facts = self.monitor.facts(&self.resource, &object, self.hook).await?;
        let mut verdict = judge(&object, &facts, &self.monitor.checks);
        self.culprit = None;
        // A rule of the user's own comes first.
        let ruled = self.monitor.checks.has_rule(&self.resource.group, &self.resource.kind);
        self.tree =
            if ruled || verdict.health == Health::Terminating { None } else { self.monitor.trees.feed(&object) };
        if let Some(feed) = &mut self.tree {
            _ = feed.wait_for(Option::is_some).await;
            verdict = combine(verdict, &object, &feed.borrow_and_update());
        }
        if matches!(verdict.health, Health::InProgress | Health::Failed) && pod_template(&object).is_some() {
            let near = self.monitor.near(&object).await;
            if let Some(trouble) = trouble(&object, &near.iter().map(AsRef::as_ref).collect::<Vec<_>>()) {
                verdict.message = format!("{}; {}", verdict.message, trouble.message);
                if trouble.certain && !self.monitor.predates_changes(trouble.pod) {
                    verdict.health = Health::Failed;
                }
                self.culprit = Some(trouble.pod.clone());
            }
        }
        Ok(Verdict { message: self.scrub(&verdict.message), ..verdict })
    }
}
