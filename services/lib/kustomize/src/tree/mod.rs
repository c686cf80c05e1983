//! Reading and writing YAML trees as kustomize's Go code does.

pub(crate) mod decode;
pub(crate) mod edit;
pub(crate) mod go_json;
