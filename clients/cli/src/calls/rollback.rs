//! Asks for the plan of a rollback.

use capstan_api::{
    MAX_REQUEST_BYTES, Result,
    history::v1::{PlanRollbackRequest, PlanRollbackResponse, history_service_client::HistoryServiceClient},
    reply::Reader,
};

use crate::backend::{Backend, Service};

/// The whole reply as one message, and how the call ended. An invalid plan still has its changes.
pub async fn plan(request: PlanRollbackRequest, backend: &Backend) -> Result<(PlanRollbackResponse, Result<()>)> {
    let mut client =
        HistoryServiceClient::new(backend.channel(Service::History)?).max_decoding_message_size(MAX_REQUEST_BYTES);
    let mut replies = Reader::new(client.plan_rollback(backend.call().request(request)).await)?;
    let mut plan = PlanRollbackResponse::default();
    loop {
        match replies.next().await {
            Ok(Some(part)) => {
                plan.changes.extend(part.changes);
                plan.saved_plan += &part.saved_plan;
                (plan.revision, plan.summary) = (plan.revision.or(part.revision), plan.summary.or(part.summary));
            }
            Ok(None) => return Ok((plan, Ok(()))),
            Err(error) => return Ok((PlanRollbackResponse { faults: error.faults().to_vec(), ..plan }, Err(error))),
        }
    }
}
