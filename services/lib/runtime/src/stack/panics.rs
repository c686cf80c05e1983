//! A panic ends one call only.

use std::panic::AssertUnwindSafe;

use capstan_api::{Channel, Error, Reason};
use capstan_wire::frames::{self, Request, Response};
use futures::{FutureExt, StreamExt};
use tonic::Status;
use tower::ServiceExt;

pub(super) async fn contain((): (), request: Request, next: Channel) -> Result<Response, Status> {
    let broken = || Error::new(Reason::Internal, "a fault in Capstan ended this call; the server's log says where");
    let response = AssertUnwindSafe(next.oneshot(request)).catch_unwind().await.map_err(|_| broken())??;
    Ok(frames::rewrite(response, |frames| {
        AssertUnwindSafe(frames).catch_unwind().map(move |frame| frame.unwrap_or_else(|_| frames::ending(broken())))
    }))
}
