//! YAML as kustomize reads and prints it.
