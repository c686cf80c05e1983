//! Manifests that no kustomization lists, read as kubectl reads them.

use capstan_api::{Fault, Reason, Result};
use capstan_yaml::{Dialect, Limits, Node, Problem};

use crate::{
    faults::{from_yaml, gather, in_file, place},
    object::Object,
    session::Session,
};

/// The objects in a stream of YAML or JSON documents, with Lists taken apart.
pub(crate) fn objects(session: &Session, file: &str, bytes: &[u8]) -> Result<Vec<Object>> {
    let text = capstan_yaml::decode(bytes).map_err(from_yaml(file))?;
    let parsed = capstan_yaml::parse_noting_loss(&text, Dialect::Kubectl, &Limits::default());
    let documents = parsed.and_then(|(documents, loss)| loss.map_or(Ok(documents), Err)).map_err(|error| {
        let merged = matches!(&error.problem, Problem::DuplicateKey(key) if ["apiVersion", "kind", "metadata"].contains(&key.as_str()));
        let hint = if merged { "is the `---` between two objects missing?" } else { "" };
        from_yaml(file)(error).map(|fault| fault.with_hint(hint))
    })?;
    from_trees(session, file, documents)
}

/// The objects in documents that have been parsed.
pub(crate) fn from_trees(session: &Session, file: &str, documents: Vec<Node>) -> Result<Vec<Object>> {
    let mut nodes = Vec::with_capacity(documents.len());
    for document in documents {
        flatten(session, document, &mut nodes).map_err(in_file(file))?;
    }
    gather(nodes.into_iter().map(|node| {
        let origin = place(file, node.line);
        match complaint(&node) {
            None => Ok(Object::new(node, origin)),
            Some(fault) => Err(fault.at(origin).into()),
        }
    }))
}

fn flatten(session: &Session, node: Node, into: &mut Vec<Node>) -> Result<()> {
    let kind = node.get("kind").and_then(Node::as_str).unwrap_or_default();
    let items = match (kind.strip_suffix("List"), node.get("items")) {
        (Some(""), None) => Some(&[][..]),
        (Some(_), Some(items)) if items.is_null() => Some(&[][..]),
        (Some(_), Some(items)) => items.as_seq(),
        _ => None,
    };
    let Some(items) = items else {
        into.push(node);
        return session.objects.spend(1);
    };
    for item in items.iter().filter(|item| !item.is_null()) {
        let mut item = item.clone();
        // The API server leaves the type out of the items of a ConfigMapList and its like.
        if let (None, None, Some(version)) = (item.get("kind"), item.get("apiVersion"), node.get("apiVersion")) {
            item.set("apiVersion", version.clone());
            item.set("kind", Node::string(&kind[..kind.len() - "List".len()]));
        }
        flatten(session, item, into)?;
    }
    Ok(())
}

/// Why a document is no Kubernetes object.
fn complaint(node: &Node) -> Option<Fault> {
    let fault = |message: String| Fault::new(Reason::InvalidSource, message);
    let Some(entries) = node.as_map() else {
        let fault = fault("this document is not an object: it has no apiVersion and kind".into());
        return Some(if node.as_seq().is_some() { fault.with_hint("put the items in a List") } else { fault });
    };
    let missing =
        ["apiVersion", "kind"].into_iter().find(|key| node.get(key).and_then(Node::as_str).is_none_or(str::is_empty));
    if let Some(key) = missing {
        let near =
            |written: &str| written != key && strsim::osa_distance(&written.to_lowercase(), &key.to_lowercase()) <= 1;
        let hint = entries
            .iter()
            .find(|entry| near(&entry.key))
            .map(|entry| format!("did you mean {key:?} for {:?}?", entry.key));
        return Some(fault(format!("the object has no {key}")).with_hint(hint.unwrap_or_default()));
    }
    if node
        .get("apiVersion")
        .and_then(Node::as_str)
        .is_some_and(|version| version.starts_with("kustomize.config.k8s.io/"))
    {
        let hint = "name the file kustomization.yaml, and give its directory as the source";
        return Some(fault("this is a kustomization, not a manifest".into()).with_hint(hint));
    }
    let metadata = node.get("metadata").filter(|metadata| !metadata.is_null())?;
    if metadata.as_map().is_none() {
        return Some(fault("must be a mapping".into()).in_field("metadata"));
    }
    let mistyped = |key: &&str| metadata.get(key).is_some_and(|value| !value.is_null() && value.as_str().is_none());
    let key = ["name", "namespace"].into_iter().find(mistyped)?;
    Some(fault("must be a string".into()).in_field(format!("metadata.{key}")).with_hint("put it in quotes"))
}
