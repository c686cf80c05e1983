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
use capstan_kustomize::{
    self as engine, ErrorKind, FileKind, GitUrl, HelmPull, HelmTemplate, Host, HostError, KUSTOMIZATION_FILES,
};
use parking_lot::Mutex;
use tracing::Span;

use super::helm;
use crate::{
    chart::inflate,
    faults::place,
    mask::{secrets::mark_where, urls::redact_urls},
    object::Object,
    read::{Loaded, Reader, scan::is_kustomization},
    session::limits,
};

/// The name of the file, in the kustomization's directory, that holds a given object.
const GIVEN: (&str, &str) = (".capstan-given-", ".yaml");

pub(super) fn given_file(index: usize) -> String {
    format!("{}{index}{}", GIVEN.0, GIVEN.1)
}

/// The one of `given` that `path` stands for.
fn given_at<'a>(given: &'a [Object], path: &Path) -> Option<&'a Object> {
    given.get(path.file_name()?.to_str()?.strip_prefix(GIVEN.0)?.strip_suffix(GIVEN.1)?.parse::<usize>().ok()?)
}

/// Builds the kustomization in `directory`, or `replacement` in its place.
pub(super) fn build(reader: &Reader<'_>, directory: &Path, replacement: Option<&str>) -> Result<Loaded> {
    build_with(reader, directory, replacement, &[])
}

/// Likewise, where each of the `given` objects seems to be in a [`given_file`].
#[tracing::instrument(name = "kustomize", skip_all)]
pub(super) fn build_with(
    reader: &Reader<'_>,
    directory: &Path,
    replacement: Option<&str>,
    given: &[Object],
) -> Result<Loaded> {
    // The lines of a replacement are not those of any file.
    let locate = |at: &engine::Location| {
        let replaced = replacement.is_some() && at.file.parent() == Some(directory) && is_kustomization(&at.file);
        let own = || place(&name(reader, &at.file), if replaced { 0 } else { at.line });
        given_at(given, &at.file).map_or_else(own, |object| object.origin.clone())
    };
    let target = engine::Target { kustomization: replacement, ..engine::Target::directory(directory) };
    let host =
        Hosting { reader, given, span: Span::current(), checkouts: Mutex::default(), settings: Mutex::default() };
    let output = match engine::build(&host, target, &options(reader)) {
        Ok(output) => output,
        Err(errors) => {
            let faults = errors.into_iter().map(|error| fault(reader, error, locate)).collect();
            return Error::check(faults).map(|()| Loaded::default());
        }
    };
    reader.session.objects.spend(output.objects.len() as u64)?;
    let secrets = reader.vault.secrets;
    let decrypted = secrets.any_decrypted();
    let mut settings = host.settings.into_inner();
    settings
        .extend(replacement.iter().flat_map(|_| KUSTOMIZATION_FILES).map(|file| name(reader, &directory.join(file))));
    let objects = output.objects.into_iter().map(|built| {
        let generated_name = built.unhashed_name.unwrap_or_default();
        let mut object = Object { generated_name, ..Object::new(built.node, locate(&built.location)) };
        if let Some(before) = given_at(given, &built.location.file) {
            (object.sensitive, object.free_namespace) = (before.sensitive.clone(), before.free_namespace);
        }
        if decrypted {
            let files: Vec<_> =
                built.inputs.iter().chain([&built.location.file]).map(|file| name(reader, file)).collect();
            secrets.mark(&mut object, files.iter().chain(&settings).map(String::as_str));
        }
        if !built.taint.is_empty() {
            mark_where(&mut object, &|text| built.taint.shows_in(text));
        }
        object
    });
    let warnings = output.warnings.iter().map(|warning| format!("{}: {}", locate(&warning.location), warning.message));
    Ok(Loaded {
        warnings: warnings.collect(),
        matched_images: output.matched_images,
        ..objects.collect::<Vec<_>>().into()
    })
}

