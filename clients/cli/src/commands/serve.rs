//! `capstan serve`.

use capstan_api::{Error, Result};
use clap::ValueEnum;

use super::Outcome;
use crate::backend::{Flags, Service, Services};

/// The arguments of `capstan serve`.
#[derive(clap::Args)]
#[command(after_help = "A server's tokens, --ca-file and --client-cert are for its calls to other services.")]
pub struct Args {
    /// What to serve
    role: Role,
    /// The build service for plan and apply to call, in place of one in this process
    #[arg(long, value_name = "ADDRESS")]
    build_endpoint: Option<String>,
    /// The plan service for apply to call, in place of one in this process
    #[arg(long, value_name = "ADDRESS")]
    plan_endpoint: Option<String>,
    /// Another context of the kubeconfig that a project's sets may name; its cluster is shown the callers' tokens
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with_all = ["build_endpoint", "plan_endpoint"])]
    allow_context: Vec<String>,
    #[command(flatten)]
    options: capstan_runtime::Options,
    #[command(flatten)]
    sources: capstan_build::ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Role {
    Build,
    Plan,
    Apply,
    Inspect,
    All,
}

impl Args {
    /// The name of this process in traces.
    pub fn name(&self) -> &'static str {
        self.describe().0
    }

    fn describe(&self) -> (&'static str, &'static [Service]) {
        match self.role {
            Role::Build => ("capstan-build", &[Service::Build, Service::Follow]),
            Role::Plan => ("capstan-plan", &[Service::Plan, Service::Diff]),
            // The command line shows a plan before it applies, and has one endpoint for both.
            Role::Apply => (
                "capstan-apply",
                &[
                    Service::Apply,
                    Service::History,
                    Service::Plan,
                    Service::Diff,
                    Service::Project,
                    Service::Control,
                    Service::Live,
                    Service::Access,
                ],
            ),
            Role::Inspect => ("capstan-inspect", &[Service::Inspect]),
            Role::All => (
                "capstan-all",
                &[
                    Service::Build,
                    Service::Follow,
                    Service::Plan,
                    Service::Diff,
                    Service::Apply,
                    Service::History,
                    Service::Inspect,
                    Service::Project,
                    Service::Control,
                    Service::Live,
                    Service::Access,
                ],
            ),
        }
    }
}

/// Serves until it is told to stop.
pub async fn run(args: &Args, flags: &Flags) -> Result<Outcome> {
    // These look as if they confined the server, and would not.
    if flags.impersonation().is_some() || flags.namespace.is_some() {
        let message = "--as and --namespace belong to a call; a server takes its own from its kubeconfig";
        return Err(Error::bad_request(message));
    }
    let mut services = Services { settings: args.sources.settings()?, ..Services::local(flags) };
    services.contexts = Some(args.allow_context.clone());
    let (build, plan) = (&args.build_endpoint, &args.plan_endpoint);
    for (service, endpoint) in
        [(Service::Build, build), (Service::Follow, build), (Service::Plan, plan), (Service::Diff, plan)]
    {
        if let Some(endpoint) = endpoint {
            services.remote.push((service, capstan_client::connect(endpoint, &flags.credentials())?));
        }
    }
    let served = args.describe().1.iter().map(|&service| (service.name(), services.channel(service))).collect();
    capstan_runtime::serve(&args.options, served, services.connector.clone()).await?;
    services.wind_down().await;
    Ok(Outcome::Done)
}
