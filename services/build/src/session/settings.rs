//! What a build service may reach.

use std::{env, net::SocketAddr, path::PathBuf, sync::Arc};

use capstan_api::{Error, Reason, Result};
use capstan_wire::{Hosts, socket_path};

use super::answers::Answers;

/// What a build service may read, fetch and run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Whether the caller is the person who started this process, and so may use all that it can reach.
    pub(crate) local: bool,
    pub(crate) root: Option<PathBuf>,
    pub(crate) hosts: Hosts,
    pub(crate) age_key_file: Option<PathBuf>,
    pub(crate) key_services: Vec<KeyServiceAddress>,
    cache: Option<PathBuf>,
    /// Shared by all the services that are made from these settings.
    pub(crate) answers: Arc<Answers>,
}

impl Settings {
    /// For the command line's own process: any path, any host, and the user's own keys and credentials.
    pub fn local() -> Self {
        let (key_services, answers) = Default::default();
        Self { local: true, root: None, hosts: Hosts::any(), age_key_file: None, key_services, cache: None, answers }
    }

    /// Where checkouts and downloads are kept, if this account has such a place.
    pub(crate) fn cache(&self) -> Option<PathBuf> {
        let usual = || Some(user_directory("XDG_CACHE_HOME", ".cache")?.join("capstan"));
        self.cache.clone().or_else(|| variable("CAPSTAN_CACHE_DIR")).or_else(usual)
    }
}

/// Where `sops keyservice` listens.
#[derive(Clone, Debug)]
pub(crate) struct KeyServiceAddress {
    /// As sops writes it.
    pub text: String,
    pub uri: String,
}

impl KeyServiceAddress {
    /// The service knows no TLS, and its replies are keys. So it must be on this machine, or in this Pod.
    pub fn parse(text: &str) -> Result<Self> {
        let is_loopback = |address: &&str| {
            address.strip_prefix("localhost:").is_some_and(|port| port.parse::<u16>().is_ok())
                || address.parse().is_ok_and(|socket: SocketAddr| socket.ip().is_loopback())
        };
        let tcp = text.strip_prefix("tcp://").filter(is_loopback).map(|address| format!("http://{address}"));
        let unix = socket_path(text)
            .filter(|path| path.file_name().is_some())
            .map(|path| format!("unix://{}", path.display()));
        let uri = tcp.or(unix).ok_or_else(|| {
            let message = format!("the key service {text:?} is neither unix://PATH nor tcp://HOST:PORT on loopback");
            Error::new(Reason::Misconfigured, message)
        })?;
        Ok(Self { text: text.into(), uri })
    }
}

/// The path in an environment variable, unless that is empty.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The directory that the variable `name` gives, or else `default` in the home directory.
pub(crate) fn user_directory(name: &str, default: &str) -> Option<PathBuf> {
    variable(name).or_else(|| Some(variable("HOME")?.join(default)))
}

/// The flags of a process that builds for others. By default it reads no file and fetches from no host.
#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Sources", about = None, long_about = None)]
pub struct ServerArgs {
    /// The directory that a source's `path` is under. Nothing outside it is read
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// A host that sources may be fetched from: HOST, HOST:PORT, *.DOMAIN or *
    #[arg(long = "allow-host", value_name = "HOST", value_delimiter = ',')]
    pub allowed_hosts: Vec<String>,
    /// The server's own age keys, for SOPS files [default: as sops finds them]
    #[arg(long, value_name = "FILE")]
    pub age_key_file: Option<PathBuf>,
    /// Also decrypt through `sops keyservice`, for cloud keys, Vault and PGP: unix://PATH or tcp://HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    pub sops_keyservice: Vec<String>,
    /// Where checkouts and downloads are kept [default: ~/.cache/capstan]
    #[arg(long, value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
}

impl ServerArgs {
    /// Checks the flags.
    pub fn settings(&self) -> Result<Settings> {
        let root = self.root.as_ref().map(|root| {
            let real = root.canonicalize().ok().filter(|real| real.is_dir());
            real.ok_or_else(|| {
                Error::new(Reason::Misconfigured, format!("--root {}: no such directory", root.display()))
            })
        });
        Ok(Settings {
            local: false,
            root: root.transpose()?,
            hosts: Hosts::parse(&self.allowed_hosts, "fetch from", "--allow-host")?,
            age_key_file: self.age_key_file.clone(),
            key_services: self
                .sops_keyservice
                .iter()
                .map(|text| KeyServiceAddress::parse(text))
                .collect::<Result<_>>()?,
            cache: self.cache_dir.clone(),
            answers: Arc::default(),
        })
    }
}
