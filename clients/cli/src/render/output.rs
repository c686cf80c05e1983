//! Results on standard output, and everything else on standard error.

use std::io::{self, ErrorKind, Write};

use anstream::AutoStream;
use capstan_api::{Error, Reason, Result};
use clap::ValueEnum;
use serde::Serialize;

use super::terminal::{YELLOW, plain, styled};

/// What a shell reports for a program that a closed pipe has ended.
const CLOSED_PIPE_STATUS: i32 = 141;

/// The notation of a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// The protobuf JSON of the contract
    Json,
    /// The same as YAML
    Yaml,
}

impl Format {
    /// Prints `message`, as `render` writes it if the format is text. Repeated, it makes a stream of documents.
    pub fn print<M: Serialize>(self, message: &M, render: impl FnOnce(&M) -> String) -> Result<()> {
        match self {
            Self::Text => text(&render(message)),
            Self::Json => json(message),
            Self::Yaml => yaml(message),
        }
    }
}

/// Prints bytes exactly as they are.
pub fn raw(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(CLOSED_PIPE_STATUS),
        written => written.map_err(unwritable),
    }
}

/// Prints styled text, without the styles where colour is off.
pub fn text(text: &str) -> Result<()> {
    // Straight to the stream, each run of text between two styles would be a write of its own.
    let mut adapted = AutoStream::new(Vec::with_capacity(text.len()), AutoStream::choice(&io::stdout()));
    adapted.write_all(text.as_bytes()).map_err(unwritable)?;
    raw(&adapted.into_inner())
}

/// Prints a message as indented JSON.
pub fn json(message: &impl Serialize) -> Result<()> {
    raw((serde_json::to_string_pretty(message).map_err(unwritable)? + "\n").as_bytes())
}

/// Prints a message as a YAML document.
pub fn yaml(message: &impl Serialize) -> Result<()> {
    let value = serde_json::to_value(message).map_err(unwritable)?;
    raw(format!("---\n{}", capstan_yaml::value_to_yaml(&value)).as_bytes())
}

/// Prints styled text on standard error. If that is closed, there is nobody to tell.
pub fn note(text: &str) {
    anstream::stderr().lock().write_all(text.as_bytes()).ok();
}

/// Prints a warning on standard error.
pub fn warn(message: &str) {
    note(&format!("{} {}\n", styled(YELLOW.bold(), "warning:"), plain(message)));
}

fn unwritable(error: impl std::error::Error) -> Error {
    Error::new(Reason::Internal, format!("cannot write the output: {error}"))
}
