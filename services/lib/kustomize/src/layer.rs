//! Evaluates one kustomization: resources, generators, components, transformers and vars, in that order.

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
    Error, GitUrl,
    config::Config,
    decode::Lined,
    error::{Errors, Result},
    files::{File, Found},
    finish::Vars,
    generate,
    kustomization::Kustomization,
    origin,
    resource::Resource,
    set::Set,
    site::{Site, is_download},
    transform,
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
pub(crate) fn evaluate(site: &Site<'_>, kustomization: &Kustomization, mut layer: Layer) -> Result<Layer, Errors> {
    let session = site.session;
    let mut errors = Errors::default();
    errors.keep(session.schemas.choose(site, kustomization));
    errors.keep(add_resources(site, kustomization, &kustomization.resources, &mut layer));
    errors.keep(Config::extend(&mut layer.config, site, kustomization));
    let generated = generate::run(site, kustomization, &mut errors);
    if errors.is_empty() {
        errors.keep(generate::absorb(generated, &mut layer.set, session));
    }
    for entry in &kustomization.components {
        if errors.is_empty() {
            let applied = apply_component(site, kustomization, entry, std::mem::take(&mut layer));
            layer =
                errors.keep(applied.map_err(|errors| errors.under(&kustomization.at(entry.line)))).unwrap_or_default();
        }
    }
    transform::run(site, kustomization, &mut layer, &mut errors);
    if errors.is_empty() {
        errors.keep(layer.vars.declare(kustomization, &mut layer.set, session));
        errors.keep(session.check_size(layer.set.items().len(), layer.set.weight()));
    }
    layer.reached.retain(|directory| !directory.starts_with(&site.directory));
    errors.or(layer)
}

/// Adds the files and bases that `entries` name. They are independent, so they are loaded side by side.
pub(crate) fn add_resources(
    site: &Site<'_>,
    kustomization: &Kustomization,
    entries: &[Lined<Text>],
    layer: &mut Layer,
) -> Result<(), Errors> {
    if entries.is_empty() {
        return Ok(());
    }
    let session = site.session;
    let (objects, bytes) = (AtomicUsize::new(layer.set.items().len()), AtomicUsize::new(layer.set.weight()));
    let load = |entry: &Lined<Text>| {
        session.checkpoint()?;
        let part = load_resource(site, kustomization, entry)?;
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

fn load_resource(site: &Site<'_>, kustomization: &Kustomization, path: &str) -> Result<Layer, Errors> {
    if is_download(path) {
        let file = site.load(path).map_err(Errors::from).and_then(|file| load_file(site, &file, path));
        let address = path.split_once('?').map_or(path, |(address, _)| address);
        let named_as_file = [".yaml", ".yml", ".json"].iter().any(|ending| address.ends_with(ending));
        return match file {
            Err(errors) if GitUrl::parse(path).is_some() => {
                let base = site.enter(path, None, &kustomization.namespace);
                load_base(&base.map_err(|error| if named_as_file { errors } else { error.into() })?)
            }
            file => file,
        };
    }
    match site.find(path)? {
        Some(Found::File(found)) => load_file(site, &*site.read(&found, path)?, path),
        found => load_base(&site.enter(path, found, &kustomization.namespace)?),
    }
}

fn load_file(site: &Site<'_>, file: &File, path: &str) -> Result<Layer, Errors> {
    let manifests = file.manifests(&site.session.options.limits.yaml)?;
    let mut resources: Vec<_> =
        manifests.iter().map(|manifest| Resource::new(manifest.clone(), &site.session.schemas)).collect();
    if let Some(origin) = &site.origin {
        let text = origin.join(path).of_file();
        resources.iter_mut().for_each(|resource| resource.annotate(origin::ORIGIN, &text));
    }
    let mut layer = Layer::default();
    layer.set.append(resources);
    Ok(layer)
}

fn load_base(site: &Site<'_>) -> Result<Layer, Errors> {
    let session = site.session;
    let helm_namespace = if session.options.enable_helm { site.helm_namespace.clone() } else { Text::default() };
    let key = (site.directory.clone(), site.repository.is_some(), helm_namespace);
    let shareable = site.origin.is_none() && !session.schemas.is_ordered();
    let known = {
        let mut bases = session.bases.0.lock();
        bases.get(&key).cloned().or_else(|| bases.insert(key.clone(), None))
    };
    if let Some(Some(layer)) = &known
        && !layer.reached.iter().any(|directory| site.parent.is_some_and(|parent| parent.is_inside(directory)))
    {
        session.count_written(layer.set.weight())?;
        return Ok(Layer::clone(layer));
    }
    let kustomization = site.kustomization(None)?;
    if kustomization.is_component() {
        return Err(Error::invalid("this is a Component: list it under `components`").into());
    }
    let mut layer = evaluate(site, &kustomization, Layer::default())?;
    layer.reach([site.directory.clone()]);
    if known.is_some() && shareable {
        let shared = Arc::new(layer.clone());
        session.bases.0.lock().insert(key, Some(shared));
    }
    Ok(layer)
}

fn apply_component(
    site: &Site<'_>,
    kustomization: &Kustomization,
    path: &str,
    mut layer: Layer,
) -> Result<Layer, Errors> {
    let found = if GitUrl::parse(path).is_some() { None } else { site.find(path)? };
    let inner = site.enter(path, found, &kustomization.namespace)?;
    let component = inner.kustomization(None)?;
    if !component.is_component() {
        return Err(Error::invalid("this is not of kind Component: list it under `resources`").into());
    }
    let reached = std::mem::take(&mut layer.reached);
    let mut layer = evaluate(&inner, &component, layer)?;
    layer.set.check_unique()?;
    layer.reach(reached.into_iter().chain([inner.directory.clone()]));
    if let Some(config) = layer.config.take() {
        site.session.configs.merge(&mut layer.config, &config)?;
    }
    Ok(layer)
}
