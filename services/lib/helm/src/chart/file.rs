//! The files of a chart, and how many and how large they may be.

use capstan_template::Str;

use crate::{Error, Result};

/// Bytes of a chart with all its subcharts, unpacked, as in Helm.
pub const CHART_BYTES: usize = 100 << 20;
/// Bytes of one file, as in Helm.
const FILE_BYTES: u64 = 5 << 20;
const FILES: usize = 50_000;

/// One file of a chart.
#[derive(Clone)]
pub struct File {
    /// Its path from the top of the chart, with slashes.
    pub name: String,
    /// Its bytes, without a byte-order mark.
    pub content: Str,
}

impl File {
    /// A file as it is stored.
    pub fn new(name: impl Into<String>, content: impl Into<Str>) -> Self {
        let content = content.into();
        Self { name: name.into(), content: content.strip_prefix(b"\xef\xbb\xbf").map(Str::from).unwrap_or(content) }
    }
}

/// What a chart and its subcharts have taken so far.
#[derive(Default)]
pub(super) struct Allowance {
    bytes: u64,
    files: usize,
}

impl Allowance {
    pub fn take(&mut self, name: &str, bytes: u64) -> Result<()> {
        if bytes > FILE_BYTES {
            return Err(Error::limit(format!("a file of a chart may have {} MiB", FILE_BYTES >> 20)).within(name));
        }
        (self.bytes, self.files) = (self.bytes + bytes + name.len() as u64, self.files + 1);
        if self.bytes > CHART_BYTES as u64 || self.files > FILES {
            return Err(Error::limit(format!("the chart has more than {} MiB or {FILES} files", CHART_BYTES >> 20)));
        }
        Ok(())
    }
}
