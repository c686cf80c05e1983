//! The objects of a source, placed in the cluster.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use capstan_kube::Resource;
use capstan_object::{Desired, Id, group_of, meta, receipt::Digest};
use serde_json::Value;

/// The kinds that scale another object, which each names in `spec.scaleTargetRef`.
const AUTOSCALERS: &[(&str, &str)] = &[("autoscaling", "HorizontalPodAutoscaler"), ("keda.sh", "ScaledObject")];
const HASH_LENGTH: usize = 10;

/// The object that an autoscaler scales.
pub fn scale_target(scaler: &Value) -> Id {
    let field = |key: &str, default| scaler["spec"]["scaleTargetRef"][key].as_str().unwrap_or(default);
    let (group, namespace) = (group_of(field("apiVersion", "apps/v1")), meta::text(scaler, "namespace"));
    Id::new(group, field("kind", "Deployment"), namespace, field("name", ""))
}

/// A desired object, with the resource through which it is written.
pub struct Resolved {
    /// The position of its manifest.
    pub position: usize,
    pub desired: Desired,
    pub resource: Arc<Resource>,
    /// Whether the cluster serves that already. If not, a CRD in the source brings it.
    pub served: bool,
    /// The digest of its body.
    pub digest: String,
    /// How many hooks of the same `generateName` come before it in the source.
    pub ordinal: usize,
}

impl Resolved {
    pub fn new(position: usize, desired: Desired, resource: Arc<Resource>, served: bool) -> Self {
        Self { position, digest: Digest::of(&desired.body), desired, resource, served, ordinal: 0 }
    }

    pub fn id(&self) -> &Id {
        &self.desired.id
    }

    pub fn body(&self) -> &Value {
        &self.desired.body
    }

    pub fn is_hook(&self) -> bool {
        self.desired.directives.hook.is_some()
    }
}

/// The objects of a source.
#[derive(Default)]
pub struct Objects {
    /// Those that the selector lets through, in order.
    pub selected: Vec<Resolved>,
    /// Whether some cannot be planned. They are still in the source, so nothing prunes them.
    pub faulty: bool,
    /// Every identity in the source, with its index in `selected` if it has one. A member wins over a hook.
    index: HashMap<Id, Option<usize>>,
    /// The index of each generated object, by its identity without the hash suffix.
    generated: HashMap<Id, usize>,
    autoscaled: HashSet<Id>,
    /// The identity, the ordinal and the digest of each object that the selector leaves out.
    left_out: HashSet<(Id, usize, String)>,
    members_left_out: HashSet<Id>,
    digest: OnceLock<String>,
}

impl Objects {
    /// Makes room for this many objects.
    pub fn reserve(&mut self, count: usize) {
        self.selected.reserve(count);
        self.index.reserve(count);
    }

    /// Notes that the source has an object, whether or not it is selected later.
    pub fn note(&mut self, id: Id) {
        self.index.entry(id).or_default();
    }

    /// Adds an object that the selector leaves out.
    pub fn leave_out(&mut self, desired: Desired, ordinal: usize) {
        self.members_left_out.extend(desired.directives.hook.is_none().then(|| desired.id.clone()));
        self.left_out.insert((desired.id, ordinal, Digest::of(&desired.body)));
    }

    /// Adds an object that the selector lets through.
    pub fn select(&mut self, object: Resolved) {
        let (id, index) = (object.id(), self.selected.len());
        let yields = object.is_hook() && self.get(id).is_some();
        if !object.desired.has_generate_name() && !yields {
            self.index.insert(id.clone(), Some(index));
        }
        if !object.desired.generated_name.is_empty() {
            self.generated.insert(Id { name: object.desired.generated_name.clone(), ..id.clone() }, index);
        }
        if AUTOSCALERS.iter().any(|(group, kind)| id.is(group, kind)) {
            self.autoscaled.insert(scale_target(object.body()));
        }
        self.selected.push(object);
    }

    /// The selected object of this identity.
    pub fn get(&self, id: &Id) -> Option<&Resolved> {
        Some(&self.selected[(*self.index.get(id)?)?])
    }

    /// Whether a hook has the name of a member.
    pub fn is_shared(&self, object: &Resolved) -> bool {
        object.is_hook() && self.get(object.id()).is_some_and(|other| !other.is_hook())
    }

    /// Whether the selector leaves out a member of this identity.
    pub fn is_left_out(&self, id: &Id) -> bool {
        self.members_left_out.contains(id)
    }

    /// Whether the source has the object, selected or not.
    pub fn contains(&self, id: &Id) -> bool {
        self.index.contains_key(id)
    }

    /// Every identity in the source.
    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.index.keys()
    }

    /// The CRD in the source that defines a resource.
    pub fn definition(&self, resource: &Resource) -> Option<&Resolved> {
        self.get(&definition_of(resource))
    }

    /// The generated object that replaces one with another hash suffix.
    pub fn successor(&self, id: &Id) -> Option<&Resolved> {
        let stem = Id { name: strip_hash(&id.name)?.into(), ..id.clone() };
        Some(&self.selected[*self.generated.get(&stem)?])
    }

    /// Whether an autoscaler in the source scales the object.
    pub fn is_autoscaled(&self, id: &Id) -> bool {
        self.autoscaled.contains(id)
    }

    /// The digest of the whole source, whatever its order and the selector.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| self.digest_with(self.left_out.iter().map(|(id, _, digest)| (id, digest))))
    }

    /// The digest of the selected objects alone.
    pub fn selected_digest(&self) -> String {
        if self.left_out.is_empty() { self.digest().into() } else { self.digest_with([]) }
    }

    fn digest_with<'a>(&'a self, more: impl IntoIterator<Item = (&'a Id, &'a String)>) -> String {
        let all = self.selected.iter().map(|object| (object.id(), &object.digest)).chain(more);
        Digest::of(&itertools::sorted(all.map(|(id, digest)| (id.to_string(), digest))).collect::<Vec<_>>())
    }
}

/// The CRD that would define a resource.
pub fn definition_of(resource: &Resource) -> Id {
    Id::new("apiextensions.k8s.io", "CustomResourceDefinition", "", &format!("{}.{}", resource.plural, resource.group))
}

/// The hash suffix at the start of a text, and what follows it.
pub fn split_hash(text: &str) -> Option<(&str, &str)> {
    text.split_at_checked(HASH_LENGTH).filter(|(hash, _)| hash.bytes().all(|byte| b"2456789bcdfghkmt".contains(&byte)))
}

/// A generated name without its suffix.
pub fn strip_hash(name: &str) -> Option<&str> {
    let (stem, suffix) = name.rsplit_once('-')?;
    split_hash(suffix).is_some_and(|(_, rest)| rest.is_empty()).then_some(stem)
}
