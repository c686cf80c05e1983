//! Makes the request that answers one question.

use std::sync::Arc;

use capstan_api::{blocking, plan::v1::Retry};
use capstan_kube::{Cluster, Query, Request, Resource, write::Writer};
use capstan_object::{Write, schema::Document};
use capstan_state::inventory::Inventory;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{live, memo::Memo};
use crate::decide::{
    live::Metadata,
    question::{self, Collection, DryRun, Listed, Outcome, Question, Read, States},
    snapshot::Snapshot,
};

/// Takes the news of each dry run that is made again.
pub type Retries = tokio::sync::mpsc::UnboundedSender<Retry>;

/// Answers the questions of one plan, and each read once.
pub struct Answerer {
    cluster: Cluster,
    reads: Memo<Read, ()>,
    /// By API version.
    documents: Memo<String, Option<Arc<Document>>>,
    retries: Retries,
}

impl Answerer {
    pub fn new(cluster: Cluster, retries: Retries) -> Self {
        Self { cluster, reads: Memo::default(), documents: Memo::default(), retries }
    }

    /// Adds the answer to the snapshot.
    pub async fn answer(&self, snapshot: &Snapshot, question: Question) {
        match question {
            Question::Read(read) => self.reads.get(read.clone(), Box::pin(self.read(snapshot, read))).await,
            Question::DryRun(dry_run, states) => {
                let outcome = self.dry_run(snapshot, &dry_run, states).await;
                snapshot.answers.put_dry_run(dry_run, outcome);
            }
        }
    }

    async fn read(&self, snapshot: &Snapshot, read: Read) {
        let (cluster, answers) = (&self.cluster, &snapshot.answers);
        match read {
            Read::Object(resource, id, number) => {
                let reading = live::get(cluster, &resource, &id).await;
                answers.objects.put((id, number), reading);
            }
            Read::Inventory(set) => {
                let inventory = Inventory::read(cluster, &set).await;
                answers.inventories.put(set, inventory.ok().map(Option::unwrap_or_default));
            }
            Read::Schema(resource) => {
                let document = self.documents.get(resource.api_version(), document(cluster, &resource)).await;
                let model = document.and_then(|document| document.model(&resource.group, &resource.kind));
                answers.schemas.put(resource, model);
            }
            Read::List(collection) => {
                let (namespace, labels) = (collection.namespace.clone(), collection.labels.clone());
                let query = Query { namespace, labels, ..Query::default() };
                let list = cluster.list(&collection.resource, &query).await;
                answers.lists.put(collection, list.map(|list| list.items));
            }
            Read::Metadata(collection) => {
                let list = self.metadata(&collection).await;
                answers.metadata.put(collection, list);
            }
            Read::MayDelete(collection) => {
                let allowed = cluster.allows("delete", &collection.resource, &collection.namespace, "").await;
                answers.may_delete.put(collection, allowed.unwrap_or(false));
            }
        }
    }

    async fn metadata(&self, Collection { resource, namespace, .. }: &Collection) -> Listed<Metadata> {
        // One kind whose webhook or server is down must not hold up every delete in the cluster.
        let query = Query { namespace: namespace.clone(), metadata_only: true, once: true, ..Query::default() };
        let list = match self.cluster.list_as::<Partial>(resource, &query).await {
            Err(error) if error.is_passing() && !error.is_webhook_down() => {
                self.cluster.list_as(resource, &Query { once: false, ..query }).await
            }
            outcome => outcome,
        };
        let of_kind = |Partial(mut metadata)| {
            metadata.name_kind(resource);
            metadata
        };
        Ok(list?.items.into_iter().map(of_kind).collect())
    }

    async fn dry_run(&self, snapshot: &Snapshot, dry_run: &DryRun, States { live, merged }: States) -> Outcome {
        let DryRun { request, instruction, attempt } = dry_run;
        let object = match request {
            question::Request::Write(index) | question::Request::Merged(index) | question::Request::Create(index) => {
                snapshot.objects.selected[*index].desired.reference()
            }
            question::Request::Delete(id, api_version) => id.reference(api_version),
        };
        let retries = self.retries.clone();
        let writer = Writer::new(&self.cluster).on_retry(move |error, _| {
            retries.send(Retry { object: Some(object.clone()), message: error.message.clone() }).ok();
        });
        let writer = if attempt.patient { writer } else { writer.once() };
        let write = |index: &usize| Write { desired: &snapshot.objects.selected[*index].desired, instruction };
        match request {
            question::Request::Write(index) => writer.dry_run(&write(index), live.as_deref()).await.map(Some),
            question::Request::Merged(index) => {
                let (live, merged) = (live.unwrap_or_default(), merged.unwrap_or_default());
                writer.dry_run_merged(&write(index), &live, &merged).await.map(Some)
            }
            question::Request::Create(index) => writer.dry_run_as_new(&write(index)).await,
            question::Request::Delete(id, api_version) => {
                writer.dry_run_delete(&id.reference(api_version), instruction).await.map(|()| None)
            }
        }
    }
}

/// An item of a list of metadata. Its field sets, which are most of its size, are passed over.
struct Partial(Metadata);

impl<'de> Deserialize<'de> for Partial {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Fields,
        }
        #[derive(Deserialize)]
        struct Fields {
            #[serde(default, rename = "managedFields")]
            entries: Vec<Entry>,
            #[serde(flatten)]
            rest: serde_json::Map<String, Value>,
        }
        #[derive(Deserialize)]
        struct Entry {
            #[serde(default)]
            manager: String,
        }
        let Fields { entries, mut rest } = Object::deserialize(deserializer)?.metadata;
        rest.insert(
            "managedFields".into(),
            entries.into_iter().map(|entry| json!({"manager": entry.manager})).collect(),
        );
        Ok(Self(Metadata::of(&Value::from_iter([("metadata", rest)]))))
    }
}

/// What the server publishes about the API version of `resource`.
pub async fn document(cluster: &Cluster, resource: &Resource) -> Option<Arc<Document>> {
    let collection = resource.path("", "");
    let (version, _) = collection.rsplit_once('/')?;
    let path = format!("/openapi/v3{version}");
    let read = async {
        let response = cluster.send(Request::get(&path)).await.ok()?;
        Some(Arc::new(blocking(move || response.json::<Document>()).await.ok()?.ok()?))
    };
    cluster.recent(&path, read).await
}
