//! Notations of Go's standard library. Kubernetes, kustomize, Helm and SOPS are written in Go, so their users write these.

pub mod duration;
pub mod json;
pub mod regex;
