//! Capstan's access to the Kubernetes API.
