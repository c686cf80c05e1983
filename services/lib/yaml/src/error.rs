//! Why a text is not YAML, or a tree is not JSON.

/// A fault in YAML. It never quotes a value, since that may be a Secret's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Error {
    /// The line at fault, from 1; 0 for a node that came from no text.
    pub line: u32,
    /// What is wrong there.
    pub problem: Problem,
}

/// What is wrong with a piece of YAML.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// The bytes are not text.
    #[error("the text is neither UTF-8 nor UTF-16 with a byte-order mark")]
    Encoding,
    /// The text is not YAML.
    #[error("{0}")]
    Syntax(&'static str),
    /// The YAML has no equivalent in JSON.
    #[error("{0}")]
    Value(&'static str),
    /// A mapping has this key twice.
    #[error("the key {0:?} appears twice in one mapping")]
    DuplicateKey(String),
    /// [`Limits::depth`](crate::Limits::depth) was passed.
    #[error("nested more than {0} levels deep")]
    TooDeep(usize),
    /// [`Limits::alias_bytes`](crate::Limits::alias_bytes) was passed.
    #[error("aliases expand to more than {0} bytes")]
    TooManyAliases(usize),
}

impl Problem {
    /// Whether the input was refused for its size rather than its form.
    pub fn is_limit(&self) -> bool {
        matches!(self, Self::TooDeep(_) | Self::TooManyAliases(_))
    }

    pub(crate) fn at(self, line: u32) -> Error {
        Error { line, problem: self }
    }
}
