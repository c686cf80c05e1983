//! Reads and writes the files and pipes that arguments name.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use capstan_api::{Fault, Location, Reason, Result};
use tempfile::TempPath;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
/// Names of descriptors that are already open, which a rename would not reach.
const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];

/// The text of a file that is no source. `what` names it in an error, as in "the saved plan".
pub fn text(what: &str, path: &Path) -> Result<String> {
    let name = path.to_string_lossy();
    let unreadable = |fault: Fault| {
        let reason = if fault.reason() == Reason::InvalidSource { Reason::InvalidRequest } else { fault.reason() };
        Fault { reason: reason.into(), message: format!("cannot read {what}: {}", fault.message), ..fault }
    };
    read(&name, File::open(path)).and_then(|bytes| decode(&name, &bytes)).map_err(|error| error.map(unreadable))
}

/// All of a file or pipe, up to the limit for one file.
pub fn read(name: &str, opened: io::Result<impl Read>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = opened.and_then(|reader| reader.take(capstan_build::MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    let fault = match read {
        Ok(size) if size as u64 <= capstan_build::MAX_FILE_BYTES => return Ok(bytes),
        Ok(_) => Fault::new(
            Reason::LimitExceeded,
            format!("past the limit of {} MiB in one file", capstan_build::MAX_FILE_BYTES >> 20),
        ),
        Err(error) => Fault::new(Reason::InvalidSource, error.to_string()),
    };
    Err(fault.at(whole(name)).into())
}

/// The text in the bytes of the file `name`.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let wrong = |error: capstan_yaml::Error| {
        Fault::new(Reason::InvalidSource, error.problem.to_string())
            .at(Location { file: name.into(), line: error.line })
            .into()
    };
    capstan_yaml::decode(bytes).map(String::from).map_err(wrong)
}

/// Whether a file is named as a tar.gz is.
pub fn is_archive(name: &str) -> bool {
    name.ends_with(".tar.gz") || name.ends_with(".tgz")
}

/// Whether a file is a project's, as a manifest of the same name is not.
pub fn is_project(name: &str) -> bool {
    fs::read(name).is_ok_and(|bytes| capstan_spec::project::is_project(&bytes))
}

/// A file as a whole.
pub fn whole(file: &str) -> Location {
    Location { file: file.into(), line: 0 }
}

/// Whether `path` is another name for standard input, as /dev/stdin is.
pub fn is_standard_input(path: &Path) -> bool {
    let identity = |path: &Path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(path).is_some_and(|file| identity(Path::new("/dev/stdin")) == Some(file))
}

/// Writes a file whole, or leaves it as it was.
pub fn write(path: &Path, text: &str) -> Result<()> {
    write_all([(path.to_owned(), text)])
}

/// Writes each file beside its place, and moves none there until all are written.
pub fn write_all<'a>(files: impl IntoIterator<Item = (PathBuf, &'a str)>) -> Result<()> {
    let failed = |path: &Path, error: io::Error| {
        // The temporary file's name, which the error may carry, would only confuse.
        let cause = error.raw_os_error().map_or_else(|| error.kind().to_string(), |_| error.to_string());
        Fault::new(Reason::InvalidRequest, format!("cannot write {}: {cause}", path.display()))
    };
    let mut staged = Vec::new();
    for (path, text) in files {
        staged.extend(stage(&path, text).map_err(|error| failed(&path, error))?);
    }
    for (temporary, path) in staged {
        temporary.persist(&path).map_err(|failure| failed(&path, failure.error))?;
    }
    Ok(())
}

/// Gives a temporary file with `text`, and the place to move it to. A pipe or a device is written at once.
fn stage(path: &Path, text: &str) -> io::Result<Option<(TempPath, PathBuf)>> {
    let old: Option<Metadata> = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let is_descriptor = |path: &PathBuf| DESCRIPTORS.iter().any(|name| path.starts_with(name));
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let mut links: Vec<_> = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).collect();
    if links.iter().any(is_descriptor) || old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, text).map(|()| None);
    }
    let place = links.pop().unwrap_or_default();
    if old.is_some() {
        // A rename would also replace a file that is protected from writing.
        File::options().write(true).open(&place)?;
    }
    let permissions = old.as_ref().map_or_else(|| Permissions::from_mode(0o666), Metadata::permissions);
    let directory = place.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (mut file, temporary) =
        tempfile::Builder::new().prefix(".capstan-").permissions(permissions).tempfile_in(directory)?.into_parts();
    if let Some(old) = old {
        // Only root can give a file away, and anyone can give it to a group of theirs.
        fchown(&file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&file, None, Some(old.gid()))).ok();
        // The umask has narrowed them.
        file.set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    Ok(Some((temporary, place)))
}
