//! A cluster in memory, which answers the rules' questions.

use std::{cell::RefCell, sync::Arc};

use capstan_kube::{
    ApiError, Cause, Resource,
    write::{WriteError, Written},
};
use capstan_object::{Desired, Id, SetName, Write, meta, receipt, schema::Model};
use capstan_state::inventory::{Inventory, Member, Role};
use serde_json::{Value, json};

use crate::decide::{
    live::{Live, Metadata},
    objects::{Objects, Resolved},
    question::{Collection, DryRun, Known, Listed, Outcome, Question, Read, Request, States},
    scope::{Consents, Method, Run, Scope},
    snapshot::Snapshot,
};

const CAPI: &str = "cluster.x-k8s.io/v1beta2";
/// A kind, its version, and whether it is namespaced.
const KINDS: &[(&str, &str, bool)] = &[
    ("ClusterRole", "rbac.authorization.k8s.io/v1", false),
    ("Cluster", CAPI, true),
    ("ClusterClass", CAPI, true),
    ("ConfigMap", "v1", true),
    ("CustomResourceDefinition", "apiextensions.k8s.io/v1", false),
    ("Deployment", "apps/v1", true),
    ("Endpoints", "v1", true),
    ("HorizontalPodAutoscaler", "autoscaling/v2", true),
    ("Job", "batch/v1", true),
    ("MachineDeployment", CAPI, true),
    ("MachineSet", CAPI, true),
    ("MetalTemplate", "infrastructure.cluster.x-k8s.io/v1beta2", true),
    ("Namespace", "v1", false),
    ("PersistentVolume", "v1", false),
    ("PersistentVolumeClaim", "v1", true),
    ("Pod", "v1", true),
    ("ReplicaSet", "apps/v1", true),
    ("ScaledObject", "keda.sh/v1alpha1", true),
    ("Secret", "v1", true),
    ("Service", "v1", true),
    ("ServiceAccount", "v1", true),
    ("StatefulSet", "apps/v1", true),
    ("ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1", false),
    ("Widget", "example.com/v1", true),
];

fn resource(kind: &str) -> Resource {
    let (_, version, namespaced) = KINDS.iter().find(|(known, ..)| *known == kind).unwrap();
    Resource::new(version, kind, &format!("{}s", kind.to_lowercase()), *namespaced)
}

pub fn set(name: &str) -> SetName {
    SetName::parse(name, "home").unwrap()
}

/// `Kind/name` in the namespace `a`, or `Kind/namespace/name`. The title is also its uid.
pub fn object(title: &str) -> Value {
    let (kind, rest) = title.split_once('/').unwrap();
    let ((namespace, name), resource) = (rest.split_once('/').unwrap_or(("a", rest)), resource(kind));
    let mut metadata = json!({"name": name, "uid": title, "resourceVersion": "7", "creationTimestamp": "2020"});
    if resource.namespaced {
        metadata["namespace"] = namespace.into();
    }
    json!({"apiVersion": resource.api_version(), "kind": kind, "metadata": metadata})
}

pub fn id(title: &str) -> Id {
    Id::of(&object(title))
}

pub fn refusal(code: u16, field: &str, message: &str) -> ApiError {
    let cause = Cause { field: field.into(), message: message.into(), ..Cause::default() };
    ApiError { code, message: message.into(), causes: vec![cause], ..ApiError::default() }
}

pub trait Build: Sized {
    /// Merges `more` into the object.
    fn with(self, more: Value) -> Self;
    fn owned(self, owner: &str, controller: bool) -> Self;
    fn written(self, manager: &str, fields: Value) -> Self;

    fn owned_by(self, owner: &str) -> Self {
        self.owned(owner, false)
    }

    fn controlled_by(self, owner: &str) -> Self {
        self.owned(owner, true)
    }

