//! The generators of an ApplicationSet that need only repositories.

use std::path::Path;

use capstan_api::{Fault, Result};
use capstan_helm::Glob;
use capstan_object::meta::items;
use capstan_yaml::{Dialect, Limits};
use foldhash::HashMap;
use serde_json::{Value, json};

use super::template::{Language, Parameters, normalize};
use crate::{
    faults::{from_yaml, gather, invalid},
    follow::{
        kinds::application::deep_glob,
        limits,
        repository::snapshot::{Item, Spot, join, split},
        run::{Run, unsupported},
        trees::{pairs, text, typed},
        wanted::{Reference, Wanted},
    },
};

/// Argo CD lets a matrix or a merge have others, but those have none.
const DEEPEST: usize = 2;

pub(super) struct Generators<'a, 'b> {
    pub run: &'a Run<'b>,
    pub language: Language,
    /// Why some parameters are not known.
    pub lacks: Vec<Fault>,
}

impl Generators<'_, '_> {
    /// The parameters of each Application. A generator that needs a cluster gives one set with nothing in it.
    pub fn generate(&mut self, generator: &Value, depth: usize) -> Result<Vec<Parameters>> {
        let found = generator.as_object().into_iter().flatten().find(|(key, _)| *key != "selector");
        let (kind, settings) = found.ok_or_else(|| invalid("a generator is empty"))?;
        let mut all = match kind.as_str() {
            "matrix" | "merge" if depth == DEEPEST => return Err(invalid("generators are nested too deeply")),
            "list" => self.list(settings)?,
            "git" => self.git(settings)?,
            "matrix" => self.matrix(items(&settings["generators"]), depth + 1)?,
            "merge" => self.merge(settings, depth + 1)?,
            other => {
                let message = format!("its generator `{other}` needs a cluster or another service");
                self.lacks.extend(unsupported(message).into_faults());
                return Ok(vec![Parameters::new()]);
            }
        };
        limits::OWNERS.check(all.len() as u64)?;
        if self.lacks.is_empty() && generator["selector"].is_object() {
            all.retain(|parameters| selects(&generator["selector"], parameters));
        }
        Ok(all)
    }

    fn parameters(&self, value: &Value) -> Parameters {
        let mut parameters = Parameters::new();
        self.language.add(&mut parameters, "", value);
        parameters
    }

    fn list(&self, list: &Value) -> Result<Vec<Parameters>> {
        let more = parse("elementsYaml", text(&list["elementsYaml"]))?;
        Ok(items(&list["elements"]).iter().chain(items(&more)).map(|element| self.parameters(element)).collect())
    }

    fn git(&self, git: &Value) -> Result<Vec<Parameters>> {
        let wanted = Wanted::git(text(&git["repoURL"]), Reference::guess(&typed(&git["revision"])), true);
        let (top, of_files) = (self.run.view.remote(&wanted)?, items(&git["directories"]).is_empty());
        let rules = items(&git[if of_files { "files" } else { "directories" }]).iter().map(|rule| {
            let pattern = join("", text(&rule["path"]));
            let simple = || Glob::simple(&pattern).ok_or_else(|| invalid(format!("{pattern:?} is not a pattern")));
            Ok((if of_files { deep_glob(&pattern) } else { simple() }?, rule["exclude"] == true))
        });
        let rules = gather(rules)?;
        let inner = |path: &'_ str| Some(Path::new(path).strip_prefix(&top.path).ok()?.to_str()?.to_owned());
        let is_taken = |path: &str| {
            let path = inner(path).unwrap_or_default();
            let matches = |excludes| rules.iter().any(|rule| rule.1 == excludes && rule.0.matches(&path));
            matches(false) && !matches(true) && (of_files || !path.split('/').any(|name| name.starts_with('.')))
        };
        self.run.view.touch_matching(&top, &is_taken);
        let found = top.snapshot.below(&top.path);
        let found = found.filter(|(path, item)| matches!(item, Item::Directory(_)) != of_files && is_taken(path));
        let mut all = Vec::new();
        for (path, _) in found {
            let file = Spot { snapshot: top.snapshot.clone(), path: path.into() };
            let content = if of_files { parse(&file.name(), &self.run.text(&file)?)? } else { Value::Null };
            for content in content.as_array().map_or(std::slice::from_ref(&content), Vec::as_slice) {
                let mut parameters = if content.is_object() { self.parameters(content) } else { Parameters::new() };
                self.add_path(
                    &mut parameters,
                    text(&git["pathParamPrefix"]),
                    &inner(path).unwrap_or_default(),
                    of_files,
                );
                if git["values"].is_object() {
                    let values = self.language.fill(&git["values"], &parameters)?;
                    self.language.add(&mut parameters, "values", &values);
                }
                all.push(parameters);
            }
            limits::OWNERS.check(all.len() as u64)?;
        }
        Ok(all)
    }

