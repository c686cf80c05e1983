//! The cluster lock: a ConfigMap, with a Role and a binding that let every user read it.

use capstan_api::{Fault, Reason, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use capstan_kube::{Cluster, Request, Resource};

const NAMESPACE: &str = "kube-public";
const NAME: &str = "capstan-lock";
const RBAC: &str = "rbac.authorization.k8s.io";

/// A lock that is in place.
#[derive(Clone, Debug)]
pub struct Lock {
    /// Why the cluster is locked.
    pub reason: String,
    /// Since when.
    pub since: Timestamp,
}

impl Lock {
    fn of(config_map: &Value) -> Self {
        let since = config_map["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse().ok());
        let reason = config_map["data"]["reason"].as_str().unwrap_or_default();
        Self { reason: reason.into(), since: since.unwrap_or_default() }
    }
}

impl From<Lock> for Fault {
    fn from(Lock { reason, since }: Lock) -> Self {
        Self::new(Reason::Locked, format!("the cluster has been locked since {since}: {reason}"))
            .with_hint("`capstan unlock` lifts the lock.")
    }
}

/// The lock's objects in the order in which they are made, so that whenever it exists all may read it.
fn parts() -> [Resource; 3] {
    let rbac = format!("{RBAC}/v1");
    [
        Resource::new(&rbac, "Role", "roles", true),
        Resource::new(&rbac, "RoleBinding", "rolebindings", true),
        Resource::new("v1", "ConfigMap", "configmaps", true),
    ]
}

/// The lock, if the cluster is locked.
pub async fn read(cluster: &Cluster) -> Result<Option<Lock>> {
    let [.., config_maps] = parts();
    match cluster.send(Request::get(config_maps.path(NAMESPACE, NAME)).urgent()).await {
        Ok(response) => Ok(Some(Lock::of(&response.json()?))),
        // Without the lock there is no Role either.
        Err(error) if error.is_not_found() || error.is_forbidden() => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Likewise, but `None` without a request if another call of the same request has just found no lock.
pub async fn recent(cluster: &Cluster) -> Result<Option<Lock>> {
    let mut own = None;
    let is_free = cluster.recent("lock", async { matches!(own.insert(read(cluster).await), Ok(None)) }).await;
    match own {
        Some(own) => own,
        None if is_free => Ok(None),
        None => read(cluster).await,
    }
}

/// Fails if the cluster is locked.
pub async fn check(cluster: &Cluster) -> Result<()> {
    read(cluster).await?.map_or(Ok(()), |lock| Err(Fault::from(lock).into()))
}

/// Locks the cluster, or changes the reason.
pub async fn set(cluster: &Cluster, reason: &str) -> Result<Lock> {
    let bodies = [
        json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [NAME], "verbs": ["get"]}]}),
        json!({"roleRef": {"apiGroup": RBAC, "kind": "Role", "name": NAME},
            "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": "system:authenticated"}]}),
        json!({"data": {"version": "1", "reason": reason}}),
    ];
    let mut last = Value::Null;
    for (resource, mut body) in parts().into_iter().zip(bodies) {
        body["apiVersion"] = resource.api_version().into();
        body["kind"] = resource.kind.as_str().into();
        body["metadata"] = json!({"name": NAME});
        let path = resource.path(NAMESPACE, NAME);
        let request = Request::patch(path, "application/apply-patch+yaml", body.to_string().into());
        last = cluster.send(request.query("fieldManager", "capstan").query("force", "true")).await?.json()?;
    }
    Ok(Lock::of(&last))
}

/// Unlocks the cluster, and gives the lock that there was.
pub async fn clear(cluster: &Cluster) -> Result<Option<Lock>> {
    let lock = read(cluster).await?;
    for resource in parts().iter().rev() {
        match cluster.send(Request::delete(resource.path(NAMESPACE, NAME), Vec::new())).await {
            Err(error) if !error.is_not_found() => return Err(error.into()),
            _ => {}
        }
    }
    Ok(lock)
}
