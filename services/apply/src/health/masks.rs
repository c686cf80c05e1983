//! Takes a set's secret values out of what its Pods have printed.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use capstan_api::{blocking, build::v1::Manifest};
use capstan_kube::{Cluster, Resource};
use capstan_object::{
    Desired, Id, meta,
    redact::{self, MASK, Scrubber},
    references,
};
use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::OnceCell, time::Instant};

/// The time for reading the live Secrets, which is often after the deadline.
const READING: Duration = Duration::from_secs(5);

/// What knows the secret values of one run. It reads nothing until it is asked.
pub struct Masks {
    cluster: Cluster,
    manifests: Arc<[Manifest]>,
    /// The members that are Secrets. Their live values may be older or newer than the source's.
    members: Vec<Id>,
    of_source: OnceCell<Arc<Vec<Scrubber>>>,
    live: Mutex<HashMap<Id, Arc<OnceCell<Arc<Value>>>>>,
}

/// The values that one Pod may know.
#[derive(Clone)]
pub struct Mask(Arc<Vec<Scrubber>>, Arc<Scrubber>);

impl Masks {
    pub fn new(cluster: &Cluster, manifests: Arc<[Manifest]>, members: Vec<Id>) -> Self {
        Self { cluster: cluster.clone(), manifests, members, of_source: OnceCell::new(), live: Mutex::default() }
    }

    /// The source's values, and as far as the caller may read them those of the Secrets that `object` names, and of the
    /// members beside it.
    pub async fn of(&self, object: &Value) -> Mask {
        let beside = self.members.iter().filter(|id| id.namespace == meta::text(object, "namespace")).cloned();
        let ids: BTreeSet<_> = references(object).into_iter().filter(Id::is_secret).chain(beside).collect();
        let live = join_all(ids.into_iter().map(|id| self.read(id)).collect::<Vec<_>>()).await;
        let manifests = self.manifests.clone();
        let of_source =
            self.of_source.get_or_init(async || blocking(move || of_source(&manifests)).await.unwrap_or_default());
        Mask(of_source.await.clone(), Arc::new(live.iter().flatten().flat_map(|secret| values(secret)).collect()))
    }

    async fn read(&self, id: Id) -> Option<Arc<Value>> {
        let cell = self.live.lock().entry(id.clone()).or_default().clone();
        let cluster = self.cluster.with_deadline(Some(Instant::now() + READING));
        // One that is not there yet is looked for again.
        let read = async || {
            cluster.get(&Resource::secrets(), &id.namespace, &id.name).await.ok().flatten().map(Arc::new).ok_or(())
        };
        cell.get_or_try_init(read).await.ok().cloned()
    }
}

impl Mask {
    pub async fn scrub(&self, lines: Vec<String>) -> Vec<String> {
        let (Self(of_source, live), count) = (self.clone(), lines.len());
        let scrub = move || of_source.iter().chain([&*live]).fold(lines, |lines, scrubber| scrubber.scrub_all(lines));
        blocking(scrub).await.unwrap_or_else(|_| vec![MASK.into(); count])
    }
}

fn of_source(manifests: &[Manifest]) -> Arc<Vec<Scrubber>> {
    let has_secrets = |manifest: &&Manifest| {
        manifest.object.as_ref().is_some_and(|object| Id::from(object).is_secret())
            || !manifest.sensitive_fields.is_empty()
            || manifest.text.contains(meta::SENSITIVE)
    };
    let bodies =
        manifests.iter().filter(has_secrets).filter_map(|manifest| Some(Desired::new(manifest, "", None).ok()?.body));
    let bodies: Vec<_> = bodies.collect();
    let marked = bodies.iter().filter(|body| meta::annotation(body, meta::SENSITIVE).is_some());
    let data = bodies.iter().filter(|body| Id::of(body).is_secret()).flat_map(values).collect();
    Arc::new([data].into_iter().chain(marked.map(|body| Scrubber::of([body]))).collect())
}

/// The values of a Secret, and each of their lines, since a log is masked line by line.
fn values(secret: &Value) -> Vec<Vec<u8>> {
    let data = secret["data"].as_object().into_iter().flat_map(|data| data.values());
    let with_lines = |value: Vec<u8>| {
        let lines = value.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let lines: Vec<_> =
            lines.filter(|line| *line != value && line.iter().any(u8::is_ascii_alphanumeric)).map(Vec::from).collect();
        lines.into_iter().chain([value])
    };
    data.filter_map(|value| redact::decode(value.as_str()?)).flat_map(with_lines).collect()
}
