//! Changes the names, tags and digests of images.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use capstan_yaml::{Content, Node, Text};

use crate::{
    error::{Errors, Result},
    kinds::field_spec::{FieldSpec, Make},
    load::args::Image,
    objects::{resource::Resource, set::Set},
    session::Session,
    syntax::pattern::{Pattern, after},
    tree::edit::{Editor, expect_scalar, mismatch, text_of, untyped},
};

/// What may follow the name, for names that are real expressions.
const ENDING: &str = "(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?$";

fn is_match(name: &Pattern, reference: &str) -> bool {
    let Pattern::Simple(name) = name else { return name.is_in(reference) };
    let skip = |text, lead| {
        let word = |rest| str::trim_start_matches(rest, |c: char| c.is_ascii_alphanumeric() || "_.{}-".contains(c));
        str::strip_prefix(text, lead).map_or(text, word)
    };
    after(name, reference).is_some_and(|rest| skip(skip(rest, ":"), "@sha256:").is_empty())
}

impl Image {
    fn rewrite(&self, reference: &str) -> String {
        // A colon before the first slash is a registry's port.
        let path = reference.find('/').unwrap_or(0);
        let (named, digest) = reference[path..].split_once('@').unwrap_or((&reference[path..], ""));
        let (name, tag) = named.split_once(':').unwrap_or((named, ""));
        let name = if self.new_name.is_empty() { &reference[..path + name.len()] } else { &self.new_name };
        let (tag, digest) = if !self.tag.is_empty() || !self.digest.is_empty() {
            (self.tag.to_string(), &*self.digest)
        } else {
            (format!("{tag}{}", self.tag_suffix), if self.tag_suffix.is_empty() { digest } else { "" })
        };
        let lead = |mark, part: &str| if part.is_empty() { "" } else { mark };
        [name, lead(":", &tag), &tag, lead("@", digest), digest].concat()
    }
}

/// Gives those of `images` that matched.
pub(super) fn apply<'a>(
    set: &mut Set,
    session: &Session<'_>,
    images: impl Iterator<Item = &'a Image>,
    specs: &[Arc<FieldSpec>],
) -> Result<Vec<&'a Image>, Errors> {
    let pattern = |image: &Image| session.patterns.between("^", &image.name, ENDING);
    let images: Vec<_> = images.map(|image| (image, pattern(image), AtomicBool::new(false))).collect();
    set.edit_all(session, |resource| {
        if resource.id.gvk.kind == "CustomResourceDefinition" {
            return Ok(());
        }
        let mut containers = Vec::new();
        find_containers(&resource.node, &mut Vec::new(), &mut containers)?;
        // Looking first keeps a long list of images from walking each object once an entry.
        let mut present = each_image(resource, &containers, specs, |_| Ok(None))?;
        for (image, name, matched) in &images {
            if present.is_empty() {
                break;
            }
            let name = name.as_ref().map_err(Clone::clone)?;
            if present.iter().any(|reference| is_match(name, reference)) {
                matched.store(true, Relaxed);
                let mut added = 0;
                present = each_image(resource, &containers, specs, |reference| {
                    let new = is_match(name, reference).then(|| image.rewrite(reference));
                    added += new.as_ref().map_or(0, String::len);
                    session.count_written(new.as_ref().map_or(0, String::len)).map(|()| new)
                })?;
                resource.weight += added;
            }
        }
        Ok(())
    })?;
    Ok(images.into_iter().filter_map(|(image, _, matched)| matched.into_inner().then_some(image)).collect())
}

/// Lets `change` replace each image: those of `containers`, then those at `specs`, so most are met twice, as in kustomize.
/// Gives them as they then are.
fn each_image(
    resource: &mut Resource,
    containers: &[Vec<usize>],
    specs: &[Arc<FieldSpec>],
    mut change: impl FnMut(&str) -> Result<Option<String>>,
) -> Result<Vec<Text>> {
    let mut seen = Vec::new();
    let mut visit = |node: &mut Node, editor: &mut Editor| {
        if let Some(new) = change(expect_scalar(node)?)? {
            editor.replace(node, untyped(new));
        }
        seen.push(text_of(node).into());
        Ok(())
    };
    Editor::on(&mut resource.node, |root, editor| {
        containers.iter().try_for_each(|path| {
            let image = path.iter().try_fold(&mut *root, |node, &place| node.child_mut(place));
            image.map_or(Ok(()), |image| visit(image, editor))
        })
    })?;
    for spec in specs.iter().filter(|spec| spec.gvk.selects(&resource.id.gvk)) {
        spec.visit(&mut resource.node, Make::Nothing, &mut visit)?;
    }
    Ok(seen)
}

/// Notes the path to the image of every item of a list called `containers` or `initContainers`, at any depth.
fn find_containers(node: &Node, path: &mut Vec<usize>, found: &mut Vec<Vec<usize>>) -> Result {
    let mut descend = |place, key: &str, child: &Node| {
        if child.as_text().is_some() {
            return Ok(());
        }
        path.push(place);
        find_containers(child, path, found)?;
        let containers = child.as_seq().filter(|_| matches!(key, "containers" | "initContainers")).unwrap_or_default();
        for (index, container) in containers.iter().enumerate().filter(|(_, container)| !container.is_null()) {
            container.as_map().ok_or_else(|| mismatch("a mapping", container).during(format_args!("in {key}")))?;
            found.extend(container.position("image").map(|image| [path, &[index, image][..]].concat()));
        }
        path.pop();
        Ok(())
    };
    match &node.content {
        Content::Scalar(_) => Ok(()),
        Content::Seq(items) => items.iter().enumerate().try_for_each(|(place, item)| descend(place, "", item)),
        Content::Map(entries) => {
            entries.iter().enumerate().try_for_each(|(place, entry)| descend(place, &entry.key, &entry.value))
        }
    }
}