    fn marked(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    fn kept(self) -> Self {
        self.marked("capstan.dev/keep", "true")
    }

    /// Gives a workload this Pod spec.
    fn running(self, pod: Value) -> Self {
        self.with(json!({"spec": {"template": {"spec": pod}}}))
    }

    fn labelled(self, set: &SetName) -> Self {
        self.with(json!({"metadata": {"labels": {SetName::PART_OF: set.id()}}}))
            .marked(SetName::ANNOTATION, &set.to_string())
    }

    /// As Capstan has applied it for a set.
    fn of_set(self, name: &str) -> Self {
        self.labelled(&set(name)).written("capstan", json!({"f:data": {"f:key": {}}, "f:spec": {}}))
    }
}

fn push(object: &mut Value, list: &str, item: Value) {
    let items = meta::items(&object["metadata"][list]).iter().cloned().chain([item]).collect();
    object["metadata"][list] = items;
}

impl Build for Value {
    fn with(mut self, more: Value) -> Self {
        match more {
            Value::Object(map) => map.into_iter().for_each(|(key, value)| self[&key] = self[&key].take().with(value)),
            other => self = other,
        }
        self
    }

    fn owned(mut self, owner: &str, controller: bool) -> Self {
        let named = object(owner);
        let names =
            json!({"apiVersion": named["apiVersion"], "kind": named["kind"], "name": named["metadata"]["name"]});
        push(&mut self, "ownerReferences", names.with(json!({"uid": owner, "controller": controller})));
        self
    }

    fn written(mut self, manager: &str, fields: Value) -> Self {
        push(&mut self, "managedFields", json!({"manager": manager, "operation": "Apply", "fieldsV1": fields}));
        self
    }
}

type Server = fn(&DryRun) -> Option<WriteError>;

/// The set `home/ours`, and what is around it.
#[derive(Default)]
pub struct World {
    pub source: Vec<Value>,
    /// In the inventory, and in the cluster with the set's marks.
    pub members: Vec<Value>,
    /// In the inventory, and in the cluster just as they are. One without a uid is not in the cluster.
    pub recorded: Vec<Value>,
    /// In the cluster. One that Capstan wrote for a set is in that set's inventory.
    pub others: Vec<Value>,
    pub run: Run,
    pub method: Method,
    pub consents: Consents,
    pub selector: Option<&'static str>,
    /// The digest of the source that was last applied.
    pub applied: &'static str,
    /// Whether members that are as the source wants have receipts.
    pub receipts: bool,
    /// The kinds whose lists fail, and how.
    pub unlistable: Vec<(&'static str, u16)>,
    /// Refuses dry runs.
    pub server: Option<Server>,
    /// What has been asked.
    pub questions: RefCell<Vec<String>>,
}

impl World {
    fn cluster(&self) -> Vec<Value> {
        let members = self.members.iter().map(|member| member.clone().of_set("ours"));
        let rest = self.recorded.iter().chain(&self.others).filter(|object| !meta::text(object, "uid").is_empty());
        members.chain(rest.cloned()).collect()
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut objects = Objects::default();
        for (position, manifest) in self.source.iter().enumerate() {
            let mut body = manifest.clone().labelled(&set("ours"));
            meta::drop_server_fields(&mut body);
            let mut desired = Desired::of(body);
            desired.generated_name = crate::decide::objects::strip_hash(&desired.id.name).unwrap_or_default().into();
            let resource = resource(&desired.id.kind);
            objects.select(Resolved::new(position, desired, resource.into(), true));
        }
        let (cluster, mut inventory) = (self.cluster(), Inventory::default());
        inventory.source_digest = self.applied.into();
        for object in self.members.iter().chain(&self.recorded) {
            let (id, live) = (Id::of(object), object.clone().of_set("ours"));
            let receipt =
                objects.get(&id).filter(|_| self.receipts).and_then(|own| receipt::receipt(own.body(), &live));
            let api_version = object["apiVersion"].as_str().unwrap().into();
            inventory.members.insert(id, Member { api_version, role: Role::Object { receipt } });
        }
        let is_read =
            |object: &&Value| objects.contains(&Id::of(object)) || inventory.members.contains_key(&Id::of(object));
        let (run, method, consents) = (self.run, self.method, self.consents);
        let selector = self.selector.map(|text| text.parse().unwrap());
        Snapshot {
            scope: Scope { set: Some(set("ours")), run, method, consents, selector, ..Scope::default() },
            discovery: Arc::new(KINDS.iter().map(|(kind, ..)| resource(kind)).collect()),
            live: vec![cluster.iter().filter(is_read).map(live).collect()].into(),
            inventory,
            objects,
            ..Snapshot::default()
        }
    }

