//! What stays in the cluster whatever the guard says, and what that needs.

use std::collections::{BTreeMap, HashMap, HashSet};

use capstan_object::{Id, Reference, names_nothing, needs};

use crate::decide::{
    live::Live,
    objects::definition_of,
    scope::{Extent, Run},
    snapshot::Snapshot,
};

/// Which objects need which, by the kind, the name and the namespace of the needed one.
#[derive(Default)]
pub struct Needs(BTreeMap<(String, String, String), Vec<Need>>);

struct Need {
    reference: Reference,
    of: Id,
}

impl Needs {
    pub fn add(&mut self, of: &Id, references: impl IntoIterator<Item = Reference>) {
        for reference in references {
            let key = (reference.kind.clone(), reference.name.clone(), reference.namespace.clone());
            self.0.entry(key).or_default().push(Need { reference, of: of.clone() });
        }
    }

    pub fn add_live(&mut self, live: &Live) {
        if !names_nothing(&live.metadata.id) {
            self.add(&live.metadata.id, needs(&live.parse()));
        }
    }

    /// The other objects that need this one.
    pub fn of<'a>(&'a self, id: &'a Id) -> impl Iterator<Item = &'a Id> {
        let from = (id.kind.clone(), id.name.clone(), id.namespace.clone());
        let needs = (!self.0.is_empty()).then(|| self.0.range(from..).flat_map(|(_, needs)| needs));
        let is_near = |need: &&Need| {
            let Reference { kind, name, namespace, .. } = &need.reference;
            *kind == id.kind && *name == id.name && (id.namespace.is_empty() || *namespace == id.namespace)
        };
        let near = needs.into_iter().flatten().take_while(is_near);
        near.filter(move |need| need.reference.matches(id) && need.of != *id).map(|need| &need.of)
    }
}

/// The objects of the source, and the members that no prune is planned for.
pub struct Staying {
    pub(super) needs: Needs,
    /// The members that were to go, and are kept. Besides what they need, they keep what they own.
    pub(super) kept: Vec<Id>,
    /// The members that a prune is planned for.
    pub(super) leaving: HashSet<Id>,
}

impl Staying {
    /// `written` has what the objects that this apply writes will need afterwards.
    pub fn new(snapshot: &Snapshot, written: &HashMap<Id, Vec<Reference>>, leaving: HashSet<Id>) -> Self {
        let Snapshot { scope, objects, discovery, .. } = snapshot;
        let (mut needs, mut kept, mut containers) = (Needs::default(), Vec::new(), HashSet::new());
        // The source of a destroy is its hooks, which go with the set.
        let in_source = if scope.run == Run::Apply { itertools::sorted(objects.ids()).collect() } else { Vec::new() };
        for id in in_source {
            let definition = discovery.preferred(&id.group, &id.kind).map(definition_of);
            let around = definition.into_iter().chain([Id::new("", "Namespace", "", &id.namespace)]);
            needs.add(id, around.filter(|container| containers.insert(container.clone())).map(Reference::from));
            let selected = objects.get(id);
            if selected.is_some_and(|object| object.is_hook()) {
                continue;
            }
            needs.add(id, selected.into_iter().flat_map(|object| capstan_object::needs(object.body())));
            match (written.get(id), snapshot.live.found(id)) {
                (Some(after), _) => needs.add(id, after.iter().cloned()),
                // A recheck may come before the write that the plan has reckoned with.
                (None, Some(live)) if selected.is_none() || scope.extent != Extent::Recheck => needs.add_live(live),
                (None, _) => {}
            }
        }
        let others = snapshot.departed().filter(|(id, _)| !leaving.contains(id));
        for live in others.filter_map(|(id, _)| snapshot.live.found(id)).filter(|live| !live.metadata.terminating) {
            needs.add_live(live);
            if scope.selector.is_none() || scope.selects(&live.parse()) {
                kept.push(live.metadata.id.clone());
            }
        }
        Self { needs, kept, leaving }
    }
}
