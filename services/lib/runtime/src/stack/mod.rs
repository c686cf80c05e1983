//! The layers that every call to a service passes.

mod cutoff;
mod identity;
mod limits;
mod observe;
mod panics;

use capstan_api::Channel;
use capstan_kube::Connector;
use capstan_wire::frames::{Request, Response};
pub(crate) use identity::Peer;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tower::{Layer, ServiceBuilder, layer::layer_fn, service_fn};

/// Puts `services` behind the layers. Running calls are ended when `abort` is cancelled.
pub(crate) fn around(services: Channel, connector: Connector, max_calls: usize, abort: CancellationToken) -> Channel {
    ServiceBuilder::new()
        // Outermost, so that refusals are logged and counted too.
        .layer(step(observe::Methods::new(), observe::observe))
        // Outside the limit, so that a call which is cut off frees its place even if its caller reads nothing.
        .layer(step(abort, cutoff::cut_off))
        .layer(step((), panics::contain))
        // Before identity, which costs the API server a request.
        .layer(step(limits::Places::by_credential(max_calls), limits::limit_calls))
        .layer(step((), limits::name_oversize))
        .layer(step(connector, identity::identify))
        .layer(step(limits::Places::by_user(max_calls), limits::limit_calls))
        .service(services)
}

/// The layer that hands each request to `handle`, with its `state` and the service below.
fn step<S, F>(state: S, handle: fn(S, Request, Channel) -> F) -> impl Layer<Channel, Service = Channel>
where
    S: Clone + Send + Sync + 'static,
    F: Future<Output = Result<Response, Status>> + Send + 'static,
{
    layer_fn(move |next: Channel| {
        let state = state.clone();
        Channel::new(service_fn(move |request| handle(state.clone(), request, next.clone())))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use bytes::Bytes;
    use capstan_kube::KubeOptions;
    use futures::{StreamExt, stream};
    use http_body_util::{BodyExt, StreamBody};
    use tonic::{Code, body::Body};
    use tower::ServiceExt;

    use super::*;

    /// A stack with room for one call, over a service that misbehaves as the path says.
    fn stack(abort: CancellationToken) -> Channel {
        let service = service_fn(|request: Request| async move {
            let data = || Ok::<_, Status>(http_body::Frame::data(Bytes::from("x")));
            let frames = match request.uri().path() {
                "/panic" => panic!("before the reply"),
                "/panic-later" => stream::once(async { panic!("in the reply") }).boxed(),
                "/endless" => stream::repeat_with(data).boxed(),
                "/silent" => stream::pending().boxed(),
                _ => return Ok::<_, Status>(Status::ok("").into_http()),
            };
            Ok(Response::new(Body::new(StreamBody::new(frames))))
        });
        around(Channel::new(service), Connector::new(KubeOptions::default()), 1, abort)
    }

    async fn start(stack: &Channel, path: &str, timeout: &str) -> Response {
        let request = http::Request::post(path).header("grpc-timeout", timeout).extension(Peer::Socket);
        stack.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap()
    }

    async fn end(response: Response) -> Code {
        let (head, body) = response.into_parts();
        let body = body.collect().await.unwrap();
        Status::from_header_map(body.trailers().unwrap_or(&head.headers)).unwrap().code()
    }

    #[tokio::test]
    async fn a_panic_ends_one_call_only() {
        let stack = stack(CancellationToken::new());
        for (path, code) in [("/panic", Code::Internal), ("/panic-later", Code::Internal), ("/ok", Code::Ok)] {
            assert_eq!(end(start(&stack, path, "1H").await).await, code);
        }
    }

    #[tokio::test]
    async fn a_call_holds_its_place_until_it_is_cut_off_or_left() {
        let stack = stack(CancellationToken::new());
        let has_room = async || end(start(&stack, "/ok", "1H").await).await == Code::Ok;

        let left = start(&stack, "/silent", "1H").await;
        assert_eq!(end(start(&stack, "/ok", "1H").await).await, Code::ResourceExhausted);
        drop(left);
        tokio::task::yield_now().await;
        assert!(has_room().await);

        let unread = start(&stack, "/endless", "1m").await;
        while !has_room().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        assert_eq!(end(unread).await, Code::DeadlineExceeded);
    }

    #[tokio::test]
    async fn a_call_that_outlasts_the_drain_may_be_repeated() {
        let abort = CancellationToken::new();
        let running = start(&stack(abort.clone()), "/silent", "1H").await;
        abort.cancel();
        assert_eq!(end(running).await, Code::Unavailable);
    }
}
