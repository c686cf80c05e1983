//! A packaged chart: a gzipped tar of one directory.

use std::io::Read;

use capstan_template::go::path;
use flate2::bufread::MultiGzDecoder;
use tar::{Archive, EntryType};

use super::file::{Allowance, File};
use crate::{Error, Result};

/// The files of a packaged chart, named from its top.
pub fn unpack(archive: &[u8]) -> Result<Vec<File>> {
    read(archive, &mut Allowance::default())
}

pub(super) fn read(archive: &[u8], allowance: &mut Allowance) -> Result<Vec<File>> {
    let broken = |error: std::io::Error| Error::new(format!("this is not a chart's archive: {error}"));
    // The headers of an entry are read whole, and can be of any length.
    let mut archive = Archive::new(MultiGzDecoder::new(archive).take(2 * super::CHART_BYTES as u64));
    let mut files = Vec::new();
    for entry in archive.entries().map_err(broken)? {
        let mut entry = entry.map_err(broken)?;
        let written = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        allowance.take(&written, entry.size())?;
        if matches!(entry.header().entry_type(), EntryType::Directory | EntryType::XGlobalHeader) {
            continue;
        }
        let inner = written.split_once('/').map_or("", |(_, inner)| inner);
        let name = String::from_utf8_lossy(&path::clean(inner.as_bytes())).into_owned();
        if name == "." || name.starts_with("..") || name.starts_with('/') {
            return Err(Error::new(format!("{written:?} is outside the chart's directory in the archive")));
        }
        let mut content = Vec::with_capacity(entry.size() as usize);
        entry.read_to_end(&mut content).map_err(broken)?;
        files.push(File::new(name, content));
    }
    Ok(files)
}
