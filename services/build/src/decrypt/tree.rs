//! SOPS files in YAML and JSON, and other files, which sops wraps in JSON.

use std::{collections::HashMap, sync::LazyLock};

use capstan_api::Result;
use capstan_yaml::{Content, Dialect, Limits, Node, Tag};
use regex::{Captures, Regex};
use serde::Serialize;

use super::{
    cipher::{CIPHERTEXT, Cipher, Clear, Plaintext},
    keys::Keys,
    sealed::{Sealed, stays_sealed},
    wrapped::Groups,
};
use crate::faults::{from_yaml, invalid};

/// Values that are the same in every object of a kind, or that name it.
const PUBLIC: [&[&str]; 4] = [&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];

/// An encrypted value, with the mark of a comment or a list item before it, and any quotes around it.
static WRITTEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r#"(#|- )?(["']?)({CIPHERTEXT})["']?"#)).expect("the pattern is valid"));

/// The plaintext of each encrypted value in a file.
#[derive(Default)]
struct Opened {
    by_ciphertext: HashMap<String, Clear>,
    values: Vec<String>,
}

impl Opened {
    /// The documents that were encrypted together have the same `sops` section, and one MAC.
    ///
    /// Those that are `sealed` are opened only for the sake of that MAC, if they share it with one that is not.
    fn of<'k>(documents: &[Node], sealed: &[bool], keys: impl Fn() -> Result<&'k Keys<'k>>) -> Result<Self> {
        fn mac(document: &Node) -> Option<&str> {
            document.at(&["sops", "mac"])?.as_text()
        }
        let (mut opened, mut sealed) = (Self::default(), sealed.iter());
        for group in documents.chunk_by(|a, b| mac(a) == mac(b)) {
            let unsealed = sealed.by_ref().take(group.len()).filter(|sealed| !**sealed).count();
            let Some(section) = group[0].get("sops").filter(|_| unsealed > 0) else { continue };
            let mut cipher = Cipher::new(keys()?, |name| section.get(name)?.as_text(), &Groups::in_tree(section))?;
            for entry in group.iter().filter_map(Node::as_map).flatten().filter(|entry| entry.key != "sops") {
                opened.visit(&entry.value, &mut vec![&entry.key], &mut cipher)?;
            }
            cipher.finish()?;
        }
        Ok(opened)
    }

    fn visit<'a>(&mut self, node: &'a Node, path: &mut Vec<&'a str>, cipher: &mut Cipher) -> Result<()> {
        match &node.content {
            Content::Seq(items) => items.iter().try_for_each(|item| self.visit(item, path, cipher)),
            Content::Map(entries) => entries.iter().try_for_each(|entry| {
                path.push(&entry.key);
                let visited = self.visit(&entry.value, path, cipher);
                path.pop();
                visited
            }),
            Content::Scalar(_) if node.is_null() => Ok(()),
            Content::Scalar(text) => {
                let hashed = match (node.tag, text.parse::<f64>()) {
                    (Tag::Bool, _) => if text == "true" { "True" } else { "False" }.into(),
                    (Tag::Float, Ok(number)) => number.to_string(),
                    _ => text.to_string(),
                };
                if let Some(clear) = cipher.value(path, &hashed)? {
                    if clear.kind != "comment" && !PUBLIC.contains(&path.as_slice()) {
                        self.values.extend(scalar(&clear).as_text().map(String::from));
                    }
                    self.by_ciphertext.insert(hashed, clear);
                }
                Ok(())
            }
        }
    }

    fn replace(&self, node: &mut Node) {
        if let Some(clear) = node.as_text().and_then(|text| self.by_ciphertext.get(text)) {
            *node = scalar(clear);
        }
        node.as_seq_mut().into_iter().flatten().for_each(|item| self.replace(item));
        node.as_map_mut().into_iter().flatten().for_each(|entry| self.replace(&mut entry.value));
    }
}

/// The type is not authenticated, so it counts only where the value fits it.
fn scalar(clear: &Clear) -> Node {
    let text = clear.text();
    match (clear.kind.as_str(), capstan_yaml::classify(&text, Dialect::Kubectl)) {
        ("bool", Tag::Bool) => Node::scalar(text.to_lowercase(), Tag::Bool),
        ("int" | "float", tag @ (Tag::Int | Tag::Float)) => Node::scalar(text, tag),
        _ => Node::string(text),
    }
}

