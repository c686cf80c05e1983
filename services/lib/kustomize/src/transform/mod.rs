//! Runs a kustomization's transformers in kustomize's order.

pub(crate) mod fields;
pub(crate) mod hash;
mod images;
mod namespace;
pub(crate) mod patch;
mod plugins;
pub(crate) mod replacement;

use self::{fields::add_entries, patch::Patch, replacement::Replacement};
use crate::{
    error::{Error, Errors, Location, Result},
    kinds::{
        config::{Config, Specs},
        field_spec::{FieldSpec, merge_specs},
        gvk::Gvk,
    },
    load::{args::LabelArgs, kustomization::Kustomization, loader::Loader, plugin::Configurations},
    objects::{origin::Author, set::Set},
};

struct Runner<'a> {
    loader: &'a Loader<'a>,
    kustomization: &'a Kustomization,
    set: &'a mut Set,
    errors: &'a mut Errors,
    /// Whether everything has loaded so far. If not, later steps are only loaded, for the sake of their errors.
    complete: bool,
}

pub(crate) fn run(
    loader: &Loader<'_>,
    kustomization: &Kustomization,
    config: &Config,
    plugins: &Configurations<'_>,
    set: &mut Set,
    errors: &mut Errors,
) {
    let mut runner = Runner { loader, kustomization, set, complete: errors.is_empty(), errors };
    runner.patches();
    runner.metadata(config);
    runner.fields(config);
    runner.plugins(plugins);
    runner.set.compact();
}

