//! The flags of `capstan ui`.

use std::{net::SocketAddr, path::PathBuf};

use capstan_api::{Fault, Reason, Result};

use crate::door::is_loopback;

/// Where the page is served, and to whom.
#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Options {
    /// Where to listen; port 0 takes any that is free
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7480")]
    pub listen: String,
    /// How people sign in [default: token with --tls-cert or --host, else link]
    #[arg(long, value_name = "HOW")]
    sign_in: Option<SignIn>,
    /// A name that browsers reach the page by, besides those of loopback; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = host_name)]
    pub host: Vec<String>,
    /// The server's certificate chain. Any address but loopback needs one
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Serve /metrics, /healthz and /readyz here, over plain HTTP
    #[arg(long, value_name = "IP:PORT")]
    pub metrics_listen: Option<SocketAddr>,
}

/// How people sign in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum SignIn {
    /// By a link that is printed and works once. They act as the kubeconfig. Only on loopback
    Link,
    /// By a Kubernetes bearer token, which they enter or a proxy passes on. They act as that token
    Token,
}

impl Options {
    /// How people sign in. The kubeconfig's rights are never offered beyond this machine.
    pub fn sign_in(&self) -> Result<SignIn> {
        let is_local = self.host.is_empty() && self.listen.rsplit_once(':').is_some_and(|(host, _)| is_loopback(host));
        match self.sign_in {
            Some(SignIn::Link) if !is_local => {
                let fault = Fault::new(
                    Reason::InvalidRequest,
                    "a link lends the kubeconfig's rights, so it is for loopback only",
                );
                Err(fault.with_hint("Drop --sign-in link, or drop --host and listen on 127.0.0.1.").into())
            }
            Some(chosen) => Ok(chosen),
            None if is_local && self.tls_cert.is_none() => Ok(SignIn::Link),
            None => Ok(SignIn::Token),
        }
    }
}

fn host_name(text: &str) -> Result<String, &'static str> {
    url::Host::parse(text)
        .map(|host| host.to_string())
        .map_err(|_| "write a name such as capstan.example.com, with no scheme or port")
}
