//! What Flux, Argo CD and Capstan do with the objects of a declaration, by its settings and by their own marks.

use capstan_api::build::v1::{Policy, Tool};
use serde_json::Value;

use crate::{Directives, Id, Mode, Protection, group_of, meta};

/// The finalizer with which the objects of an Application are deleted along with it.
pub const ARGO_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
/// The kind of what stands for a set of a project, as if it were an object. It has no API group.
pub const SET: &str = "Set";
/// Likewise for an entry point.
pub const ENTRY: &str = "Entry";

const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// The kinds of declaration, by group and kind.
const DECLARATIONS: &[(&str, &str, Tool)] = &[
    ("argoproj.io", "Application", Tool::ArgoApplication),
    ("argoproj.io", "ApplicationSet", Tool::ArgoApplicationSet),
    ("capstan.dev", "ManifestSet", Tool::Capstan),
    ("helm.toolkit.fluxcd.io", "HelmRelease", Tool::FluxHelm),
    ("kustomize.toolkit.fluxcd.io", "Kustomization", Tool::FluxKustomize),
];

/// The tool that acts on an object of this kind, if it is a declaration.
pub fn tool_of(api_version: &str, kind: &str) -> Option<Tool> {
    DECLARATIONS.iter().find(|row| row.1 == kind && row.0 == group_of(api_version)).map(|row| row.2)
}

/// The field managers under which a tool writes.
pub fn managers(tool: Tool) -> &'static [&'static str] {
    match tool {
        // It takes over what was applied by kubectl.
        Tool::FluxKustomize => &["kustomize-controller", "kubectl", "kubectl-client-side-apply", "before-first-apply"],
        Tool::FluxHelm => &["helm-controller", "helm"],
        Tool::ArgoApplication => &["argocd-controller", "argocd-application-controller"],
        Tool::ArgoApplicationSet => &["argocd-applicationset-controller", "applicationset-controller"],
        Tool::Capstan | Tool::Unspecified => &[],
    }
}

/// Whether a chart's object that comes from `file` is in a `crds/`, where Helm has rules of its own.
pub fn is_in_crds(file: &str) -> bool {
    file.contains("/crds/") && !file.contains("/templates/")
}

fn setting(holds: bool, words: &str) -> String {
    if holds { words.into() } else { String::new() }
}

/// What `declaration` tells `tool` to do.
pub fn policy(tool: Tool, declaration: &Value) -> Policy {
    let (spec, none) = (&declaration["spec"], Policy::default());
    let text = |pointer| spec.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let suspended = setting(spec["suspend"] == true, "suspend: true");
    match tool {
        Tool::Unspecified => none,
        Tool::FluxKustomize => {
            let keeps = setting(spec["prune"] != true, "prune: false");
            let orphans = match text("/deletionPolicy") {
                _ if !suspended.is_empty() => suspended.clone(),
                "" | "MirrorPrune" => keeps.clone(),
                policy => setting(policy == "Orphan", "deletionPolicy: Orphan"),
            };
            Policy { suspended, keeps, orphans, recreates: spec["force"] == true, ..none }
        }
        Tool::FluxHelm => {
            let definitions = spec["upgrade"]["crds"].as_str().unwrap_or("Skip");
            let words = format!("upgrade.crds: {definitions}");
            Policy {
                orphans: suspended.clone(),
                suspended,
                skips_definitions: setting(definitions == "Skip", &words),
                keeps_definitions: setting(definitions != "CreateReplace", &words),
                ..none
            }
        }
        Tool::ArgoApplication => of_application(declaration),
        Tool::ArgoApplicationSet => {
            let allowed = text("/syncPolicy/applicationsSync");
            let words = format!("applicationsSync: {allowed}");
            Policy {
                keeps: setting(matches!(allowed, "create-only" | "create-update"), &words),
                only_creates: setting(matches!(allowed, "create-only" | "create-delete"), &words),
                ..none
            }
        }
        Tool::Capstan => Policy {
            manual: setting(spec["approval"] == "Manual", "approval: Manual"),
            orphans: match text("/deletionPolicy") {
                _ if declaration["kind"] == SET => "only `capstan destroy` deletes a set".into(),
                "Destroy" => suspended.clone(),
                _ => "deletionPolicy: Orphan".into(),
            },
            suspended,
            recreates: spec["recreate"] == true,
            ..none
        },
    }
}

