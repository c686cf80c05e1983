//! Putting inline files and archives on disk, and checking digests.

use std::{
    collections::HashMap,
    fs,
    io::{self, Read},
    os::unix::fs::symlink,
    path::{Component, Path, PathBuf},
};

use capstan_api::{Error, Reason, Result};
use flate2::bufread::MultiGzDecoder;
use ring::digest;
use tar::EntryType;

use super::tree::Tree;
use crate::{
    faults::{from_scratch, hinted, invalid},
    session::{Session, limits},
};

/// `bytes` hashed with SHA-256, as `sha256:HEX`.
pub(crate) fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(digest::digest(&digest::SHA256, bytes)))
}

/// Fails unless `bytes` hash to `expected`, which is `ALGORITHM:HEX`, or empty for no check.
pub(crate) fn verify(bytes: &[u8], expected: &str) -> Result<()> {
    let (name, sum) = expected.split_once(':').unwrap_or_default();
    let algorithm = match name {
        _ if expected.is_empty() => return Ok(()),
        "sha256" => &digest::SHA256,
        "sha384" => &digest::SHA384,
        "sha512" => &digest::SHA512,
        _ => return Err(Error::bad_request("a digest is sha256:HEX, sha384:HEX or sha512:HEX")),
    };
    let found = hex::encode(digest::digest(algorithm, bytes));
    if found.eq_ignore_ascii_case(sum) {
        return Ok(());
    }
    Err(invalid(format!("the digest is {name}:{found}, but {expected} was expected")))
}

/// Whether `bytes` start as a tar.gz does.
pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// A tree of the given files.
pub(crate) fn write(files: &HashMap<String, String>) -> Result<Tree> {
    limits::TREE_FILES.check(files.len() as u64)?;
    let tree = Tree::temporary().map_err(from_scratch)?;
    for (name, text) in files {
        let name = Path::new(name);
        create(&tree.top.join(relative(name)?), &mut text.as_bytes()).map_err(unwritable(name))?;
    }
    Ok(tree)
}

/// The tree in a tar.gz.
pub(crate) fn unpack(session: &Session, bytes: &[u8]) -> Result<Tree> {
    let tree = Tree::temporary().map_err(from_scratch)?;
    unpack_into(session, bytes, &tree.top).map(|()| Tree { is_artifact: true, ..tree })
}

/// Writes the tree in a tar.gz into the empty directory `top`.
#[tracing::instrument(name = "unpack", skip_all)]
pub(super) fn unpack_into(session: &Session, bytes: &[u8], top: &Path) -> Result<()> {
    // Nothing is written until the whole archive is known to be within bounds.
    let (mut files, mut size) = (0, 0u64);
    each_entry(session, bytes, |name, entry| {
        (files, size) = (files + 1, size.saturating_add(entry.size()));
        limits::TREE_FILES.check(files)?;
        limits::ARCHIVE_BYTES.check(size)?;
        relative(name).map(drop)
    })?;

    let mut links = Vec::new();
    each_entry(session, bytes, |name, entry| {
        let path = top.join(relative(name)?);
        let target = entry.link_name().map_err(damaged)?.unwrap_or_default().into_owned();
        let written = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous => create(&path, entry),
            EntryType::Directory => fs::create_dir_all(path),
            kind @ (EntryType::Symlink | EntryType::Link) => {
                let made = make_parents(&path);
                let hard = kind.is_hard_link();
                links.push((name.to_owned(), if hard { top.join(relative(&target)?) } else { target }, hard));
                made
            }
            _ => Ok(()),
        };
        written.map_err(unwritable(name))
    })?;
    // Links come last, and symbolic ones after hard ones, so that nothing is ever written or linked through one.
    links.sort_by_key(|(.., hard)| !hard);
    for (name, target, hard) in links {
        let path = top.join(relative(&name)?);
        let linked = if hard { fs::hard_link(target, path) } else { symlink(target, path) };
        linked.map_err(unwritable(&name))?;
    }
    Ok(())
}

type Inflated<'a> = io::Take<MultiGzDecoder<&'a [u8]>>;

fn each_entry(
    session: &Session,
    bytes: &[u8],
    mut visit: impl FnMut(&Path, &mut tar::Entry<'_, Inflated<'_>>) -> Result<()>,
) -> Result<()> {
    // Long names and other extended headers are not entries, so the stream itself is bounded as well.
    let mut archive = tar::Archive::new(MultiGzDecoder::new(bytes).take(limits::ARCHIVE_BYTES.most));
    let visited = archive.entries().map_err(damaged)?.try_for_each(|entry| {
        session.proceed()?;
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        visit(&name, &mut entry)
    });
    let mut rest = archive.into_inner();
    // gzip's checksum comes after the last entry.
    let visited = visited.and_then(|()| io::copy(&mut rest, &mut io::sink()).map(drop).map_err(damaged));
    if rest.limit() == 0 { Err(limits::ARCHIVE_BYTES.exceeded()) } else { visited }
}

fn relative(name: &Path) -> Result<PathBuf> {
    let steps = name.components().filter(|step| *step != Component::CurDir);
    if steps.clone().all(|step| matches!(step, Component::Normal(_))) {
        return Ok(steps.collect());
    }
    let message = format!("the entry {name:?} leads outside the source's own files");
    Err(hinted(Reason::Forbidden, message, "give each file a relative path with no `..`"))
}

fn make_parents(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn create(path: &Path, content: &mut impl Read) -> io::Result<()> {
    make_parents(path)?;
    io::copy(content, &mut fs::File::create(path)?).map(drop)
}

fn unwritable(name: &Path) -> impl Fn(io::Error) -> Error {
    move |error| invalid(format!("the entry {name:?} cannot be written: {}", error.kind()))
}

fn damaged(_: io::Error) -> Error {
    invalid("this is not a tar.gz, or it is damaged")
}
