//! Asks for a plan.

use capstan_api::{
    Result,
    plan::v1::{PlanRequest, PlanResponse, plan_service_client::PlanServiceClient},
    reply::Reader,
};

use crate::{
    backend::{Backend, Service},
    render::{
        output,
        progress::retrying,
        terminal::{DIM, styled},
    },
};

/// The whole reply as one message, and how the call ended. An invalid plan still has its changes.
pub async fn fetch(request: PlanRequest, backend: &Backend) -> Result<(PlanResponse, Result<()>)> {
    let mut client = PlanServiceClient::new(backend.channel(Service::Plan)?);
    let mut replies = Reader::new(client.plan(backend.call().request(request)).await)?;
    let mut plan = PlanResponse::default();
    loop {
        match replies.next().await {
            Ok(Some(part)) => {
                part.retries.iter().for_each(|retry| output::note(&format!("{}\n", styled(DIM, retrying(retry)))));
                plan.append(part);
            }
            Ok(None) => return Ok((plan, Ok(()))),
            Err(error) => return Ok((PlanResponse { faults: error.faults().to_vec(), ..plan }, Err(error))),
        }
    }
}
