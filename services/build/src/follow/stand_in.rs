//! What takes the place of a value that is encrypted, or that only the cluster has.

use capstan_yaml::{Content, Dialect, Limits, Node, Tag};
use ring::digest::{SHA256, digest};

/// Every stand-in starts with this.
pub(super) const PREFIX: &str = "stand-in-for-";
pub(super) const CIPHERTEXT: &str = "ENC[AES256_GCM,";

/// For the value called `name`, which is not known. It can be part of a host's name, as such values often are.
pub(super) fn unknown(name: &str) -> String {
    format!("{PREFIX}{}", name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

pub(super) fn is_ciphertext(text: &str) -> bool {
    text.starts_with(CIPHERTEXT)
}

pub(super) fn fingerprint(text: &str) -> String {
    hex::encode(&digest(&SHA256, text.as_bytes()).as_ref()[..4])
}

/// For an encrypted value. It changes when the ciphertext does.
pub(super) fn encrypted(name: &str, ciphertext: &str) -> String {
    format!("{}-{}", unknown(name), fingerprint(ciphertext))
}

/// A file of values that SOPS has encrypted one by one, with a stand-in of the same type for each. `None` for any other.
pub(super) fn in_values(text: &str) -> Option<String> {
    fn replace(name: &str, node: &mut Node) {
        if let Content::Scalar(text) = &node.content {
            *node = match text.rsplit_once(",type:").filter(|_| is_ciphertext(text)) {
                None => return,
                Some((_, "bool]")) => Node::scalar("false", Tag::Bool),
                Some((_, "int]" | "float]")) => {
                    let number = u32::from_str_radix(&fingerprint(text), 16).unwrap_or_default();
                    Node::scalar((1 + number % 65_535).to_string(), Tag::Int)
                }
                Some(_) => Node::string(encrypted(name, text)),
            };
        } else if let Some(items) = node.as_seq_mut() {
            items.iter_mut().for_each(|item| replace(name, item));
        } else if let Some(entries) = node.as_map_mut() {
            entries.iter_mut().for_each(|entry| replace(&entry.key, &mut entry.value));
        }
    }
    let parse = || capstan_yaml::parse_first(text, Dialect::Kubectl, &Limits::default()).ok();
    let mut values = text.contains(CIPHERTEXT).then(parse)??;
    values.remove("sops")?;
    replace("", &mut values);
    Some(values.to_json())
}