    /// What a rule decides once its questions are answered.
    pub fn ask<T>(&self, snapshot: &Snapshot, rule: impl Fn(&Snapshot) -> Known<T>) -> T {
        for _ in 0..100 {
            match rule(snapshot) {
                Ok(decided) => return decided,
                Err(questions) => questions.into_iter().for_each(|question| self.answer(snapshot, question)),
            }
        }
        panic!("the rule never decides: {:?}", self.questions.borrow());
    }

    fn answer(&self, snapshot: &Snapshot, question: Question) {
        let (answers, cluster) = (&snapshot.answers, self.cluster());
        let note = |verb: &str, what: &str| self.questions.borrow_mut().push(format!("{verb} {what}"));
        let list = |Collection { resource, namespace, .. }: &Collection| -> Listed<Value> {
            note("list", &resource.kind);
            if let Some((_, code)) = self.unlistable.iter().find(|(kind, _)| *kind == resource.kind) {
                return Err(refusal(*code, "", "no"));
            }
            let is_in = |object: &&Value| namespace.is_empty() || meta::text(object, "namespace") == namespace;
            Ok(cluster.iter().filter(|object| object["kind"] == resource.kind).filter(is_in).cloned().collect())
        };
        match question {
            Question::Read(Read::Object(_, id, number)) => {
                note("get", &id.kind);
                let found = cluster.iter().find(|object| Id::of(object) == id).map(live).map(Arc::new);
                answers.objects.put((id, number), Ok(found));
            }
            Question::Read(Read::Inventory(name)) => {
                let is_member =
                    |object: &&Value| SetName::of(object).as_ref() == Some(&name) && Metadata::of(object).delivered;
                let member = |object| (Id::of(object), Member { api_version: String::new(), role: Role::Hook });
                let mut inventory = Inventory::default();
                inventory.members = cluster.iter().filter(is_member).map(member).collect();
                answers.inventories.put(name.clone(), (name.name() != "hidden").then_some(inventory));
            }
            Question::Read(Read::Schema(resource)) => drop(answers.schemas.put(resource, None)),
            Question::Read(Read::List(collection)) => drop(answers.lists.put(collection.clone(), list(&collection))),
            Question::Read(Read::Metadata(collection)) => {
                let listed = list(&collection).map(|objects| objects.iter().map(Metadata::of).collect());
                answers.metadata.put(collection, listed);
            }
            Question::Read(Read::MayDelete(collection)) => {
                let allowed = self.unlistable.iter().all(|(kind, _)| *kind != collection.resource.kind);
                answers.may_delete.put(collection, allowed);
            }
            Question::DryRun(dry_run, states) => {
                note("try", &format!("{:?}", dry_run.request));
                answers.put_dry_run(dry_run.clone(), self.dry_run(snapshot, &dry_run, states));
            }
        }
    }

    fn dry_run(&self, snapshot: &Snapshot, dry_run: &DryRun, States { live, merged }: States) -> Outcome {
        if let Some(error) = self.server.and_then(|server| server(dry_run)) {
            return Err(error);
        }
        let written = |index: usize| {
            let write = Write { desired: &snapshot.objects.selected[index].desired, instruction: &dry_run.instruction };
            live.as_ref().map_or(write.desired.body.clone(), |live| write.predicted(live, &Model::inferred(live)))
        };
        let object = if let Request::Write(index) = dry_run.request { Some(written(index)) } else { merged };
        Ok(object.map(|object| Written { object, ..Written::default() }))
    }
}

fn live(object: &Value) -> Live {
    serde_json::from_str(&object.to_string()).unwrap()
}