/// Puts each value in the place of its ciphertext, so that layout and line numbers stay. Encrypted comments go.
///
/// `None` if every document is sealed.
pub(super) fn yaml<'k>(
    name: &str,
    text: &str,
    sealed: &Sealed,
    keys: impl Fn() -> Result<&'k Keys<'k>>,
) -> Result<Option<Plaintext>> {
    let mut documents = capstan_yaml::parse(text, Dialect::Kustomize, &Limits::default()).map_err(from_yaml(name))?;
    documents.iter_mut().try_for_each(Node::settle).map_err(from_yaml(name))?;
    let ends: Vec<_> = documents.iter().skip(1).map(|next| next.line).chain([u32::MAX]).collect();
    let sealed: Vec<_> = documents
        .iter()
        .zip(&ends)
        .map(|(document, &end)| stays_sealed(document) || sealed.covers(name, document.line..end))
        .collect();
    if !sealed.is_empty() && !sealed.contains(&false) {
        return Ok(None);
    }
    let opened = Opened::of(&documents, &sealed, keys)?;
    let reveal = |found: &Captures<'_>| {
        let before = found.get(1).map_or("", |before| before.as_str());
        match opened.by_ciphertext.get(&found[3]) {
            _ if &found[7] == "comment" => String::new(),
            Some(clear) => format!("{before}{}", one_line(&scalar(clear), !found[2].is_empty())),
            None => found[0].to_owned(),
        }
    };

    let (mut plaintext, mut dropped) = (String::new(), 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if sealed.get(ends.partition_point(|&end| end <= number)) == Some(&true) {
            plaintext.push_str(line);
        } else if line.starts_with("sops:") || (dropped > 0 && line.starts_with([' ', '\r', '\n'])) {
            dropped += 1;
        } else if let Some(rest) = line.strip_prefix("---").filter(|_| dropped > 0) {
            // After the separator, blank lines cannot become part of a block scalar.
            plaintext.extend(["---", rest, &"\n".repeat(std::mem::take(&mut dropped))]);
        } else {
            dropped = 0;
            plaintext.push_str(&WRITTEN.replace_all(line, reveal));
        }
    }
    Ok(Some(Plaintext { bytes: plaintext.into_bytes(), values: opened.values }))
}

/// A scalar on one line: bare where that is safe, as sops writes it, and else in double quotes.
fn one_line(scalar: &Node, quoted: bool) -> String {
    let text = scalar.as_text().unwrap_or_default();
    if scalar.tag != Tag::Str || (!quoted && Node::seq(vec![scalar.clone()]).to_yaml() == format!("- {text}\n")) {
        return text.into();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// `None` if the JSON has no `sops` section of its own, or asks to stay sealed.
pub(super) fn json<'k>(name: &str, text: &str, keys: impl Fn() -> Result<&'k Keys<'k>>) -> Result<Option<Plaintext>> {
    let documents = capstan_yaml::parse(text, Dialect::Kubectl, &Limits::default()).map_err(from_yaml(name))?;
    let Some([mut document]) = <[Node; 1]>::try_from(documents)
        .ok()
        .filter(|[document]| document.get("sops").is_some() && !stays_sealed(document))
    else {
        return Ok(None);
    };
    let opened = Opened::of(std::slice::from_ref(&document), &[false], keys)?;
    document.remove("sops");

    let wrapped = document
        .get("data")
        .filter(|_| document.as_map().is_some_and(|entries| entries.len() == 1) && !name.ends_with(".json"));
    if let Some(clear) = wrapped.and_then(|data| opened.by_ciphertext.get(data.as_text()?)) {
        return Ok(Some(Plaintext { bytes: clear.bytes.clone(), values: opened.values }));
    }
    opened.replace(&mut document);
    let mut writer =
        serde_json::Serializer::with_formatter(Vec::new(), serde_json::ser::PrettyFormatter::with_indent(b"\t"));
    document.serialize(&mut writer).map_err(|_| invalid("the plaintext is not JSON"))?;
    let mut bytes = writer.into_inner();
    bytes.push(b'\n');
    Ok(Some(Plaintext { bytes, values: opened.values }))
}