fn of_application(application: &Value) -> Policy {
    const SKIP: &str = "argocd.argoproj.io/skip-reconcile";
    let sync = &application["spec"]["syncPolicy"];
    let is_automated = sync["automated"].is_object() && sync["automated"]["enabled"] != false;
    let option =
        |option| meta::items(&sync["syncOptions"]).iter().any(|known| known == option).then(|| String::from(option));
    let finalizers = meta::items(&application["metadata"]["finalizers"]).iter().filter_map(Value::as_str);
    let cascades = finalizers.into_iter().any(|finalizer| finalizer.starts_with(ARGO_FINALIZER));
    let prunes = is_automated && sync["automated"]["prune"] == true;
    Policy {
        suspended: setting(meta::annotation(application, SKIP) == Some("true"), SKIP),
        manual: setting(!is_automated, "no automated sync"),
        keeps: option("Prune=false").unwrap_or_else(|| setting(!prunes, "no automated pruning")),
        orphans: option("Delete=false").unwrap_or_else(|| setting(!cascades, "no finalizer")),
        recreates: option("Force=true").is_some(),
        ..Policy::default()
    }
}

/// What is about to happen to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// It is written, and does not exist.
    Create,
    /// It is written, and exists.
    Update,
    /// An immutable field of it changes.
    Replace,
    /// It has left the source.
    Prune,
    /// Its declaration is deleted.
    Cascade,
}

const WRITES: &[Event] = &[Event::Create, Event::Update];
const DELETES: &[Event] = &[Event::Prune, Event::Cascade];
const ALL: &[Event] = &[Event::Create, Event::Update, Event::Prune, Event::Cascade];

/// A tool, a label or annotation, one of its values or nothing for any, and the events that it has a say in.
const MARKS: &[(Tool, &str, &str, &[Event])] = &[
    (Tool::FluxKustomize, "kustomize.toolkit.fluxcd.io/force", "enabled", &[Event::Replace]),
    (Tool::FluxKustomize, "kustomize.toolkit.fluxcd.io/prune", "disabled", DELETES),
    (
        Tool::FluxKustomize,
        "kustomize.toolkit.fluxcd.io/reconcile",
        "disabled",
        &[Event::Update, Event::Prune, Event::Cascade],
    ),
    (Tool::FluxKustomize, "kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent", &[Event::Update]),
    (Tool::FluxKustomize, "kustomize.toolkit.fluxcd.io/ssa", "Ignore", ALL),
    (Tool::FluxHelm, "helm.sh/hook", "", &[Event::Prune, Event::Cascade, Event::Replace]),
    (Tool::FluxHelm, "helm.sh/resource-policy", "keep", DELETES),
    (Tool::ArgoApplication, "argocd.argoproj.io/hook", "Skip", WRITES),
    (Tool::ArgoApplication, "argocd.argoproj.io/hook", "", &[Event::Replace]),
    (Tool::ArgoApplication, "helm.sh/hook", "", &[Event::Replace]),
    (Tool::ArgoApplication, "helm.sh/resource-policy", "keep", &[Event::Cascade]),
    (Tool::ArgoApplication, ARGO_OPTIONS, "Delete=confirm", &[Event::Cascade]),
    (Tool::ArgoApplication, ARGO_OPTIONS, "Delete=false", &[Event::Cascade]),
    (Tool::ArgoApplication, ARGO_OPTIONS, "Force=true", &[Event::Replace]),
    (Tool::ArgoApplication, ARGO_OPTIONS, "Prune=confirm", &[Event::Prune]),
    (Tool::ArgoApplication, ARGO_OPTIONS, "Prune=false", &[Event::Prune]),
];

