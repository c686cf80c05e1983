//! Field specs: a kind and a path, which tell a transformer where to write.

use std::sync::Arc;

use capstan_yaml::{Content, Node, Tag, Text};

use super::gvk::Gvk;
use crate::{
    error::{Error, Result},
    tree::{
        decode::{Decode, Reader},
        edit::{Editor, mismatch, new_entry},
    },
};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct FieldSpec {
    pub gvk: Gvk,
    pub path: String,
    /// Whether missing fields are made.
    pub create: bool,
    steps: Vec<Step>,
}

#[derive(Clone, PartialEq)]
struct Step {
    key: Text,
    /// Written with `[]`: never made, though null becomes an empty list.
    list: bool,
    /// kustomize reads some keys as indexes or patterns, which fit no mapping.
    usable: bool,
}

/// What a transformer makes where the last field is missing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Make {
    Nothing,
    Scalar(Tag),
    Mapping,
}

/// Splits at each `separator` that has no backslash before it.
pub(crate) fn split_path(path: &str, separator: char) -> Vec<Text> {
    let mut parts: Vec<Text> = Vec::new();
    for part in path.strip_prefix(separator).unwrap_or(path).split(separator) {
        match parts.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.push(separator);
                last.push_str(part);
            }
            None => parts.push(part.into()),
        }
    }
    parts
}

impl Decode for Arc<FieldSpec> {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        reader.record(node, |fields| {
            FieldSpec::new(Gvk::from_fields(fields), &fields.get::<Text>("path"), fields.get("create"))
        })
    }
}

impl FieldSpec {
    pub(crate) fn new(gvk: Gvk, path: &str, create: bool) -> Arc<Self> {
        let step = |part: Text| {
            let key = part.strip_suffix("[]").unwrap_or(&part).trim();
            let special = matches!(key, "" | "-" | "*")
                || key.parse::<i64>().is_ok()
                || (key.starts_with('[') && key.ends_with(']'));
            Step { key: key.into(), list: part.ends_with("[]"), usable: !special }
        };
        Arc::new(Self { gvk, path: path.into(), create, steps: split_path(path, '/').into_iter().map(step).collect() })
    }

    pub(crate) fn depth(&self) -> usize {
        self.steps.len()
    }

    /// Calls `write` on every node at the path, through any lists on the way. The caller has matched the kind.
    pub(crate) fn visit(
        &self,
        root: &mut Node,
        make: Make,
        mut write: impl FnMut(&mut Node, &mut Editor) -> Result,
    ) -> Result {
        let make = if self.create { make } else { Make::Nothing };
        if self.steps.is_empty() {
            return Err(Error::invalid("a field spec needs a path"));
        }
        let result = Editor::on(root, |root, editor| descend(root, &self.steps, make, &mut |node| write(node, editor)));
        result.map_err(|error| error.during(format_args!("at {}", self.path)))
    }
}

fn descend(node: &mut Node, steps: &[Step], make: Make, write: &mut dyn FnMut(&mut Node) -> Result) -> Result {
    let Some((step, rest)) = steps.split_first() else { return write(node) };
    match &node.content {
        Content::Map(_) if !step.usable => {
            return Err(Error::transform(format!("{:?} cannot be a step of a field spec", step.key)));
        }
        Content::Map(_) => {}
        Content::Seq(_) => {
            return node.as_seq_mut().into_iter().flatten().try_for_each(|item| descend(item, steps, make, write));
        }
        Content::Scalar(_) if node.is_null() => return Ok(()),
        Content::Scalar(_) => return Err(mismatch("a mapping or a list", node)),
    }
    let makes = make != Make::Nothing && !step.list;
    let found = node.position(&step.key);
    if found.is_none() && !makes {
        return Ok(());
    }
    let Some(entries) = node.as_map_mut() else { return Ok(()) };
    let place = found.unwrap_or_else(|| {
        entries.push(new_entry(step.key.clone(), Node::scalar("", Tag::Null)));
        entries.len() - 1
    });
    let child = &mut entries[place].value;
    if child.is_null() {
        match make {
            _ if step.list => *child = Node::seq(Vec::new()),
            Make::Nothing => {}
            Make::Scalar(tag) if rest.is_empty() => child.tag = tag,
            _ => *child = Node::map(Vec::new()),
        }
    }
    descend(child, rest, make, write)
}

/// Adds each of `more` to `specs`, unless one with its path and a kind that it covers is there.
pub(crate) fn merge_specs(specs: &mut Vec<Arc<FieldSpec>>, more: &[Arc<FieldSpec>]) -> Result {
    for spec in more {
        match specs.iter().find(|known| known.path == spec.path && spec.gvk.selects(&known.gvk)) {
            None => specs.push(spec.clone()),
            Some(known) if known.create == spec.create => {}
            Some(_) => {
                return Err(Error::invalid(format!("two field specs for {} disagree about `create`", spec.path)));
            }
        }
    }
    Ok(())
}
