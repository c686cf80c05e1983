//! Asking for a plan, and showing it.

pub mod text;

use capstan_api::{
    Result,
    plan::v1::{PlanRequest, PlanResponse, Summary, plan_service_client::PlanServiceClient},
    reply::Reader,
};

use self::text::Detail;
use crate::{backend::Backend, output, services::Service};

/// The whole reply as one message, and how the call ended. An invalid plan still has its changes.
pub async fn fetch(request: PlanRequest, backend: &Backend) -> Result<(PlanResponse, Result<()>)> {
    let mut client = PlanServiceClient::new(backend.channel(Service::Plan)?);
    let mut replies = Reader::new(client.plan(backend.call().request(request)).await)?;
    let mut plan = PlanResponse::default();
    loop {
        match replies.next().await {
            Ok(Some(part)) => gather(&mut plan, part),
            Ok(None) => return Ok((plan, Ok(()))),
            Err(error) => return Ok((PlanResponse { faults: error.faults().to_vec(), ..plan }, Err(error))),
        }
    }
}

/// Adds the next part of a reply to `plan`.
pub fn gather(plan: &mut PlanResponse, part: PlanResponse) {
    let PlanResponse { changes, summary, saved_plan, markdown, roles, faults: _ } = part;
    plan.changes.extend(changes);
    plan.summary = summary.or(plan.summary.take());
    plan.saved_plan += &saved_plan;
    plan.markdown += &markdown;
    plan.roles += &roles;
}

/// Shows a plan that is about to be approved. Gives its summary and its saved form.
pub async fn show(request: PlanRequest, backend: &Backend) -> Result<(Summary, String)> {
    let (plan, end) = fetch(request, backend).await?;
    output::note(&text::render(&plan, Detail::Fields));
    end.map(|()| (plan.summary.unwrap_or_default(), plan.saved_plan))
}
