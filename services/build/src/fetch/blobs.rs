//! Downloads, kept by their digest. One is checked again whenever it is used.

use std::{fs, io, io::Write, os::unix::fs::DirBuilderExt, path::Path, time::SystemTime};

use capstan_api::Result;

use super::{access::Access, archive};
use crate::session::Session;

/// The oldest go when all have more than this.
const KEPT_BYTES: u64 = 1 << 30;

/// What hashes to `digest`, from the cache or else from `download`. Whoever has other credentials has another entry.
pub(super) fn get(
    session: &Session,
    access: &Access,
    digest: &str,
    download: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let name = archive::digest_of(format!("{digest} {:?} {}", access.origin(), access.fingerprint()).as_bytes())
        .replace(':', "-");
    let file = session.settings.cache().map(|cache| cache.join("blobs-v1").join(name));
    let cached = file.as_ref().and_then(|file| Some((fs::read(file).ok()?, fs::File::open(file).ok()?)));
    if let Some((bytes, handle)) =
        cached.filter(|(bytes, _)| !digest.is_empty() && archive::verify(bytes, digest).is_ok())
    {
        handle.set_modified(SystemTime::now()).ok();
        return Ok(bytes);
    }
    let bytes = download()?;
    archive::verify(&bytes, digest)?;
    // There may be no writable cache, as on a read-only root.
    file.and_then(|file| keep(&file, &bytes).ok());
    Ok(bytes)
}

fn keep(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let directory = file.parent().unwrap_or(file);
    fs::DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let mut draft = tempfile::NamedTempFile::new_in(directory)?;
    draft.write_all(bytes)?;
    draft.persist(file)?;
    let facts = |entry: fs::DirEntry| {
        entry.metadata().ok().and_then(|known| Some((known.modified().ok()?, known.len(), entry.path())))
    };
    let mut entries: Vec<_> = fs::read_dir(directory)?.flatten().filter_map(facts).collect();
    entries.sort();
    let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in entries {
        if total > KEPT_BYTES && fs::remove_file(path).is_ok() {
            total -= size;
        }
    }
    Ok(())
}
