//! Ends a call at its deadline, or when the server can wait for it no longer.

use std::{future::pending, time::Duration};

use capstan_api::{Channel, Error, Reason};
use capstan_wire::{
    frames::{self, Request, Response},
    headers, unavailable,
};
use futures::StreamExt;
use tokio::{sync::mpsc, time::Instant};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tower::ServiceExt;
use tracing::Instrument;

/// A service knows its deadline, and can say what it was waiting for. It is given this long to do so.
const GRACE: Duration = Duration::from_millis(500);
const FRAMES_AHEAD: usize = 4;

pub(super) async fn cut_off(abort: CancellationToken, request: Request, next: Channel) -> Result<Response, Status> {
    let mut end = Box::pin(end(headers::deadline(request.headers()), abort));
    let response = tokio::select! {
        response = next.oneshot(request) => response?,
        error = &mut end => return Err(error.into()),
    };
    Ok(frames::rewrite(response, |mut frames| {
        // A task of its own: a reply is not polled while its caller reads nothing, and so would never time out.
        let (sender, receiver) = mpsc::channel(FRAMES_AHEAD);
        let pump = async move {
            let copy = async {
                while let Some(frame) = frames.next().await {
                    sender.send(frame).await.ok();
                }
            };
            let error = tokio::select! {
                () = copy => return,
                () = sender.closed() => return,
                error = end => error,
            };
            drop(frames);
            sender.send(frames::ending(error)).await.ok();
        };
        tokio::spawn(pump.in_current_span());
        ReceiverStream::new(receiver)
    }))
}

async fn end(deadline: Option<Instant>, abort: CancellationToken) -> Error {
    let late = async {
        match deadline {
            Some(deadline) => tokio::time::sleep_until(deadline + GRACE).await,
            None => pending().await,
        }
    };
    tokio::select! {
        () = late => Error::new(Reason::TimedOut, "the call's deadline passed"),
        () = abort.cancelled() => unavailable("the server is shutting down; call again"),
    }
}
