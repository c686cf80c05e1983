//! Evaluates one kustomization: resources, generators, components, transformers and vars, in that order.
//!
//! A base, a component and a directory of plugins are kustomizations too. That recursion is all in this file.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use capstan_yaml::Text;
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::{
    error::{Error, Errors, Result},
    finish::vars::Vars,
    generate::{self, absorb::absorb},
    host::git_url::GitUrl,
    kinds::config::Config,
    load::{
        configurations,
        kustomization::Kustomization,
        loader::{Loader, is_download},
        openapi, plugin,
    },
    objects::{origin, resource::Resource, set::Set},
    parse::{
        files::{File, Found},
        manifests::{Stream, emptiness},
    },
    transform,
    tree::decode::Lined,
};

/// What a kustomization hands to the one that includes it.
#[derive(Clone, Default)]
pub(crate) struct Layer {
    pub set: Set,
    /// `None` until a kustomization has been evaluated into it.
    pub config: Option<Arc<Config>>,
    pub vars: Vars,
    /// The directories that it included from outside its own, on which a cycle depends.
    reached: Vec<Arc<Path>>,
}

/// A base's directory, whether it is remote, and the namespace that its helm charts would get.
type BaseKey = (Arc<Path>, bool, Text);

/// The results of bases. One is kept only when its base is asked for a second time, since most are not.
#[derive(Default)]
pub(crate) struct Bases(Mutex<HashMap<BaseKey, Option<Arc<Layer>>>>);

/// Evaluates `kustomization` on top of `layer`, which is empty unless this is a component.
pub(crate) fn evaluate(
    loader: &Loader<'_>,
    bases: &Bases,
    kustomization: &Kustomization,
    mut layer: Layer,
) -> Result<Layer, Errors> {
    let session = loader.session;
    let mut errors = Errors::default();
    errors.keep(openapi::follow(loader, kustomization));
    errors.keep(add_resources(loader, bases, kustomization, &kustomization.resources, &mut layer));
    errors.keep(configurations::extend(&mut layer.config, loader, kustomization));
    let plugins = |entries: &[Lined<Text>]| {
        plugin::load(loader, kustomization, entries, |paths, set| {
            let mut layer = Layer { set: std::mem::take(set), ..Layer::default() };
            let added = add_resources(loader, bases, kustomization, paths, &mut layer);
            *set = layer.set;
            added
        })
    };
    let generated = generate::run(loader, kustomization, &plugins, &mut errors);
    if errors.is_empty() {
        errors.keep(absorb(generated, &mut layer.set, session));
    }
    for entry in &kustomization.components {
        if errors.is_empty() {
            let applied = apply_component(loader, bases, kustomization, entry, std::mem::take(&mut layer));
            layer =
                errors.keep(applied.map_err(|errors| errors.under(&kustomization.at(entry.line)))).unwrap_or_default();
        }
    }
    transform::run(loader, kustomization, Config::or_builtin(&layer.config), &plugins, &mut layer.set, &mut errors);
    if errors.is_empty() {
        errors.keep(layer.vars.declare(kustomization, &mut layer.set, session));
        errors.keep(session.check_size(layer.set.items().len(), layer.set.weight()));
    }
    layer.reached.retain(|directory| !directory.starts_with(&loader.directory));
    errors.or(layer)
}

/// Adds the files and bases that `entries` name. They are independent, so they are loaded side by side.
fn add_resources(
    loader: &Loader<'_>,
    bases: &Bases,
    kustomization: &Kustomization,
    entries: &[Lined<Text>],
    layer: &mut Layer,
) -> Result<(), Errors> {
    if entries.is_empty() {
        return Ok(());
    }
    let session = loader.session;
    let (objects, bytes) = (AtomicUsize::new(layer.set.items().len()), AtomicUsize::new(layer.set.weight()));
    let load = |entry: &Lined<Text>| {
        session.checkpoint()?;
        let part = load_resource(loader, bases, kustomization, entry)?;
        let (count, weight) = (part.set.items().len(), part.set.weight());
        session.check_size(objects.fetch_add(count, Relaxed) + count, bytes.fetch_add(weight, Relaxed) + weight)?;
        Ok(part)
    };
    let parts: Vec<Result<Layer, Errors>> = if session.schemas.is_ordered() {
        entries.iter().map(load).collect()
    } else {
        session.threads.map(entries.iter(), 1, load)
    };
    let mut errors = Errors::default();
    if parts.len() > 1 {
        layer.set.reserve(parts.iter().flatten().map(|part| part.set.items().len()).sum());
    }
    for (entry, part) in entries.iter().zip(parts) {
        let merged = part.and_then(|part| {
            layer.set.append(part.set.into_items());
            layer.reach(part.reached);
            layer.vars.include(part.vars)?;
            Ok(part.config.map_or(Ok(()), |config| session.configs.merge(&mut layer.config, &config))?)
        });
        errors.keep(merged.map_err(|errors| errors.under(&kustomization.at(entry.line))));
    }
    if session.schemas.is_ordered() {
        // A base may have brought a schema that changes the scope of what came before it.
        errors.keep(layer.set.edit_all(session, |_| Ok(())));
    }
    errors.keep(layer.set.check_unique().map_err(|errors| errors.under(&kustomization.at(entries[0].line))));
    errors.or(())
}

