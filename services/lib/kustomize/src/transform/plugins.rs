//! The built-in transformers as plugins, each with its own settings and field specs.

use std::path::{Path, PathBuf};

use capstan_yaml::Text;

use super::{
    fields::{self, add_entries},
    hash::add_hashes,
    images,
    namespace::Mover,
    patch::Patch,
    replacement::{Replacement, path::find_or_make_scalar},
};
use crate::{
    error::{Error, Errors, Location, Result},
    kinds::{config::Specs, field_spec::split_path},
    load::{
        args::{Image, Metadata, PatchArgs, ReplacementArgs, Replica},
        loader::Loader,
        plugin::{self, settings},
    },
    objects::{
        resource::Resource,
        selector::{Selector, SelectorArgs},
        set::Set,
    },
    parse::files::clean,
    tree::{
        decode::{Lined, Pairs, Rules, decode, record},
        edit::{Editor, is_blank, text_of, untyped},
    },
};

record! {
    WithSpecs { "fieldSpecs" => specs: Option<Specs> }
    LabelSettings { "labels" => pairs: Pairs }
    AnnotationSettings { "annotations" => pairs: Pairs }
    AffixSettings { "prefix" => prefix: Text, "suffix" => suffix: Text }
    ImageSettings { "imageTag" => image: Image }
    ReplicaSettings { "replica" => replica: Replica }
    NamespaceSettings { "metadata" => metadata: Metadata, "unsetOnly" => unset_only: bool, "setRoleBindingSubjects" => subjects: Text }
    MergeSettings { "paths" => paths: Vec<Text>, "patches" => inline: Text }
    JsonSettings { "target" => target: Option<SelectorArgs>, "path" => path: Text, "jsonOp" => patch: Text }
    ReplacementSettings { "replacements" => replacements: Vec<Lined<ReplacementArgs>> }
    ValueSettings { "value" => value: Text, "targetFilePath" => targets_file: Text, "targets" => targets: Vec<ValueTarget> }
    ValueTarget { "selector" => selector: SelectorArgs, "fieldPath" => path: Text, "filePathPosition" => position: i64 }
}

pub(super) fn apply(loader: &Loader<'_>, config: &Resource, set: &mut Set) -> Result<(), Errors> {
    let (session, location) = (loader.session, &config.location);
    let specs = || settings::<WithSpecs>(config).map(|settings| settings.specs.unwrap_or_default());
    match config.id.gvk.kind.as_str() {
        "LabelTransformer" => add_entries(set, session, &settings::<LabelSettings>(config)?.pairs, &specs()?),
        "AnnotationsTransformer" => {
            add_entries(set, session, &settings::<AnnotationSettings>(config)?.pairs, &specs()?)
        }
        "ImageTagTransformer" => {
            images::apply(set, session, [&settings::<ImageSettings>(config)?.image].into_iter(), &specs()?).map(drop)
        }
        "ReplicaCountTransformer" => Ok(settings::<ReplicaSettings>(config)?.replica.apply(set, session, &specs()?)?),
        "NamespaceTransformer" => move_to_namespace(loader, &settings(config)?, &specs()?, set),
        "HashTransformer" => add_hashes(set, session),
        "ValueAddTransformer" => add_value(loader, settings(config)?, set),
        "PatchTransformer" => Patch::new(loader, location, &settings(config)?)?.apply(set, session),
        kind @ ("PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer") => {
            let AffixSettings { prefix, suffix } = settings(config)?;
            let specs = settings::<WithSpecs>(config)?
                .specs
                .ok_or_else(|| Error::invalid(format!("a {kind} needs fieldSpecs")))?;
            let halves = [("Prefix", &*prefix, ""), ("Suffix", "", &suffix)];
            let mut asked = halves.into_iter().filter(|(half, ..)| kind.contains(half));
            asked.try_for_each(|(_, prefix, suffix)| fields::affix(set, session, prefix, suffix, &specs))
        }
        "PatchStrategicMergeTransformer" => {
            let MergeSettings { paths, inline } = settings(config)?;
            let entries = paths.iter().chain([&inline]).map(|entry| Patch::old_merge(loader, location, entry));
            let patches = entries.collect::<Result<Vec<_>, _>>()?;
            if patches.iter().all(Patch::is_empty) {
                return Err(Error::invalid("the patches are empty").into());
            }
            patches.iter().try_for_each(|patch| patch.apply(set, session))
        }
        "PatchJson6902Transformer" => {
            let JsonSettings { target, path, patch } = settings(config)?;
            Patch::old_json(loader, location, &PatchArgs { target, path, patch, ..PatchArgs::default() })?
                .apply(set, session)
        }
        "ReplacementTransformer" => settings::<ReplacementSettings>(config)?.replacements.iter().try_for_each(|args| {
            let location = Location { line: args.line, ..location.clone() };
            Replacement::load(loader, &location, args)?
                .iter()
                .try_for_each(|replacement| replacement.apply(set, session))
        }),
        _ => Err(plugin::unknown(config, "transformer")),
    }
}

