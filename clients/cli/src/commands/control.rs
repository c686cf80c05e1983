//! `capstan reconcile`, `suspend`, `resume` and `approve`, which steer the controller.

use std::time::Duration;

use capstan_api::{
    Channel, Error, Fault, Reason, Result,
    control::v1::{
        ApproveRequest, GetManifestSetRequest, ManifestSet, ReconcileRequest, ResumeRequest, State, SuspendRequest,
        control_service_client::ControlServiceClient,
    },
};
use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;

use super::Outcome;
use crate::{
    arguments::confirm,
    backend::{Backend, Service},
    render::{
        manifest_set,
        output::{self, Format},
        terminal::plain,
    },
};

/// The arguments of `capstan reconcile`, `suspend` and `resume`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    /// The ManifestSet
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    set: String,
    /// Wait until the controller has acted; the exit status then says how its round has ended
    #[arg(long)]
    wait: bool,
    /// How long to wait [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = capstan_runtime::parse_duration, requires = "wait")]
    timeout: Option<Duration>,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// The arguments of `capstan approve`.
#[derive(clap::Args)]
pub struct ApproveArgs {
    #[command(flatten)]
    common: Args,
    /// Approve this plan and no other, without asking
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    id: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

/// Runs `capstan reconcile`.
pub async fn reconcile(args: Args, backend: &Backend) -> Result<Outcome> {
    let (set, namespace, wait, timeout) = args.fields(backend);
    let request = backend.call().request(ReconcileRequest { set, namespace, wait, timeout });
    let response = client(backend)?.reconcile(request).await?.into_inner();
    args.conclude(&response, &response.manifest_set, "Asked for a round of")
}

/// Runs `capstan suspend`.
pub async fn suspend(args: Args, backend: &Backend) -> Result<Outcome> {
    let (set, namespace, wait, timeout) = args.fields(backend);
    let request = backend.call().request(SuspendRequest { set, namespace, wait, timeout });
    let response = client(backend)?.suspend(request).await?.into_inner();
    Args { wait: false, ..args }.conclude(&response, &response.manifest_set, "Suspended")
}

/// Runs `capstan resume`.
pub async fn resume(args: Args, backend: &Backend) -> Result<Outcome> {
    let (set, namespace, wait, timeout) = args.fields(backend);
    let request = backend.call().request(ResumeRequest { set, namespace, wait, timeout });
    let response = client(backend)?.resume(request).await?.into_inner();
    args.conclude(&response, &response.manifest_set, "Resumed")
}

/// Runs `capstan approve`.
pub async fn approve(ApproveArgs { common: args, id, yes }: ApproveArgs, backend: &Backend) -> Result<Outcome> {
    let (set, namespace, wait, timeout) = args.fields(backend);
    let plan_id = match id {
        Some(id) => id,
        None => review(GetManifestSetRequest { set: set.clone(), namespace: namespace.clone() }, yes, backend).await?,
    };
    let request = backend.call().request(ApproveRequest { set, namespace, plan_id, wait, timeout });
    let response = client(backend)?.approve(request).await?.into_inner();
    args.conclude(&response, &response.manifest_set, &format!("As {}, approved the plan of", plain(&response.approver)))
}

/// Shows the plan that waits, and gives its id once the person agrees.
async fn review(request: GetManifestSetRequest, yes: bool, backend: &Backend) -> Result<String> {
    let response = client(backend)?.get_manifest_set(backend.call().request(request)).await?;
    let set = response.into_inner().manifest_set.unwrap_or_default();
    let Some(plan) = &set.plan else {
        let message = format!("no plan of {}/{} awaits approval", set.namespace, set.name);
        return Err(Fault::new(Reason::NotFound, message).with_hint(&set.message).into());
    };
    output::note(&manifest_set::plan(&set, plan));
    if !yes {
        let unanswered = Fault::new(Reason::ConsentRequired, "approve needs an answer, and there is no terminal");
        let hint = format!("To approve this plan, pass --id {}.", plan.id);
        confirm("Approve this plan", Err(unanswered.with_hint(hint).into())).await?;
    }
    Ok(plan.id.clone())
}

fn client(backend: &Backend) -> Result<ControlServiceClient<Channel>> {
    backend.channel(Service::Control).map(ControlServiceClient::new)
}

impl Args {
    /// What every request has.
    fn fields(&self, backend: &Backend) -> (String, String, bool, Option<pbjson_types::Duration>) {
        (self.set.clone(), backend.namespace(), self.wait, self.timeout.map(Into::into))
    }

    fn conclude(&self, response: &impl Serialize, set: &Option<ManifestSet>, deed: &str) -> Result<Outcome> {
        let set = set.clone().unwrap_or_default();
        let name = format!("{}/{}", set.namespace, set.name);
        self.output.print(response, |_| {
            format!("{deed} {}.\n", plain(&name)) + &if self.wait { manifest_set::state(&set) } else { String::new() }
        })?;
        match set.state() {
            _ if !self.wait => Ok(Outcome::Done),
            State::Ready | State::Unspecified => Ok(Outcome::Done),
            State::Failed => Err(Error::new(Reason::Unhealthy, format!("the round of {name} has failed"))),
            State::Progressing | State::AwaitingApproval | State::Suspended => Ok(Outcome::Pending),
        }
    }
}
