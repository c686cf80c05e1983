//! From text to objects: documents, Lists, and the least that an object must have.

use std::{collections::VecDeque, path::Path, sync::Arc};

use capstan_yaml::{Dialect, Limits, Node, Style, Tag};

use crate::{
    error::{Error, Errors, Location, Result},
    kinds::schema::hints::{Comments, Hints},
    tree::edit::{is_blank, move_to_line, text_at, weight},
};

/// An object as it was read.
#[derive(Clone)]
pub(crate) struct Manifest {
    pub node: Node,
    pub location: Location,
    pub weight: usize,
    pub hints: Hints,
}

impl Manifest {
    pub(crate) fn new(node: Node, location: Location) -> Self {
        Self { weight: weight(&node), node, location, hints: Hints::default() }
    }
}

/// What a text holds.
pub(crate) struct Stream {
    pub manifests: Vec<Manifest>,
    /// Where the text goes on after a document, which kustomize does not read.
    pub loss: Option<capstan_yaml::Error>,
}

/// The objects in the text of `file`.
pub(crate) fn read(text: &str, file: &Arc<Path>, limits: &Limits) -> Result<Vec<Manifest>, Errors> {
    read_stream(text, file, limits).map(|stream| stream.manifests)
}

pub(crate) fn read_stream(text: &str, file: &Arc<Path>, limits: &Limits) -> Result<Stream, Errors> {
    let (mut documents, loss) =
        capstan_yaml::parse_noting_loss(text, Dialect::Kustomize, limits).map_err(|error| Error::yaml(error, file))?;
    // A List that is alone in its file is opened as it stands. Any other goes through JSON, and to the back of the queue.
    if let [only] = &documents[..]
        && matches!(text_at(only, &["kind"]), "List" | "ResourceList")
        && let Some(items) = only.get("items")
        && !text.split_once("\n---").is_some_and(|(_, rest)| rest.contains('\n'))
    {
        documents = items.as_seq().map_or_else(|| vec![items.clone()], <[Node]>::to_vec);
    }
    let (mut queue, mut manifests, mut errors) = (VecDeque::from(documents), Vec::new(), Errors::default());
    let comments = Comments::of(text);
    while let Some(mut node) = queue.pop_front() {
        let location = Location { file: file.clone(), line: node.line };
        if is_blank(&node) || errors.keep(check(&node).map_err(|error| error.at(&location))).is_none() {
            continue;
        }
        if !text_at(&node, &["kind"]).ends_with("List") || node.get("items").is_none() {
            manifests.push(Manifest { hints: comments.hints(&node), ..Manifest::new(node, location) });
        } else if errors.keep(through_json(&mut node).map_err(|error| Error::yaml(error, file))).is_some() {
            match node.get("items").filter(|items| !items.is_null()).map(Node::as_seq) {
                Some(Some(items)) => queue.extend(items.iter().cloned()),
                Some(None) => errors.add(Error::invalid("the items of a List must be a list").at(&location)),
                None => {}
            }
        }
    }
    errors.or(Stream { manifests, loss })
}

/// What to say of a file of manifests that has no objects, unless it says itself that it is meant to have none.
pub fn emptiness(bytes: &[u8]) -> Option<&'static str> {
    let meant =
        capstan_yaml::decode(bytes).is_ok_and(|text| text.lines().any(|line| line.trim() == "# capstan: empty"));
    (!meant).then_some("the file is empty of objects; if it is meant to be, write `# capstan: empty` in it")
}

/// The objects in a text that has no file of its own. Everything in it is said to be at `location`.
pub(crate) fn read_inline(text: &str, location: &Location, limits: &Limits) -> Result<Vec<Manifest>, Errors> {
    let mut manifests = read(text, &location.file, limits).map_err(|errors| inline_errors(errors, location))?;
    for manifest in &mut manifests {
        move_to_line(&mut manifest.node, location.line);
        manifest.location.line = location.line;
    }
    Ok(manifests)
}

/// Moves errors from the lines of an inline text to the `location` of that text.
pub(crate) fn inline_errors(mut errors: Errors, location: &Location) -> Errors {
    for error in &mut errors.0 {
        if let Some(inner) = error.location.replace(location.clone()) {
            error.message = format!("{} (in line {} of the text given here)", error.message, inner.line);
        }
    }
    errors
}

/// Fails unless `node` has a kind and a name.
pub(crate) fn check(node: &Node) -> Result {
    match text_at(node, &["kind"]) {
        _ if node.as_map().is_none() => Err(Error::invalid("expected an object, with a kind and a metadata.name")),
        "" => Err(Error::invalid("the object has no kind")),
        kind if !kind.ends_with("List") && text_at(node, &["metadata", "name"]).is_empty() => {
            Err(Error::invalid(format!("the {kind} has no metadata.name")))
        }
        _ => Ok(()),
    }
}

/// Settles a tree by the types of its scalars alone, whatever their styles.
pub(crate) fn settle_unstyled(node: &mut Node) -> Result<(), capstan_yaml::Error> {
    node.rewrite(|node| (node.style != Style::Plain).then(|| Node { style: Style::Plain, ..node.clone() }));
    node.settle()
}

/// Makes the tree what it would be after it was written as JSON and read as YAML.
fn through_json(node: &mut Node) -> Result<(), capstan_yaml::Error> {
    settle_unstyled(node)?;
    node.rewrite(|node| match node.tag {
        Tag::Str => Some(Node { style: Style::Double, ..node.clone() }),
        Tag::Unset => Some(Node { style: Style::Flow, ..node.clone() }),
        _ => None,
    });
    Ok(())
}
