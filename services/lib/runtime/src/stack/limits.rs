//! Refuses at once what is too much.

use std::sync::Arc;

use capstan_api::{Channel, Error, Fault, MAX_REQUEST_BYTES, Reason};
use capstan_wire::frames::{self, Request, Response};
use futures::StreamExt;
use tokio::sync::Semaphore;
use tonic::{Code, Status};
use tower::ServiceExt;

/// Gives each call a place until its reply ends. Nothing queues: the caller can try another replica.
pub(super) async fn limit_calls(places: Arc<Semaphore>, request: Request, next: Channel) -> Result<Response, Status> {
    let place = places.try_acquire_owned().map_err(|_| {
        let full = Fault::new(Reason::LimitExceeded, "the server is running as many calls as --max-calls allows");
        Error::from(full.with_hint("call again shortly"))
    })?;
    let response = next.oneshot(request).await?;
    Ok(frames::rewrite(response, |frames| {
        frames.inspect(move |_| {
            let _held = &place;
        })
    }))
}

/// tonic refuses a message past the size limit as OUT_OF_RANGE, where gRPC prescribes RESOURCE_EXHAUSTED.
pub(super) async fn name_oversize((): (), request: Request, next: Channel) -> Result<Response, Status> {
    let response = next.oneshot(request).await?;
    if Status::from_header_map(response.headers()).is_some_and(|status| status.code() == Code::OutOfRange) {
        let message = format!("the request is larger than the limit of {} MiB", MAX_REQUEST_BYTES >> 20);
        return Err(Error::new(Reason::LimitExceeded, message).into());
    }
    Ok(response)
}
