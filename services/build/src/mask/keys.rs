//! The keys of a Secret are shown, so one that is really a stray part of a value must not reach the API server.

use capstan_api::{Fault, Location, Reason, Result};
use capstan_kustomize::names::is_data_key;
use capstan_yaml::Node;

use crate::object::Object;

/// Fails, without quoting it, if a Secret has a key that the server would refuse by name.
pub(crate) fn refuse_stray_keys(object: &Object) -> Result<()> {
    for field in ["data", "stringData"].into_iter().filter(|_| object.is_secret()) {
        let entries = object.node.get(field).and_then(Node::as_map).unwrap_or_default();
        if let Some(stray) = entries.iter().find(|entry| !is_data_key(&entry.key)) {
            let line = stray.line.max(object.origin.line);
            let fault = Fault::new(Reason::InvalidObject, "a key may hold only letters, digits, `-`, `_` and `.`")
                .with_hint("it is not shown, since it may be a part of a value")
                .in_field(field)
                .about(object.reference());
            return Err(fault.at(Location { line, ..object.origin.clone() }).into());
        }
    }
    Ok(())
}
