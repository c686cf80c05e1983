//! The access service: which rights each deed takes, and whether the caller has them.

use std::collections::BTreeSet;

use capstan_api::{
    Call, Error, ObjectRef, Reason, Result,
    access::v1::{access_service_server::AccessService, *},
};
use capstan_kube::{Cluster, Connector, Query, Resource};
use capstan_object::{SetName, meta};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use tonic::{Request, Response, Status};

use crate::steer::{Handle, manifest_sets};

const MOST_CANDIDATES: usize = 500;
const REVIEWS_AT_ONCE: usize = 16;
const WATCHING: &[&str] = &["list", "watch"];

/// The access service.
#[derive(Clone)]
pub struct Access {
    connector: Connector,
}

/// Some verbs on one resource. An empty namespace or name stands for all.
struct Right<'a> {
    verbs: &'static [&'static str],
    resource: Resource,
    namespace: &'a str,
    name: &'a str,
}

impl Access {
    /// A service for the callers of `connector`'s cluster.
    pub fn new(connector: Connector) -> Self {
        Self { connector }
    }
}

#[tonic::async_trait]
impl AccessService for Access {
    async fn get_caller(&self, request: Request<GetCallerRequest>) -> Result<Response<GetCallerResponse>, Status> {
        let cluster = self.connector.connect(&Call::of(&request)).await?;
        let user = cluster.user().await.map_err(Error::from)?;
        if user.is_empty() || user == "system:anonymous" {
            return Err(Error::new(Reason::Unauthenticated, "the API server does not know the caller").into());
        }
        Ok(Response::new(GetCallerResponse {
            user,
            context: cluster.context().into(),
            server: cluster.server().into(),
        }))
    }

    async fn check_access(
        &self,
        request: Request<CheckAccessRequest>,
    ) -> Result<Response<CheckAccessResponse>, Status> {
        let (call, request) = (Call::of(&request), request.into_inner());
        let object = request.object.as_ref().filter(|object| !object.name.is_empty() && !object.namespace.is_empty());
        let object = object.ok_or_else(|| Error::bad_request("object is required, with its namespace and name"))?;
        let cluster = self.connector.connect_to(&call, &request.cluster).await?;
        let missing = missing(cluster, request.deed(), object).await?;
        Ok(Response::new(CheckAccessResponse { allowed: missing.is_none(), missing: missing.unwrap_or_default() }))
    }

    async fn find_namespaces(
        &self,
        request: Request<FindNamespacesRequest>,
    ) -> Result<Response<FindNamespacesResponse>, Status> {
        let cluster = self.connector.connect(&Call::of(&request)).await?;
        Ok(Response::new(find(&cluster, request.into_inner()).await?))
    }
}

/// What the caller lacks for a deed, if anything.
async fn missing(cluster: Cluster, deed: Deed, object: &ObjectRef) -> Result<Option<String>> {
    let ObjectRef { api_version, kind, namespace, name } = object;
    let right = |verbs, resource, name| Right { verbs, resource, namespace, name };
    let below =
        |resource: &Resource, part| Resource { plural: format!("{}/{part}", resource.plural), ..resource.clone() };
    let parent;
    let rights = match deed {
        Deed::Unspecified => return Err(Error::bad_request("deed is required")),
        Deed::Steer | Deed::Approve => vec![right(&["get", "patch"], manifest_sets(), name)],
        Deed::RollBack => {
            parent = SetName::parse(name, namespace)?.parent();
            let leases = Resource::new("coordination.k8s.io/v1", "Lease", "leases", true);
            vec![right(&["get", "patch"], Resource::secrets(), &parent), right(&["create"], leases, "")]
        }
        Deed::Scale => {
            let discovery = cluster.discover().await?;
            let unknown =
                || Error::new(Reason::UnknownKind, format!("the cluster does not serve {kind} in {api_version}"));
            let resource = discovery.readable(api_version, kind).ok_or_else(unknown)?;
            vec![right(&["get"], resource.clone(), name), right(&["patch"], below(resource, "scale"), name)]
        }
        Deed::ReadLog => {
            let pods = Resource::new("v1", "Pod", "pods", true);
            vec![right(&["get"], below(&pods, "log"), name), right(&["get"], pods, name)]
        }
    };
    let lacks: Vec<_> = rights.iter().map(|right| right.lack(&cluster)).collect();
    let lacks: Vec<_> = try_join_all(lacks).await?.into_iter().flatten().collect();
    if !lacks.is_empty() {
        return Ok(Some(format!("the right to {} in {namespace}", lacks.join(", and to "))));
    }
    if deed != Deed::Approve {
        return Ok(None);
    }
    let objection = Handle::new(cluster, name, namespace)?.objection_to_approving().await?;
    Ok(objection.map(|message| format!("the consent of admission: {message}")))
}

