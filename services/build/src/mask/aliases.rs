//! The values of Secrets that YAML's aliases repeat in other places of their document.

use std::{collections::HashSet, sync::LazyLock};

use capstan_yaml::{Content, Dialect, Limits, Node};
use memchr::{memchr_iter, memmem};

/// A scalar's line and text. An alias has those of its anchor.
type Scalar<'a> = (u32, &'a str);

/// The values that are written in the data of a Secret in this file, and that an alias repeats outside it.
pub(crate) fn aliased_values(bytes: &[u8]) -> Vec<String> {
    static SECRET: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new("Secret"));
    let has_name_after = |sign| {
        memchr_iter(sign, bytes).any(|at| {
            let named = bytes.get(at + 1).is_some_and(|next| next.is_ascii_alphanumeric() || b"_-".contains(next));
            named && bytes[..at].last().is_some_and(|before| b" \t\n[{,".contains(before))
        })
    };
    if !has_name_after(b'&') || !has_name_after(b'*') || SECRET.find(bytes).is_none() {
        return Vec::new();
    }
    // What is no YAML gives no objects either.
    let documents =
        capstan_yaml::decode(bytes).and_then(|text| capstan_yaml::parse(&text, Dialect::Kustomize, &Limits::default()));
    let documents = documents.unwrap_or_default();
    let (mut secret, mut elsewhere) = (HashSet::new(), HashSet::new());
    documents.iter().for_each(|document| sort_scalars(document, &mut secret, &mut elsewhere));
    secret.intersection(&elsewhere).map(|(_, text)| (*text).to_owned()).collect()
}

fn sort_scalars<'a>(node: &'a Node, secret: &mut HashSet<Scalar<'a>>, elsewhere: &mut HashSet<Scalar<'a>>) {
    match &node.content {
        Content::Scalar(text) => elsewhere.extend((!node.is_null()).then_some((node.line, text.as_str()))),
        Content::Seq(items) => items.iter().for_each(|item| sort_scalars(item, secret, elsewhere)),
        Content::Map(entries) => {
            let is_secret = node.get("kind").and_then(Node::as_text) == Some("Secret");
            for field in entries.iter() {
                match field.value.as_map().filter(|_| is_secret && matches!(&*field.key, "data" | "stringData")) {
                    // A value from above its key is itself an alias, of something that was not written as a secret.
                    Some(data) => secret.extend(
                        data.iter()
                            .filter(|entry| entry.value.line >= entry.line.max(field.line))
                            .filter_map(|entry| Some((entry.value.line, entry.value.as_text()?))),
                    ),
                    None => sort_scalars(&field.value, secret, elsewhere),
                }
            }
        }
    }
}
