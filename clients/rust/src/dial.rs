//! From the text of an endpoint to an HTTP/2 connection.

use std::{fmt, net::SocketAddr, path::PathBuf, time::Duration};

use capstan_api::{Error, Fault, Reason, Result};
use capstan_wire::{misconfigured, socket_path, tls, unavailable};
use http::{Uri, uri::Authority};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::pki_types::ServerName;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream, lookup_host},
    time::timeout,
};
use tonic::body::Body;

use crate::Credentials;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that is silent for this long is pinged, and given up after as long again.
const PING: Duration = Duration::from_secs(20);
const STREAM_WINDOW: u32 = 4 << 20;
/// Large, so that a reply which nobody reads does not hold up the others on its connection.
const CONNECTION_WINDOW: u32 = 1 << 30;

/// One part of an endpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Unix(PathBuf),
    Tcp { authority: Authority, tls: bool },
}

/// One of the places that a [`Target`] resolves to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Unix(PathBuf),
    Tcp { authority: Authority, tls: bool, socket: SocketAddr },
}

impl Target {
    pub fn parse(text: &str, credentials: &Credentials) -> Result<Self> {
        if let Some(path) = socket_path(text) {
            return Ok(Self::Unix(path));
        }
        let invalid = || misconfigured(format!("the endpoint {text:?} is neither unix://PATH nor HOST:PORT"));
        let uri: Uri = text.parse().map_err(|_| invalid())?;
        let authority = uri.authority().filter(|_| matches!(uri.path(), "" | "/")).ok_or_else(invalid)?.clone();
        let host = host(&authority);
        let loopback = host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let tls = match uri.scheme_str() {
            None if authority.port().is_none() => return Err(invalid()),
            None => !loopback || credentials.ca_file.is_some() || credentials.certificate.is_some(),
            Some("https") => true,
            Some("http") if loopback => false,
            Some("http") => return Err(misconfigured(format!("{text} is not on loopback, so it needs TLS"))),
            Some(_) => return Err(invalid()),
        };
        Ok(Self::Tcp { authority, tls })
    }

    pub async fn resolve(&self) -> Result<Vec<Address>> {
        match self {
            Self::Unix(path) => Ok(vec![Address::Unix(path.clone())]),
            Self::Tcp { authority, tls } => {
                let port = authority.port_u16().unwrap_or(if *tls { 443 } else { 80 });
                let sockets = lookup_host((host(authority), port)).await;
                let sockets = sockets.map_err(|error| unavailable(format!("cannot resolve {authority}: {error}")))?;
                let sockets = sockets.filter(|socket| *tls || socket.ip().is_loopback());
                Ok(sockets.map(|socket| Address::Tcp { authority: authority.clone(), tls: *tls, socket }).collect())
            }
        }
    }
}

impl Address {
    pub async fn dial(&self, credentials: &Credentials) -> Result<SendRequest<Body>> {
        let connecting = async {
            match self {
                Self::Unix(path) => self.handshake(UnixStream::connect(path).await).await,
                Self::Tcp { authority, tls, socket } => {
                    let stream = TcpStream::connect(socket).await.and_then(|tcp| tcp.set_nodelay(true).map(|()| tcp));
                    if !tls {
                        return self.handshake(stream).await;
                    }
                    let name = ServerName::try_from(host(authority).to_owned()).map_err(|error| self.failed(error))?;
                    let connector = tls::connector(credentials.ca_file.as_deref(), credentials.certificate.as_ref())?;
                    let stream = connector.connect(name, stream.map_err(|error| self.failed(error))?).await;
                    self.handshake(stream).await
                }
            }
        };
        timeout(CONNECT_TIMEOUT, connecting).await.map_err(|_| self.failed("it does not answer"))?
    }

    /// The whole URL of a method, as HTTP/2 needs it.
    pub fn url(&self, path: &str) -> Result<Uri> {
        let url = match self {
            Self::Unix(_) => format!("http://localhost{path}"),
            Self::Tcp { authority, tls, .. } => format!("{}://{authority}{path}", if *tls { "https" } else { "http" }),
        };
        url.parse().map_err(|error| self.failed(error))
    }

    /// The error for a connection that broke before the reply began.
    pub fn lost(&self, error: &hyper::Error) -> Error {
        let cause = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source()).last();
        let fault =
            Fault::new(Reason::Unavailable, format!("the call to {self} broke off: {}", cause.unwrap_or(error)));
        match self {
            Self::Tcp { tls: false, .. } => {
                fault.with_hint("if the server uses TLS, give --ca-file or https://").into()
            }
            _ => fault.into(),
        }
    }

    async fn handshake<S>(&self, stream: std::io::Result<S>) -> Result<SendRequest<Body>>
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let stream = stream.map_err(|error| match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(error @ rustls::Error::InvalidCertificate(_)) => {
                let fault = Fault::new(Reason::Misconfigured, format!("cannot trust {self}: {error}"));
                fault.with_hint("--ca-file names the CA of the server's certificate").into()
            }
            _ => self.failed(error),
        })?;
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .keep_alive_interval(PING)
            .keep_alive_timeout(PING);
        let (sender, connection) = builder.handshake(TokioIo::new(stream)).await.map_err(|error| self.failed(error))?;
        tokio::spawn(connection);
        Ok(sender)
    }

    fn failed(&self, why: impl fmt::Display) -> Error {
        unavailable(format!("cannot connect to {self}: {why}"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(f, "unix://{}", path.display()),
            Self::Tcp { authority, .. } => authority.fmt(f),
        }
    }
}

/// The host, without the brackets of an IPv6 address.
fn host(authority: &Authority) -> &str {
    authority.host().trim_matches(['[', ']'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uses_tls(text: &str, ca_file: Option<&str>) -> Result<bool> {
        let credentials = Credentials { ca_file: ca_file.map(Into::into), ..Credentials::default() };
        Target::parse(text, &credentials).map(|target| matches!(target, Target::Tcp { tls: true, .. }))
    }

    #[test]
    fn only_loopback_goes_without_tls() {
        for plain in ["127.0.0.1:1", "[::1]:1", "localhost:1", "http://localhost:1/", "unix:///a", "unix:a"] {
            assert_eq!(uses_tls(plain, None), Ok(false), "{plain}");
        }
        for secure in ["capstan.example:1", "localhost.example:1", "https://localhost:1", "https://capstan.example"] {
            assert_eq!(uses_tls(secure, None), Ok(true), "{secure}");
        }
        assert_eq!(uses_tls("localhost:1", Some("ca.crt")), Ok(true));
        for refused in ["http://capstan.example:1", "capstan", "/run/capstan.sock", "ftp://a:1", "https://a/b", ""] {
            assert!(uses_tls(refused, None).is_err(), "{refused}");
        }
    }
}
