//! The rules that the server has for every object's metadata, which no schema states.

use capstan_kustomize::names::{is_dns_label, is_key, is_label_value, is_subdomain};
use capstan_object::{Desired, Path};

use super::validate::Violation;

/// The kinds whose names may be any segment of a path.
const FREELY_NAMED_GROUPS: &[&str] = &["rbac.authorization.k8s.io", "certificates.k8s.io"];
/// The core kinds whose names are a single DNS label.
const LABEL_NAMED_KINDS: &[&str] = &["Namespace", "Service"];
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

pub fn check(desired: &Desired) -> Vec<Violation> {
    let (id, metadata, mut faults) = (&desired.id, &desired.body["metadata"], Vec::new());
    let mut fault = |field: &[&str], message: &str| {
        let field = Path::fields(["metadata"].iter().chain(field).copied());
        faults.push(Violation::new(&field, message));
    };
    if id.group.is_empty() && LABEL_NAMED_KINDS.contains(&id.kind.as_str()) {
        if !desired.has_generate_name() && !is_dns_label(&id.name) {
            fault(&["name"], "must be at most 63 lower-case letters, digits and '-', with no '-' at either end");
        }
    } else if !desired.has_generate_name()
        && !FREELY_NAMED_GROUPS.contains(&id.group.as_str())
        && !is_subdomain(&id.name)
    {
        fault(
            &["name"],
            "must be at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end",
        );
    }

    let entries = |section: &'static str| {
        metadata[section]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key, value.as_str().unwrap_or_default()))
    };
    let shape = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";
    for (key, value) in entries("labels") {
        if !is_key(key) {
            fault(&["labels", key], &format!("the key must be an optional DNS name and '/', then {shape}"));
        } else if !is_label_value(value) {
            fault(&["labels", key], &format!("must be {shape}"));
        }
    }
    for (key, _) in entries("annotations").filter(|(key, _)| !is_key(&key.to_lowercase())) {
        fault(&["annotations", key], &format!("the key must be an optional DNS name and '/', then {shape}"));
    }
    if entries("annotations").map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        fault(&["annotations"], "must have at most 256 KiB together");
    }
    faults
}
