//! One status model for every version of Cluster API.