fn options(reader: &Reader<'_>) -> engine::Options {
    let source = reader.source;
    let unrestricted = match source.load_restrictor() {
        LoadRestrictor::Unspecified => source.flux,
        chosen => chosen == LoadRestrictor::None,
    };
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
        deployable: reader.session.deployable,
        cancel: reader.session.waiter.stopped.clone(),
    }
}

/// The engine calls a download by its URL.
fn name(reader: &Reader<'_>, file: &Path) -> String {
    if file.is_absolute() { reader.disk.name(file) } else { redact_urls(&file.to_string_lossy()).into_owned() }
}

fn fault(reader: &Reader<'_>, error: engine::Error, locate: impl Fn(&engine::Location) -> Location) -> Fault {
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
    let shown = location.as_ref().is_some_and(|at| at.line > 0 && !reader.vault.secrets.is_decrypted(&at.file));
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
        ..Fault::new(reason, reader.disk.shorten(&error.message))
    }
}

/// Answers the engine, which calls from threads of its own.
struct Hosting<'a, 'b> {
    reader: &'a Reader<'b>,
    given: &'a [Object],
    span: Span,
    /// A ref is resolved once, so that one build sees one commit.
    checkouts: Mutex<HashMap<GitUrl, Checkout>>,
    /// The decrypted kustomizations and transformers, whose values can reach any object.
    settings: Mutex<Vec<String>>,
}

type Checkout = Arc<OnceLock<Result<PathBuf>>>;

impl Hosting<'_, '_> {
    fn open(&self, name: String, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let bytes = self.reader.open(&name, bytes)?;
        if self.reader.vault.secrets.is_decrypted(&name)
            && (is_kustomization(Path::new(&name)) || memchr::memmem::find(&bytes, b"builtin").is_some())
        {
            self.settings.lock().push(name);
        }
        Ok(bytes)
    }

    fn traced<T>(&self, call: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T, HostError> {
        Ok(self.span.in_scope(|| call(self.reader))?)
    }
}

impl Host for Hosting<'_, '_> {
    fn probe(&self, path: &Path) -> Result<Option<FileKind>, HostError> {
        if given_at(self.given, path).is_some() {
            return Ok(Some(FileKind::File));
        }
        self.traced(|reader| reader.disk.probe(path))
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, HostError> {
        if let Some(object) = given_at(self.given, path) {
            return Ok(object.node.to_yaml().into());
        }
        self.traced(|reader| self.open(reader.disk.name(path), reader.disk.read(path)?))
    }

    fn download(&self, url: &str) -> Result<Vec<u8>, HostError> {
        // The engine knows a download by its address without the query.
        let name = redact_urls(url.split_once('?').map_or(url, |(address, _)| address));
        self.traced(|Reader { disk, fetcher, .. }| {
            self.open(name.into_owned(), disk.mount.map_or_else(|| fetcher.download(url), |it| it.download(url))?)
        })
    }

    fn checkout(&self, repository: &GitUrl) -> Result<PathBuf, HostError> {
        let whole = GitUrl { subdirectory: String::new(), ..repository.clone() };
        let checkout = self.checkouts.lock().entry(whole).or_default().clone();
        self.traced(|Reader { disk, fetcher, .. }| {
            let tree = || disk.mount.map_or_else(|| fetcher.checkout(repository), |mount| mount.checkout(repository));
            checkout.get_or_init(|| Ok(disk.add(tree()?))).clone()
        })
    }

    fn helm_pull(&self, pull: &HelmPull) -> Result<PathBuf, HostError> {
        self.traced(|reader| {
            if reader.source.helm_command.is_empty() { inflate::pull(reader, pull) } else { helm::pull(reader, pull) }
        })
    }

    fn helm_template(&self, template: &HelmTemplate) -> Result<Vec<u8>, HostError> {
        self.traced(|reader| {
            if reader.source.helm_command.is_empty() {
                inflate::template(reader, template)
            } else {
                helm::template(reader, template)
            }
        })
    }
}
