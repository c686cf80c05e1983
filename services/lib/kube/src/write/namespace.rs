//! Makes a Namespace that belongs to no set.

use serde_json::json;

use crate::{ApiError, Cluster, Request, Resource};

/// Not Capstan's own name, which would make the Namespace look like one that it has applied.
const MANAGER: &str = "capstan-create-namespace";

impl Cluster {
    /// Makes a bare Namespace. False if it is there already.
    pub async fn make_namespace(&self, name: &str, dry_run: bool) -> Result<bool, ApiError> {
        let body = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let request =
            Request::post(Resource::namespaces().path("", ""), body.to_string().into()).query("fieldManager", MANAGER);
        match self.send(if dry_run { request.query("dryRun", "All") } else { request }).await {
            Err(error) if error.code == 409 => Ok(false),
            answer => answer.map(|_| true),
        }
    }
}