    fn add_path(&self, parameters: &mut Parameters, prefix: &str, path: &str, is_file: bool) {
        let (directory, file) = if is_file { split(path) } else { (path, "") };
        let directory = if directory.is_empty() { "." } else { directory };
        let (name, segments) = (split(directory).1, directory.split('/'));
        let mut about = json!({"basename": name, "basenameNormalized": normalize(name)});
        if is_file {
            (about["filename"], about["filenameNormalized"]) = (file.into(), normalize(file).into());
        }
        if self.language == Language::Plain {
            let key = if prefix.is_empty() { "path".into() } else { format!("{prefix}.path") };
            self.language.add(parameters, &key, &about);
            parameters.extend(segments.enumerate().map(|(place, segment)| (format!("{key}[{place}]"), segment.into())));
            parameters.insert(key, directory.into());
        } else {
            (about["path"], about["segments"]) = (directory.into(), segments.collect());
            let (key, value) = if prefix.is_empty() { ("path", about) } else { (prefix, json!({"path": about})) };
            parameters.insert(key.into(), value);
        }
    }

    fn matrix(&mut self, generators: &[Value], depth: usize) -> Result<Vec<Parameters>> {
        let [outer, inner] = generators else { return Err(invalid("a matrix has exactly two generators")) };
        let mut all = Vec::new();
        for first in self.generate(outer, depth)? {
            self.run.view.world.session.proceed()?;
            for second in self.generate(&self.for_inner(inner, &first)?, depth)? {
                all.push(merged(second, &first));
            }
            self.lacks.dedup();
            limits::OWNERS.check(all.len() as u64)?;
        }
        Ok(all)
    }

    /// The second generator of a matrix, which may use the parameters of the first. Its `values` use its own too.
    fn for_inner(&self, generator: &Value, outer: &Parameters) -> Result<Value> {
        let mut generator = generator.clone();
        let values = generator.get_mut("git").and_then(|git| git.as_object_mut()?.remove("values"));
        let mut generator = self.language.fill(&generator, outer)?;
        if let Some(values) = values {
            let filled =
                self.language.fill(&values, outer).ok().filter(|it| !it.to_string().contains(super::template::MISSING));
            generator["git"]["values"] = filled.unwrap_or(values);
        }
        Ok(generator)
    }

    fn merge(&mut self, merge: &Value, depth: usize) -> Result<Vec<Parameters>> {
        let key = |parameters: &Parameters| {
            let mut flat = Parameters::new();
            Language::Plain.add(&mut flat, "", &parameters.clone().into());
            items(&merge["mergeKeys"]).iter().map(|key| flat.get(text(key)).map(typed)).collect::<Vec<_>>()
        };
        let (first, others) =
            items(&merge["generators"]).split_first().ok_or_else(|| invalid("a merge has no generators"))?;
        let mut all = self.generate(first, depth)?;
        for other in others {
            let changes: HashMap<_, _> = self.generate(other, depth)?.into_iter().map(|it| (key(&it), it)).collect();
            for parameters in &mut all {
                if let Some(change) = changes.get(&key(parameters)) {
                    *parameters = merged(std::mem::take(parameters), change);
                }
            }
        }
        Ok(all)
    }
}

fn merged(weaker: Parameters, stronger: &Parameters) -> Parameters {
    let mut all = Value::from(weaker);
    json_patch::merge(&mut all, &stronger.clone().into());
    if let Value::Object(parameters) = all { parameters } else { Parameters::new() }
}

fn parse(name: &str, text: &str) -> Result<Value> {
    Ok(capstan_yaml::parse_first(text, Dialect::Kubectl, &Limits::default()).map_err(from_yaml(name))?.to_value())
}

/// Unlike a label's, a parameter's value may be any text.
fn selects(selector: &Value, parameters: &Parameters) -> bool {
    let mut flat = Parameters::new();
    Language::Plain.add(&mut flat, "", &parameters.clone().into());
    let holds = |rule: &Value| {
        let value = flat.get(text(&rule["key"]));
        let is_listed = value.is_some_and(|value| items(&rule["values"]).iter().any(|listed| *value == typed(listed)));
        match text(&rule["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            operator => value.is_some() == (operator == "Exists"),
        }
    };
    pairs(&selector["matchLabels"]).all(|(key, value)| flat.get(&key).is_some_and(|known| *known == value))
        && items(&selector["matchExpressions"]).iter().all(holds)
}
