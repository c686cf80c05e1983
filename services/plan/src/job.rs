//! A request, checked.

use std::collections::HashSet;

use capstan_api::{
    Error, Result,
    plan::v1::{IgnoreRule, Options},
};
use capstan_kustomize::LabelSelector;
use capstan_object::{Id, Path, SetName, meta};
use serde_json::Value;

/// What to plan, and how.
pub struct Job {
    pub set: Option<SetName>,
    /// The namespace of objects that name none.
    pub namespace: String,
    pub options: Options,
    pub rules: Vec<Rule>,
    selector: Option<LabelSelector>,
    pub destroy: bool,
    pub read_only: bool,
    /// Whether changes get unified diffs.
    pub diffs: bool,
    /// If not empty, the only objects to decide about.
    pub only: HashSet<Id>,
}

/// An ignore rule with its paths parsed.
pub struct Rule {
    scope: IgnoreRule,
    pub paths: Vec<Path>,
}

impl Rule {
    pub fn covers(&self, id: &Id) -> bool {
        let IgnoreRule { kind, namespace, name, .. } = &self.scope;
        (kind.is_empty() || kind.eq_ignore_ascii_case(&id.kind))
            && (namespace.is_empty() || *namespace == id.namespace)
            && (name.is_empty() || *name == id.name)
    }

    pub fn managers(&self) -> &[String] {
        &self.scope.managers
    }
}

impl Job {
    /// Checks the request. `context_namespace` is the kubeconfig's.
    pub fn new(set: &str, options: Options, context_namespace: &str) -> Result<Self> {
        let namespace = if options.namespace.is_empty() { context_namespace } else { &options.namespace }.to_owned();
        let rule = |scope: &IgnoreRule| {
            let paths = scope
                .paths
                .iter()
                .map(|path| path.parse())
                .collect::<Result<_, String>>()
                .map_err(Error::bad_request)?;
            Ok(Rule { scope: scope.clone(), paths })
        };
        let selector = (!options.selector.trim().is_empty()).then(|| options.selector.parse::<LabelSelector>());
        Ok(Self {
            set: (!set.is_empty()).then(|| SetName::parse(set, &namespace)).transpose()?,
            rules: options.ignore.iter().map(rule).collect::<Result<_>>()?,
            selector: selector.transpose().map_err(|error| Error::bad_request(error.to_string()))?,
            namespace: match (options.namespace.as_str(), options.default_namespace.as_str()) {
                ("", default) if !default.is_empty() => default.into(),
                _ => namespace,
            },
            options,
            destroy: false,
            read_only: false,
            diffs: true,
            only: HashSet::new(),
        })
    }

    /// Makes this the job of removing the set, if `destroy`.
    pub fn destroying(self, destroy: bool) -> Result<Self> {
        if destroy && self.set.is_none() {
            return Err(Error::bad_request("destroy needs a set"));
        }
        Ok(Self { destroy, ..self })
    }

    /// Whether the selector lets an object through.
    pub fn selects(&self, object: &Value) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(|key| meta::label(object, key)))
    }

    /// Whether a decision about this object is asked for.
    pub fn asks_about(&self, id: &Id) -> bool {
        self.only.is_empty() || self.only.contains(id)
    }
}
