//! Asks who the caller is, and what they may do.

use serde_json::{Value, json};

use crate::{ApiError, Cluster, Request, Resource};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const IDENTITIES: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

impl Cluster {
    /// The name by which the API server knows the caller.
    pub async fn user(&self) -> Result<String, ApiError> {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let request = Request::post(IDENTITIES, review.to_string().into_bytes()).query("dryRun", "All");
        let answer: Value = self.send(request).await?.json()?;
        Ok(answer["status"]["userInfo"]["username"].as_str().unwrap_or_default().into())
    }

    /// Whether the caller may do `verb` to an object. An empty namespace or name stands for all. A plural such as
    /// `pods/log` names a subresource.
    pub async fn allows(&self, verb: &str, resource: &Resource, namespace: &str, name: &str) -> Result<bool, ApiError> {
        let Resource { group, plural, .. } = resource;
        let (plural, part) = plural.split_once('/').unwrap_or((plural, ""));
        let asked = json!({"group": group, "resource": plural, "subresource": part, "verb": verb, "namespace": namespace, "name": name});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": asked}});
        // A review stores nothing in any case. This shows as much to whatever tells writes by their method.
        let request = Request::post(REVIEWS, review.to_string().into_bytes()).query("dryRun", "All");
        Ok(self.send(request).await?.json::<Value>()?["status"]["allowed"] == true)
    }
}
