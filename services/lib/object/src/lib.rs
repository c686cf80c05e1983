//! What Capstan knows about Kubernetes objects, without I/O.
