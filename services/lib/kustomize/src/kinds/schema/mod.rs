//! The schema that decides each kind's scope and how patches merge its lists.

mod builtin;
pub(crate) mod hints;
pub(crate) mod shape;

use std::sync::{
    LazyLock, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use capstan_yaml::Node;

use self::shape::Schema;

static BUILTIN: LazyLock<Schema> = LazyLock::new(|| schema_of(&[&builtin::add_kubernetes]));

/// A schema of several sources, of which a later one wins.
fn schema_of(sources: &[&dyn Fn(&mut Schema)]) -> Schema {
    let mut schema = Schema::default();
    sources.iter().for_each(|add| add(&mut schema));
    builtin::add_kustomization(&mut schema);
    schema
}

/// The schema of a build.
///
/// In kustomize, the first `openapi` field that is met decides it from then on, and the built-in schema stays beside a
/// custom one only if it was needed before. So a build with such a field below its top starts again, in order.
#[derive(Default)]
pub(crate) struct Schemas {
    /// Set by the first `openapi` field; `None` inside if that names the built-in schema.
    chosen: OnceLock<Option<Schema>>,
    ordered: bool,
    needs_order: AtomicBool,
    merged: AtomicBool,
    met_unknown_kind: AtomicBool,
}

impl Schemas {
    pub(crate) fn ordered() -> Self {
        Self { ordered: true, ..Self::default() }
    }

    pub(crate) fn is_ordered(&self) -> bool {
        self.ordered
    }

    pub(crate) fn needs_order(&self) -> bool {
        self.needs_order.load(Relaxed)
    }

    fn note(&self, flag: &AtomicBool) {
        if self.ordered {
            flag.store(true, Relaxed);
        }
    }

    fn custom(&self) -> Option<&Schema> {
        self.chosen.get()?.as_ref()
    }

    pub(crate) fn for_merge(&self) -> &Schema {
        self.note(&self.merged);
        self.custom().unwrap_or_else(|| &BUILTIN)
    }

    pub(crate) fn is_cluster_scoped(&self, api_version: &str, kind: &str) -> bool {
        builtin::is_cluster_scoped(api_version, kind).unwrap_or_else(|| {
            self.note(&self.met_unknown_kind);
            self.custom()
                .is_some_and(|schema| schema.namespaced.get(&(api_version.into(), kind.into())) == Some(&false))
        })
    }

    pub(crate) fn is_chosen(&self) -> bool {
        self.chosen.get().is_some()
    }

    /// Asks for the build to start again, in order.
    pub(crate) fn demand_order(&self) {
        self.needs_order.store(true, Relaxed);
    }

    /// Settles on the schema in an OpenAPI `document`, or on the built-in one.
    pub(crate) fn choose(&self, document: Option<&Node>) {
        let schema = document.map(|document| {
            let custom = |schema: &mut Schema| schema.add_document(document);
            match (self.merged.load(Relaxed), self.met_unknown_kind.load(Relaxed)) {
                (true, _) => schema_of(&[&builtin::add_kubernetes, &custom]),
                (false, true) => schema_of(&[&custom, &builtin::add_kubernetes]),
                (false, false) => schema_of(&[&custom]),
            }
        });
        self.chosen.get_or_init(|| schema);
    }
}

/// Whether a kind is one of Kubernetes' own that have no namespace, as far as kustomize knows them.
pub fn is_cluster_scoped(api_version: &str, kind: &str) -> bool {
    builtin::is_cluster_scoped(api_version, kind) == Some(true)
}
