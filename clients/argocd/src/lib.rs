//! Capstan as a Config Management Plugin of Argo CD.
//!
//! Argo CD runs the plugin in an application's directory, and describes the application in environment variables.
//! [`source`] turns those into the source to build.

use std::{
    collections::{BTreeMap, HashMap},
    env, fs,
    path::Path,
};

use capstan_api::{
    Error, Fault, Reason, Result,
    build::v1::{Credentials, LoadRestrictor, Overrides, Source},
};
use serde::Deserialize;

/// Argo CD puts this before the names of an application's own variables.
const OWN: &str = "ARGOCD_ENV_";
/// Such a variable stands for a parameter: `CAPSTAN_NAME_PREFIX` for `name-prefix`.
const SETTING: &str = "CAPSTAN_";
/// Where Argo CD mounts the authorities of git hosts, in a file for each host.
const TLS_DATA: &str = "/app/config/tls";
const PARAMETERS: &str =
    "images, name-prefix, name-suffix, namespace, labels, annotations, variables, lenient-variables, recursive, flux";

/// One of `spec.source.plugin.parameters`.
#[derive(Default, Deserialize)]
struct Parameter {
    name: String,
    string: Option<String>,
    array: Option<Vec<String>>,
    map: Option<HashMap<String, String>>,
}

impl Parameter {
    fn text(self) -> Result<String> {
        if self.array.is_some() || self.map.is_some() {
            return Err(self.wrong("a string"));
        }
        Ok(self.string.unwrap_or_default())
    }

    fn switch(self) -> Result<bool> {
        let wrong = self.wrong("true or false");
        let text = self.text()?;
        if text.is_empty() { Ok(false) } else { text.to_lowercase().parse().map_err(|_| wrong) }
    }

    fn items(&self) -> Vec<String> {
        let listed = self.string.iter().flat_map(|text| text.split(',')).map(str::trim).filter(|item| !item.is_empty());
        self.array.iter().flatten().cloned().chain(listed.map(String::from)).collect()
    }

    fn list(self) -> Result<Vec<String>> {
        if self.map.is_some() { Err(self.wrong("an array")) } else { Ok(self.items()) }
    }

    fn pairs(self) -> Result<HashMap<String, String>> {
        let pair = |item: String| item.split_once('=').map(|(key, value)| (key.into(), value.into()));
        let listed: Option<HashMap<_, _>> = self.items().into_iter().map(pair).collect();
        let mut pairs = listed.ok_or_else(|| self.wrong("a map, or KEY=VALUE pairs"))?;
        pairs.extend(self.map.unwrap_or_default());
        Ok(pairs)
    }

    fn wrong(&self, expected: &str) -> Error {
        Error::bad_request(format!("the plugin parameter {} takes {expected}", self.name))
    }
}

/// The source of the application that `environment` describes. `operator` holds what only the sidecar may decide.
///
/// With no parameter and no variable, the directory is built as it is.
pub fn source(environment: &BTreeMap<String, String>, operator: Source) -> Result<Source> {
    let mut source = Source { path: ".".into(), ..operator };
    let mut parameters = Vec::new();
    for (name, value) in environment.iter().filter_map(|(name, value)| Some((name.strip_prefix(OWN)?, value.clone()))) {
        match name.strip_prefix(SETTING).map(|name| name.to_lowercase().replace('_', "-")) {
            Some(name) => parameters.push(Parameter { name, string: Some(value), ..Parameter::default() }),
            None => source.variables.extend([(format!("{OWN}{name}"), value.clone()), (name.into(), value)]),
        }
    }
    let given = |name: &str| environment.get(name).map(String::as_str).filter(|value| !value.is_empty());
    let declared: Option<Vec<Parameter>> = serde_json::from_str(given("ARGOCD_APP_PARAMETERS").unwrap_or("null"))
        .map_err(|_| Error::bad_request("ARGOCD_APP_PARAMETERS is not a JSON list of parameters"))?;

    let mut overrides = Overrides::default();
    for parameter in parameters.into_iter().chain(declared.unwrap_or_default()) {
        match parameter.name.as_str() {
            "images" => overrides.images.extend(parameter.list()?),
            "name-prefix" => overrides.name_prefix = parameter.text()?,
            "name-suffix" => overrides.name_suffix = parameter.text()?,
            "namespace" => overrides.namespace = parameter.text()?,
            "labels" => overrides.labels.extend(parameter.pairs()?),
            "annotations" => overrides.annotations.extend(parameter.pairs()?),
            "variables" => source.variables.extend(parameter.pairs()?),
            "lenient-variables" => source.lenient_variables = parameter.switch()?,
            "recursive" => source.recursive = parameter.switch()?,
            "flux" => source.flux = parameter.switch()?,
            name => {
                let fault = Fault::new(Reason::InvalidRequest, format!("the plugin has no parameter {name:?}"));
                return Err(fault.with_hint(format!("it has {PARAMETERS}")).into());
            }
        }
    }
    source.overrides = Some(overrides).filter(|overrides| *overrides != Overrides::default());

    let directory = env::current_dir()
        .map_err(|error| Error::new(Reason::Misconfigured, format!("no working directory: {error}")))?;
    match repository(&directory, given("ARGOCD_APP_SOURCE_PATH")) {
        Some(top) => source.boundary = top.to_string_lossy().into(),
        // With nothing to confine it to, the application at least cannot lift kustomize's own restrictions.
        None if source.load_restrictor() == LoadRestrictor::Unspecified => {
            source.set_load_restrictor(LoadRestrictor::RootOnly)
        }
        None => {}
    }
    let authorities =
        authorities(given("ARGOCD_TLS_DATA_PATH").unwrap_or(TLS_DATA), given("ARGOCD_APP_SOURCE_REPO_URL"));
    source.credentials = authorities.map(|ca_certificates| Credentials { ca_certificates, ..Credentials::default() });

    // The rest of the environment is the sidecar's own, and may hold its keys.
    if !source.variables.is_empty() {
        let public = environment.iter().filter(|(name, _)| name.starts_with("ARGOCD_APP_") || *name == "KUBE_VERSION");
        source.variables.extend(public.map(|(name, value)| (name.clone(), value.clone())));
    }
    if source.helm_kube_version.is_empty() {
        source.helm_kube_version = given("KUBE_VERSION").unwrap_or_default().into();
    }
    source
        .helm_api_versions
        .extend(given("KUBE_API_VERSIONS").into_iter().flat_map(|all| all.split(',')).map(String::from));
    Ok(source)
}

