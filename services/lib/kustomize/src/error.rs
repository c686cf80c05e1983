//! What went wrong, and where.

use std::{fmt, path::Path, sync::Arc};

use crate::host::HostError;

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

/// Something that the author should change, though the build went through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    /// Where.
    pub location: Location,
    /// What.
    pub message: String,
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

/// The result of a step that stops at its first error.
pub(crate) type Result<T = (), E = Box<Error>> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Box<Self> {
        let message = message.into();
        Box::new(Self { kind, message, location: None, excerpt: None, object: None, chain: vec![], suggestion: None })
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Box<Self> {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn transform(message: impl Into<String>) -> Box<Self> {
        Self::new(ErrorKind::Transform, message)
    }

    pub(crate) fn host(error: HostError) -> Box<Self> {
        let message = error.to_string();
        Self::new(ErrorKind::Host(error.into()), message)
    }

    /// A fault in the YAML of `file`.
    pub(crate) fn yaml(error: capstan_yaml::Error, file: &Arc<Path>) -> Box<Self> {
        let kind = if error.problem.is_limit() { ErrorKind::Limit } else { ErrorKind::Yaml };
        Self::new(kind, error.problem.to_string()).at(&Location { file: file.clone(), line: error.line })
    }

    /// Gives the error a place, unless it has one.
    pub(crate) fn at(mut self: Box<Self>, location: &Location) -> Box<Self> {
        self.location.get_or_insert_with(|| location.clone());
        self
    }

    /// Gives the error an object, unless it has one.
    pub(crate) fn about(mut self: Box<Self>, object: impl Into<ObjectName>) -> Box<Self> {
        self.object.get_or_insert_with(|| object.into());
        self
    }

    /// Says what was being done.
    pub(crate) fn during(mut self: Box<Self>, activity: impl fmt::Display) -> Box<Self> {
        self.message = format!("{activity}: {}", self.message);
        self
    }
}

/// The errors of one pass, without repeats.
#[derive(Clone, Debug, Default)]
pub(crate) struct Errors(pub Vec<Error>);

impl From<Box<Error>> for Errors {
    fn from(error: Box<Error>) -> Self {
        Self(vec![*error])
    }
}

impl Errors {
    /// More than this help nobody.
    const MOST: usize = 100;

    pub(crate) fn add(&mut self, more: impl Into<Self>) {
        for error in more.into().0 {
            let same = |known: &Error| {
                let anywhere = matches!(error.kind, ErrorKind::Limit | ErrorKind::Cancelled);
                known.message == error.message
                    && (anywhere || (known.location == error.location && known.object == error.object))
            };
            if self.0.len() < Self::MOST && !self.0.iter().any(same) {
                self.0.push(error);
            }
        }
    }

    /// The value, or `None` with the errors noted.
    pub(crate) fn keep<T>(&mut self, result: Result<T, impl Into<Self>>) -> Option<T> {
        result.map_err(|errors| self.add(errors)).ok()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `value`, if nothing went wrong.
    pub(crate) fn or<T>(self, value: T) -> Result<T, Self> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }

    /// Notes that the errors arose under the entry at `location`, which is their place if they have none.
    pub(crate) fn under(mut self, location: &Location) -> Self {
        for error in &mut self.0 {
            if error.location.get_or_insert_with(|| location.clone()).file != location.file {
                error.chain.push(location.clone());
            }
        }
        self
    }
}
