//! Finds the object that a reference means, among all that once had its name.
//!
//! A thousand overlays of one base have all had the same names, so nothing here may look at each of them for each
//! reference: they are narrowed by namespace once, and then indexed by their prefixes and suffixes.

use capstan_yaml::Text;
use foldhash::{HashMap, HashSet};

use crate::{
    error::{Error, Result},
    kinds::gvk::Gvk,
    objects::{
        id::{CLUSTER, Id, or_default},
        resource::Resource,
    },
};

/// What a reference asks for, apart from its referrer's prefixes and suffixes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Query<'a> {
    pub name: Text,
    pub target: &'a Gvk,
    /// A second filter, from a binding's `roleRef`.
    pub role: Option<Gvk>,
    /// The referrer's scope.
    pub scope: &'a str,
    /// Other namespaces in which a ServiceAccount counts.
    pub also: Vec<Text>,
    /// The namespace that the reference itself gives.
    pub namespace: Option<Text>,
}

pub(super) struct Directory<'a> {
    /// The objects that once had each name, sorted by their scope.
    by_name: HashMap<&'a str, Vec<&'a Resource>>,
    /// Each namespace that an object started in, with a scope that one of them is in now; `None` stands for any.
    origins: HashSet<(&'a str, Option<&'a str>)>,
}

impl<'a> Directory<'a> {
    pub(super) fn new(resources: &'a [Resource]) -> Self {
        let mut by_scope: Vec<&Resource> = resources.iter().collect();
        by_scope.sort_by_key(|resource| resource.id.scope());
        let mut directory = Self { by_name: HashMap::default(), origins: HashSet::default() };
        for resource in by_scope {
            for alias in resource.former() {
                let holders = directory.by_name.entry(alias.name).or_default();
                if holders.last().is_none_or(|last| !std::ptr::eq(*last, resource)) {
                    holders.push(resource);
                }
            }
            let first = resource.original().scope;
            if first != CLUSTER && directory.origins.insert((first, Some(resource.id.scope()))) {
                directory.origins.insert((first, None));
            }
        }
        directory
    }

    fn candidates(&self, query: &Query<'_>, holders: &[&'a Resource]) -> Vec<&'a Resource> {
        let in_scope = |scope: &str| {
            let start = holders.partition_point(|holder| holder.id.scope() < scope);
            &holders[start..][..holders[start..].partition_point(|holder| holder.id.scope() == scope)]
        };
        let everywhere = query.scope == CLUSTER;
        let mut scopes: Vec<&str> =
            query.also.iter().map(|namespace| or_default(namespace)).chain([query.scope, CLUSTER]).collect();
        scopes.sort_unstable();
        scopes.dedup();
        // A namespace in the reference is taken for one that objects started in, if any that the referrer can see did.
        let is_origin = |namespace: &str| match everywhere {
            true => self.origins.contains(&(namespace, None)),
            false => scopes.iter().any(|&scope| self.origins.contains(&(namespace, Some(scope)))),
        };
        let namespace = query.namespace.as_deref().map(|namespace| (namespace, is_origin(namespace)));
        let pools = match namespace {
            Some((namespace, false)) if everywhere => vec![in_scope(namespace)],
            _ if everywhere => vec![holders],
            _ => scopes.iter().map(|scope| in_scope(scope)).collect(),
        };
        let fits = |holder: &&Resource| {
            let id = &holder.id;
            let was = |gvk: &Gvk| holder.former().any(|alias| gvk.selects_as(&id.gvk, alias.kind));
            let visible = || {
                everywhere
                    || id.cluster_scoped
                    || id.scope() == query.scope
                    || (id.gvk.kind == "ServiceAccount" && query.also.contains(&id.namespace))
            };
            let placed = |(namespace, origin)| {
                namespace != CLUSTER && namespace == if origin { holder.original().scope } else { id.scope() }
            };
            was(query.target) && query.role.as_ref().is_none_or(was) && visible() && namespace.is_none_or(placed)
        };
        pools.into_iter().flatten().copied().filter(fits).collect()
    }
}

type Affixes = fn(&Resource) -> &[Text];
const SIDES: [Affixes; 2] = [|resource| &resource.lineage.prefixes, |resource| &resource.lineage.suffixes];

/// Objects by their prefixes, or by their suffixes: under the whole list (`true`), and under each shorter ending.
type Endings<'a> = HashMap<(&'a [Text], bool), Vec<&'a Resource>>;

struct Candidates<'a> {
    all: Vec<&'a Resource>,
    /// For each side, once there are enough to be worth it.
    endings: Option<[Endings<'a>; 2]>,
}

impl<'a> Candidates<'a> {
    fn new(all: Vec<&'a Resource>) -> Self {
        let index = |side: Affixes| {
            let mut endings = Endings::default();
            for &resource in &all {
                let affixes = side(resource);
                (0..affixes.len().max(1))
                    .for_each(|start| endings.entry((&affixes[start..], start == 0)).or_default().push(resource));
            }
            endings
        };
        Self { endings: (all.len() > 8).then(|| SIDES.map(index)), all }
    }

    /// Lists that together hold every candidate whose affixes could agree with the referrer's.
    fn near(&self, referrer: &'a Resource) -> Vec<&[&'a Resource]> {
        let lists = self.endings.iter().flatten().zip(SIDES).filter(|(_, side)| !side(referrer).is_empty()).map(
            |(endings, side)| {
                let affixes = side(referrer);
                let keys = (0..=affixes.len()).map(|start| (&affixes[start..], true)).chain([(affixes, false)]);
                keys.filter_map(|key| endings.get(&key)).map(Vec::as_slice).collect::<Vec<_>>()
            },
        );
        lists.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>()).unwrap_or_else(|| vec![&self.all])
    }
}

/// Whether two objects went through the same outer prefixes and suffixes. Unless `strict`, having none agrees with any.
fn agree(a: &Resource, b: &Resource, strict: bool) -> bool {
    SIDES.iter().all(|side| match (side(a), side(b)) {
        ([], other) | (other, []) => !strict || other.is_empty(),
        (a, b) => a.ends_with(b) || b.ends_with(a),
    })
}

pub(super) struct Finder<'a> {
    directory: &'a Directory<'a>,
    known: HashMap<Query<'a>, Candidates<'a>>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(directory: &'a Directory<'a>) -> Self {
        Self { directory, known: HashMap::default() }
    }

    /// The object meant, if any. Several are as good as one if they have one name, and `with_namespace` one namespace.
    pub(super) fn find(
        &mut self,
        query: &Query<'a>,
        referrer: &'a Resource,
        with_namespace: bool,
    ) -> Result<Option<&'a Id>> {
        let Some(holders) = self.directory.by_name.get(query.name.as_str()) else { return Ok(None) };
        let candidates = self
            .known
            .entry(query.clone())
            .or_insert_with(|| Candidates::new(self.directory.candidates(query, holders)));
        if candidates.all.len() < 2 {
            return Ok(candidates.all.first().map(|only| &only.id));
        }
        let mut left: Vec<&Resource> = candidates
            .near(referrer)
            .into_iter()
            .flatten()
            .copied()
            .filter(|other| agree(other, referrer, false))
            .collect();
        if left.len() > 1 {
            left.retain(|other| agree(other, referrer, true));
        }
        let Some(first) = left.first().map(|first| &first.id) else { return Ok(None) };
        match left
            .iter()
            .find(|other| other.id.name != first.name || (with_namespace && other.id.namespace != first.namespace))
        {
            Some(other) => Err(Error::transform(format!("the name could mean {first} or {}", other.id))),
            None => Ok(Some(first)),
        }
    }
}
