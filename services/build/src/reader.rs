//! From a place in a source to its objects.

use std::path::{Path, PathBuf};

use capstan_api::{Error, Fault, Result, build::v1::Source};
use capstan_kustomize::KUSTOMIZATION_FILES;

use crate::{
    disk::Disk,
    faults::{gather, in_file, is_final},
    fetch::Fetcher,
    job::Job,
    object::Object,
    overrides,
    plain::{self, Scan},
    sops::Vault,
};

/// The objects of one source.
#[derive(Default)]
pub(crate) struct Loaded {
    pub objects: Vec<Object>,
    pub warnings: Vec<String>,
    pub revision: String,
}

impl From<Vec<Object>> for Loaded {
    fn from(objects: Vec<Object>) -> Self {
        Self { objects, ..Self::default() }
    }
}

/// Reads one source.
pub(crate) struct Reader<'a> {
    pub job: &'a Job,
    pub source: &'a Source,
    pub disk: Disk<'a>,
    pub fetcher: &'a Fetcher<'a>,
    pub vault: &'a Vault<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(
        job: &'a Job,
        source: &'a Source,
        disk: Disk<'a>,
        fetcher: &'a Fetcher<'a>,
        vault: &'a Vault<'a>,
    ) -> Self {
        Self { job, source, disk, fetcher, vault }
    }

    /// The objects of the kustomization, directory or file at `path`.
    pub fn path(&self, path: &Path) -> Result<Loaded> {
        let named = |error| in_file(&self.disk.name(&self.disk.base().join(path)))(error);
        let found = self.disk.find(self.disk.base(), path).map_err(named)?;
        let parent = found.path.parent().unwrap_or(&found.path);
        let edited = self.source.overrides.is_some();
        if !found.is_directory {
            return match plain::is_kustomization(&found.path) {
                true => self.directory(parent).map_err(named),
                false if edited => self.generated(parent, std::slice::from_ref(&found.path)),
                false => self.files(std::slice::from_ref(&found.path)),
            };
        }
        self.directory(&found.path).map_err(named)
    }

    fn directory(&self, directory: &Path) -> Result<Loaded> {
        for name in KUSTOMIZATION_FILES {
            if self.disk.probe(&directory.join(name))?.is_none() {
                continue;
            }
            let Some(changes) = &self.source.overrides else { return self.kustomize(directory, None) };
            let file = self.disk.find(directory, Path::new(name))?.path;
            let name = self.disk.name(&file);
            let text = overrides::edit(&name, &self.vault.open(&name, self.disk.read(&file)?)?, changes)?;
            return self.kustomize(directory, Some(&text));
        }
        let how = match self.source {
            Source { flux: true, .. } => Scan::Flux,
            Source { recursive: true, .. } => Scan::Recursive,
            _ => Scan::Flat,
        };
        let paths = plain::scan(&self.disk, directory, how)?;
        if self.source.flux || self.source.overrides.is_some() {
            self.generated(directory, &paths)
        } else {
            self.files(&paths)
        }
    }

    /// Builds a kustomization that lists `paths`.
    fn generated(&self, directory: &Path, paths: &[PathBuf]) -> Result<Loaded> {
        let resources =
            paths.iter().map(|path| format!("./{}", path.strip_prefix(directory).unwrap_or(path).display()));
        let changes = self.source.overrides.clone().unwrap_or_default();
        self.kustomize(directory, Some(&overrides::generate(resources, &changes)?))
    }

    /// Reads files whose parents are real.
    #[tracing::instrument(name = "read", skip_all, fields(files = paths.len()))]
    fn files(&self, paths: &[PathBuf]) -> Result<Loaded> {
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
        self.job.proceed()?;
        let bytes = self.vault.open(name, bytes)?;
        let secrets = self.vault.secrets;
        let mut objects = plain::objects(self.job, name, &bytes).map_err(|error| {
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
