//! A declaration, and what its source renders to.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use capstan_api::{Fault, Result, build::v1::Extent};

use super::{
    index::Known,
    kinds::Kind,
    remotes::Revision,
    run::{Findings, Run},
    trees::{same, scalars},
    view::View,
    world::World,
};
use crate::{object::Object, pipeline::scrubbed};

/// More faults than anyone reads are left out.
const MOST_FAULTS: usize = 20;

/// A declaration, at its place in a tree.
#[derive(Clone)]
pub(super) struct Declared {
    /// The same in both revisions.
    pub id: Arc<str>,
    pub kind: &'static Kind,
    pub object: Arc<Object>,
    /// The cluster that it is in, and the one that its objects are for.
    pub home: Arc<str>,
    pub cluster: Arc<str>,
    /// The place of the owner through which it was reached.
    pub parent: Option<usize>,
    pub depth: u64,
}

/// A render depends on its declaration, its lookups and its files, and on nothing else.
pub(super) struct Rendered {
    declaration: Arc<Object>,
    is_of_base: bool,
    pub objects: Vec<Arc<Object>>,
    pub found: Findings,
    pub charts: HashMap<String, String>,
    /// Whether a file that it read differs between the revisions.
    pub is_touched: bool,
    /// Set if it has stopped before it was known to be needed.
    pub postponed: Option<Postponed>,
}

#[derive(Clone, Copy)]
pub(super) struct Postponed {
    pub is_remote: bool,
    pub may_declare: bool,
}

/// All that a render is given.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub world: &'a World<'a>,
    pub revision: &'a Revision,
    pub declared: &'a Declared,
    pub earlier: Option<&'a Object>,
    pub known: Known<'a>,
    pub is_awake: bool,
}

impl Rendered {
    /// Whether `order` would give this again.
    pub fn serves(&self, order: &Order<'_>) -> bool {
        (self.is_of_base != order.revision.is_proposed || (self.is_of_base && !self.is_touched))
            && !(order.is_awake && self.postponed.is_some())
            && same(&self.declaration.node, &order.declared.object.node)
            && order.known.confirms(&self.found.lookups)
    }
}

impl Order<'_> {
    /// It fails only if the whole call must.
    #[tracing::instrument(name = "render owner", skip_all, fields(owner = %self.declared.object.reference()))]
    pub fn render(&self) -> Result<Rendered> {
        let (world, seed) = (self.world, (self.world.extent != Extent::Unspecified).then_some(0));
        world.renders.spend(1)?;
        let (mut run, mut objects) = self.run(seed);
        world.session.proceed()?;
        let facts = &run.view.facts;
        let postponed = (facts.is_postponed.load(Relaxed)).then(|| Postponed {
            is_remote: facts.is_remote.load(Relaxed),
            may_declare: facts.may_declare.load(Relaxed),
        });
        if postponed.is_some() {
            (objects, run.found.faults) = Default::default();
        } else if seed.is_some() && facts.has_drawn.load(Relaxed) {
            objects.iter_mut().zip(self.run(Some(1)).1).for_each(|(object, other)| mark_fresh(object, &other));
        }
        if facts.has_looked_up.load(Relaxed) {
            run.found.notes.insert("a chart calls `lookup`, which finds nothing here".into());
        }
        world.objects.spend(objects.len() as u64)?;
        let size = |object: &Object| Some(object.node.extent()).map_or(0, |size| size.bytes + 8 * size.nodes);
        world.bytes.spend(objects.iter().map(size).sum::<usize>() as u64)?;

        let placed =
            |fault: Fault| Fault { location: fault.location.or(Some(self.declared.object.origin.clone())), ..fault };
        let faults = std::mem::take(&mut run.found.faults).into_iter().take(MOST_FAULTS).map(placed);
        let faults = scrubbed(faults.collect(), &run.secrets);
        let charts = std::mem::take(&mut *facts.charts.lock());
        Ok(Rendered {
            declaration: self.declared.object.clone(),
            is_of_base: !self.revision.is_proposed,
            objects: objects.into_iter().map(Arc::new).collect(),
            charts,
            is_touched: facts.is_touched.load(Relaxed),
            postponed,
            found: Findings { faults, ..run.found },
        })
    }

    fn run(&self, seed: Option<u8>) -> (Run<'_>, Vec<Object>) {
        let Declared { kind, object, home, .. } = self.declared;
        let view = View::new(self.world, self.revision, self.is_awake, seed);
        let mut run = Run::new(view, object, self.earlier, home, self.known);
        let objects = (kind.render)(&mut run);
        let (mut objects, mut old) = (run.attempt(objects).unwrap_or_default(), run.found.with_old_chart.take());
        old.iter_mut().chain([&mut objects]).for_each(|objects| run.mask(objects));
        run.found.with_old_chart = old;
        (run, objects)
    }
}

/// Notes the fields in which `other`, which was rendered with other stand-ins, differs.
fn mark_fresh(object: &mut Object, other: &Object) {
    if !same(&object.node, &other.node) {
        let mut others = HashMap::new();
        scalars(&other.node, &mut |pointer, text| drop(others.insert(pointer.to_owned(), text.to_owned())));
        scalars(&object.node, &mut |pointer, text| {
            object.fresh.extend(others.get(pointer).is_none_or(|other| other != text).then(|| pointer.to_owned()));
        });
    }
}
