//! What other tools keep of the applications that they have delivered, and whether that still deletes objects.

use std::fmt;

use serde_json::Value;

use crate::meta;

/// What another tool keeps of an application that it has delivered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    tool: Tool,
    /// How it is stored.
    pub record: Record,
    /// Empty if the marks do not say.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// How an [`Owner`] is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Record {
    /// As the object of its name.
    Object,
    /// As an object for each revision.
    Revisions,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tool {
    Kustomization,
    HelmRelease,
    Application,
    Helm,
    /// With the plural of the parent's kind.
    Razee(String),
}

/// The owners that the marks of a live object name.
pub fn of(live: &Value) -> Vec<Owner> {
    let marked = |key: &str| meta::label(live, key).or_else(|| meta::annotation(live, key));
    let owner = |tool, record, namespace: &str, name: &str| Owner {
        tool,
        record,
        namespace: namespace.into(),
        name: name.into(),
    };
    let pair = |tool, record, prefix: &str| {
        Some(owner(tool, record, marked(&format!("{prefix}namespace"))?, marked(&format!("{prefix}name"))?))
    };
    // NAME:GROUP/KIND:NAMESPACE/NAME, where an Application outside Argo CD's own namespace is NAMESPACE_NAME.
    let application = marked("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next()).map(|name| {
        let (namespace, name) = name.split_once('_').unwrap_or(("", name));
        owner(Tool::Application, Record::Object, namespace, name)
    });
    let parent = marked("deploy.razee.io.parent").and_then(|link| match link.split('/').collect::<Vec<_>>()[..] {
        [.., "namespaces", namespace, plural, name] => {
            Some(owner(Tool::Razee(plural.into()), Record::Object, namespace, name))
        }
        _ => None,
    });
    let pairs = [
        pair(Tool::Kustomization, Record::Object, "kustomize.toolkit.fluxcd.io/"),
        pair(Tool::HelmRelease, Record::Object, "helm.toolkit.fluxcd.io/"),
        pair(Tool::Helm, Record::Revisions, "meta.helm.sh/release-"),
    ];
    pairs.into_iter().chain([application, parent]).flatten().collect()
}

impl Owner {
    /// Whether it is stored in objects of this resource.
    pub fn is_kept_in(&self, group: &str, kind: &str, plural: &str) -> bool {
        match &self.tool {
            Tool::Kustomization => (group, kind) == ("kustomize.toolkit.fluxcd.io", "Kustomization"),
            Tool::HelmRelease => (group, kind) == ("helm.toolkit.fluxcd.io", "HelmRelease"),
            Tool::Application => (group, kind) == ("argoproj.io", "Application"),
            Tool::Helm => (group, kind) == ("", "Secret"),
            Tool::Razee(own) => group == "deploy.razee.io" && plural == own,
        }
    }

    /// Whether an object of this name holds one of its revisions.
    pub fn is_revision(&self, name: &str) -> bool {
        let number = name.strip_prefix(&format!("sh.helm.release.v1.{}.v", self.name));
        number.is_some_and(|number| number.parse::<u64>().is_ok())
    }

    /// Whether `record`, its object, deletes what it has delivered: when it is deleted itself, or its source shrinks.
    pub fn deletes(&self, record: &Value) -> bool {
        let (spec, text) = (&record["spec"], |value: &Value| value.as_str().unwrap_or_default().to_lowercase());
        match self.tool {
            Tool::Kustomization => {
                let by_policy = ["delete", "waitfortermination"].contains(&&*text(&spec["deletionPolicy"]));
                spec["suspend"] != true && (spec["prune"] == true || by_policy)
            }
            Tool::HelmRelease => spec["suspend"] != true,
            Tool::Application => {
                let cascades =
                    |finalizer: &Value| text(finalizer).starts_with("resources-finalizer.argocd.argoproj.io");
                let automated = &spec["syncPolicy"]["automated"];
                meta::items(&record["metadata"]["finalizers"]).iter().any(cascades)
                    || automated["prune"] == true && automated["enabled"] != false
            }
            Tool::Helm => true,
            Tool::Razee(_) => {
                let mut children = record["status"]["children"].as_object().into_iter().flat_map(|map| map.values());
                children.any(|child| text(&child["deploy.razee.io/Reconcile"]) != "false")
            }
        }
    }

    /// How to stop it from that.
    pub fn remedy(&self) -> &'static str {
        match self.tool {
            Tool::Kustomization | Tool::HelmRelease => "Suspend it, and then delete it.",
            Tool::Application => "Delete it with `argocd app delete --cascade=false`.",
            Tool::Helm => "Never uninstall it, and delete its sh.helm.release.v1 Secrets after this apply.",
            Tool::Razee(_) => "Label it deploy.razee.io/Reconcile=false, wait for its status to say so, and delete it.",
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.tool {
            Tool::Kustomization => "Flux Kustomization",
            Tool::HelmRelease => "Flux HelmRelease",
            Tool::Application => "Argo CD Application",
            Tool::Helm => "Helm release",
            Tool::Razee(_) => "razee resource",
        };
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "The {what} {}{slash}{}", self.namespace, self.name)
    }
}