/// The mark of `object` that keeps `tool` from `event`. For [`Event::Replace`], the one that lets it.
pub fn mark(tool: Tool, object: &Value, event: Event) -> Option<String> {
    if tool == Tool::Capstan {
        let directives = Directives::of(object);
        let holds = match event {
            Event::Create => false,
            Event::Update => directives.hold || directives.mode == Some(Mode::EnsureExists),
            Event::Replace => directives.recreate || directives.hook.is_some(),
            Event::Prune | Event::Cascade => directives.protection != Protection::None,
        };
        return holds.then(|| "its own marks".into());
    } else if tool == Tool::ArgoApplication && event == Event::Cascade && Id::of(object).is_crd() {
        return Some("it is a CustomResourceDefinition".into());
    }
    MARKS.iter().filter(|row| row.0 == tool && row.3.contains(&event)).find_map(|(_, key, value, _)| {
        let given = meta::annotation(object, key).or_else(|| meta::label(object, key))?;
        let found =
            given.split(',').map(str::trim).find(|part| value.is_empty() || part.eq_ignore_ascii_case(value))?;
        Some(format!("{key}: {found}"))
    })
}

/// The objects that the status of a live declaration lists as its own, each with its API version.
pub fn inventory(tool: Tool, live: &Value) -> Vec<(Id, String)> {
    let versioned = |id: Id, version: &Value| {
        let version = [id.group.as_str(), version.as_str().unwrap_or_default()].join("/");
        (id, version.trim_start_matches('/').to_owned())
    };
    // Flux writes NAMESPACE_NAME_GROUP_KIND, with `__` for a colon in the name.
    let of_flux = |entry: &Value| {
        let (namespace, rest) = entry["id"].as_str()?.split_once('_')?;
        let (rest, kind) = rest.rsplit_once('_')?;
        let (name, group) = rest.rsplit_once('_')?;
        Some(versioned(Id::new(group, kind, namespace, &name.replace("__", ":")), &entry["v"]))
    };
    let of_argo = |entry: &Value| {
        let [group, kind, namespace, name] =
            ["group", "kind", "namespace", "name"].map(|it| entry[it].as_str().unwrap_or_default());
        (entry["hook"] != true).then(|| versioned(Id::new(group, kind, namespace, name), &entry["version"]))
    };
    match tool {
        Tool::FluxKustomize | Tool::FluxHelm => {
            meta::items(&live["status"]["inventory"]["entries"]).iter().filter_map(of_flux).collect()
        }
        _ => meta::items(&live["status"]["resources"]).iter().filter_map(of_argo).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kustomization_orphans_by_its_deletion_policy_and_else_by_its_pruning() {
        for (spec, orphans) in [
            (json!({"prune": true}), ""),
            (json!({}), "prune: false"),
            (json!({"deletionPolicy": "WaitForTermination"}), ""),
            (json!({"prune": true, "deletionPolicy": "Orphan"}), "deletionPolicy: Orphan"),
            (json!({"deletionPolicy": "Delete", "suspend": true}), "suspend: true"),
        ] {
            assert_eq!(policy(Tool::FluxKustomize, &json!({"spec": spec})).orphans, orphans, "{spec}");
        }
    }

    #[test]
    fn a_mark_counts_only_for_its_own_tool_and_event() {
        let object = json!({"metadata": {"annotations": {ARGO_OPTIONS: "Validate=false, Prune=false"}}});
        assert!(mark(Tool::ArgoApplication, &object, Event::Prune).is_some());
        assert_eq!(mark(Tool::ArgoApplication, &object, Event::Cascade), None);
        assert_eq!(mark(Tool::FluxKustomize, &object, Event::Prune), None);
    }

    #[test]
    fn fluxs_inventory_has_names_with_colons() {
        let entries = json!([{"id": "_system__view_rbac.authorization.k8s.io_ClusterRole", "v": "v1"}, {"id": "a_b__Secret", "v": "v1"}]);
        let found = inventory(Tool::FluxKustomize, &json!({"status": {"inventory": {"entries": entries}}}));
        assert_eq!((found[0].0.name.as_str(), found[0].1.as_str()), ("system:view", "rbac.authorization.k8s.io/v1"));
        assert_eq!(found[1], (Id::new("", "Secret", "a", "b"), "v1".into()));
    }
}
