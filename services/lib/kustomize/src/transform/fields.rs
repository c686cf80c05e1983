//! The transformers that only write at field specs: prefix and suffix, labels and annotations, replicas.

use std::sync::Arc;

use capstan_yaml::{Node, Tag};
use compact_str::{ToCompactString, format_compact};

use crate::{
    error::{Error, Errors, Result},
    kinds::field_spec::{FieldSpec, Make},
    load::args::Replica,
    objects::{resource::Resource, set::Set},
    session::Session,
    tree::{
        decode::Pairs,
        edit::{text_of, untyped},
    },
};

/// Whether an object's name has a meaning that a prefix would spoil.
fn keeps_name(resource: &Resource) -> bool {
    match resource.original().kind {
        "CustomResourceDefinition" | "Namespace" => true,
        kind => kind == "APIService" && resource.id.gvk.group == "apiregistration.k8s.io",
    }
}

/// Adds a prefix or a suffix.
pub(super) fn affix(
    set: &mut Set,
    session: &Session<'_>,
    prefix: &str,
    suffix: &str,
    specs: &[Arc<FieldSpec>],
) -> Result<(), Errors> {
    set.edit_all(session, |resource| {
        if keeps_name(resource) {
            return Ok(());
        }
        for spec in specs {
            if !spec.gvk.selects_as(&resource.id.gvk, resource.original().kind) {
                continue;
            }
            if spec.path == "metadata/name" && !(prefix.is_empty() && suffix.is_empty()) {
                resource.remember();
                resource.lineage.prefixes.extend((!prefix.is_empty()).then(|| prefix.into()));
                resource.lineage.suffixes.extend((!suffix.is_empty()).then(|| suffix.into()));
            }
            if spec.gvk.selects(&resource.id.gvk) {
                resource.write(
                    spec,
                    Make::Scalar(Tag::Str),
                    prefix.len() + suffix.len(),
                    session,
                    |node, editor| {
                        editor.set_scalar(node, untyped(format_compact!("{prefix}{}{suffix}", text_of(node))))
                    },
                )?;
            }
        }
        Ok(())
    })
}

/// Adds labels or annotations.
pub(crate) fn add_entries(
    set: &mut Set,
    session: &Session<'_>,
    pairs: &Pairs,
    specs: &[Arc<FieldSpec>],
) -> Result<(), Errors> {
    if pairs.0.is_empty() {
        return Ok(());
    }
    let size = pairs.0.iter().map(|(key, value)| key.len() + value.len() + 8).sum();
    set.edit_all(session, |resource| {
        let specs: Vec<_> = specs.iter().filter(|spec| spec.gvk.selects(&resource.id.gvk)).collect();
        let shared = specs.iter().any(|spec| !matches!(&*spec.path, "metadata/labels" | "metadata/annotations"));
        let links: Vec<u16> = pairs.0.iter().map(|_| if shared { resource.new_link() } else { 0 }).collect();
        specs.into_iter().try_for_each(|spec| {
            resource.write(spec, Make::Mapping, size, session, |map, editor| {
                let mut entries = pairs.0.iter().zip(&links);
                entries.try_for_each(|((key, value), &link)| {
                    editor.set_field(map, key, Node { link, ..Node::string(value.clone()) })
                })
            })
        })
    })
}

impl Replica {
    pub(super) fn apply(&self, set: &mut Set, session: &Session<'_>, specs: &[Arc<FieldSpec>]) -> Result {
        let is_named = |resource: &Resource, spec: &FieldSpec| {
            resource.aliases().any(|alias| alias.name == self.name && spec.gvk.selects_as(&resource.id.gvk, alias.kind))
        };
        let places = set.find(Some(&self.name), |resource| specs.iter().any(|spec| is_named(resource, spec)));
        if places.is_empty() {
            return Err(Error::transform(format!("no object that has replicas is called {:?}", self.name)));
        }
        let count = Node::scalar(self.count.to_compact_string(), Tag::Int);
        places.into_iter().try_for_each(|place| {
            set.edit(place, session, |resource| {
                let specs: Vec<_> = specs
                    .iter()
                    .filter(|spec| is_named(resource, spec) && spec.gvk.selects(&resource.id.gvk))
                    .collect();
                specs.into_iter().try_for_each(|spec| {
                    resource.write(spec, Make::Scalar(Tag::Int), 0, session, |node, editor| {
                        editor.set_scalar(node, count.clone())
                    })
                })
            })
        })
    }
}