impl Runner<'_> {
    fn load<T>(&mut self, location: &Location, loaded: Result<T, Errors>) -> Option<T> {
        self.complete &= loaded.is_ok();
        self.errors.keep(loaded.map_err(|errors| errors.under(location)))
    }

    fn apply(&mut self, location: &Location, step: impl FnOnce(&mut Set) -> Result<(), Errors>) {
        if self.load(location, self.loader.session.checkpoint().map_err(Errors::from)).is_some() && self.complete {
            self.errors.keep(step(self.set).map_err(|errors| errors.under(location)));
        }
    }

    /// Runs the step at `line`, which `buildMetadata` knows as `kind`.
    fn step(&mut self, kind: &str, line: u32, step: impl FnOnce(&mut Set) -> Result<(), Errors>) {
        self.apply(&self.kustomization.at(line), step);
        self.sign_as(kind);
    }

    fn sign_as(&mut self, kind: &str) {
        self.sign(self.loader.origin.as_ref().map(|origin| origin.of_builtin(self.kustomization.file_name, kind)));
    }

    fn sign(&mut self, author: Option<Author>) {
        let (Some(author), session) = (author, self.loader.session) else { return };
        self.apply(&self.kustomization.at(0), |set| {
            set.edit_all(session, |resource| {
                let added = author.sign(resource);
                resource.grow(added, session)
            })
        });
    }

    fn patch(&mut self, line: u32, load: impl FnOnce(&Location) -> Result<Patch, Errors>) {
        let (location, session) = (self.kustomization.at(line), self.loader.session);
        if let Some(patch) = self.load(&location, load(&location)) {
            self.apply(&location, |set| patch.apply(set, session));
        }
    }

    fn patches(&mut self) {
        let (loader, kustomization) = (self.loader, self.kustomization);
        let mut empty = true;
        for entry in &kustomization.merge_patches {
            self.patch(entry.line, |location| {
                Patch::old_merge(loader, location, entry).inspect(|patch| empty &= patch.is_empty())
            });
        }
        if let Some(first) = kustomization.merge_patches.first() {
            let verdict = || if empty { Err(Error::invalid("the patches are empty").into()) } else { Ok(()) };
            self.step("PatchStrategicMergeTransformer", first.line, |_| verdict());
        }
        for args in &kustomization.patches {
            self.patch(args.line, |location| Patch::new(loader, location, args));
            self.sign_as("PatchTransformer");
        }
    }

    fn metadata(&mut self, config: &Config) {
        let (session, kustomization) = (self.loader.session, self.kustomization);
        let (namespace, prefix, suffix) = (&kustomization.namespace, &kustomization.prefix, &kustomization.suffix);
        if !namespace.is_empty() {
            let mover = namespace::Mover::new(namespace, &config.namespace);
            self.step("NamespaceTransformer", namespace.line, |set| mover.apply(set, session));
        }
        if !prefix.is_empty() {
            self.step("PrefixTransformer", prefix.line, |set| fields::affix(set, session, prefix, "", &config.prefix));
        }
        if !suffix.is_empty() {
            self.step("SuffixTransformer", suffix.line, |set| fields::affix(set, session, "", suffix, &config.suffix));
        }
        for args in &kustomization.labels {
            self.step("LabelTransformer", args.line, |set| {
                add_entries(set, session, &args.pairs, &label_specs(args, config)?)
            });
        }
        let (labels, annotations) = (&kustomization.common_labels, &kustomization.annotations);
        if !labels.0.is_empty() || !kustomization.labels.is_empty() {
            self.step("LabelTransformer", labels.line, |set| add_entries(set, session, labels, &config.common_labels));
        }
        if !annotations.0.is_empty() {
            self.step("AnnotationsTransformer", annotations.line, |set| {
                add_entries(set, session, annotations, &config.annotations)
            });
        }
    }

    fn fields(&mut self, config: &Config) {
        let (loader, session, kustomization) = (self.loader, self.loader.session, self.kustomization);
        for args in &kustomization.json_patches {
            self.patch(args.line, |location| Patch::old_json(loader, location, args));
            self.sign_as("PatchJson6902Transformer");
        }
        for replica in &kustomization.replicas {
            self.step("ReplicaCountTransformer", replica.line, |set| {
                Ok(replica.apply(set, session, &config.replicas)?)
            });
        }
        if let Some(first) = kustomization.images.first() {
            let all = kustomization.images.iter().map(|image| &image.value);
            self.apply(&kustomization.at(first.line), |set| {
                let matched = images::apply(set, session, all, &config.images)?;
                let names = matched.into_iter().map(|image| image.name.to_string());
                session.matched_images.lock().entry(kustomization.file.clone()).or_default().extend(names);
                Ok(())
            });
            kustomization.images.iter().for_each(|_| self.sign_as("ImageTagTransformer"));
        }
        for args in &kustomization.replacements {
            let location = kustomization.at(args.line);
            for replacement in self.load(&location, Replacement::load(loader, &location, args)).into_iter().flatten() {
                self.apply(&location, |set| replacement.apply(set, session));
            }
        }
        if !kustomization.replacements.is_empty() {
            self.sign_as("ReplacementTransformer");
        }
    }

    fn plugins(&mut self, configurations: &Configurations<'_>) {
        let (loader, kustomization) = (self.loader, self.kustomization);
        for (entries, validating) in [(&kustomization.transformers, false), (&kustomization.validators, true)] {
            let Some(location) = entries.first().map(|entry| kustomization.at(entry.line)) else { continue };
            let configs = configurations(entries);
            self.complete &= configs.is_ok();
            for config in self.errors.keep(configs).into_iter().flatten() {
                let run = if validating { plugins::validate } else { plugins::apply };
                self.apply(&location, |set| run(loader, &config, set).map_err(|errors| errors.under(&config.location)));
                self.sign(Author::of_plugin(&config).filter(|_| !validating));
            }
        }
    }
}

/// Where an entry of `labels` writes.
fn label_specs(args: &LabelArgs, config: &Config) -> Result<Specs> {
    let mut specs = args.fields.clone();
    merge_specs(&mut specs, &config.labels)?;
    if args.selectors {
        merge_specs(&mut specs, &config.common_labels)?;
    } else {
        merge_specs(&mut specs, if args.templates { &config.template_labels } else { &[] })?;
        merge_specs(&mut specs, &[FieldSpec::new(Gvk::default(), "metadata/labels", true)])?;
    }
    Ok(specs)
}
