//! `capstan scale`.

use capstan_api::{
    Result,
    apply::v1::{ScaleRequest, apply_service_client::ApplyServiceClient},
};

use super::Outcome;
use crate::{
    backend::{Backend, Service},
    render::{
        output::{self, Format},
        terminal::plain,
    },
};

/// The arguments of `capstan scale`.
#[derive(clap::Args)]
pub struct Args {
    /// The object, such as md/workers or KubeadmControlPlane/prod
    #[arg(value_name = "KIND/NAME", value_parser = target)]
    target: (String, String),
    /// The desired number of Machines
    #[arg(long, value_name = "COUNT")]
    replicas: i32,
    /// Fail unless this many are desired now
    #[arg(long, value_name = "COUNT")]
    current_replicas: Option<i32>,
    /// Check everything, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

fn target(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('/')
        .map(|(kind, name)| (kind.into(), name.into()))
        .ok_or("write the kind and the name, as in md/workers")
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let Args { target: (kind, name), replicas, current_replicas, dry_run, output: format } = args;
    let request = ScaleRequest {
        kind,
        namespace: backend.namespace(),
        name,
        replicas: Some(replicas),
        current_replicas,
        dry_run,
    };
    let mut client = ApplyServiceClient::new(backend.channel(Service::Apply)?);
    let response = client.scale(backend.call().request(request)).await?.into_inner();
    response.warnings.iter().for_each(|warning| output::warn(warning));
    format.print(&response, |response| {
        let object = plain(response.object.clone().unwrap_or_default());
        let from = response.previous_replicas.map(|previous| format!(" from {previous}")).unwrap_or_default();
        format!("{object} {} scaled{from} to {replicas}.\n", if dry_run { "would be" } else { "is" })
    })?;
    Ok(Outcome::Done)
}
