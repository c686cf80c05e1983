//! The kustomize engine of Capstan.
