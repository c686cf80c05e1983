//! Reads a container's log, line by line.

use std::time::Duration;

use crate::{ApiError, Cluster, Request, Resource, transport::Answer};

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 64 << 10;
/// A container may be silent for as long as it runs.
const SILENCE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Which lines of a log to read.
#[derive(Clone, Copy)]
pub enum LogPart {
    /// All, until the container ends.
    Following,
    /// This many from the end.
    Last(usize),
    /// This many from the end of the container's run before the present one.
    LastBefore(usize),
}

/// An open log. It has no `Debug`, since it can hold anything.
pub struct Log {
    answer: Answer,
    /// The line whose end has not come yet.
    begun: Vec<u8>,
}

impl Cluster {
    /// Opens the log of a container.
    pub async fn log(&self, namespace: &str, pod: &str, container: &str, part: LogPart) -> Result<Log, ApiError> {
        let path = Resource::new("v1", "Pod", "pods", true).path(namespace, pod) + "/log";
        let request = Request::get(path).query("container", container);
        let request = match part {
            LogPart::Following => request.query("follow", "true"),
            LogPart::Last(lines) => request.query("tailLines", lines.to_string()),
            LogPart::LastBefore(lines) => request.query("tailLines", lines.to_string()).query("previous", "true"),
        };
        Ok(Log { answer: self.open(&request).await.map_err(|failure| failure.error)?, begun: Vec::new() })
    }
}

impl Log {
    /// The next whole lines, or `None` at the end. Nothing is lost if the wait for them is given up.
    pub async fn lines(&mut self) -> Result<Option<Vec<String>>, ApiError> {
        let mut lines = Vec::new();
        while lines.is_empty() {
            let Some(chunk) = self.answer.chunk(SILENCE).await? else {
                return Ok((!self.begun.is_empty()).then(|| vec![self.end_line()]));
            };
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                self.begun.extend_from_slice(&piece[..piece.len().min(MAX_LINE_BYTES - self.begun.len())]);
                lines.extend(piece.ends_with(b"\n").then(|| self.end_line()));
            }
        }
        Ok(Some(lines))
    }

    fn end_line(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.begun)).trim_end_matches(['\r', '\n']).into()
    }
}
