//! What went wrong, and where.

use std::{fmt, path::Path, sync::Arc};

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// A path as the host knows it, or a URL.
    pub file: Arc<Path>,
    /// The line, from 1; 0 for the whole file.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if self.line > 0 { write!(f, ":{}", self.line) } else { Ok(()) }
    }
}

/// The identity of the object that an error is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectName {
    /// Its API group; empty for the core group.
    pub group: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace, if it names one.
    pub namespace: String,
    /// Its name at the time.
    pub name: String,
}

/// The sort of an [`Error`].
#[derive(Clone, Debug)]
pub enum ErrorKind {
    /// A file or directory is missing.
    NotFound,
    /// A text is not YAML.
    Yaml,
    /// A kustomization, a configuration or an object is not valid.
    Invalid,
    /// A patch, a replacement or another transformer does not fit its objects.
    Transform,
    /// Two objects have one identity.
    Duplicate,
    /// A path leaves what the load restrictor allows.
    Restricted,
    /// Kustomizations include each other.
    Cycle,
    /// A plugin would run a program, or helm is not enabled.
    Unsupported,
    /// One of the [`Limits`](crate::Limits) was passed.
    Limit,
    /// [`Options::cancel`](crate::Options::cancel) was set.
    Cancelled,
    /// The host failed or refused, with this error of its own.
    Host(Arc<dyn std::error::Error + Send + Sync>),
}

/// One reason why a build failed. No part of it holds a Secret's value.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Its sort.
    pub kind: ErrorKind,
    /// What is wrong, without the place, the object or the suggestion.
    pub message: String,
    /// Where.
    pub location: Option<Location>,
    /// The text of that line, if it may be shown: never a Secret's, a generator's or a patch's.
    pub excerpt: Option<String>,
    /// The object at fault.
    pub object: Option<ObjectName>,
    /// The entries of kustomizations that led here, innermost first.
    pub chain: Vec<Location>,
    /// The field that a misspelt one was probably meant to be.
    pub suggestion: Option<&'static str>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Box<Self> {
        let message = message.into();
        Box::new(Self { kind, message, location: None, excerpt: None, object: None, chain: vec![], suggestion: None })
    }
}