/// The top of the repository in which the real `directory` is at `path`. Nothing outside it is read.
///
/// The path may lead through links, so its steps are not counted. The nearest directory that fits is never too high.
/// Argo CD always gives the path. For a person who tries the plugin by hand, it is their checkout, if they are in one.
fn repository<'a>(directory: &'a Path, path: Option<&str>) -> Option<&'a Path> {
    let Some(path) = path else { return directory.ancestors().find(|top| top.join(".git").exists()) };
    let leads_here =
        |top: &&Path| top.join(path.trim_start_matches('/')).canonicalize().is_ok_and(|real| real == directory);
    directory.ancestors().find(leads_here).or(Some(directory))
}

/// The authorities that Argo CD trusts for the host of the application's repository, as its own kustomize gets them.
fn authorities(folder: &str, repository: Option<&str>) -> Option<String> {
    let authority = repository?.strip_prefix("https://")?.split('/').next()?;
    let host = authority.rsplit('@').next()?.split(':').next()?;
    fs::read_to_string(Path::new(folder).join(host)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(environment: &[(&str, &str)]) -> Result<Source> {
        source(&environment.iter().map(|&(name, value)| (name.into(), value.into())).collect(), Source::default())
    }

    #[test]
    fn an_application_with_no_settings_is_built_as_it_is() {
        for parameters in ["", "null", "[]", r#"[{"name": "images"}, {"name": "namespace", "string": ""}]"#] {
            let source = of(&[
                ("ARGOCD_APP_NAMESPACE", "shop"),
                ("ARGOCD_APP_SOURCE_PATH", "."),
                ("ARGOCD_APP_PARAMETERS", parameters),
            ])
            .unwrap();
            assert_eq!(
                source,
                Source {
                    path: ".".into(),
                    boundary: env::current_dir().unwrap().display().to_string(),
                    ..Source::default()
                }
            );
        }
    }

    #[test]
    fn a_parameter_wins_over_a_variable() {
        let parameters = r#"[{"name": "name-prefix", "string": "a-"}, {"name": "variables", "map": {"TIER": "web"}}]"#;
        let source = of(&[
            ("ARGOCD_APP_PARAMETERS", parameters),
            ("ARGOCD_ENV_CAPSTAN_NAME_PREFIX", "b-"),
            ("ARGOCD_ENV_CAPSTAN_LABELS", "team=x, tier=y"),
            ("ARGOCD_ENV_TIER", "db"),
            ("SOPS_AGE_KEY", "private"),
        ])
        .unwrap();
        let overrides = source.overrides.unwrap();
        assert_eq!((overrides.name_prefix.as_str(), overrides.labels["tier"].as_str()), ("a-", "y"));
        assert_eq!(source.variables["TIER"], "web");
        assert!(!source.variables.contains_key("SOPS_AGE_KEY"));
    }

    #[test]
    fn an_application_cannot_choose_what_the_operator_does() {
        assert!(of(&[("ARGOCD_ENV_CAPSTAN_HELM_COMMAND", "other")]).is_err());
        assert!(of(&[("ARGOCD_APP_PARAMETERS", r#"[{"name": "namespace", "array": ["a"]}]"#)]).is_err());
    }
}
