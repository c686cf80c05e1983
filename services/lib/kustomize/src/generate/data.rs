//! `configMapGenerator` and `secretGenerator`.

use std::{path::Path, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_yaml::{Entry, Node, Style, Tag, Text};

use super::absorb::{Behavior, Generated};
use crate::{
    error::{Error, ErrorKind, Errors, Location, Result},
    load::{
        args::{ConfigMapArgs, GeneratorOptions},
        loader::Loader,
    },
    objects::resource::Resource,
    parse::manifests::Manifest,
    syntax::names::is_data_key,
    tree::edit::{new_entry, set_string_map},
};

/// Keys with their content, and the files that these came from.
struct Data<'a> {
    loader: &'a Loader<'a>,
    secret: bool,
    values: Vec<(Text, Vec<u8>)>,
    inputs: Vec<Arc<Path>>,
}

/// Makes a ConfigMap, or a Secret if given its type.
pub(super) fn generate(
    loader: &Loader<'_>,
    location: &Location,
    args: &ConfigMapArgs,
    secret_type: Option<&str>,
    shared: &GeneratorOptions,
) -> Result<Generated, Errors> {
    if args.name.is_empty() {
        return Err(Error::invalid("a generator needs a name").into());
    }
    let mut data = Data { loader, secret: secret_type.is_some(), values: Vec::new(), inputs: Vec::new() };
    let mut errors = Errors::default();
    let mut note = |line, result: Result| {
        errors.keep(result.map_err(|error| Errors::from(error).under(&Location { line, ..location.clone() })));
    };
    args.envs
        .iter()
        .chain(Some(&args.env).filter(|env| !env.is_empty()))
        .for_each(|path| note(path.line, data.add_env(path)));
    args.literals.iter().for_each(|literal| note(literal.line, data.add_literal(literal)));
    args.files.iter().for_each(|source| note(source.line, data.add_file(source)));
    data.values.sort_by(|a, b| a.0.cmp(&b.0));
    if let Some(pair) = data.values.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        // A line of a Secret's env file that has no `=` is a key, though it may be part of a value.
        let key = if data.secret && pair[0].1.iter().all(|&byte| byte == b'=') {
            "a key".into()
        } else {
            format!("the key {:?}", pair[0].0)
        };
        note(location.line, Err(Error::invalid(format!("{key} is given twice"))));
    }
    errors.or(())?;

    let mut node =
        new_object(if data.secret { "Secret" } else { "ConfigMap" }, Node::string(args.name.clone()), &args.namespace);
    if let Some(secret_type) = secret_type {
        node.set("type", Node::string(if secret_type.is_empty() { "Opaque" } else { secret_type }));
    }
    for (field, entries) in ["data", "binaryData"].into_iter().zip(encode(data.values, data.secret)) {
        if !entries.is_empty() || (data.secret && field == "data") {
            node.set(field, Node::map(entries));
        }
    }
    let own = &args.options;
    if let Some(metadata) = node.get_mut("metadata") {
        set_string_map(metadata, "labels", shared.labels.0.iter().chain(&own.labels.0).cloned());
        set_string_map(metadata, "annotations", shared.annotations.0.iter().chain(&own.annotations.0).cloned());
        // kustomize writes these in quotes, so a number that a patch puts there becomes a string.
        let labels = metadata.get_mut("labels").and_then(Node::as_map_mut);
        labels.into_iter().flatten().for_each(|label| label.value.style = Style::Single);
    }
    if shared.immutable || own.immutable {
        node.set("immutable", Node::scalar("true", Tag::Bool));
    }
    let mut resource = Resource::new(Manifest::new(node, location.clone()), &loader.session.schemas);
    loader.session.count_written(resource.weight)?;
    resource.add_inputs(&data.inputs);
    (resource.lineage.generated, resource.lineage.needs_hash) = (true, !shared.no_hash && !own.no_hash);
    let behavior = match args.behavior.as_str() {
        "merge" => Behavior::Merge,
        "replace" => Behavior::Replace,
        _ => Behavior::Create,
    };
    Ok(vec![(resource, behavior)])
}

