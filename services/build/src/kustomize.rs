//! The kustomize engine's host, and the translation of what it returns.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use capstan_api::{
    Error, Fault, Location, ObjectRef, Reason, Result,
    build::v1::{LoadRestrictor, Reorder},
};
use capstan_kustomize::{self as engine, ErrorKind, FileKind, GitUrl, HelmPull, HelmTemplate, Host, HostError};
use parking_lot::Mutex;
use tracing::Span;

use crate::{
    faults::place,
    limits,
    object::Object,
    plain,
    reader::{Loaded, Reader},
    redact,
};

impl Reader<'_> {
    /// Builds the kustomization in `directory`, or `replacement` in its place.
    #[tracing::instrument(name = "kustomize", skip_all)]
    pub fn kustomize(&self, directory: &Path, replacement: Option<&str>) -> Result<Loaded> {
        // The lines of a replacement are not those of any file.
        let locate = |at: &engine::Location| {
            let replaced =
                replacement.is_some() && at.file.parent() == Some(directory) && plain::is_kustomization(&at.file);
            place(&self.name(&at.file), if replaced { 0 } else { at.line })
        };
        let target = engine::Target { kustomization: replacement, ..engine::Target::directory(directory) };
        let host = Hosting { reader: self, span: Span::current(), checkouts: Mutex::default() };
        let output = match engine::build(&host, target, &self.options()) {
            Ok(output) => output,
            Err(errors) => {
                let faults = errors.into_iter().map(|error| self.fault(error, locate)).collect();
                return Error::check(faults).map(|()| Loaded::default());
            }
        };
        self.job.objects.spend(output.objects.len() as u64)?;
        let secrets = self.vault.secrets;
        let decrypted = secrets.any_decrypted();
        let objects = output.objects.into_iter().map(|built| {
            let generated_name = built.unhashed_name.unwrap_or_default();
            let mut object = Object { generated_name, ..Object::new(built.node, locate(&built.location)) };
            if decrypted {
                let files: Vec<_> =
                    built.inputs.iter().chain([&built.location.file]).map(|file| self.name(file)).collect();
                secrets.mark(&mut object, files.iter().map(String::as_str));
            }
            object
        });
        let warnings =
            output.warnings.iter().map(|warning| format!("{}: {}", locate(&warning.location), warning.message));
        Ok(Loaded { warnings: warnings.collect(), ..objects.collect::<Vec<_>>().into() })
    }

    fn options(&self) -> engine::Options {
        let source = self.source;
        let unrestricted = source.flux || source.load_restrictor() == LoadRestrictor::None;
        // Flux leaves objects in the order in which they were read.
        let unsorted = source.reorder() == Reorder::None || (source.flux && source.reorder() == Reorder::Unspecified);
        engine::Options {
            load_restrictor: if unrestricted { engine::LoadRestrictor::None } else { engine::LoadRestrictor::RootOnly },
            reorder: if unsorted { engine::Reorder::None } else { engine::Reorder::Legacy },
            enable_helm: source.enable_helm,
            helm_kube_version: Some(source.helm_kube_version.clone()).filter(|version| !version.is_empty()),
            helm_api_versions: source.helm_api_versions.clone(),
            limits: engine::Limits {
                objects: limits::OBJECTS.most as usize,
                bytes: limits::OUTPUT_BYTES.most as usize,
                ..Default::default()
            },
            keep_quotes: !source.variables.is_empty() || !source.variables_from.is_empty(),
            cancel: self.job.stopped.clone(),
        }
    }

    /// The engine calls a download by its URL.
    fn name(&self, file: &Path) -> String {
        if file.is_absolute() { self.disk.name(file) } else { redact::urls(&file.to_string_lossy()).into_owned() }
    }

    fn fault(&self, error: engine::Error, locate: impl Fn(&engine::Location) -> Location) -> Fault {
        let cause = match &error.kind {
            ErrorKind::Host(cause) => cause.downcast_ref::<Error>().map(|cause| &cause.faults()[0]),
            _ => None,
        };
        let reason = match &error.kind {
            ErrorKind::Host(_) => cause.map_or(Reason::Internal, Fault::reason),
            ErrorKind::NotFound => Reason::NotFound,
            ErrorKind::Unsupported => Reason::Unsupported,
            ErrorKind::Limit => Reason::LimitExceeded,
            ErrorKind::Cancelled => Reason::Cancelled,
            _ => Reason::InvalidSource,
        };
        let suggestion = error.suggestion.map(|field| format!("did you mean {field:?}?"));
        let location = error.location.as_ref().map(&locate);
        let shown = location.as_ref().is_some_and(|at| at.line > 0 && !self.vault.secrets.is_decrypted(&at.file));
        Fault {
            location,
            excerpt: error.excerpt.filter(|_| shown).unwrap_or_default(),
            hint: suggestion.or_else(|| cause.map(|cause| cause.hint.clone())).unwrap_or_default(),
            chain: error.chain.iter().rev().map(&locate).collect(),
            object: error.object.map(|object| ObjectRef {
                kind: object.kind,
                namespace: object.namespace,
                name: object.name,
                ..ObjectRef::default()
            }),
            ..Fault::new(reason, self.disk.shorten(&error.message))
        }
    }
}

/// Answers the engine, which calls from threads of its own.
struct Hosting<'a, 'b> {
    reader: &'a Reader<'b>,
    span: Span,
    /// A ref is resolved once, so that one build sees one commit.
    checkouts: Mutex<HashMap<GitUrl, Checkout>>,
}

type Checkout = Arc<OnceLock<Result<PathBuf>>>;

impl Hosting<'_, '_> {
    fn traced<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T, HostError> {
        Ok(self.span.in_scope(|| work(self.reader))?)
    }
}

impl Host for Hosting<'_, '_> {
    fn probe(&self, path: &Path) -> Result<Option<FileKind>, HostError> {
        self.traced(|reader| reader.disk.probe(path))
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, HostError> {
        self.traced(|reader| reader.vault.open(&reader.disk.name(path), reader.disk.read(path)?))
    }

    fn download(&self, url: &str) -> Result<Vec<u8>, HostError> {
        self.traced(|reader| reader.vault.open(&redact::urls(url), reader.fetcher.download(url)?))
    }

    fn checkout(&self, repository: &GitUrl) -> Result<PathBuf, HostError> {
        let whole = GitUrl { subdirectory: String::new(), ..repository.clone() };
        let checkout = self.checkouts.lock().entry(whole).or_default().clone();
        self.traced(|reader| checkout.get_or_init(|| Ok(reader.disk.add(reader.fetcher.checkout(repository)?))).clone())
    }

    fn helm_pull(&self, pull: &HelmPull) -> Result<PathBuf, HostError> {
        self.traced(|reader| reader.pull_chart(pull))
    }

    fn helm_template(&self, template: &HelmTemplate) -> Result<Vec<u8>, HostError> {
        self.traced(|reader| reader.render_chart(template))
    }
}
