//! The name of a set, and the marks by which its members name it.

use std::fmt;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use capstan_api::{Error, Result};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::meta;

/// A set of objects that are applied and pruned together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SetName {
    namespace: String,
    name: String,
    id: String,
}

impl SetName {
    /// The label that holds the ApplySet id on each member.
    pub const PART_OF: &str = "applyset.kubernetes.io/part-of";
    /// The annotation that holds `NAMESPACE/NAME` on each member.
    pub const ANNOTATION: &str = "capstan.dev/set";
    /// What the name of a set's parent Secret starts with.
    pub const PARENT_PREFIX: &str = "capstan.";

    /// Reads `NAME` or `NAMESPACE/NAME`.
    pub fn parse(text: &str, default_namespace: &str) -> Result<Self> {
        let (namespace, name) = text.split_once('/').unwrap_or((default_namespace, text));
        let is_label = |part: &str| {
            let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
            !part.is_empty() && part.chars().all(allowed) && !part.starts_with('-') && !part.ends_with('-')
        };
        if !is_label(namespace) || namespace.len() > 63 || !name.split('.').all(is_label) || name.len() > 200 {
            let rule = "[NAMESPACE/]NAME, of lower-case letters, digits, '-' and '.', at most 200 of them";
            return Err(Error::bad_request(format!("the set name {text:?} is not {rule}")));
        }
        let id = apply_set_id(&format!("{}{name}", Self::PARENT_PREFIX), namespace);
        Ok(Self { namespace: namespace.into(), name: name.into(), id })
    }

    /// The set that an object names as its own.
    pub fn of(object: &Value) -> Option<Self> {
        Self::parse(meta::annotation(object, Self::ANNOTATION)?, "").ok()
    }

    /// The namespace that the set lives in.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The name, without the namespace.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the Secret that holds the inventory.
    pub fn parent(&self) -> String {
        format!("{}{}", Self::PARENT_PREFIX, self.name)
    }

    /// The ApplySet id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The label selector of the members.
    pub fn selector(&self) -> String {
        format!("{}={}", Self::PART_OF, self.id)
    }
}

fn apply_set_id(secret: &str, namespace: &str) -> String {
    format!("applyset-{}-v1", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(format!("{secret}.{namespace}.Secret."))))
}

impl fmt::Display for SetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_the_one_that_kubectl_computes() {
        assert_eq!(apply_set_id("my-set", "test"), "applyset-0eFHV8ySqp7XoShsGvyWFQD3s96yqwHmzc4e0HR1dsY-v1");
    }

    #[test]
    fn a_name_may_bring_its_namespace() {
        assert_eq!(SetName::parse("shop", "dev").unwrap().to_string(), "dev/shop");
        assert_eq!(SetName::parse("prod/shop.v2", "dev").unwrap().parent(), "capstan.shop.v2");
        for bad in ["", "Shop", "a/b/c", "/a", "a..b", "a,b=c", "../x"] {
            assert!(SetName::parse(bad, "dev").is_err(), "{bad}");
        }
    }
}
