//! The kustomization file.

use std::{ops::Deref, path::Path, sync::Arc};

use capstan_yaml::{Entry, Node, Text};

use super::args::{
    ConfigMapArgs, GeneratorOptions, HelmChart, HelmGlobals, Image, LabelArgs, Metadata, OldHelmChart, PatchArgs,
    ReplacementArgs, Replica, SecretArgs, SortOptions, Var,
};
use crate::{
    error::{Error, Errors, Location},
    parse::files::File,
    session::Session,
    tree::decode::{Lined, Pairs, Rules, decode, record},
};

/// Each deprecated field, and the one that took its place.
const DEPRECATED: [(&str, &str); 6] = [
    ("bases", "resources"),
    ("commonLabels", "labels"),
    ("imageTags", "images"),
    ("patchesJson6902", "patches"),
    ("patchesStrategicMerge", "patches"),
    ("vars", "replacements"),
];

record! {
    /// The fields of the file.
    Content {
        "apiVersion" => api_version: Lined<Text>,
        "kind" => kind: Lined<Text>,
        "metadata" => _metadata: Metadata,
        "openapi" => openapi: Lined<Pairs>,
        "resources" => resources: Vec<Lined<Text>>,
        "bases" => bases: Vec<Lined<Text>>,
        "components" => components: Vec<Lined<Text>>,
        "crds" => crds: Vec<Lined<Text>>,
        "configurations" => configurations: Vec<Lined<Text>>,
        "generatorOptions" => generator_options: GeneratorOptions,
        "configMapGenerator" => config_maps: Vec<Lined<ConfigMapArgs>>,
        "secretGenerator" => secrets: Vec<Lined<SecretArgs>>,
        "helmGlobals" => helm_globals: Option<HelmGlobals>,
        "helmCharts" => helm_charts: Vec<Lined<HelmChart>>,
        "helmChartInflationGenerator" => old_helm_charts: Vec<Lined<OldHelmChart>>,
        "generators" => generators: Vec<Lined<Text>>,
        "patchesStrategicMerge" => merge_patches: Vec<Lined<Text>>,
        "patches" => patches: Vec<Lined<PatchArgs>>,
        "namespace" => namespace: Lined<Text>,
        "namePrefix" => prefix: Lined<Text>,
        "nameSuffix" => suffix: Lined<Text>,
        "labels" => labels: Vec<Lined<LabelArgs>>,
        "commonLabels" => common_labels: Lined<Pairs>,
        "commonAnnotations" => annotations: Lined<Pairs>,
        "patchesJson6902" => json_patches: Vec<Lined<PatchArgs>>,
        "replicas" => replicas: Vec<Lined<Replica>>,
        "images" => images: Vec<Lined<Image>>,
        "imageTags" => image_tags: Vec<Lined<Image>>,
        "replacements" => replacements: Vec<Lined<ReplacementArgs>>,
        "transformers" => transformers: Vec<Lined<Text>>,
        "validators" => validators: Vec<Lined<Text>>,
        "vars" => vars: Vec<Lined<Var>>,
        "sortOptions" => sort_options: Option<Lined<SortOptions>>,
        "buildMetadata" => build_metadata: Vec<Text>,
    }
}

/// A kustomization that is valid, with older spellings moved to their newer fields.
pub(crate) struct Kustomization {
    content: Content,
    pub file: Arc<Path>,
    /// Which of the three file names it has.
    pub file_name: &'static str,
}

impl Deref for Kustomization {
    type Target = Content;

    fn deref(&self) -> &Content {
        &self.content
    }
}

impl Kustomization {
    pub(crate) fn read(file: &File, file_name: &'static str, session: &Session<'_>) -> Result<Self, Errors> {
        let (node, repeated) = file.kustomization(&session.options.limits.yaml)?;
        let mut content: Content = decode(&node, &file.path, Rules::Kustomization)?;
        let entries = node.as_map().unwrap_or_default();
        if !entries.iter().any(says_something) {
            return Err(Error::invalid("the kustomization is empty").at(&file.location(0)).into());
        }
        let version = match content.kind.as_str() {
            "" | "Kustomization" => "kustomize.config.k8s.io/v1beta1",
            "Component" => "kustomize.config.k8s.io/v1alpha1",
            _ => {
                return Err(Error::invalid("kind must be Kustomization or Component")
                    .at(&file.location(content.kind.line))
                    .into());
            }
        };
        if !content.api_version.is_empty() && *content.api_version != version {
            return Err(Error::invalid(format!("apiVersion must be {version}"))
                .at(&file.location(content.api_version.line))
                .into());
        }
        for entry in entries.iter().filter(|entry| !entry.value.is_null()) {
            if let Some((old, new)) = DEPRECATED.iter().find(|(old, _)| entry.key.eq_ignore_ascii_case(old)) {
                session.warn(file.location(entry.line), format!("'{old}' is deprecated; use '{new}' instead"));
            }
        }
        if let Some(repeated) = repeated {
            session.warn(file.location(repeated.line), format!("{}, and only the last counts", repeated.problem));
        }
        content.resources.append(&mut content.bases);
        content.images.append(&mut content.image_tags);
        if content.helm_globals.is_none() && !content.old_helm_charts.is_empty() {
            content.helm_globals = Some(OldHelmChart::globals(&content.old_helm_charts));
        }
        let charts = content.old_helm_charts.drain(..).map(|old| Lined { line: old.line, value: old.value.into() });
        content.helm_charts.extend(charts);
        Ok(Self { content, file: file.path.clone(), file_name })
    }

    pub(crate) fn is_component(&self) -> bool {
        *self.kind == "Component"
    }

    pub(crate) fn at(&self, line: u32) -> Location {
        Location { file: self.file.clone(), line }
    }
}

/// Whether a field keeps the kustomization from counting as empty. An empty list does, unless it has an older name.
fn says_something(entry: &Entry) -> bool {
    let is = |names: &[&str]| names.iter().any(|name| entry.key.eq_ignore_ascii_case(name));
    let older = is(&["bases", "imageTags", "helmChartInflationGenerator"])
        && entry.value.as_seq().is_some_and(<[Node]>::is_empty);
    !(is(&["apiVersion", "kind"]) || entry.value.is_null() || entry.value.as_text() == Some("") || older)
}
