//! What is sent of the trees.

use std::sync::Arc;

use capstan_api::{
    Result,
    build::v1::{self, Extent, Manifest, OwnedManifests},
    reply,
};
use capstan_object::{delivery, redact};
use foldhash::{HashMap, HashSet};

use super::{
    limits, parallel, stand_in,
    trees::{self, first, same, scalars},
    walk::{Owner, Tree},
};
use crate::{faults::gather, object::Object, render::emit, session::limits::Budget};

const STALE: &str = "its chart has changed and has kept its version, and its reconcileStrategy is ChartVersion";

/// What makes two objects the same: a name, a namespace, a kind, a group and a cluster.
type Key<'a> = [&'a str; 5];

fn key<'a>(owner: &'a Owner, object: &'a Object) -> Key<'a> {
    let name = first([trees::name(object), object.text(&["metadata", "generateName"])]);
    [name, trees::namespace(object), object.text(&["kind"]), trees::group(object), &owner.declared.cluster]
}

/// The owners that are sent, each with the objects that are.
#[derive(Default)]
pub(super) struct Selection<'a>(Vec<(v1::Owner, Vec<&'a Object>)>);

/// An owner in the base and in the head, with the objects that can be compared.
struct Pair<'a> {
    owners: [Option<&'a Owner>; 2],
    objects: [Vec<&'a Object>; 2],
    is_touched: bool,
    /// Whether Flux will not notice its chart, and whether it has other changes.
    stale: Option<bool>,
}

impl<'a> Selection<'a> {
    pub fn add_whole(&mut self, tree: &'a Tree) {
        self.0.extend(tree.owners.iter().map(|owner| (describe(tree, owner), objects(tree, owner))));
    }

    pub fn add_differences(&mut self, trees: &'a [Tree; 2]) {
        let [base, head] = trees;
        let new = head.owners.iter().filter(|owner| !head.is_hidden_in(owner, base));
        let gone = base.owners.iter().filter(|it| head.get(&it.declared.id).is_none() && !base.is_hidden_in(it, head));
        let pairs = new.map(|it| [base.get(&it.declared.id), Some(it)]).chain(gone.map(|it| [Some(it), None]));
        let mut pairs: Vec<_> = pairs.map(|owners| Pair::new(trees, owners)).collect();
        let differing: HashSet<_> = pairs.iter().filter(|pair| pair.is_touched).flat_map(Pair::differing).collect();
        let names: HashSet<_> = differing.iter().map(|key| key[0]).collect();
        // The entry point is always sent, so that it is known whether there are several.
        let mut sent: HashSet<_> = head.owners.iter().take(1).map(|entry| &entry.declared.id).collect();
        for Pair { owners, objects, is_touched, .. } in &mut pairs {
            for (side, owner) in owners.iter().enumerate().filter_map(|(side, owner)| Some((side, (*owner)?))) {
                let may_differ =
                    |object: &Object| trees::name(object).is_empty() || names.contains(trees::name(object));
                objects[side].retain(|object| may_differ(object) && differing.contains(&key(owner, object)));
                if *is_touched || !objects[side].is_empty() || !owner.rendered.found.faults.is_empty() {
                    sent.extend(trees[side].lineage(owner).map(|above| &above.declared.id));
                }
            }
        }
        for side in [0, 1] {
            let mut found: HashMap<_, _> =
                pairs.iter_mut().filter_map(|it| Some((&it.owners[side]?.declared.id, it))).collect();
            for owner in trees[side].owners.iter().filter(|owner| sent.contains(&owner.declared.id)) {
                let Some(pair) = found.remove(&owner.declared.id) else { continue };
                let mut about =
                    v1::Owner { base: side == 0, touched: pair.is_touched, ..describe(&trees[side], owner) };
                match pair.stale.filter(|_| side == 1) {
                    Some(true) => about.notes.push(format!("{STALE}, so it is shown with the chart as it was")),
                    Some(false) => about.unnoticed = STALE.into(),
                    None => {}
                }
                self.0.push((about, std::mem::take(&mut pair.objects[side])));
            }
        }
    }

    #[tracing::instrument(name = "emit", skip_all)]
    pub fn emit(self, extent: Extent, json: bool) -> Result<(Vec<v1::Owner>, Vec<OwnedManifests>)> {
        let output = Budget::new(limits::BYTES);
        let manifest = |object: &&Object| {
            let mut manifest = emit::manifest(object, json, &output)?;
            if extent == Extent::Head {
                mark_unknown(object, &mut manifest);
            }
            Ok(manifest)
        };
        let written = parallel::map(parallel::cores(), &self.0, |(_, objects)| gather(objects.iter().map(manifest)));
        let parts = gather(written)?.into_iter().zip(0..).flat_map(|(manifests, owner)| {
            reply::batches(manifests).map(move |manifests| OwnedManifests { owner, manifests })
        });
        let parts = parts.collect();
        Ok((self.0.into_iter().map(|(owner, _)| owner).collect(), parts))
    }
}

impl<'a> Pair<'a> {
    fn new(trees: &'a [Tree; 2], owners: [Option<&'a Owner>; 2]) -> Self {
        let mut objects = [0, 1].map(|side| owners[side].map(|owner| objects(&trees[side], owner)).unwrap_or_default());
        // A set of a project that is not rendered has no other way to show what has changed.
        for side in [0, 1] {
            let has_faults =
                |id: &str| trees.iter().filter_map(|it| it.get(id)).any(|it| !it.rendered.found.faults.is_empty());
            let is_project = owners[side].is_some_and(|owner| !owner.rendered.found.declares.is_empty());
            let sets = trees[side].owners.iter().take_while(|it| is_project && it.declared.depth < 2).skip(1);
            objects[side].extend(sets.filter(|set| has_faults(&set.declared.id)).map(|set| &*set.declared.object));
        }
        let [Some(old), Some(new)] = owners else { return Self { owners, objects, is_touched: true, stale: None } };
        let mut stale = None;
        if let Some(applied) = &new.rendered.found.with_old_chart {
            let pairs = || applied.iter().zip(&objects[0]);
            let differs = applied.len() != objects[0].len() || !pairs().all(|(a, b)| same(&a.node, &b.node));
            stale = Some(differs);
            if differs {
                objects[1] = applied.iter().collect();
            }
        }
        // What one side lacks may be what it could not render.
        for (side, owner, other) in [(0, old, new), (1, new, old)] {
            if !other.rendered.found.faults.is_empty() {
                let known: HashSet<_> = objects[1 - side].iter().map(|object| key(other, object)).collect();
                objects[side].retain(|object| known.contains(&key(owner, object)));
            }
        }
        Self { owners, objects, is_touched: !Arc::ptr_eq(&old.rendered, &new.rendered), stale }
    }

    fn differing(&self) -> Vec<Key<'a>> {
        let keyed = |side: usize| {
            self.owners[side]
                .into_iter()
                .flat_map(move |it| self.objects[side].iter().map(|object| (key(it, object), *object)))
        };
        let mut old: HashMap<_, _> = keyed(0).collect();
        let changed = keyed(1).filter(|(key, new)| old.remove(key).is_none_or(|old| !same(&old.node, &new.node)));
        let changed: Vec<_> = changed.map(|(key, _)| key).collect();
        changed.into_iter().chain(old.into_keys()).collect()
    }
}

