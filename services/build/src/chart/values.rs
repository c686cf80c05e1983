//! The values that a request gives a chart.

use capstan_api::{
    Error, Reason, Result,
    build::v1::{Values as Given, ValuesObject, values::From},
};
use capstan_helm::{Assignment, Values};
use capstan_yaml::{Content, Dialect, Limits, Node, Tag};

use super::faults::from_chart;
use crate::read::Reader;

/// The values, and the names under which their secrets are noted.
pub(super) fn read(reader: &Reader<'_>, given: &[Given]) -> Result<(Values, Vec<String>)> {
    let (mut values, mut names) = (Values::default(), Vec::new());
    for Given { from, key, name } in given {
        let (name, bytes) =
            match from.as_ref().ok_or_else(|| Error::bad_request("an entry of a chart's values is empty"))? {
                From::Set(text) | From::SetString(text) | From::SetJson(text) => {
                    let how = match from {
                        Some(From::Set(_)) => Assignment::Typed,
                        Some(From::SetString(_)) => Assignment::String,
                        _ => Assignment::Json,
                    };
                    values.assign(text, how).map_err(|error| Error::bad_request(error.to_string()))?;
                    continue;
                }
                From::Content(_) if key.is_empty() => {
                    return Err(Error::bad_request("content among a chart's values needs a key"));
                }
                From::Content(content) => (String::new(), content.clone()),
                From::Text(text) => {
                    let name = if name.is_empty() { "<values>" } else { name };
                    reader.session.admit(text.len() as u64)?;
                    (name.into(), reader.open(name, text.clone().into_bytes())?)
                }
                From::Object(object) => match from_object(reader, object, key.is_empty())? {
                    Some(found) => found,
                    None => continue,
                },
            };
        if key.is_empty() { values.merge_yaml(&name, &bytes) } else { values.assign(key, Assignment::Literal(&bytes)) }
            .map_err(from_chart)?;
        names.extend(reader.vault.secrets.is_decrypted(&name).then_some(name));
    }
    Ok((values, names))
}

fn from_object(reader: &Reader<'_>, object: &ValuesObject, is_yaml: bool) -> Result<Option<(String, Vec<u8>)>> {
    let ValuesObject { kind, namespace, name, key, optional } = object;
    let key = if key.is_empty() { "values.yaml" } else { key };
    let missing = || Error::new(Reason::NotFound, format!("{kind} {name} has no key {key:?}"));
    let text = match reader
        .session
        .rights
        .data(kind, namespace, name)
        .and_then(|mut data| data.remove(key).ok_or_else(missing))
    {
        Err(error) if *optional && error.reason() == Reason::NotFound => return Ok(None),
        text => text?,
    };
    let name = format!("{kind} {namespace}/{name}:{key}");
    if kind == "Secret" {
        reader.vault.secrets.add_file(&name, text.as_bytes(), leaves_of(&text, is_yaml));
    }
    Ok(Some((name, text.into())))
}

/// The values in a Secret's `text`, which is one value unless it `is_yaml`.
pub(crate) fn leaves_of(text: &str, is_yaml: bool) -> Vec<String> {
    let mut found = Vec::new();
    match capstan_yaml::parse(text, Dialect::Kubectl, &Limits::default()) {
        Ok(documents) if is_yaml => documents.iter().for_each(|document| leaves(document, &mut found)),
        _ => found.push(text.into()),
    }
    found
}

fn leaves(node: &Node, found: &mut Vec<String>) {
    match &node.content {
        Content::Scalar(text) => found.extend((!matches!(node.tag, Tag::Null | Tag::Bool)).then(|| text.to_string())),
        Content::Seq(items) => items.iter().for_each(|item| leaves(item, found)),
        Content::Map(entries) => entries.iter().for_each(|entry| leaves(&entry.value, found)),
    }
}
