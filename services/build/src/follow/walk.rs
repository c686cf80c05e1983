//! From an entry point to all that it leads to, in one revision or in two.
//!
//! A walk goes down level by level, and renders each level's owners side by side. An owner may name an object that
//! only a later one renders, so the walk is repeated until every lookup has had its final answer. Each render is kept,
//! and serves again wherever its declaration, its lookups and its files are the same: in a later round, or in the head.
//!
//! Charts and remote bases are put off until the walk has settled. A diff then wakes only those that it needs.

use std::sync::Arc;

use capstan_api::{Result, build::v1::Extent};
use foldhash::{HashMap, HashSet};

use super::{
    address::Address,
    index::{Index, Known},
    kinds::{self, Kind},
    limits,
    owner::{Declared, Order, Rendered},
    parallel,
    remotes::Revision,
    trees::{self, same},
    world::World,
};
use crate::object::Object;

/// For renders that mostly wait for the network.
const FETCHING_THREADS: usize = 16;

pub(super) struct Owner {
    pub declared: Declared,
    pub rendered: Arc<Rendered>,
}

/// All that an entry point leads to in one revision. Each owner comes after its parent.
#[derive(Default)]
pub(super) struct Tree {
    pub owners: Vec<Owner>,
    places: HashMap<Arc<str>, usize>,
    index: Index,
}

impl Tree {
    pub fn get(&self, id: &str) -> Option<&Owner> {
        self.owners.get(*self.places.get(id)?)
    }

    /// `owner` and those above it.
    pub fn lineage<'a>(&'a self, owner: &'a Owner) -> impl Iterator<Item = &'a Owner> {
        std::iter::successors(Some(owner), |owner| self.owners.get(owner.declared.parent?))
    }

    /// Whether `other` lacks `owner` of this tree, and may lack it only because something there is not rendered.
    pub fn is_hidden_in(&self, owner: &Owner, other: &Self) -> bool {
        let nearest =
            self.lineage(owner).enumerate().find_map(|(up, above)| Some((up, other.get(&above.declared.id)?)));
        nearest.is_some_and(|(up, found)| up > 0 && !found.rendered.found.faults.is_empty())
    }
}

pub(super) struct Walk<'a> {
    world: &'a World<'a>,
    root: Declared,
    renders: HashMap<Arc<str>, Vec<Arc<Rendered>>>,
    awake: HashSet<Arc<str>>,
    threads: usize,
}

impl<'a> Walk<'a> {
    pub fn new(world: &'a World<'a>, entry: &str) -> Self {
        let (id, object, home) = (Arc::<str>::from(entry), kinds::entry::declare(entry).into(), Arc::<str>::from(""));
        let root = Declared {
            id: id.clone(),
            kind: &kinds::ENTRY,
            object,
            cluster: home.clone(),
            home,
            parent: None,
            depth: 0,
        };
        Self { world, root, renders: HashMap::default(), awake: HashSet::from_iter([id]), threads: parallel::cores() }
    }

    /// The trees of the base, which is empty if there is none, and of the head.
    #[tracing::instrument(name = "walk", skip_all, fields(entry = &*self.root.id))]
    pub fn run(&mut self) -> Result<[Tree; 2]> {
        let (world, mut base, mut head) = (self.world, Tree::default(), Tree::default());
        loop {
            // The base goes first, so that what it names is known when the head asks for it.
            if let Some(revision) = &world.base {
                base = self.settle(revision, base, None)?;
                world.remotes.note(revision, base.index.urls().map(Address::of));
            }
            head = self.settle(&world.head, head, world.base.is_some().then_some(&base))?;
            let is_diff = world.extent == Extent::Differences;
            let needed: Vec<_> =
                needed(&head, &base, !is_diff).chain(needed(&base, &head, false).filter(|_| is_diff)).collect();
            if needed.is_empty() {
                return Ok([base, head]);
            }
            let is_remote = needed.iter().any(|owner| owner.rendered.postponed.is_some_and(|it| it.is_remote));
            self.threads = parallel::cores().max(if is_remote { FETCHING_THREADS } else { 1 });
            self.awake.extend(needed.into_iter().map(|owner| owner.declared.id.clone()));
        }
    }

    fn settle(&mut self, revision: &Revision, mut last: Tree, base: Option<&Tree>) -> Result<Tree> {
        for round in 1.. {
            limits::ROUNDS.check(round)?;
            last = self.round(revision, &last.index, base)?;
            let known = Known { rounds: [&last.index; 2], base: None };
            if last.owners.iter().all(|owner| known.confirms(&owner.rendered.found.lookups)) {
                break;
            }
        }
        Ok(last)
    }