/// The objects of an owner. An entry point leaves its one declaration to that, if that renders itself.
fn objects<'a>(tree: &'a Tree, owner: &'a Owner) -> Vec<&'a Object> {
    let objects = owner.rendered.objects.iter().map(|object| &**object);
    match (&owner.rendered.objects[..], tree.owners.get(1)) {
        ([only], Some(next)) if owner.declared.parent.is_none() => {
            let is_repeated = next.rendered.objects.iter().any(|object| key(next, object) == key(owner, only));
            objects.filter(|_| !is_repeated).collect()
        }
        _ => objects.collect(),
    }
}

fn describe(tree: &Tree, Owner { declared, rendered }: &Owner) -> v1::Owner {
    let found = &rendered.found;
    let inputs = found.lookups.iter().filter_map(|(_, object)| object.as_ref()).filter(|it| !it.node.is_null());
    v1::Owner {
        id: format!("/{}", declared.id),
        object: Some(declared.object.reference()),
        origin: Some(declared.object.origin.clone()),
        parent: declared.parent.map(|place| format!("/{}", tree.owners[place].declared.id)).unwrap_or_default(),
        entry: trees::name(&tree.owners[0].declared.object).into(),
        cluster: declared.cluster.to_string(),
        tool: declared.kind.tool.into(),
        policy: Some(delivery::policy(declared.kind.tool, &declared.object.node.to_value())),
        faults: found.faults.clone(),
        notes: found.notes.iter().cloned().collect(),
        inputs: inputs.map(|object| object.reference()).collect(),
        charts: rendered.charts.clone(),
        files_touched: rendered.is_touched,
        sealed_values: found.sealed.clone(),
        release: found.release.clone(),
        ..v1::Owner::default()
    }
}

/// Adds the fields whose real values only a cluster has to those that hold a generated one.
fn mark_unknown(object: &Object, manifest: &mut Manifest) {
    let is_unknown = |text: &str| text.contains(stand_in::PREFIX) || text.contains(stand_in::CIPHERTEXT);
    scalars(&object.node, &mut |pointer, text| {
        let decoded = || redact::decode(text).filter(|_| object.is_secret()).and_then(|it| String::from_utf8(it).ok());
        if is_unknown(text) || decoded().is_some_and(|text| is_unknown(&text)) {
            manifest.fresh_fields.push(pointer.into());
        }
    });
}
