//! Reading a source's files: confined, decrypted, and parsed where they are plain manifests.

pub(crate) mod disk;
pub(crate) mod plain;
pub(crate) mod scan;

use std::path::PathBuf;

use capstan_api::{Error, Fault, Result, build::v1::Source};

use self::disk::Disk;
use crate::{
    decrypt::Vault,
    faults::{gather, in_file, is_final},
    fetch::Fetcher,
    object::Object,
    session::Session,
};

/// The objects of one source.
#[derive(Default)]
pub(crate) struct Loaded {
    pub objects: Vec<Object>,
    pub warnings: Vec<String>,
    pub revision: String,
    /// The names in the top kustomization's `images` that matched an image.
    pub matched_images: Vec<String>,
}

impl From<Vec<Object>> for Loaded {
    fn from(objects: Vec<Object>) -> Self {
        Self { objects, ..Self::default() }
    }
}

/// Reads one source.
pub(crate) struct Reader<'a> {
    pub session: &'a Session,
    pub source: &'a Source,
    pub disk: Disk<'a>,
    pub fetcher: &'a Fetcher<'a>,
    pub vault: &'a Vault<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(
        session: &'a Session,
        source: &'a Source,
        disk: Disk<'a>,
        fetcher: &'a Fetcher<'a>,
        vault: &'a Vault<'a>,
    ) -> Self {
        Self { session, source, disk, fetcher, vault }
    }

    /// Reads files whose parents are real.
    #[tracing::instrument(name = "read", skip_all, fields(files = paths.len()))]
    pub fn files(&self, paths: &[PathBuf]) -> Result<Loaded> {
        // All are read before any is parsed, so that too many bytes are refused at once.
        let mut contents = Vec::with_capacity(paths.len());
        for path in paths {
            let (name, parent) = (self.disk.name(path), path.parent().unwrap_or(path));
            let found = self.disk.find(parent, path.strip_prefix(parent).unwrap_or(path));
            match found.and_then(|found| self.disk.read(&found.path)).map_err(in_file(&name)) {
                Err(error) if is_final(&error) => return Err(error),
                bytes => contents.push((name, bytes)),
            }
        }
        let objects = gather(contents.into_iter().map(|(name, bytes)| self.parse(&name, bytes?)))?;
        Ok(objects.into_iter().flatten().collect::<Vec<_>>().into())
    }

    /// The objects of a stream that is in no tree.
    #[tracing::instrument(name = "read", skip_all)]
    pub fn stream(&self, name: &str, bytes: Vec<u8>) -> Result<Loaded> {
        if self.source.overrides.is_some() {
            return Err(Error::bad_request("overrides need files or a tree, and this source is a stream"));
        }
        self.parse(name, bytes).map(Loaded::from)
    }

    fn parse(&self, name: &str, bytes: Vec<u8>) -> Result<Vec<Object>> {
        self.session.proceed()?;
        let bytes = self.vault.open(name, bytes)?;
        let secrets = self.vault.secrets;
        let mut objects = plain::objects(self.session, name, &bytes).map_err(|error| {
            let text = capstan_yaml::decode(&bytes).ok().filter(|_| !secrets.is_decrypted(name)).unwrap_or_default();
            // Each excerpt costs a pass over the text.
            let mut allowance = 0..20;
            error.map(|fault| {
                let line = allowance.next().and(fault.location.as_ref()).map(|location| location.line);
                let excerpt = line.and_then(|line| capstan_kustomize::manifest_excerpt(&text, line));
                Fault { excerpt: excerpt.unwrap_or_default(), ..fault }
            })
        })?;
        if secrets.is_decrypted(name) {
            objects.iter_mut().for_each(|object| secrets.mark(object, [name]));
        }
        Ok(objects)
    }
}
