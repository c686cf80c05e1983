//! A request that destroys something.

use std::{collections::HashSet, sync::Arc};

use capstan_object::{
    Id, cluster_of,
    loss::{self, Claims, Narrowing},
    meta,
};
use serde_json::Value;

use crate::decide::live::Metadata;

/// The ways in which an apply destroys something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A member is deleted, since it has left the source or its set is destroyed.
    Prune,
    /// An object is deleted and made again, since a field of it cannot change.
    Recreate,
    /// A hook's object is deleted before it runs again.
    Rerun,
    /// A hook's object is deleted when it has run.
    CleanUp,
    /// An update makes Kubernetes delete claims or drop stored fields.
    Update,
}

/// A delete or an update, with all that the guard needs to know of its object.
#[derive(Clone)]
pub struct Removal {
    pub route: Route,
    pub object: Metadata,
    /// Why the request loses data, going by the object alone.
    pub loss: Option<&'static str>,
    /// The claims that the object's controller deletes.
    pub claims: Option<Claims>,
    pub narrowings: Arc<[Narrowing]>,
    /// The Cluster that the object says it is a part of.
    pub cluster: Option<Id>,
    /// Whether it is a CRD with no served version, whose objects therefore cannot be listed.
    pub unserved: bool,
    /// Set when the removal is judged again, just before it is carried out.
    pub foreseen: Option<Foreseen>,
}

/// What the plan knew that a removal destroys.
#[derive(Clone, Default)]
pub struct Foreseen {
    pub items: HashSet<String>,
    /// Whether the apply has made the object, so that nothing as new as that is unforeseen.
    pub made_by_apply: bool,
}

impl Removal {
    /// The delete of an object.
    pub fn new(object: &Value, route: Route) -> Self {
        let metadata = Metadata::of(object);
        let is_served = |version: &Value| version["served"] == true;
        Self {
            route,
            loss: loss::holds_data(object),
            claims: Claims::of_delete(object),
            narrowings: Arc::default(),
            cluster: cluster_of(object),
            unserved: metadata.id.is_crd() && !meta::items(&object["spec"]["versions"]).iter().any(is_served),
            foreseen: None,
            object: metadata,
        }
    }

    /// An update, if it may destroy something.
    pub fn of_update(live: &Value, after: &Value) -> Option<Self> {
        let (claims, narrowings) = (Claims::of_update(live, after), Narrowing::of_update(live, after));
        (claims.is_some() || !narrowings.is_empty()).then(|| Self {
            loss: claims.as_ref().map(|_| "deletes the claims of the Pods that it no longer has"),
            claims,
            narrowings: narrowings.into(),
            ..Self::new(live, Route::Update)
        })
    }

    /// Whether other objects can go because of it. What is being deleted already takes nothing on our account.
    pub(super) fn reaches_others(&self) -> bool {
        let exists = !self.object.uid.is_empty() && !self.object.terminating;
        exists && (self.route != Route::Update || self.claims.is_some())
    }
}
