//! Sending local files.

use std::{io, path::Path};

use capstan_api::{Fault, Location, Reason, Result, build::v1::Source};
use flate2::{Compression, write::GzEncoder};
use walkdir::WalkDir;

/// As much as a server unpacks.
const MOST_BYTES: u64 = 256 << 20;

/// The source at `path` in the directory `root`, all of which is sent, but for `.git`. Links are sent as links.
///
/// This blocks while it reads.
pub fn directory(root: impl AsRef<Path>, path: &str) -> Result<Source> {
    let root = root.as_ref();
    let archive = pack(root).map_err(|error| {
        let too_large = error.kind() == io::ErrorKind::FileTooLarge;
        Fault::new(if too_large { Reason::LimitExceeded } else { Reason::InvalidSource }, error.to_string())
            .at(Location { file: root.display().to_string(), line: 0 })
    })?;
    Ok(Source { archive, path: path.into(), ..Source::default() })
}

fn pack(root: &Path) -> io::Result<Vec<u8>> {
    if !root.metadata()?.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.follow_symlinks(false);
    archive.sparse(false);
    let mut size = 0;
    for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        let metadata = entry.metadata()?;
        size += metadata.len();
        if size > MOST_BYTES {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "the directory holds more than 256 MiB"));
        }
        if metadata.is_file() || metadata.is_dir() || metadata.is_symlink() {
            let name = entry.path().strip_prefix(root).map_err(io::Error::other)?;
            let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", name.display()));
            archive.append_path_with_name(entry.path(), name).map_err(named)?;
        }
    }
    archive.into_inner()?.finish()
}
