//! What the calls of one process share: the kubeconfig, its credentials and the connections.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use capstan_api::{Call, Caller, Error, Impersonation, Result};
use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{ACCEPT_ENCODING, USER_AGENT},
};
use kube::{Config, config::AuthInfo};
use secrecy::ExposeSecret;
use tokio::sync::OnceCell;

use crate::{
    ApiError, Cluster, KubeOptions,
    cluster::{Identity, Session},
    credentials::{
        Access, Credentials, bearer,
        kubeconfig::{self, misconfigured},
    },
    resource::escape,
    transport::{Transport, dial, limit::Limit, record::Asker},
    workload::Workloads,
};

/// Gives each call its [`Cluster`]. Nothing is read or dialled until the first call needs it.
#[derive(Clone)]
pub struct Connector(Arc<Shared>);

struct Shared {
    /// No other connector of this process has it.
    number: u64,
    options: KubeOptions,
    /// With the name of its context.
    config: OnceCell<(Config, String)>,
    own: OnceCell<Arc<Credentials>>,
    own_limit: Arc<Limit>,
    /// Connections without a client certificate, for callers who bring a token.
    anonymous: OnceCell<Arc<Transport>>,
    workloads: Workloads<Connector>,
}

impl Connector {
    /// A connector for the cluster that `options` name.
    pub fn new(options: KubeOptions) -> Self {
        Self::with(options, None)
    }

    /// A connector for another context of the same kubeconfig.
    pub fn for_context(&self, context: &str) -> Self {
        Self::new(KubeOptions { context: Some(context.into()), ..self.0.options.clone() })
    }

    /// A connector whose kubeconfig may be read already.
    pub(crate) fn with(options: KubeOptions, config: Option<(Config, String)>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Shared {
            number: COUNT.fetch_add(1, Relaxed),
            options,
            config: OnceCell::new_with(config),
            workloads: Workloads::new(),
            own: OnceCell::new(),
            own_limit: Arc::new(Limit::new()),
            anonymous: OnceCell::new(),
        }))
    }

    /// The Cluster API cluster `[NAMESPACE/]NAME`, through its kubeconfig Secret, which is read as the caller. With an
    /// empty name, this is [`Self::connect`].
    pub async fn connect_to(&self, call: &Call, cluster: &str) -> Result<Cluster> {
        let management = self.connect(call).await?;
        if cluster.is_empty() {
            return Ok(management);
        }
        // The caller's token and impersonation mean nothing there, and must not be shown to it.
        let user = call.impersonation.as_ref().map(|other| other.user.clone()).or_else(|| call.user.clone());
        let call = Call { user, deadline: call.deadline, shared: call.shared.clone(), ..Call::default() };
        let make = |config| Self::with(KubeOptions::default(), Some(config));
        self.0.workloads.connector(&management, cluster, make).await?.connect(&call).await
    }

    /// The cluster as the caller may see it. It makes no request.
    pub async fn connect(&self, call: &Call) -> Result<Cluster> {
        let shared = &self.0;
        let (config, context) = shared.config.get_or_try_init(|| kubeconfig::load(&shared.options)).await?;
        let mut headers = HeaderMap::new();
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("capstan/", env!("CARGO_PKG_VERSION"))));
        // On loopback, compressing costs more time than it saves.
        if !config.disable_compression && (config.proxy_url.is_some() || !dial::is_loopback(&config.cluster_url)) {
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }

        let (identity, limit, user) = match &call.caller {
            Caller::Local => {
                let own = shared.own.get_or_try_init(|| async { Credentials::new(config.clone()).map(Arc::new) });
                (Identity::Own(own.await?.clone()), shared.own_limit.clone(), &config.auth_info)
            }
            Caller::Token(_) if !dial::is_tls(&config.cluster_url) => {
                // Such an address is usually `kubectl proxy`, which would add its own rights.
                return Err(misconfigured("a caller's token is passed on only to an https:// API server").into());
            }
            Caller::Token(token) => {
                let transport = shared.anonymous.get_or_try_init(|| async { anonymous(config) }).await?.clone();
                let access = Access { transport, authorization: Some(bearer(token.expose_secret())?) };
                // The server throttles each user apart, and one caller's slow requests must not hold up another's.
                (Identity::Given(access), Arc::new(Limit::new()), &AuthInfo::default())
            }
        };
        for (name, value) in impersonation(call.impersonation.as_ref(), user) {
            let invalid = || Error::bad_request("a user or group to act as has a control character");
            let name = HeaderName::try_from(name).map_err(|_| invalid())?;
            headers.append(name, HeaderValue::from_bytes(value.as_bytes()).map_err(|_| invalid())?);
        }
        let session = Session {
            server: dial::shown(&config.cluster_url),
            context: context.clone(),
            default_namespace: config.default_namespace.clone(),
            identity,
            asker: Asker::of(call),
            headers,
            limit,
            reached: Default::default(),
            discovery: Default::default(),
            number: shared.number,
        };
        Ok(Cluster::new(session, call))
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connector").field(&self.0.options).finish()
    }
}

fn anonymous(config: &Config) -> Result<Arc<Transport>, ApiError> {
    let mut config = config.clone();
    config.auth_info = AuthInfo::default();
    Transport::new(&config).map(Arc::new)
}

/// The headers that ask to act as another user: the call's if it names one, else the kubeconfig's.
fn impersonation<'a>(asked: Option<&'a Impersonation>, user: &'a AuthInfo) -> Vec<(String, &'a String)> {
    let (name, uid, groups) = match asked {
        Some(asked) => (Some(&asked.user), &asked.uid, Some(&asked.groups)),
        None => (user.impersonate.as_ref(), &user.impersonate_uid, user.impersonate_groups.as_ref()),
    };
    let mut headers = Vec::new();
    headers.extend(name.map(|name| ("impersonate-user".into(), name)));
    headers.extend(uid.iter().map(|uid| ("impersonate-uid".into(), uid)));
    headers.extend(groups.into_iter().flatten().map(|group| ("impersonate-group".into(), group)));
    for (key, values) in user.impersonate_user_extra.iter().flatten().filter(|_| asked.is_none()) {
        headers.extend(values.iter().map(|value| (format!("impersonate-extra-{}", escape(key)), value)));
    }
    headers
}
