//! What a client shows a server.

use std::path::PathBuf;

use capstan_api::{Caller, Result};
use capstan_wire::{misconfigured, tls};
use secrecy::SecretString;

/// How a process proves who it is to a server, and which servers it believes.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    /// A Kubernetes bearer token, for calls that bring none of their own.
    pub token: Option<SecretString>,
    /// A file that holds such a token. It is read for each call, and wins over `token`.
    pub token_file: Option<PathBuf>,
    /// The CAs of the server's certificate, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// The files of a client certificate and of its key.
    pub certificate: Option<(PathBuf, PathBuf)>,
}

impl Credentials {
    /// The caller that they stand for now.
    pub fn caller(&self) -> Result<Caller> {
        let Some(path) = &self.token_file else { return Ok(self.token.clone().map_or(Caller::Local, Caller::Token)) };
        match tls::read_text(path)?.trim() {
            "" => Err(misconfigured(format!("the token file {} is empty", path.display()))),
            token => Ok(Caller::Token(token.into())),
        }
    }
}
