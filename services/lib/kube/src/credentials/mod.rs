//! The kubeconfig's credentials, fetched once and again when they expire.

pub(crate) mod kubeconfig;
pub(crate) mod plugin;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, header::AUTHORIZATION};
use jiff::Timestamp;
use kube::{Config, client::ConfigExt};
use secrecy::ExposeSecret;
use tokio::sync::Mutex;
use tower::{BoxError, Layer, ServiceExt, service_fn, util::BoxCloneSyncService};

use crate::{
    ApiError,
    error::NoAnswer,
    transport::{Transport, dial},
};

/// A token file is read again after this long, since the kubelet rotates it.
const TOKEN_FILE_LIFE: Duration = Duration::from_secs(60);
/// Even a failure or a refused credential is kept for this long, so that a burst of requests runs a plugin once.
const SHORTEST_LIFE: Duration = Duration::from_secs(2);

/// A way to reach the server as somebody.
#[derive(Clone)]
pub(crate) struct Access {
    /// The connections, which carry the client certificate if there is one.
    pub transport: Arc<Transport>,
    pub authorization: Option<HeaderValue>,
}

struct Cached {
    access: Result<Access, ApiError>,
    fetched: Instant,
    life: Duration,
}

/// kube's own handling of basic authentication and `auth-provider`, which refreshes OIDC tokens.
type Provider = BoxCloneSyncService<http::Request<String>, http::Response<Option<HeaderValue>>, BoxError>;

pub(crate) struct Credentials {
    config: Config,
    transport: Arc<Transport>,
    provider: Option<Provider>,
    cached: Mutex<Option<Cached>>,
}

impl Credentials {
    pub fn new(mut config: Config) -> Result<Self, ApiError> {
        if !dial::is_tls(&config.cluster_url) && !dial::is_loopback(&config.cluster_url) {
            // As in kubectl, no credential crosses a network in the clear.
            config.auth_info = Default::default();
        }
        let transport = Arc::new(Transport::new(&config)?);
        let user = &config.auth_info;
        let mut provider = None;
        if user.auth_provider.is_some() || user.username.is_some() && user.password.is_some() {
            let header = service_fn(|request: http::Request<String>| async move {
                Ok::<_, BoxError>(http::Response::new(request.headers().get(AUTHORIZATION).cloned()))
            });
            let layer = config.auth_layer().map_err(|_| provider_failed(&config))?;
            provider = layer.map(|layer| Provider::new(layer.layer(header)));
        }
        Ok(Self { config, transport, provider, cached: Mutex::default() })
    }

    pub async fn access(&self) -> Result<Access, ApiError> {
        let mut cached = self.cached.lock().await;
        if let Some(cached) = cached.as_ref().filter(|cached| cached.fetched.elapsed() < cached.life.max(SHORTEST_LIFE))
        {
            return cached.access.clone();
        }
        let (access, life) = match self.fetch().await {
            Ok((access, life)) => (Ok(access), life),
            Err(error) => (Err(error), Duration::ZERO),
        };
        *cached = Some(Cached { access: access.clone(), fetched: Instant::now(), life });
        access
    }

    /// Notes that the server refused `used`. Says whether there are other credentials to try.
    pub async fn renew(&self, used: &Access) -> bool {
        let same = |access: &Access| {
            access.authorization == used.authorization && Arc::ptr_eq(&access.transport, &used.transport)
        };
        if let Some(cached) = self.cached.lock().await.as_mut().filter(|cached| cached.access.as_ref().is_ok_and(same))
        {
            cached.life = Duration::ZERO;
        }
        self.access().await.is_ok_and(|access| !same(&access))
    }

    async fn fetch(&self) -> Result<(Access, Duration), ApiError> {
        let user = &self.config.auth_info;
        let with = |authorization| Access { transport: self.transport.clone(), authorization };
        if let Some(path) = &user.token_file {
            match tokio::fs::read_to_string(path).await {
                Ok(token) => return Ok((with(Some(bearer(&token)?)), TOKEN_FILE_LIFE)),
                Err(_) if user.token.is_some() => {}
                Err(error) => return Err(NoAnswer::NoCredentials.because(format!("cannot read {path}: {error}"))),
            }
        }
        if let Some(token) = &user.token {
            return Ok((with(Some(bearer(token.expose_secret())?)), Duration::MAX));
        }
        if let Some(provider) = self.provider.clone() {
            let header = provider.oneshot(http::Request::default()).await.map_err(|_| provider_failed(&self.config))?;
            return Ok((with(header.into_body()), Duration::ZERO));
        }
        let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
        let Some(exec) = user.exec.as_ref().filter(|_| !has_certificate) else {
            return Ok((with(None), Duration::MAX));
        };

        let granted = plugin::run(exec).await.map_err(|message| NoAnswer::NoCredentials.because(message))?;
        let mut access = with((!granted.token.is_empty()).then(|| bearer(&granted.token)).transpose()?);
        if !granted.client_certificate_data.is_empty() {
            let mut config = self.config.clone();
            config.auth_info.client_certificate_data = Some(STANDARD.encode(&granted.client_certificate_data));
            config.auth_info.client_key_data = Some(STANDARD.encode(&granted.client_key_data).into());
            access.transport = Arc::new(Transport::new(&config)?);
        }
        let life = |expiry: Timestamp| expiry.duration_since(Timestamp::now()).try_into().unwrap_or_default();
        Ok((access, granted.expiration_timestamp.map_or(Duration::MAX, life)))
    }
}

/// The `Authorization` header for a token.
pub(crate) fn bearer(token: &str) -> Result<HeaderValue, ApiError> {
    let token = token.trim_start_matches('\u{feff}').trim();
    let header = HeaderValue::try_from(format!("Bearer {token}")).ok().filter(|_| !token.is_empty());
    let mut header = header.ok_or_else(|| {
        NoAnswer::NoCredentials.because("the token is empty, or has a line break or control character")
    })?;
    header.set_sensitive(true);
    Ok(header)
}

/// kube's message is dropped, since it can quote a provider's output.
fn provider_failed(config: &Config) -> ApiError {
    let name = config.auth_info.auth_provider.as_ref().map_or("", |provider| &provider.name);
    NoAnswer::NoCredentials
        .because(format!("the kubeconfig's auth-provider {name:?} gave no token: log in again, or use an exec plugin"))
}
