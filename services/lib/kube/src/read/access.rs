//! Asks what the caller may do.

use serde_json::{Value, json};

use crate::{ApiError, Cluster, Request, Resource};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

impl Cluster {
    /// Whether the caller may do `verb` to an object. An empty namespace or name stands for all.
    pub async fn allows(&self, verb: &str, resource: &Resource, namespace: &str, name: &str) -> Result<bool, ApiError> {
        let Resource { group, plural, .. } = resource;
        let asked = json!({"group": group, "resource": plural, "verb": verb, "namespace": namespace, "name": name});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": asked}});
        // A review stores nothing in any case. This shows as much to whatever tells writes by their method.
        let request = Request::post(REVIEWS, review.to_string().into_bytes()).query("dryRun", "All");
        Ok(self.send(request).await?.json::<Value>()?["status"]["allowed"] == true)
    }
}
