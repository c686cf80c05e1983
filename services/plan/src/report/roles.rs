//! The rights that a read-only plan needs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::decide::{guard::user_kinds, member::idlers, snapshot::Snapshot};

/// What the checks before a prune read: the owners of claims, and the users of generated objects.
const PRUNE_CHECKS: [(&str, &str); 3] = [("", "persistentvolumeclaims"), ("", "pods"), ("apps", "replicasets")];

/// A Role for each namespace of the source and the set, and a ClusterRole if there are cluster-scoped objects.
pub fn render(snapshot: &Snapshot) -> String {
    let desired = snapshot.objects.selected.iter().map(|object| (object.id(), &*object.resource));
    let members = snapshot.inventory.members.iter();
    let members =
        members.filter_map(|(id, member)| Some((id, snapshot.discovery.readable(&member.api_version, &id.kind)?)));
    let mut needs = BTreeMap::<&str, BTreeMap<&str, BTreeSet<&str>>>::new();
    for (id, resource) in desired.chain(members) {
        let users = user_kinds(snapshot, id).map(|user| (user.group.as_str(), user.plural.as_str()));
        let checks =
            PRUNE_CHECKS.into_iter().chain(users).filter(|_| snapshot.scope.set.is_some() && resource.namespaced);
        for (group, plural) in checks.chain([(resource.group.as_str(), resource.plural.as_str())]) {
            needs.entry(&id.namespace).or_default().entry(group).or_default().insert(plural);
        }
    }
    if let Some(idlers) = idlers(snapshot) {
        for scaled in snapshot.objects.selected.iter().filter(|object| object.body()["spec"].get("replicas").is_some())
        {
            needs.entry(&scaled.id().namespace).or_default().entry(&idlers.group).or_default().insert(&idlers.plural);
        }
    }
    let set = snapshot.scope.set.as_ref();
    set.map(|set| needs.entry(set.namespace()).or_default());

    let name = set.map_or_else(|| "capstan-plan".into(), |set| format!("capstan-plan-{}", set.name()));
    let role = |(namespace, groups): (&str, BTreeMap<&str, BTreeSet<&str>>)| {
        let rule = |(group, plurals)| json!({"apiGroups": [group], "resources": plurals, "verbs": ["get", "list"]});
        let inventory = set.filter(|set| set.namespace() == namespace);
        let inventory = inventory.map(|set| json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": [set.parent()], "verbs": ["get"]}));
        let rules: Value = groups.into_iter().map(rule).chain(inventory).collect();
        let (kind, metadata) = match namespace {
            "" => ("ClusterRole", json!({"name": name})),
            _ => ("Role", json!({"name": name, "namespace": namespace})),
        };
        capstan_yaml::value_to_yaml(
            &json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata, "rules": rules}),
        )
    };
    needs.into_iter().map(role).collect::<Vec<_>>().join("---\n")
}
