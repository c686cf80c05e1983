//! By which rules, and within which bounds, a text is read.

/// Whose reading of YAML to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The resources of a kustomization: bare `yes` is a string. Scalars stay as written until [`Node::settle`](crate::Node::settle).
    Kustomize,
    /// What kubectl sends, and how kustomization files are read: bare `yes` is a boolean, a date is a string, the last
    /// of two equal keys wins, and JSON values may follow each other. The tree is settled.
    Kubectl,
}

/// Bounds on what one text may make the parser build.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Levels of nesting, with aliases expanded.
    pub depth: usize,
    /// About how many bytes all aliases together may add to the printed form.
    pub alias_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 120, alias_bytes: 32 << 20 }
    }
}