async fn find(cluster: &Cluster, request: FindNamespacesRequest) -> Result<FindNamespacesResponse> {
    let resource = match request.subject() {
        Subject::Unspecified => return Err(Error::bad_request("subject is required")),
        Subject::Sets => Resource::secrets(),
        Subject::ManifestSets => manifest_sets(),
        Subject::Clusters => Resource::new("cluster.x-k8s.io/v1beta2", "Cluster", "clusters", true),
    };
    if request.candidates.len() > MOST_CANDIDATES {
        return Err(Error::bad_request(format!("at most {MOST_CANDIDATES} candidates are tried")));
    }
    let lack = async |namespace: String| {
        let lack = Right { verbs: WATCHING, resource: resource.clone(), namespace: &namespace, name: "" }
            .lack(cluster)
            .await?;
        Ok::<_, Error>((namespace, lack))
    };
    let (_, Some(missing)) = lack(String::new()).await? else {
        return Ok(FindNamespacesResponse { everywhere: true, ..Default::default() });
    };
    let (namespaces, names) = (Resource::namespaces(), Query { metadata_only: true, ..Query::default() });
    let (user, listed) = tokio::join!(cluster.user(), cluster.list(&namespaces, &names));
    let (user, listed) = (user?, listed.unwrap_or_default().items);
    let home = user.strip_prefix("system:serviceaccount:").and_then(|account| account.split(':').next());
    let mut candidates: BTreeSet<String> = request.candidates.into_iter().filter(|name| !name.is_empty()).collect();
    candidates.extend(home.into_iter().chain([cluster.default_namespace()]).map(String::from));
    candidates.extend(listed.iter().take(MOST_CANDIDATES).map(|namespace| meta::text(namespace, "name").into()));
    let reviews: Vec<_> = candidates.into_iter().map(&lack).collect();
    let answers: Vec<_> = stream::iter(reviews).buffered(REVIEWS_AT_ONCE).try_collect().await?;
    let namespaces = answers.into_iter().filter(|(_, lack)| lack.is_none()).map(|(namespace, _)| namespace).collect();
    Ok(FindNamespacesResponse { everywhere: false, namespaces, missing: format!("the right to {missing}") })
}

impl Right<'_> {
    /// The part that the caller lacks, such as `get and patch manifestsets.capstan.dev`.
    async fn lack(&self, cluster: &Cluster) -> Result<Option<String>> {
        let Self { verbs, resource, namespace, name } = self;
        let reviews: Vec<_> = verbs.iter().map(|verb| cluster.allows(verb, resource, namespace, name)).collect();
        let answers = try_join_all(reviews).await?;
        let refused: Vec<_> =
            verbs.iter().zip(answers).filter(|(_, allowed)| !allowed).map(|(verb, _)| *verb).collect();
        let (plural, part) = resource.plural.split_at(resource.plural.find('/').unwrap_or(resource.plural.len()));
        let dot = if resource.group.is_empty() { "" } else { "." };
        Ok((!refused.is_empty()).then(|| format!("{} {plural}{dot}{}{part}", refused.join(" and "), resource.group)))
    }
}