impl Layer {
    fn reach(&mut self, directories: impl IntoIterator<Item = Arc<Path>>) {
        self.reached.extend(directories);
        if self.reached.len().is_power_of_two() {
            self.reached.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            self.reached.dedup();
        }
    }
}

fn load_resource(
    loader: &Loader<'_>,
    bases: &Bases,
    kustomization: &Kustomization,
    path: &str,
) -> Result<Layer, Errors> {
    if is_download(path) {
        let file = loader.load(path).map_err(Errors::from).and_then(|file| load_file(loader, &file, path));
        let address = path.split_once('?').map_or(path, |(address, _)| address);
        let named_as_file = [".yaml", ".yml", ".json"].iter().any(|ending| address.ends_with(ending));
        return match file {
            Err(errors) if GitUrl::parse(path).is_some() => {
                let base = loader.enter(path, None, &kustomization.namespace);
                load_base(&base.map_err(|error| if named_as_file { errors } else { error.into() })?, bases)
            }
            file => file,
        };
    }
    match loader.find(path)? {
        Some(Found::File(found)) => load_file(loader, &*loader.read(&found, path)?, path),
        found => load_base(&loader.enter(path, found, &kustomization.namespace)?, bases),
    }
}

fn load_file(loader: &Loader<'_>, file: &File, path: &str) -> Result<Layer, Errors> {
    let Stream { manifests, loss } = file.manifests(&loader.session.options.limits.yaml)?;
    match loss {
        Some(loss) if loader.session.options.deployable => return Err(Error::yaml(loss.clone(), &file.path).into()),
        Some(loss) => loader.session.warn(file.location(loss.line), loss.problem.to_string()),
        None => {}
    }
    if manifests.is_empty()
        && loader.session.options.deployable
        && let Some(remark) = emptiness(&file.bytes)
    {
        loader.session.warn(file.location(0), remark.into());
    }
    let mut resources: Vec<_> =
        manifests.iter().map(|manifest| Resource::new(manifest.clone(), &loader.session.schemas)).collect();
    if let Some(origin) = &loader.origin {
        let text = origin.join(path).of_file();
        resources.iter_mut().for_each(|resource| resource.annotate(origin::ORIGIN, &text));
    }
    let mut layer = Layer::default();
    layer.set.append(resources);
    Ok(layer)
}

fn load_base(loader: &Loader<'_>, bases: &Bases) -> Result<Layer, Errors> {
    let session = loader.session;
    let helm_namespace = if session.options.enable_helm { loader.helm_namespace.clone() } else { Text::default() };
    let key = (loader.directory.clone(), loader.repository.is_some(), helm_namespace);
    let shareable = loader.origin.is_none() && !session.schemas.is_ordered();
    let known = {
        let mut bases = bases.0.lock();
        bases.get(&key).cloned().or_else(|| bases.insert(key.clone(), None))
    };
    if let Some(Some(layer)) = &known
        && !layer.reached.iter().any(|directory| loader.parent.is_some_and(|parent| parent.is_inside(directory)))
    {
        session.count_written(layer.set.weight())?;
        return Ok(Layer::clone(layer));
    }
    let kustomization = loader.kustomization(None)?;
    if kustomization.is_component() {
        return Err(Error::invalid("this is a Component: list it under `components`").into());
    }
    let mut layer = evaluate(loader, bases, &kustomization, Layer::default())?;
    layer.reach([loader.directory.clone()]);
    if known.is_some() && shareable {
        let shared = Arc::new(layer.clone());
        bases.0.lock().insert(key, Some(shared));
    }
    Ok(layer)
}

fn apply_component(
    loader: &Loader<'_>,
    bases: &Bases,
    kustomization: &Kustomization,
    path: &str,
    mut layer: Layer,
) -> Result<Layer, Errors> {
    let found = if GitUrl::parse(path).is_some() { None } else { loader.find(path)? };
    let inner = loader.enter(path, found, &kustomization.namespace)?;
    let component = inner.kustomization(None)?;
    if !component.is_component() {
        return Err(Error::invalid("this is not of kind Component: list it under `resources`").into());
    }
    let reached = std::mem::take(&mut layer.reached);
    let mut layer = evaluate(&inner, bases, &component, layer)?;
    layer.set.check_unique()?;
    layer.reach(reached.into_iter().chain([inner.directory.clone()]));
    if let Some(config) = layer.config.take() {
        loader.session.configs.merge(&mut layer.config, &config)?;
    }
    Ok(layer)
}
