//! Argo CD's ApplicationSet, whose objects are Applications.

mod generators;
mod template;

use capstan_api::Result;
use capstan_object::{delivery::ARGO_FINALIZER, meta::items};
use capstan_yaml::Node;
use foldhash::HashSet;
use serde_json::{Value, json};

use self::{
    generators::Generators,
    template::{Language, Parameters},
};
use super::application::{GROUP, sources};
use crate::{
    faults::invalid,
    follow::{
        repository::snapshot::{join, split},
        run::Run,
        trees::{self, spec, text},
    },
    object::Object,
    render::overrides,
};

pub(super) fn render(run: &mut Run<'_>) -> Result<Vec<Object>> {
    let (spec, mut objects, mut names) = (spec(run.declaration), Vec::new(), HashSet::default());
    let language = Language::of(&spec);
    for generator in items(&spec["generators"]) {
        let mut template = spec["template"].clone();
        let own = generator.as_object().into_iter().flatten().map(|(_, settings)| &settings["template"]);
        own.filter(|own| own.is_object()).for_each(|own| json_patch::merge(&mut template, &without_blanks(own)));
        let mut generators = Generators { run, language, lacks: Vec::new() };
        let (generated, lacks) = (generators.generate(generator, 0), generators.lacks);
        let is_whole = lacks.is_empty() && generated.is_ok();
        run.found.faults.extend(lacks);
        for parameters in run.attempt(generated).unwrap_or_else(|| vec![Parameters::new()]) {
            let application = application(&spec, language, &template, &parameters, run.namespace());
            match application.as_ref().ok().filter(|_| is_whole) {
                Some(application) => objects.push(Object::new(Node::from(application), run.declaration.origin.clone())),
                None => watch(run, application.as_ref().unwrap_or(&template)),
            }
            if is_whole {
                run.attempt(application);
            }
        }
    }
    match objects.iter().find(|object| !names.insert(trees::name(object))) {
        Some(twice) => Err(invalid(format!("it generates two Applications called {:?}", trees::name(twice)))),
        None => Ok(objects),
    }
}

/// A generator's own template must have some fields, and those that are empty there count as missing.
fn without_blanks(template: &Value) -> Value {
    let Some(fields) = template.as_object() else { return template.clone() };
    let given = fields.iter().filter(|(_, value)| !value.is_null() && *value != "");
    given.map(|(key, value)| (key.clone(), without_blanks(value))).collect()
}

fn application(
    spec: &Value,
    language: Language,
    template: &Value,
    parameters: &Parameters,
    namespace: &str,
) -> Result<Value> {
    let mut application = json!({"apiVersion": format!("{GROUP}/v1alpha1"), "kind": "Application", "metadata": {}});
    json_patch::merge(&mut application, &language.fill(template, parameters)?);
    if let Some(patch) = spec["templatePatch"].as_str() {
        let patch = overrides::parse("spec.templatePatch", language.fill_text(patch, parameters)?.as_bytes())?;
        json_patch::merge(&mut application, &patch.into());
    }
    let preserves = spec["syncPolicy"]["preserveResourcesOnDeletion"] == true;
    let has_none = items(&application["metadata"]["finalizers"]).is_empty();
    if has_none && !preserves {
        json_patch::merge(&mut application, &json!({"metadata": {"finalizers": [ARGO_FINALIZER]}}));
    }
    json_patch::merge(&mut application, &json!({"metadata": {"namespace": namespace}}));
    Ok(application)
}

/// Counts as read all that an Application could read of which some parameters are not known.
fn watch(run: &Run<'_>, application: &Value) {
    let unknown = |text: &str| ["{{", template::MISSING].iter().filter_map(|sign| text.find(sign)).min();
    let watch = |path: &str| {
        let known = unknown(path).map_or(path, |at| split(&path[..at]).0);
        run.view.watch(&run.view.own().join(known));
    };
    let may_be_own = |source: &Value| {
        let url = text(&source["repoURL"]);
        unknown(url).is_some() || run.view.world.remotes.is_own(url)
    };
    for source in sources(&application["spec"]) {
        let path = source["path"].as_str().filter(|_| may_be_own(source));
        path.into_iter().for_each(watch);
        for file in items(&source["helm"]["valueFiles"]).iter().map(text) {
            match file.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
                Some((_, inner)) => watch(inner),
                None => {
                    path.into_iter().for_each(|path| watch(&join(if file.starts_with('/') { "" } else { path }, file)))
                }
            }
        }
    }
}
