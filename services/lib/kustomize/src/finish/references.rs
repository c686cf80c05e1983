//! Name references: a field that holds an object's former name gets its present one.

use capstan_threads::Threads;
use capstan_yaml::{Content, Node};
use foldhash::HashMap;

use super::candidates::{Directory, Finder, Query};
use crate::{
    error::{Error, Errors, Result},
    kinds::{
        config::References,
        field_spec::{FieldSpec, Make},
        gvk::Gvk,
    },
    objects::{
        resource::Resource,
        set::{BATCH, Set},
    },
    tree::edit::{Editor, mismatch, text_of, untyped},
};

/// A kind of object, and a field that may name one.
type Rule<'a> = (&'a Gvk, &'a FieldSpec);

pub(super) fn update(set: Set, table: &[References], threads: &Threads) -> Result<Set, Errors> {
    let mut resources = set.into_items();
    // The trees are taken out, so that they can be written while every identity is read.
    let mut nodes: Vec<Node> =
        resources.iter_mut().map(|resource| std::mem::replace(&mut resource.node, Node::null())).collect();
    let directory = Directory::new(&resources);
    let size = resources.len().div_ceil(threads.count()).max(BATCH);
    let batch = |(nodes, referrers): (&mut [Node], _)| update_batch(nodes, referrers, &directory, table);
    let failures = threads.map(nodes.chunks_mut(size).zip(resources.chunks(size)), 1, batch);
    let mut errors = Errors::default();
    failures.into_iter().for_each(|failure| errors.add(failure));
    resources.iter_mut().zip(nodes).for_each(|(resource, node)| resource.node = node);
    let mut set = Set::default();
    set.append(resources);
    errors.or(set)
}

fn update_batch<'a>(
    nodes: &mut [Node],
    referrers: &'a [Resource],
    directory: &'a Directory<'a>,
    table: &'a [References],
) -> Errors {
    let mut rules: HashMap<[&str; 3], Vec<Rule<'_>>> = HashMap::default();
    let (mut finder, mut errors) = (Finder::new(directory), Errors::default());
    for (node, referrer) in nodes.iter_mut().zip(referrers) {
        let (gvk, kind) = (&referrer.id.gvk, referrer.original().kind);
        let rules = rules.entry([&gvk.group, &gvk.version, kind]).or_insert_with(|| {
            let all = table.iter().flat_map(|row| row.referrers.iter().map(|spec| (&row.target, &**spec)));
            all.filter(|(_, spec)| spec.gvk.selects_as(gvk, kind)).collect()
        });
        let mut update = || {
            let also = if rules.is_empty() { Vec::new() } else { subject_namespaces(node, referrer)? };
            rules.iter().try_for_each(|&(target, spec)| {
                let role = spec.path.ends_with("roleRef/name").then(|| role_kind(node)).flatten();
                let query = Query {
                    target,
                    role,
                    scope: referrer.id.scope(),
                    also: also.clone(),
                    name: "".into(),
                    namespace: None,
                };
                let mut updater = Updater { finder: &mut finder, referrer, query };
                spec.visit(node, Make::Nothing, |field, editor| updater.field(field, editor))
            })
        };
        errors.keep(update().map_err(|error| error.at(&referrer.location).about(&referrer.id)));
    }
    errors
}

/// The namespaces in which a RoleBinding may find its ServiceAccounts, beside its own.
fn subject_namespaces(node: &Node, referrer: &Resource) -> Result<Vec<capstan_yaml::Text>> {
    let subjects = node
        .get("subjects")
        .filter(|_| referrer.id.gvk.kind == "RoleBinding")
        .and_then(Node::as_seq)
        .unwrap_or_default();
    if let Some(other) = subjects.iter().find(|subject| subject.as_map().is_none()) {
        return Err(mismatch("a mapping", other).during("in subjects"));
    }
    let accounts = subjects.iter().filter(|subject| subject.get("kind").map(text_of) == Some("ServiceAccount"));
    let namespace = |node: &Node| match node.as_text() {
        Some(text) if matches!(node.tag, capstan_yaml::Tag::Str | capstan_yaml::Tag::Unset) => Ok(text.into()),
        _ => Err(Error::invalid("the namespace of a ServiceAccount in subjects must be a string")),
    };
    let mut namespaces =
        accounts.filter_map(|subject| subject.get("namespace")).map(namespace).collect::<Result<Vec<_>>>()?;
    namespaces.sort();
    namespaces.dedup();
    Ok(namespaces)
}

/// The kind that a binding's `roleRef` names.
fn role_kind(binding: &Node) -> Option<Gvk> {
    let [group, kind] = ["apiGroup", "kind"].map(|key| binding.at(&["roleRef", key]).map(text_of));
    Some(Gvk { group: group?.into(), kind: kind?.into(), ..Gvk::default() })
}

struct Updater<'a, 'f> {
    finder: &'f mut Finder<'a>,
    referrer: &'a Resource,
    query: Query<'a>,
}

impl Updater<'_, '_> {
    fn field(&mut self, node: &mut Node, editor: &mut Editor) -> Result {
        match node.as_seq_mut() {
            Some(items) => items.iter_mut().try_for_each(|item| self.reference(item, editor)),
            None => self.reference(node, editor),
        }
    }

    /// Updates a name, or a mapping with a name and perhaps a namespace.
    fn reference(&mut self, node: &mut Node, editor: &mut Editor) -> Result {
        let name = match &node.content {
            _ if node.is_null() => return Ok(()),
            Content::Seq(_) => return Err(mismatch("a name or a mapping", node)),
            Content::Scalar(name) => name,
            Content::Map(_) => text_of(node.get("name").ok_or_else(|| Error::transform("the reference has no name"))?),
        };
        (self.query.name, self.query.namespace) =
            (name.into(), node.get("namespace").map(|namespace| text_of(namespace).into()));
        let is_mapping = node.as_map().is_some();
        let Some(found) = self.finder.find(&self.query, self.referrer, is_mapping)? else { return Ok(()) };
        if found.name != self.query.name || (is_mapping && !found.namespace.is_empty()) {
            let name = untyped(found.name.clone());
            if is_mapping { editor.set_field(node, "name", name)? } else { editor.replace(node, name) }
        }
        if is_mapping && !found.namespace.is_empty() {
            editor.set_field(node, "namespace", untyped(found.namespace.clone()))?;
        }
        Ok(())
    }
}
