//! The suffix that makes a generated object's name change with its content.

use capstan_yaml::{Entry, Node};
use sha2::{Digest, Sha256};

use crate::{
    error::{Error, Errors, Result},
    objects::{resource::Resource, set::Set},
    session::Session,
    tree::{
        edit::{text_of, untyped},
        go_json::to_json,
    },
};

/// Hexadecimal digits, with those swapped out that could spell a word or a number.
const DIGITS: &[u8; 16] = b"gh2k456789mbcdtf";

pub(crate) fn add_hashes(set: &mut Set, session: &Session<'_>) -> Result<(), Errors> {
    set.edit_all(session, |resource| {
        if !resource.lineage.needs_hash {
            return Ok(());
        }
        let digest =
            Sha256::digest(to_json(&hashed_part(resource).map_err(|error| error.at(&resource.location))?, false));
        let suffix = digest[..5]
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .map(|digit| char::from(DIGITS[usize::from(digit)]));
        let name = format!("{}-{}", resource.id.name, suffix.collect::<String>());
        resource.remember();
        resource.unhashed_name.get_or_insert_with(|| resource.id.name.to_string());
        if let Some(metadata) = resource.node.get_mut("metadata") {
            metadata.set("name", untyped(name));
        }
        Ok(())
    })
}

fn hashed_part(resource: &Resource) -> Result<Node> {
    let kind = &resource.id.gvk.kind;
    let (always, if_set): (&[&str], _) = match kind.as_str() {
        "ConfigMap" => (&["data"], "binaryData"),
        "Secret" => (&["data", "type"], "stringData"),
        _ => return Err(Error::transform("only a ConfigMap or a Secret can get a hash suffix")),
    };
    let mut entries = vec![Entry::new("kind", Node::string(kind.clone())), Entry::new("name", Node::string(""))];
    let present = resource.node.get(if_set).is_some_and(|node| node.as_text().is_none());
    for &key in always.iter().chain(present.then_some(&if_set)) {
        let mut value = match resource.node.get(key) {
            Some(node) if node.as_map().is_some() => node.clone(),
            Some(node) if node.as_seq().is_some() => Node::null(),
            node => Node::string(node.map_or("", text_of)),
        };
        value.settle().map_err(|error| resource.unsettled(error))?;
        entries.push(Entry::new(key, value));
    }
    Ok(Node::map(entries))
}