    fn round(&mut self, revision: &Revision, last: &Index, base: Option<&Tree>) -> Result<Tree> {
        let (mut tree, mut level) = (Tree::default(), vec![self.root.clone()]);
        tree.places.insert(self.root.id.clone(), 0);
        while !level.is_empty() {
            let known = Known { rounds: [&tree.index, last], base: base.map(|base| &base.index) };
            let orders = level.iter().map(|declared| Order {
                world: self.world,
                revision,
                declared,
                earlier: base.and_then(|base| Some(&*base.get(&declared.id)?.declared.object)),
                known,
                is_awake: self.awake.contains(&declared.id),
            });
            let orders: Vec<_> = orders.collect();
            let kept =
                |order: &Order<'_>| self.renders.get(&order.declared.id)?.iter().find(|it| it.serves(order)).cloned();
            let renders: Vec<_> = orders.iter().map(kept).collect();
            let missing: Vec<_> = orders.iter().zip(&renders).filter(|(_, kept)| kept.is_none()).collect();
            let made = parallel::map(self.threads, &missing, |(order, _)| order.render().map(Arc::new));
            let (mut made, start) = (made.into_iter().collect::<Result<Vec<_>>>()?.into_iter(), tree.owners.len());
            for (declared, kept) in level.into_iter().zip(renders) {
                let keep = |new: &Arc<Rendered>| self.renders.entry(declared.id.clone()).or_default().push(new.clone());
                let Some(rendered) = kept.or_else(|| made.next().inspect(keep)) else { break };
                rendered.objects.iter().for_each(|object| tree.index.add(&declared.cluster, object, start == 0));
                tree.owners.push(Owner { declared, rendered });
            }
            level = self.next_level(&mut tree, start)?;
        }
        Ok(tree)
    }

    /// The declarations among the objects of the owners from `start` on, which get their places.
    fn next_level(&self, tree: &mut Tree, start: usize) -> Result<Vec<Declared>> {
        let mut level = Vec::<Declared>::new();
        for (place, parent) in tree.owners.iter().enumerate().skip(start) {
            let Owner { declared: above, rendered } = parent;
            let objects = rendered.objects.iter().filter_map(|object| Some((Kind::of(object)?, object)));
            for (kind, object) in objects.chain(rendered.found.declares.iter().map(|object| (&kinds::SET, object))) {
                let names = [
                    &self.root.id,
                    &*above.cluster,
                    object.text(&["kind"]),
                    trees::namespace(object),
                    trees::name(object),
                ];
                let mut id = names.join("|");
                if let Some(&first) = tree.places.get(&*id) {
                    let known =
                        tree.owners.get(first).map_or_else(|| &level[first - tree.owners.len()], |it| &it.declared);
                    // One that leads to itself is done. One that is declared twice, and differently, is followed twice.
                    let is_circle = tree.lineage(parent).any(|owner| owner.declared.id.split('@').next() == Some(&id));
                    id = format!("{id}@{}", above.id);
                    if is_circle || has_same_spec(&known.object, object) || tree.places.contains_key(&*id) {
                        continue;
                    }
                }
                let (id, depth, next) = (Arc::<str>::from(id), above.depth + 1, tree.owners.len() + level.len());
                limits::DEPTH
                    .check(depth)
                    .and(limits::OWNERS.check(next as u64))
                    .map_err(|error| object.blame(error))?;
                tree.places.insert(id.clone(), next);
                let cluster = Some((kind.cluster)(object)).filter(|named| !named.is_empty());
                let (home, cluster) = (above.cluster.clone(), cluster.map_or_else(|| above.cluster.clone(), Arc::from));
                level.push(Declared { id, kind, object: object.clone(), home, cluster, parent: Some(place), depth });
            }
        }
        Ok(level)
    }
}

fn has_same_spec(a: &Object, b: &Object) -> bool {
    a.node.get("spec").zip(b.node.get("spec")).is_some_and(|(a, b)| same(a, b))
}

/// The owners of `tree` that were put off and are needed: `all`, or those that differ in `other`, may declare more, or
/// may have a ConfigMap or Secret that is lacking.
fn needed<'a>(tree: &'a Tree, other: &'a Tree, all: bool) -> impl Iterator<Item = &'a Owner> {
    let lacking: HashSet<_> =
        tree.owners.iter().flat_map(|it| &it.rendered.found.lacking).map(String::as_str).collect();
    tree.owners.iter().filter(move |owner| {
        let Some(postponed) = owner.rendered.postponed else { return false };
        let may_supply = match owner.rendered.found.release.split_once('/') {
            Some((namespace, _)) => lacking.contains(namespace),
            None => !lacking.is_empty(),
        };
        let differs = || match other.get(&owner.declared.id) {
            Some(twin) => !Arc::ptr_eq(&twin.rendered, &owner.rendered),
            None => !tree.is_hidden_in(owner, other),
        };
        all || postponed.may_declare || may_supply || differs()
    })
}
