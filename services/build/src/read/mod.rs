//! Reading a source's files: confined, decrypted, and parsed where they are plain manifests.

pub(crate) mod disk;
pub(crate) mod ignore;
pub(crate) mod mount;
pub(crate) mod plain;
pub(crate) mod scan;

use std::path::PathBuf;

use capstan_api::{Error, Fault, Result, build::v1::Source};

use self::disk::Disk;
use crate::{
    decrypt::{
        Vault,
        sealed::{Sealed, stays_sealed},
    },
    faults::{gather, in_file, is_final},
    fetch::Fetcher,
    mask::aliases::aliased_values,
    object::Object,
    session::Session,
};

/// The objects of one source.
#[derive(Default)]
pub(crate) struct Loaded {
    pub objects: Vec<Object>,
    pub warnings: Vec<String>,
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

    /// The objects that `render` gives, of which those that are marked so stay encrypted.
    ///
    /// A kustomization can add the mark to a file that has none, so only a build tells which objects have it. If one of
    /// them turns out to have been decrypted, or to lack its key, the source is built again.
    pub fn load(&self, render: impl Fn(&Self) -> Result<Loaded>) -> Result<Loaded> {
        let marked = |loaded: &Loaded| -> Vec<_> {
            loaded
                .objects
                .iter()
                .filter(|object| stays_sealed(&object.node))
                .map(|object| object.origin.clone())
                .collect()
        };
        let rewind = self.session.rewinder();
        let opened = render(self);
        let origins = match &opened {
            _ if !self.vault.has_met_ciphertext() => Vec::new(),
            Ok(loaded) => marked(loaded).into_iter().filter(|at| self.vault.secrets.is_decrypted(&at.file)).collect(),
            Err(error) if is_final(error) => Vec::new(),
            Err(_) => {
                rewind();
                self.vault.seal(Sealed::All);
                let survey = render(self);
                self.vault.seal(Sealed::at(&[]));
                survey.as_ref().map(marked).unwrap_or_default()
            }
        };
        if origins.is_empty() {
            return opened;
        }
        rewind();
        self.vault.seal(Sealed::at(&origins));
        self.vault.secrets.forget_files();
        render(self)
    }

    /// The plaintext of the file `name`, whose secret values are noted.
    pub fn open(&self, name: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let bytes = self.vault.open(name, bytes)?;
        let aliased = aliased_values(&bytes);
        if !aliased.is_empty() {
            self.vault.secrets.add_file(name, &bytes, aliased);
        }
        Ok(bytes)
    }

    /// The warning for a file of manifests that has no objects.
    pub fn emptiness(&self, name: &str, bytes: &[u8]) -> Option<String> {
        capstan_kustomize::emptiness(bytes)
            .filter(|_| self.session.deployable)
            .map(|remark| format!("{name}: {remark}"))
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
        let mut all = Loaded::default();
        for loaded in gather(contents.into_iter().map(|(name, bytes)| self.parse(&name, bytes?)))? {
            all.objects.extend(loaded.objects);
            all.warnings.extend(loaded.warnings);
        }
        Ok(all)
    }

    /// The objects of a stream that is in no tree.
    #[tracing::instrument(name = "read", skip_all)]
    pub fn stream(&self, name: &str, bytes: Vec<u8>) -> Result<Loaded> {
        if self.source.overrides.is_some() {
            return Err(Error::bad_request("overrides need files or a tree, and this source is a stream"));
        }
        self.parse(name, bytes)
    }

    fn parse(&self, name: &str, bytes: Vec<u8>) -> Result<Loaded> {
        self.session.proceed()?;
        let bytes = self.open(name, bytes)?;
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
        let warnings = objects.is_empty().then(|| self.emptiness(name, &bytes)).flatten().into_iter().collect();
        Ok(Loaded { warnings, ..objects.into() })
    }
}
