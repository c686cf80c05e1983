//! Where a command's calls go.

use std::cell::OnceCell;

use capstan_api::{Call, Caller, Channel, Result};

use crate::{
    flags::Flags,
    services::{Service, Services},
};

/// The services in this process, or the server that `--endpoint` names.
pub struct Backend {
    /// The flags that every command takes.
    pub flags: Flags,
    services: OnceCell<Services>,
}

impl Backend {
    /// Reads and connects to nothing yet.
    pub fn new(flags: Flags) -> Self {
        Self { flags, services: OnceCell::new() }
    }

    /// The channel for a generated client of `service`.
    pub fn channel(&self, service: Service) -> Result<Channel> {
        Ok(self.services.get_or_init(|| Services::local(&self.flags)).channel(service))
    }

    /// Who is calling. `call().request(message)` is what a generated client takes.
    pub fn call(&self) -> Call {
        let caller = self.flags.token.clone().map_or(Caller::Local, Caller::Token);
        Call { caller, impersonation: self.flags.impersonation(), ..Call::default() }
    }

    /// Whether the services run elsewhere, and so cannot read this machine's files.
    pub fn is_remote(&self) -> bool {
        self.flags.endpoint.is_some()
    }

    /// The value of `-n`, or nothing, as requests take it.
    pub fn namespace(&self) -> String {
        self.flags.namespace.clone().unwrap_or_default()
    }
}
