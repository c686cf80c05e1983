//! The health of Cluster API objects with all that is below them, as the inspect service judges it.

use std::{collections::HashMap, time::Duration};

use capstan_api::{
    Call, Channel, Error, Reason, Result,
    inspect::v1::{
        self as inspect, ListTreesRequest, TreeStatus, inspect_service_client::InspectServiceClient,
        list_trees_request::Scope,
    },
    reply::Reader,
};
use capstan_capi::{CLUSTER_LABEL, Kind};
use capstan_object::{
    group_of,
    health::{Health, Verdict},
    is_cluster_api, meta,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::watch, time::sleep};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// Past this many clusters, one call for a whole namespace costs less than one for each.
const FEW_CLUSTERS: usize = 8;
/// How often a call is made again when the replica that served it has gone, and how soon.
const RETRIES: (u32, Duration) = (10, Duration::from_secs(1));

/// The way to the inspect service, for one call.
#[derive(Clone)]
pub struct Inspector {
    pub channel: Channel,
    pub call: Call,
    /// The workload cluster that the call is about, if any.
    pub workload_cluster: String,
    /// Whether to follow changes.
    pub watch: bool,
}

/// The trees of one call. Each feed starts when it is first needed, and ends with this value.
pub struct Trees {
    inspector: Inspector,
    /// By namespace, kind and name of the Cluster or class. Those two are empty for a whole namespace.
    feeds: Mutex<HashMap<[String; 3], Feed>>,
    tasks: Mutex<Vec<AbortOnDropHandle<()>>>,
}

pub type Feed = watch::Receiver<Picture>;

/// The statuses by kind and name, once they are known.
pub type Picture = Option<Result<HashMap<(String, String), TreeStatus>>>;

impl Trees {
    pub fn new(inspector: Inspector) -> Self {
        Self { inspector, feeds: Mutex::default(), tasks: Mutex::default() }
    }

    /// The feed that has an object's tree. `None` for an object that has none, or is in no cluster yet.
    pub fn feed(&self, object: &Value) -> Option<Feed> {
        let (root, name) = root(object)?;
        let (namespace, mut feeds) = (meta::text(object, "namespace"), self.feeds.lock());
        let (mut key, whole) =
            ([namespace, root.name(), name].map(String::from), [namespace, "", ""].map(String::from));
        let mut scope = Some(if root == Kind::Cluster { Scope::Cluster } else { Scope::ClusterClass }(name.into()));
        if root == Kind::Cluster && feeds.len() >= FEW_CLUSTERS && !feeds.contains_key(&key) {
            (key, scope) = (whole, None);
        }
        Some(feeds.entry(key).or_insert_with(|| self.start(namespace, scope)).clone())
    }

    fn start(&self, namespace: &str, scope: Option<Scope>) -> Feed {
        let (Inspector { channel, call, workload_cluster, watch }, (picture, feed)) =
            (self.inspector.clone(), watch::channel(None));
        let request = ListTreesRequest { namespace: namespace.into(), scope, watch, workload_cluster };
        // A wait that runs out of time still tells what it waited for.
        let call = Call { deadline: call.deadline.filter(|_| !watch), ..call };
        let following = async move {
            let mut failures = 0;
            while let Err(error) = fill(&channel, &call, &request, &picture).await {
                failures = if picture.send_replace(None).is_some() { 1 } else { failures + 1 };
                if !watch || failures > RETRIES.0 || error.reason() != Reason::Unavailable {
                    picture.send_replace(Some(Err(error)));
                    return;
                }
                sleep(RETRIES.1).await;
            }
        };
        self.tasks.lock().push(AbortOnDropHandle::new(tokio::spawn(following.in_current_span())));
        feed
    }
}

async fn fill(
    channel: &Channel,
    call: &Call,
    request: &ListTreesRequest,
    picture: &watch::Sender<Picture>,
) -> Result<()> {
    let mut reply =
        Reader::new(InspectServiceClient::new(channel.clone()).list_trees(call.request(request.clone())).await)?;
    let mut news = Vec::new();
    while let Some(mut part) = reply.next().await? {
        news.append(&mut part.trees);
        if part.complete {
            picture.send_modify(|picture| {
                let Ok(trees) = picture.get_or_insert_with(|| Ok(HashMap::new())) else { return };
                for tree in news.drain(..) {
                    let key = (tree.kind.clone(), tree.name.clone());
                    _ = if tree.deleted() { trees.remove(&key) } else { trees.insert(key, tree) };
                }
            });
        }
    }
    if request.watch { Err(Error::new(Reason::Unavailable, "the inspect service has ended its watch")) } else { Ok(()) }
}

/// The Cluster or ClusterClass under which an object is judged.
fn root(object: &Value) -> Option<(Kind, &str)> {
    let (group, kind) = (group_of(object["apiVersion"].as_str()?), object["kind"].as_str()?);
    let has_tree = match Kind::named(group, kind) {
        Some(root @ (Kind::Cluster | Kind::ClusterClass)) => return Some((root, meta::text(object, "name"))),
        Some(kind) => kind.has_tree(),
        None => is_cluster_api(group) && group.starts_with("controlplane.") && !kind.ends_with("Template"),
    };
    meta::label(object, CLUSTER_LABEL).filter(|_| has_tree).map(|cluster| (Kind::Cluster, cluster))
}

/// An object's health, from its `own` and the `picture` that has its tree.
pub fn combine(own: Verdict, object: &Value, picture: &Picture) -> Verdict {
    let in_progress = |message: &str| Verdict::new(Health::InProgress, message);
    let key = (object["kind"].as_str().unwrap_or_default().into(), meta::text(object, "name").into());
    let tree = match picture {
        None => return in_progress("its cluster has not been read yet"),
        Some(Ok(trees)) => trees.get(&key),
        Some(Err(error)) => {
            let why = &error.faults()[0].message;
            return match error.reason() {
                Reason::Forbidden | Reason::NotFound | Reason::UnknownKind | Reason::Unsupported => {
                    let start = if own.message.is_empty() { "" } else { "; " };
                    Verdict::new(own.health, format!("{}{start}judged by its own status only: {why}", own.message))
                }
                _ => Verdict::new(Health::Unknown, format!("its cluster cannot be read: {why}")),
            };
        }
    };
    // Its Cluster does not exist.
    let Some(tree) = tree else { return own };
    if Some(tree.generation) < object["metadata"]["generation"].as_i64() {
        return in_progress("its controller has not seen the latest change");
    }
    let Some(cause) = &tree.root_cause else {
        // A health check's counters lag behind its Machines.
        return if tree.kind == Kind::MachineHealthCheck.name() { Verdict::new(Health::Current, "") } else { own };
    };
    let why = cause.why.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_itself = cause.kind == tree.kind && cause.name == tree.name;
    let message = if is_itself { why } else { format!("{} {}: {why}", cause.kind, cause.name) };
    match tree.verdict() {
        inspect::Verdict::Failed => Verdict::new(Health::Failed, message),
        inspect::Verdict::Degraded => in_progress(&format!("degraded: {message}")),
        _ => in_progress(&message),
    }
}