/// Runs a transformer that may change nothing but the label `validated-by`.
pub(super) fn validate(loader: &Loader<'_>, config: &Resource, set: &mut Set) -> Result<(), Errors> {
    let snapshot = |set: &Set, unlabelled: bool| -> Vec<String> {
        let print = |resource: &Resource| {
            let mut node = resource.node.clone();
            if let Some(metadata) = node.get_mut("metadata").filter(|_| unlabelled)
                && metadata.get_mut("labels").and_then(|labels| labels.remove("validated-by")).is_some()
                && metadata.get("labels").is_some_and(is_blank)
            {
                metadata.remove("labels");
            }
            node.to_json()
        };
        set.live().map(|(_, resource)| print(resource)).collect()
    };
    let before = snapshot(set, false);
    apply(loader, config, set)?;
    if before == snapshot(set, true) {
        Ok(())
    } else {
        Err(Error::transform("a validator must not change the objects").into())
    }
}

fn move_to_namespace(
    loader: &Loader<'_>,
    settings: &NamespaceSettings,
    specs: &Specs,
    set: &mut Set,
) -> Result<(), Errors> {
    let mut mover = Mover::new(&settings.metadata.namespace, specs);
    mover.unset_only = settings.unset_only;
    match settings.subjects.as_str() {
        "" | "defaultOnly" => {}
        "allServiceAccounts" => mover.subjects = Some(("kind", "ServiceAccount")),
        "none" => mover.subjects = None,
        _ => {
            return Err(Error::invalid("setRoleBindingSubjects must be defaultOnly, allServiceAccounts or none").into());
        }
    }
    if settings.metadata.namespace.is_empty() { Ok(()) } else { mover.apply(set, loader.session) }
}

fn add_value(loader: &Loader<'_>, mut settings: ValueSettings, set: &mut Set) -> Result<(), Errors> {
    let session = loader.session;
    let directory = loader.directory.file_name().unwrap_or_default().to_string_lossy();
    let value = Some(settings.value.trim()).filter(|value| !value.is_empty()).unwrap_or(&directory);
    if !settings.targets_file.is_empty() {
        let file = loader.load(&settings.targets_file)?;
        let more: ValueSettings = decode(&file.settings(&session.options.limits.yaml)?, &file.path, Rules::Plugin)?;
        settings.targets.extend(more.targets);
    }
    if settings.targets.is_empty()
        || settings.targets.iter().any(|target| target.path.is_empty() || target.position < 0)
    {
        return Err(
            Error::invalid("targets must be given, each with a fieldPath and no negative filePathPosition").into()
        );
    }
    for target in &settings.targets {
        let path = split_path(&target.path, '/');
        session.check_nesting(path.len())?;
        for place in Selector::new(&target.selector, session)?.select(set)? {
            set.edit(place, session, |resource| {
                if target.path == "metadata/namespace" {
                    return Mover::new(value, &[]).move_one(resource, session);
                }
                resource.grow(value.len(), session)?;
                Editor::on(&mut resource.node, |root, editor| {
                    let Some(field) = find_or_make_scalar(root, &path)? else { return Ok(()) };
                    let text = if target.position > 0 {
                        insert_part(text_of(field), target.position as usize - 1, value)
                    } else {
                        value.into()
                    };
                    editor.set_scalar(field, untyped(text))
                })
            })?;
        }
    }
    Ok(())
}

/// `path` with `part` as its part number `position`, or as its last.
fn insert_part(path: &str, position: usize, part: &str) -> String {
    let (root, relative) = path.strip_prefix('/').map_or(("", path), |relative| ("/", relative));
    let mut parts: Vec<&str> = relative.split('/').filter(|part| !part.is_empty()).collect();
    parts.insert(position.min(parts.len()), part);
    let joined: PathBuf = clean(Path::new(&[root, &parts.join("/")].concat()));
    joined.to_string_lossy().into_owned()
}
