//! The health of live objects as it changes, with its root cause.

use std::{collections::HashMap, sync::Arc, time::Duration};

use capstan_kube::{ApiError, Cluster, Request, Resource};
use capstan_object::{
    health::{Checks, Facts, Health, Promise, Verdict, judge, trouble},
    is_built_in, meta, pod_template,
    redact::Scrubber,
};
use futures::{StreamExt, future::OptionFuture, stream::BoxStream};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::OnceCell, time::sleep};

use super::{
    cause,
    masks::Masks,
    trees::{Feed, Inspector, Trees, combine},
    watches::{State, Target, Watches},
};

/// How often the watched Pods of an unhealthy workload are looked through.
const POD_SCAN: Duration = Duration::from_millis(300);
/// Generated names keep at least this much of their owner's.
pub const NAME_PREFIX: usize = 40;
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

    /// Whether the latest verdict is that it is healthy.
    pub fn is_current(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.health == Health::Current)
    }

    /// The Pod that the latest verdict blames.
    pub fn culprit(&self) -> Option<&Value> {
        self.culprit.as_ref()
    }

    /// The latest reason, with the exit code and the warning Events of the Pod at fault, or else those of the object.
    pub async fn cause(self, masks: &Masks) -> String {
        let mut message =
            self.verdict.as_ref().map_or("it has not been read yet", |verdict| &verdict.message).to_owned();
        if let Some(cause::Suspect { name, exit_code: Some(code), .. }) = self.culprit().and_then(cause::suspect)
            && !message.contains("exited with code")
        {
            message += &format!("; container {name} last exited with code {code}");
        }
        for object in self.culprit().into_iter().chain(self.object()) {
            let warnings = cause::warnings(&self.monitor.cluster, object, &message).await;
            if !warnings.is_empty() {
                // That of a probe has the program's own output.
                let warnings = masks.of(object).await.scrub(warnings).await.join("; before that: ");
                return format!("{message}; last warning: {}", self.scrub(&warnings));
            }
        }
        message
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
        let earlier = self.culprit.take();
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
            } else if verdict.health == Health::Failed && self.resource.kind == "Job" {
                // A Job that gives up deletes the Pods that are still trying.
                self.culprit = earlier;
            }
        }
        Ok(Verdict { message: self.scrub(&verdict.message), ..verdict })
    }
}
