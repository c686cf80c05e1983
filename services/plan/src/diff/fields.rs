//! What the changed fields of an object mean. Knowledge about a kind is a row of a table.

use capstan_api::{diff::v1::ImageChange, plan::v1::FieldChange};
use capstan_object::{Id, diff::item_names, loss, managed::Shape, meta, quantity};
use serde_json::{Map, Value, json};

/// A group, a kind, and the fields that the API server does not let change.
const IMMUTABLE: &[(&str, &str, &[&str])] = &[
    ("", "PersistentVolume", &["spec.csi", "spec.hostPath", "spec.local", "spec.nfs", "spec.volumeMode"]),
    (
        "",
        "PersistentVolumeClaim",
        &[
            "spec.accessModes",
            "spec.dataSource",
            "spec.dataSourceRef",
            "spec.selector",
            "spec.storageClassName",
            "spec.volumeMode",
            "spec.volumeName",
        ],
    ),
    ("", "Secret", &["type"]),
    ("", "Service", &["spec.clusterIP", "spec.loadBalancerClass"]),
    ("apiextensions.k8s.io", "CustomResourceDefinition", &["spec.names.kind", "spec.scope"]),
    ("apps", "DaemonSet", &["spec.selector"]),
    ("apps", "Deployment", &["spec.selector"]),
    ("apps", "ReplicaSet", &["spec.selector"]),
    (
        "apps",
        "StatefulSet",
        &["spec.podManagementPolicy", "spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"],
    ),
    ("batch", "Job", &["spec.completionMode", "spec.podFailurePolicy", "spec.selector", "spec.template"]),
    ("networking.k8s.io", "IngressClass", &["spec.controller"]),
    ("node.k8s.io", "RuntimeClass", &["handler"]),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding", &["roleRef"]),
    ("rbac.authorization.k8s.io", "RoleBinding", &["roleRef"]),
    ("scheduling.k8s.io", "PriorityClass", &["preemptionPolicy", "value"]),
    ("storage.k8s.io", "CSIDriver", &["spec.attachRequired", "spec.volumeLifecycleModes"]),
    ("storage.k8s.io", "StorageClass", &["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"]),
];

/// For the items of a list that have no distinct names: the name of the list, and fields that may tell them apart.
const KEYS: &[(&str, &[&str])] = &[
    ("hostAliases", &["ip"]),
    ("items", &["key"]),
    ("matchExpressions", &["key"]),
    ("paths", &["path"]),
    ("ports", &["containerPort"]),
    ("ports", &["containerPort", "protocol"]),
    ("ports", &["port"]),
    ("ports", &["port", "protocol"]),
    ("rules", &["alert"]),
    ("rules", &["host"]),
    ("subjects", &["kind", "name", "namespace"]),
    ("tls", &["secretName"]),
    ("tolerations", &["key"]),
    ("topologySpreadConstraints", &["topologyKey"]),
    ("volumeMounts", &["mountPath"]),
];

/// The labels in which charts repeat their versions.
const VERSION_LABELS: [&str; 3] = ["app.kubernetes.io/version", "chart", "helm.sh/chart"];

fn is_within(path: &str, field: &str) -> bool {
    path.strip_prefix(field).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Those of the changed `fields` of `before` that cannot change.
pub fn immutable(before: &Value, after: &Value, fields: &[FieldChange]) -> Vec<String> {
    const STORAGE: &str = "spec.resources.requests.storage";
    let id = Id::of(before);
    let mut fixed = IMMUTABLE.iter().find(|(group, kind, _)| id.is(group, kind)).map_or(Vec::new(), |row| row.2.into());
    if id.group.is_empty() && before["immutable"] == true {
        fixed.extend(["binaryData", "data", "immutable", "stringData"]);
    }
    let [old, new] = [before, after].map(|state| &state["spec"]["resources"]["requests"]["storage"]);
    fixed.extend((id.is_claim() && quantity::is_less(new, old)).then_some(STORAGE));
    // To say what is the default anyway changes nothing.
    let is_default = |field: &FieldChange| {
        let only = field.before.as_deref().xor(field.after.as_deref()).unwrap_or_default();
        ["Delete", "Filesystem", "Immediate", "Opaque", "OrderedReady"].contains(&only.trim_matches('"'))
    };
    let changed =
        fixed.into_iter().filter(|fixed| fields.iter().any(|it| is_within(&it.path, fixed) && !is_default(it)));
    changed.map(String::from).collect()
}

/// What an update loses.
pub fn loss(before: &Value, after: &Value) -> Option<&'static str> {
    if loss::Claims::of_update(before, after).is_some() {
        return Some("deletes the claims of the Pods that go");
    }
    let is_narrowed = !loss::Narrowing::of_update(before, after).is_empty();
    is_narrowed.then_some("drops stored fields that the new schema has no place for")
}