/// The entries of `data` and of `binaryData`.
fn encode(values: Vec<(Text, Vec<u8>)>, secret: bool) -> [Vec<Entry>; 2] {
    let mut fields = [Vec::new(), Vec::new()];
    for (key, bytes) in values {
        let (field, text) = match if secret { Ok(wrapped_base64(&bytes)) } else { String::from_utf8(bytes) } {
            Ok(text) => (0, text),
            Err(binary) => (1, wrapped_base64(binary.as_bytes())),
        };
        let style = if text.contains('\n') { Style::Literal } else { Style::Plain };
        fields[field].push(new_entry(key, Node { style, ..Node::string(text) }));
    }
    fields
}

fn wrapped_base64(bytes: &[u8]) -> String {
    const WIDTH: usize = 70;
    let text = BASE64_STANDARD.encode(bytes);
    if text.len() < WIDTH {
        return text;
    }
    (0..text.len()).step_by(WIDTH).flat_map(|start| [&text[start..text.len().min(start + WIDTH)], "\n"]).collect()
}

/// Whether a line of an env file looks like a further line of a value. kustomize makes it a key, and keys are shown.
fn continues_a_value(line: &str) -> bool {
    match line.split_once('=') {
        // A bare name is an empty variable.
        None => !line.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'),
        // Base64 ends in padding, and a quoted value in its quote.
        Some((key, value)) => !is_data_key(key) || matches!(value, "=" | "\"" | "'" | "=\"" | "='"),
    }
}

impl Data<'_> {
    fn add(&mut self, key: &str, value: &[u8]) -> Result {
        self.loader.session.count_written(value.len())?;
        self.values.push((key.into(), value.into()));
        Ok(())
    }

    fn add_env(&mut self, path: &str) -> Result {
        let file = self.loader.load(path)?;
        let lines = file.text()?;
        for (number, line) in (1..).zip(lines.split('\n')) {
            let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            if key.is_empty() || key.starts_with('#') {
                continue;
            }
            if self.secret && self.loader.session.options.deployable && continues_a_value(line) {
                let message =
                    "this line is not KEY=VALUE; a value of several lines needs a file of its own, under `files`";
                return Err(Error::invalid(message).at(&file.location(number)));
            }
            self.add(key, value.as_bytes())?;
        }
        self.inputs.push(file.path.clone());
        Ok(())
    }

    fn add_literal(&mut self, literal: &str) -> Result {
        let pair = literal.split_once('=').filter(|(key, _)| !key.is_empty());
        let (key, value) = pair.ok_or_else(|| Error::invalid("a literal must be key=value"))?;
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        self.add(key, unquoted.unwrap_or(value).as_bytes())
    }

    fn add_file(&mut self, source: &str) -> Result {
        let (key, path) = source.split_once('=').unwrap_or((source.rsplit('/').next().unwrap_or(source), source));
        if key.is_empty() || path.is_empty() || path.contains('=') {
            return Err(Error::invalid("a file must be given as path or key=path"));
        }
        let file = self.loader.load(path).map_err(|mut error| {
            // What follows `key=` may be a literal's value in the wrong list.
            if self.secret && source.contains('=') && matches!(error.kind, ErrorKind::NotFound) {
                error.message = format!("the file for the key {key:?} does not exist");
            }
            error
        })?;
        self.inputs.push(file.path.clone());
        self.add(key, &file.bytes)
    }
}

/// An object of the core API with nothing but a name.
pub(super) fn new_object(kind: &str, name: Node, namespace: &str) -> Node {
    let mut metadata = vec![new_entry("name", name)];
    metadata.extend((!namespace.is_empty()).then(|| new_entry("namespace", Node::string(namespace))));
    let fields = [("apiVersion", Node::string("v1")), ("kind", Node::string(kind)), ("metadata", Node::map(metadata))];
    Node::map(fields.into_iter().map(|(key, value)| new_entry(key, value)).collect())
}
