//! Which fields each built-in transformer writes: the defaults, and what `configurations` and `crds` add.

mod crds;
mod defaults;

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::{
    decode::{Rules, decode, record},
    error::{Errors, Result},
    field_spec::{FieldSpec, merge_specs},
    finish::default_rank,
    kustomization::Kustomization,
    resource::Gvk,
    site::Site,
};

pub(crate) type Specs = Vec<Arc<FieldSpec>>;

record! {
    #[derive(PartialEq)]
    Config {
        "namePrefix" => prefix: Specs,
        "nameSuffix" => suffix: Specs,
        "namespace" => namespace: Specs,
        "commonLabels" => common_labels: Specs,
        "labels" => labels: Specs,
        "templateLabels" => template_labels: Specs,
        "commonAnnotations" => annotations: Specs,
        "varReference" => vars: Specs,
        "images" => images: Specs,
        "replicas" => replicas: Specs,
        "nameReference" => references: Vec<References>,
    }
    /// The fields that hold the name of an object of one kind.
    #[derive(PartialEq)]
    References { .. => target: Gvk, "fieldSpecs" => referrers: Specs }
}

impl Config {
    /// The fields that kustomize knows by itself.
    pub(crate) fn builtin() -> &'static Arc<Self> {
        &defaults::DEFAULTS
    }

    /// Merges the defaults and the kustomization's own settings into what its bases brought.
    pub(crate) fn extend(
        config: &mut Option<Arc<Self>>,
        site: &Site<'_>,
        kustomization: &Kustomization,
    ) -> Result<(), Errors> {
        let (merger, limits) = (&site.session.configs, &site.session.options.limits.yaml);
        let mut errors = Errors::default();
        let (mut own, mut custom) = (None, None);
        for path in &kustomization.configurations {
            let mut load = || -> Result<(), Errors> {
                let file = site.load(path)?;
                let mut more: Self = decode(&file.settings(limits)?, &file.path, Rules::Configuration)?;
                more.sort();
                Ok(own.get_or_insert_with(Self::default).merge(more)?)
            };
            errors.keep(load().map_err(|errors| errors.under(&kustomization.at(path.line))));
        }
        for path in &kustomization.crds {
            let more = site.load(path).and_then(|file| crds::read(&file.settings(limits)?));
            let merged = more.and_then(|more| custom.get_or_insert_with(Self::default).merge(more));
            errors.keep(merged.map_err(|error| Errors::from(error).under(&kustomization.at(path.line))));
        }
        let mut combine = || -> Result {
            let mut with_defaults = Some(Self::builtin().clone());
            if let Some(own) = own.take() {
                merger.merge(&mut with_defaults, &Arc::new(own))?;
            }
            with_defaults
                .into_iter()
                .chain(custom.take().map(Arc::new))
                .try_for_each(|more| merger.merge(config, &more))
        };
        errors.keep(combine().map_err(|error| error.at(&kustomization.at(0))));
        errors.or(())
    }

    fn lists(&mut self) -> [&mut Specs; 10] {
        let Self {
            prefix,
            suffix,
            namespace,
            common_labels,
            labels,
            template_labels,
            annotations,
            vars,
            images,
            replicas,
            ..
        } = self;
        [prefix, suffix, namespace, common_labels, labels, template_labels, annotations, vars, images, replicas]
    }

    fn merge(&mut self, mut more: Self) -> Result {
        self.lists().into_iter().zip(more.lists()).try_for_each(|(specs, more)| merge_specs(specs, more))?;
        for more in more.references {
            match self.references.iter_mut().find(|known| known.target == more.target) {
                Some(known) => merge_specs(&mut known.referrers, &more.referrers)?,
                None => self.references.push(more),
            }
        }
        self.sort();
        Ok(())
    }

    /// The order decides which of two overlapping specs survives the next merge, and which reference is tried first.
    fn sort(&mut self) {
        for specs in self.lists() {
            specs.sort_by_cached_key(|spec| default_rank(&spec.gvk));
        }
        self.references.sort_by_cached_key(|references| default_rank(&references.target));
    }
}

/// Both inputs of a merge, kept alive so that their addresses stay theirs, and its result.
type Merged = (Option<Arc<Config>>, Arc<Config>, Arc<Config>);

/// Merges configurations, each pair once: nearly every kustomization repeats the merge of the one beside it.
#[derive(Default)]
pub(crate) struct Merger(Mutex<HashMap<(usize, usize), Merged>>);

impl Merger {
    pub(crate) fn merge(&self, into: &mut Option<Arc<Config>>, more: &Arc<Config>) -> Result {
        if Arc::ptr_eq(more, into.as_ref().unwrap_or(Config::builtin())) {
            into.get_or_insert_with(|| more.clone());
            return Ok(());
        }
        let key = (into.as_ref().map_or(0, |config| Arc::as_ptr(config).addr()), Arc::as_ptr(more).addr());
        if let Some((.., merged)) = self.0.lock().get(&key) {
            *into = Some(merged.clone());
            return Ok(());
        }
        let mut merged = into.as_deref().cloned().unwrap_or_default();
        merged.merge(Config::clone(more))?;
        let merged =
            into.iter().chain([more]).find(|known| ***known == merged).cloned().unwrap_or_else(|| Arc::new(merged));
        self.0.lock().insert(key, (into.replace(merged.clone()), more.clone(), merged));
        Ok(())
    }
}
