//! Why a template could not be parsed or run, and where.

use std::fmt;

/// The result of anything that a template can make fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The outermost calls of an error's trace that are kept.
const MOST_CALLERS: usize = 8;

/// A fault in a template. Text that the template computed is kept apart, since it may hold a secret.
#[derive(Debug)]
pub struct Error(Box<Parts>);

#[derive(Debug, Default)]
struct Parts {
    reason: String,
    computed: Option<String>,
    limit: bool,
    /// Where it happened, and then each call that led there.
    trace: Vec<Place>,
    /// Whether the innermost running template is in the trace yet.
    placed: bool,
}

/// A position in a template.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The name of the file; empty in text that is rendered by `tpl`.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
}

impl Error {
    /// An error whose text holds no value.
    pub fn new(reason: impl Into<String>) -> Self {
        Self(Box::new(Parts { reason: reason.into(), ..Parts::default() }))
    }

    /// An error that goes on with text made of values.
    pub fn with_text(reason: impl Into<String>, computed: impl fmt::Display) -> Self {
        let mut error = Self::new(reason);
        error.0.computed = Some(computed.to_string());
        error
    }

    /// A refusal for size rather than form.
    pub fn limit(reason: impl Into<String>) -> Self {
        let mut error = Self::new(reason);
        error.0.limit = true;
        error
    }

    /// Whether one of the [`limits`](crate::limits) was passed.
    pub fn is_limit(&self) -> bool {
        self.0.limit
    }

    /// Where it happened, and then each call that led there.
    pub fn trace(&self) -> &[Place] {
        &self.0.trace
    }

    /// What happened, without the place.
    pub fn message(&self) -> String {
        match (self.0.reason.as_str(), &self.0.computed) {
            (reason, None) => reason.into(),
            ("", Some(text)) => text.clone(),
            (reason, Some(text)) => format!("{reason}: {text}"),
        }
    }

    /// Replaces computed text with `note`, unless `is_public` finds it harmless.
    pub fn withhold(&mut self, note: &str, is_public: impl Fn(&str) -> bool) {
        if let Some(text) = self.0.computed.as_mut().filter(|text| !is_public(text)) {
            note.clone_into(text);
        }
    }

    /// Names the file of an error of [`Template::parse`](crate::Template::parse).
    #[must_use]
    pub fn in_file(mut self, file: &str) -> Self {
        if let Some(place) = self.0.trace.last_mut().filter(|_| self.0.placed) {
            file.clone_into(&mut place.file);
        }
        self.0.placed = false;
        self
    }

    /// Counts all that is said so far as computed, because it speaks of a template that was.
    pub(crate) fn about_computed_text(mut self) -> Self {
        if !self.0.limit {
            self.0.computed = Some(self.message());
            self.0.reason.clear();
        }
        self
    }

    /// Names the function that failed, unless the error comes from a template that it ran.
    pub(crate) fn calling(mut self, name: &str) -> Self {
        if self.0.trace.is_empty() && !self.0.reason.is_empty() {
            self.0.reason = format!("{name}: {}", self.0.reason);
        }
        self
    }

    /// Records the offset in the running template, if nothing nearer to the cause has.
    pub(crate) fn at(mut self, source: &[u8], offset: usize) -> Self {
        if !self.0.placed {
            let before = &source[..offset.min(source.len())];
            let start = memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
            let line = memchr::memchr_iter(b'\n', before).count() as u32 + 1;
            let column = bstr::ByteSlice::chars(&before[start..]).count() as u32 + 1;
            if self.0.trace.len() > MOST_CALLERS {
                self.0.trace.remove(1);
            }
            self.0.trace.push(Place { file: String::new(), line, column });
            self.0.placed = true;
        }
        self
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = if self.file.is_empty() { "<tpl>" } else { &self.file };
        write!(f, "{file}:{}:{}", self.line, self.column)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.0.trace.first() {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message())?;
        self.0.trace.iter().skip(1).try_for_each(|caller| write!(f, "\n  called from {caller}"))
    }
}

impl std::error::Error for Error {}
