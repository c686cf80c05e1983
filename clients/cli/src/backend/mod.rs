//! Where a command's calls go.

mod flags;
mod services;

use capstan_api::{Call, Caller, Channel, Error, Fault, Reason, Result, plan::v1::Summary};

pub use self::{
    flags::Flags,
    services::{Service, Services},
};

use crate::render::terminal::plain;

/// The services in this process, or the server that `--endpoint` names.
pub struct Backend {
    /// The flags that every command takes.
    pub flags: Flags,
    services: Services,
    remote: Option<Channel>,
    caller: Caller,
}

impl Backend {
    /// Reads no kubeconfig, and connects to nothing yet.
    pub fn new(flags: Flags) -> Result<Self> {
        let credentials = flags.credentials();
        let remote = flags.endpoint().map(|endpoint| capstan_client::connect(endpoint, &credentials)).transpose()?;
        // A remote channel adds the token itself, read anew for each call.
        let caller = if remote.is_some() { Caller::Local } else { credentials.caller()? };
        Ok(Self { services: Services::local(&flags), flags, remote, caller })
    }

    /// The channel for a generated client of `service`.
    pub fn channel(&self, service: Service) -> Result<Channel> {
        match &self.remote {
            // Ignoring these would send a change to another cluster than the one that was named.
            Some(_) if self.flags.kubeconfig.is_some() || self.flags.context.is_some() => {
                let message = "--kubeconfig and --context cannot choose the cluster of a running Capstan";
                let fault = Fault::new(Reason::InvalidRequest, message);
                Err(Error::from(fault.with_hint("drop them, or drop --endpoint and $CAPSTAN_ENDPOINT")))
            }
            Some(remote) => Ok(remote.clone()),
            None => Ok(self.services.channel(service)),
        }
    }

    /// The channel to the server that `--endpoint` names, for a command that also has a cluster connection of its own.
    pub fn remote(&self) -> Option<Channel> {
        self.remote.clone()
    }

    /// Lets the services in this process finish.
    pub async fn wind_down(&self) {
        self.services.wind_down().await;
    }

    /// Who is calling. `call().request(message)` is what a generated client takes.
    pub fn call(&self) -> Call {
        Call { caller: self.caller.clone(), impersonation: self.flags.impersonation(), ..Call::default() }
    }

    /// The line that names the cluster of a reply that does not, or its Cluster API Cluster `workload`.
    pub async fn cluster_line(&self, workload: &str) -> String {
        let own = match self.flags.endpoint() {
            Some(endpoint) => format!("that of {endpoint}"),
            None => self.services.connector.connect(&self.call()).await.map_or_else(
                |_| "unknown".into(),
                |it| {
                    Summary { context: it.context().into(), server: it.server().into(), ..Default::default() }.cluster()
                },
            ),
        };
        let place = if workload.is_empty() { own } else { format!("{workload}, by way of {own}") };
        format!("Cluster: {}\n", plain(place))
    }

    /// Whether the services run elsewhere, and so cannot read this machine's files.
    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// The value of `-n`, or nothing, as requests take it.
    pub fn namespace(&self) -> String {
        self.flags.namespace.clone().unwrap_or_default()
    }
}
