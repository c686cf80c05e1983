//! Reaches the clusters of Cluster API through their kubeconfig Secrets.
//!
//! Whoever can write such a Secret is not the operator of this process. So its kubeconfig must bring all that it needs:
//! it may name no program and no file.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use capstan_api::{Error, Fault, Result};
use capstan_object::{Id, redact};
use kube::{Config, config::Kubeconfig};
use parking_lot::Mutex;

use crate::{
    Cluster, Resource,
    credentials::kubeconfig::{choose, misconfigured, tidy},
    transport::dial,
};

/// The Secret's key, by Cluster API's contract.
const KEY: &str = "value";
/// The connections of a kubeconfig that has not been asked for in this long are let go.
const IDLE: Duration = Duration::from_secs(120);

/// Connectors by their kubeconfig, so that only a caller who has just read it shares their connections.
pub(crate) struct Workloads<C>(Mutex<HashMap<Vec<u8>, (C, Instant)>>);

impl<C: Clone> Workloads<C> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// `make` is given a kubeconfig that has no connector yet, with the name of its context.
    pub async fn connector(&self, management: &Cluster, cluster: &str, make: fn((Config, String)) -> C) -> Result<C> {
        let (namespace, name) = cluster.split_once('/').unwrap_or((management.default_namespace(), cluster));
        if namespace.is_empty() || name.is_empty() || name.contains('/') {
            return Err(Error::bad_request(format!("the cluster {cluster:?} is not [NAMESPACE/]NAME")));
        }
        let id = Id::new("", "Secret", namespace, &format!("{name}-kubeconfig"));
        let about = |fault: Fault| fault.about(id.reference("v1"));
        let secret =
            management.get(&Resource::secrets(), namespace, &id.name).await.map_err(|error| about(error.into()))?;
        let secret = secret.ok_or_else(|| {
            about(misconfigured(format!("does not exist, so the cluster {namespace}/{name} cannot be reached")))
                .with_hint("Cluster API makes it with the control plane. `capstan inspect -A` lists the clusters.")
        })?;
        let text = secret["data"][KEY].as_str().and_then(redact::decode);
        let text = text.ok_or_else(|| about(misconfigured(format!("has no kubeconfig under the key {KEY:?}"))))?;
        let config = read(&text).await.map_err(|error| error.map(about))?;

        let mut known = self.0.lock();
        known.retain(|_, (_, used)| used.elapsed() < IDLE);
        let (connector, used) = known.entry(text).or_insert_with(|| (make(config), Instant::now()));
        *used = Instant::now();
        Ok(connector.clone())
    }
}

async fn read(text: &[u8]) -> Result<(Config, String)> {
    // The parser's message can quote credentials.
    let file = capstan_yaml::decode(text).ok().and_then(|text| Kubeconfig::from_yaml(&text).ok());
    let file =
        tidy(file.ok_or_else(|| misconfigured("the kubeconfig is not valid YAML, or a field has the wrong type"))?);
    if let Some(field) = reaches_outside(&file) {
        let fault = misconfigured(format!("a cluster's kubeconfig may name no program and no file, and has {field}"));
        return Err(fault
            .with_hint("Give a token, or the certificates and the key in the fields that end in -data.")
            .into());
    }
    let context = file.current_context.clone().ok_or_else(|| misconfigured("the kubeconfig has no current-context"))?;
    let config = choose(file, context.clone()).await?;
    // A plain address is usually `kubectl proxy`, which would lend its own rights.
    if !dial::is_tls(&config.cluster_url) {
        return Err(misconfigured("a cluster's kubeconfig must name an https:// server").into());
    }
    Ok((config, context))
}

/// The first field that would have this machine run a program or read a file.
fn reaches_outside(file: &Kubeconfig) -> Option<&'static str> {
    let clusters = file.clusters.iter().filter_map(|named| named.cluster.as_ref());
    let users = file.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()).flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ]
    });
    let authorities = clusters.map(|cluster| ("certificate-authority", cluster.certificate_authority.is_some()));
    users.chain(authorities).find_map(|(field, is_set)| is_set.then_some(field))
}
