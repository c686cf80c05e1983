//! Opens connections to the API server: TCP, through a proxy if there is one, then TLS.

use std::{env, net::IpAddr, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::connect::{
            HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
        proxy::matcher::Matcher,
    },
    rt::TokioIo,
};
use kube::Config;
use percent_encoding::percent_decode_str;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt, timeout::Timeout, util::BoxCloneSyncService};

use crate::{
    ApiError,
    error::{NoAnswer, root_cause},
    transport::tls,
};

const TCP_TIMEOUT: Duration = Duration::from_secs(5);
/// For TCP, the proxy and TLS together.
const DIAL_TIMEOUT: Duration = Duration::from_secs(8);

/// A stream to the server, or to a proxy that leads there.
type Route = MaybeHttpsStream<TokioIo<TcpStream>>;
type Router = BoxCloneSyncService<Uri, Route, BoxError>;
pub(crate) type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<Route>, BoxError>;

/// Dialers that offer HTTP/2 and HTTP/1.1, and HTTP/1.1 alone.
pub(crate) fn dialers(config: &Config) -> Result<(Dialer, Dialer), ApiError> {
    let tls = if is_tls(&config.cluster_url) { tls::as_user(config)? } else { tls::unused()? };
    let name = config.tls_server_name.clone().map(ServerName::try_from).transpose();
    let name = name.map_err(|_| NoAnswer::Untrusted.because("the kubeconfig's tls-server-name is not a host name"))?;
    let builder = || {
        let builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
        match name.clone() {
            Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name)),
            None => builder,
        }
    };
    let router = router(config)?;
    let limited = |connector| Dialer::new(Timeout::new(connector, DIAL_TIMEOUT));
    Ok((
        limited(builder().enable_all_versions().wrap_connector(router.clone())),
        limited(builder().enable_http1().wrap_connector(router)),
    ))
}

fn router(config: &Config) -> Result<Router, ApiError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(TCP_TIMEOUT));
    tcp.set_keepalive(Some(Duration::from_secs(30)));
    let Some(proxy) = &config.proxy_url else {
        return Ok(Router::new(tcp.map_response(Route::Http).map_err(BoxError::from)));
    };
    let login = proxy.authority().and_then(|authority| authority.as_str().rsplit_once('@')).map(|(login, _)| {
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        [user, password].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned())
    });
    match proxy.scheme_str() {
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.clone(), tcp);
            if let Some([user, password]) = login {
                socks = socks.with_auth(user, password);
            }
            Ok(Router::new(socks.map_response(Route::Http).map_err(BoxError::from)))
        }
        Some("http" | "https") => {
            // As in kubectl, a proxy is verified against the cluster's own roots.
            let tls = if is_tls(proxy) { tls::anonymous(config)? } else { tls::unused()? };
            let mut tunnel = Tunnel::new(proxy.clone(), HttpsConnector::from((tcp, tls)));
            if let Some(header) = login
                .and_then(|login| HeaderValue::try_from(format!("Basic {}", STANDARD.encode(login.join(":")))).ok())
            {
                tunnel = tunnel.with_auth(header);
            }
            Ok(Router::new(tunnel.map_err(BoxError::from)))
        }
        _ => Err(NoAnswer::Untrusted.because("the proxy's URL must start with http://, https:// or socks5://")),
    }
}

/// The proxy that the environment names for a server. As in kubectl, loopback has none.
pub(crate) fn ambient_proxy(server: &Uri) -> Option<String> {
    let variable = |name: &str| {
        [name.to_owned(), name.to_lowercase()].iter().filter_map(|name| env::var(name).ok()).find(|url| !url.is_empty())
    };
    let proxy = variable(if is_tls(server) { "HTTPS_PROXY" } else { "HTTP_PROXY" }).filter(|_| !is_loopback(server))?;
    let rules = Matcher::builder().all(proxy.clone()).no(variable("NO_PROXY").unwrap_or_default()).build_lossy();
    rules.intercept(server).map(|_| proxy)
}

pub(crate) fn is_tls(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

pub(crate) fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// A URL without its login and final slash.
pub(crate) fn shown(url: &Uri) -> String {
    let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{host}{}", url.scheme_str().unwrap_or("https"), url.path().trim_end_matches('/'))
}

/// Says why a connection to `place` failed, before or after a request was sent.
pub(crate) fn failure(kind: NoAnswer, place: &str, error: &(dyn std::error::Error + 'static)) -> ApiError {
    let cause = root_cause(error);
    if cause.is::<rustls::Error>() {
        NoAnswer::Untrusted.because(format!("no secure connection to {place}: {cause}"))
    } else if kind != NoAnswer::Unreachable {
        kind.because(format!("lost the connection to {place}: {cause}"))
    } else if cause.is::<tower::timeout::error::Elapsed>() || cause.is::<tokio::time::error::Elapsed>() {
        kind.because(format!("cannot reach {place}: it does not answer"))
    } else {
        kind.because(format!("cannot reach {place}: {cause}"))
    }
}
