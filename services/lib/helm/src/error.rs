//! Why a chart cannot be loaded or rendered.

use std::fmt;

use capstan_template::Place;

/// The result of anything that a chart or its values can make fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a chart or in its values.
#[derive(Debug)]
pub struct Error {
    /// What is wrong.
    pub message: String,
    /// Where. Its parts are empty or 0 if they are not known.
    pub place: Place,
    /// Whether the input was refused for its size rather than its form.
    pub is_limit: bool,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: Place::default(), is_limit: false }
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self { is_limit: true, ..Self::new(message) }
    }

    /// Puts `name` before the file's name, or in its place.
    #[must_use]
    pub(crate) fn within(mut self, name: &str) -> Self {
        self.place.file = if self.place.file.is_empty() { name.into() } else { format!("{name}/{}", self.place.file) };
        self
    }
}

impl From<capstan_yaml::Error> for Error {
    fn from(error: capstan_yaml::Error) -> Self {
        let place = Place { line: error.line, ..Place::default() };
        Self { message: error.problem.to_string(), place, is_limit: error.problem.is_limit() }
    }
}

impl From<capstan_template::Error> for Error {
    /// The place is the innermost that is in a file.
    fn from(error: capstan_template::Error) -> Self {
        let trace = error.trace();
        let (in_text, rest) = trace.split_at(trace.iter().take_while(|place| place.file.is_empty()).count());
        let mut message = error.message().trim().to_owned();
        message.extend(in_text.first().map(|at| format!(" (at {}:{} of the text given to tpl)", at.line, at.column)));
        message.extend(rest.iter().skip(1).map(|caller| format!("\ncalled from {caller}")));
        Self { message, place: rest.first().cloned().unwrap_or_default(), is_limit: error.is_limit() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { file, line, column } = &self.place;
        f.write_str(file)?;
        [line, column].iter().filter(|number| ***number > 0).try_for_each(|number| write!(f, ":{number}"))?;
        write!(f, "{}{}", if file.is_empty() { "" } else { ": " }, self.message)
    }
}

impl std::error::Error for Error {}