pub fn images(fields: &[FieldChange]) -> Vec<ImageChange> {
    let image = |field: &FieldChange| {
        let parse = |text: &Option<String>| serde_json::from_str::<Value>(text.as_deref()?).ok();
        let (list, is_item) = (field.path.rsplit_once('[').unwrap_or_default().0, field.path.ends_with(']'));
        let (before, after) = match () {
            () if field.path.ends_with(".image") => (parse(&field.before).unwrap_or_default(), parse(&field.after)?),
            () if is_item && list.ends_with("ontainers") => (Value::Null, parse(&field.after)?.get("image")?.clone()),
            () => return None,
        };
        Some(ImageChange { before: before.as_str().unwrap_or_default().into(), after: after.as_str()?.into() })
    };
    fields.iter().filter_map(image).collect()
}

/// Gives `before` the labels of `after` that only repeat a chart's version, and counts them. `versions` are those that
/// change. What is in a list or a selector is left, since there a label does more than inform.
pub fn fold_version_labels(before: &mut Value, after: &Value, versions: &[(&str, &str)]) -> u32 {
    let Some(fields) = before.as_object_mut().filter(|_| !versions.is_empty()) else { return 0 };
    let mut count = 0;
    for (key, old) in fields.iter_mut().filter(|(key, _)| *key != "selector") {
        let Some(labels) = old.as_object_mut().filter(|_| key == "labels") else {
            count += fold_version_labels(old, &after[key], versions);
            continue;
        };
        for (name, old) in labels {
            let Some((was, is)) = old.as_str().zip(after[key][name].as_str()).filter(|(was, is)| was != is) else {
                continue;
            };
            if VERSION_LABELS.contains(&name.as_str()) || versions.iter().any(|(old, new)| was.replace(old, new) == is)
            {
                (*old, count) = (is.into(), count + 1);
            }
        }
    }
    count
}

/// A field set, as in `managedFields`, that has the keys of the lists which differ. Null if none needs any.
pub fn list_keys(name: &str, before: &Value, after: &Value) -> Value {
    let mut shape = Map::new();
    match (before, after) {
        (Value::Object(old), Value::Object(_)) => {
            let inner = old.iter().map(|(key, old)| (key, list_keys(key, old, &after[key])));
            shape.extend(inner.filter(|(_, inner)| !inner.is_null()).map(|(key, inner)| (format!("f:{key}"), inner)));
        }
        (Value::Array(old), Value::Array(new)) if old != new => {
            let entry = |keys: &[&str], item: &Value| {
                let pairs = keys.iter().filter_map(|key| Some(((*key).to_owned(), item.get(key)?.clone())));
                format!("k:{}", Value::Object(pairs.collect()))
            };
            let tells_apart = |keys: &&[&str]| {
                let probe = json!({format!("k:{}", Value::from_iter(keys.iter().map(|key| (*key, "")))): {}});
                let is_keyed = |names: &[_]| !matches!(names.first(), Some(capstan_object::Segment::Index(_)));
                old.iter().chain(new).all(|item| item.get(keys[0]).is_some())
                    && item_names(old, new, Shape(Some(&probe)))
                        .is_some_and(|(old, new)| is_keyed(&old) && is_keyed(&new))
            };
            let known = KEYS.iter().filter(|(list, _)| *list == name).map(|(_, keys)| *keys);
            let Some(keys) = [&["name"][..]].into_iter().chain(known).find(tells_apart) else { return Value::Null };
            let old: std::collections::HashMap<_, _> = old.iter().map(|item| (entry(keys, item), item)).collect();
            for (entry, item) in meta::items(after).iter().map(|item| (entry(keys, item), item)) {
                let inner = old.get(&entry).map(|old| list_keys("", old, item)).filter(|inner| !inner.is_null());
                if inner.is_some() || keys != ["name"] {
                    shape.insert(entry, inner.unwrap_or_else(|| json!({})));
                }
            }
        }
        _ => {}
    }
    if shape.is_empty() { Value::Null } else { shape.into() }
}

#[cfg(test)]
mod tests {
    use capstan_object::diff::diff;

    use super::*;

    #[test]
    fn items_without_names_are_matched_by_their_own_keys() {
        let pod = |mounts: Value| json!({"containers": [{"name": "a"}, {"name": "b", "volumeMounts": mounts}]});
        let mount = |path: &str| json!({"name": "data", "mountPath": path});
        let (before, after) =
            (pod(json!([mount("/x"), mount("/y")])), pod(json!([mount("/w"), mount("/x"), mount("/y")])));
        let found = diff(&before, &after, Shape(Some(&list_keys("", &before, &after))));
        assert_eq!(found.len(), 1);
        assert!(
            found[0].path.to_string().starts_with("containers[name=b].volumeMounts[mountPath="),
            "{}",
            found[0].path
        );
    }

    #[test]
    fn a_version_in_a_selector_is_not_folded() {
        let object = |version: &str| {
            let labels = json!({"helm.sh/chart": format!("web-{version}"), "mine": version, "other": version.len()});
            json!({"metadata": {"labels": labels}, "spec": {"selector": {"labels": labels}}})
        };
        let (mut before, after) = (object("1.0"), object("1.10"));
        assert_eq!(fold_version_labels(&mut before, &after, &[("1.0", "1.10")]), 2);
        assert_eq!(before["spec"], object("1.0")["spec"]);
    }
}
