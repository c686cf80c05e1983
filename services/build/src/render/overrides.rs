//! The top kustomization, as `kustomize edit` would leave it.

use std::collections::BTreeSet;

use capstan_api::{
    Error, Fault, Reason, Result,
    build::v1::{Overrides, Patch, Source},
};
use capstan_yaml::{Dialect, Limits};
use serde_json::{Map, Value, json};

use crate::faults::{from_yaml, in_file, invalid};

/// The fields of a kustomization.
pub(crate) type Fields = Map<String, Value>;

pub(crate) fn parse(file: &str, bytes: &[u8]) -> Result<Fields> {
    let text = capstan_yaml::decode(bytes).map_err(from_yaml(file))?;
    match capstan_yaml::parse_first(&text, Dialect::Kubectl, &Limits::default()).map_err(from_yaml(file))?.to_value() {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Fields::new()),
        _ => Err(in_file(file)(invalid("a kustomization must be a mapping"))),
    }
}

/// Whether kustomize would refuse the kustomization as empty.
pub(crate) fn is_empty(fields: &Fields) -> bool {
    let is_type = |key: &str| ["apiVersion", "kind"].iter().any(|known| known.eq_ignore_ascii_case(key));
    fields.iter().all(|(key, value)| is_type(key) || value.is_null() || value == "")
}

/// The text of a kustomization that lists `resources`, with `changes` made.
pub(crate) fn generate(resources: impl Iterator<Item = String>, changes: &Overrides) -> Result<String> {
    change(Map::from_iter([("resources".into(), resources.collect())]), changes)
}

/// Refuses an image that `sources` set and that is not among the `matched` names: the old one would run in its place.
/// Flux takes such an image, so for a Flux tree it is one of the warnings that this gives.
pub(crate) fn check_images(sources: &[Source], matched: &[String]) -> Result<Vec<String>> {
    let mut unmatched = BTreeSet::new();
    for source in sources {
        for text in source.overrides.iter().flat_map(|overrides| &overrides.images) {
            if let Some(Value::String(name)) =
                image(text)?.remove("name").filter(|name| matched.iter().all(|it| name != it))
            {
                unmatched.insert((source.flux, format!("the image {name:?} is to be set, and no object has it")));
            }
        }
    }
    let hint = "Name the image as the objects have it before the top kustomization changes them.";
    let refused = unmatched.iter().filter(|(is_flux, _)| !is_flux);
    Error::check(refused.map(|(_, message)| Fault::new(Reason::InvalidRequest, message).with_hint(hint)).collect())?;
    Ok(unmatched.into_iter().map(|(_, message)| message).collect())
}

/// The text of the kustomization that has `fields`, with `changes` made.
pub(crate) fn change(mut fields: Fields, changes: &Overrides) -> Result<String> {
    let Overrides { namespace, name_prefix, name_suffix, images, labels, annotations, patches, components } = changes;
    for (name, value) in [("namespace", namespace), ("namePrefix", name_prefix), ("nameSuffix", name_suffix)] {
        if !value.is_empty() {
            *field(&mut fields, name, Value::Null) = json!(value);
        }
    }
    for (key, value) in annotations {
        if let Some(known) = field(&mut fields, "commonAnnotations", json!({})).as_object_mut() {
            known.insert(key.clone(), json!(value));
        }
    }
    if !labels.is_empty()
        && let Some(known) = field(&mut fields, "labels", json!([])).as_array_mut()
    {
        known.push(json!({"pairs": labels, "includeTemplates": true}));
    }
    let components = components.iter().map(|path| json!(path));
    for (name, added) in
        [("patches", patches.iter().map(patch).collect::<Vec<_>>()), ("components", components.collect())]
    {
        if !added.is_empty()
            && let Some(known) = field(&mut fields, name, json!([])).as_array_mut()
        {
            // A component that the kustomization has already would be applied twice.
            let is_new = |entry: &Value| !entry.is_string() || !known.contains(entry);
            known.extend(added.into_iter().filter(is_new).collect::<Vec<_>>());
        }
    }
    for text in images {
        let image = image(text)?;
        let Some(known) = field(&mut fields, "images", json!([])).as_array_mut() else { break };
        match known.iter_mut().filter_map(Value::as_object_mut).find(|entry| entry.get("name") == image.get("name")) {
            Some(entry) => {
                if image.contains_key("newTag") || image.contains_key("digest") {
                    entry.retain(|key, _| {
                        !["newTag", "digest", "tagSuffix"].iter().any(|old| old.eq_ignore_ascii_case(key))
                    });
                }
                image.into_iter().for_each(|(key, value)| *field(entry, &key, Value::Null) = value);
            }
            None => known.push(image.into()),
        }
    }
    Ok(capstan_yaml::value_to_yaml(&fields.into()))
}

/// A field in any letter case, as kustomize matches them, which is `empty` if it was missing or null.
fn field<'a>(fields: &'a mut Map<String, Value>, name: &str, empty: Value) -> &'a mut Value {
    let written = fields.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned();
    let value = fields.entry(written.unwrap_or_else(|| name.into())).or_insert(Value::Null);
    if value.is_null() {
        *value = empty;
    }
    value
}

/// The contract's names for the fields of a patch are kustomize's.
fn patch(patch: &Patch) -> Value {
    json!(patch)
}

fn image(text: &str) -> Result<Map<String, Value>> {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').unwrap_or((new, ""));
    let (new, tag) = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((new, ""));
    let parts =
        [("name", old.unwrap_or(new)), ("newName", old.map_or("", |_| new)), ("newTag", tag), ("digest", digest)];
    let given: Map<_, _> = parts
        .into_iter()
        .filter(|(_, part)| !matches!(*part, "" | "*"))
        .map(|(key, part)| (key.into(), json!(part)))
        .collect();
    if given.len() < 2 || !given.contains_key("name") {
        return Err(Error::bad_request(format!(
            "the image {text:?} is not NAME:TAG, NAME@DIGEST or NAME=NEW_NAME[:TAG][@DIGEST]"
        )));
    }
    Ok(given)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_override_replaces_what_the_kustomization_sets() {
        let own = b"nameprefix: old-\nimages:\n- {name: web, newName: host.example/web, digest: 'sha256:0'}\n";
        let images = vec!["web:2".into(), "db=host.example:5000/db".into()];
        let text =
            change(parse("k", own).unwrap(), &Overrides { name_prefix: "new-".into(), images, ..Default::default() })
                .unwrap();
        let expected = "images:\n- name: web\n  newName: host.example/web\n  newTag: \"2\"\n- name: db\n  newName: host.example:5000/db\nnameprefix: new-\n";
        assert_eq!(text, expected);
    }

    #[test]
    fn an_image_must_change_something() {
        assert!(image("web").is_err());
        assert!(image("=web:1").is_err());
    }
}
