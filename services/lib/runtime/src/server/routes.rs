//! Which service takes a call. Only health and reflection are open to all.

use std::sync::Arc;

use capstan_api::{Channel, DESCRIPTORS, Error, Reason, Result};
use capstan_wire::frames::{self, Request};
use futures::{StreamExt, stream};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic_health::{
    pb::health_server::{HealthServer, SERVICE_NAME as HEALTH},
    server::{HealthReporter, HealthService},
};
use tonic_reflection::{
    pb::{v1::server_reflection_server as v1, v1alpha::server_reflection_server as v1alpha},
    server::Builder,
};
use tower::{ServiceExt, service_fn};

/// Anyone can send these messages, and none has more to say than a name.
const OPEN_MESSAGE_BYTES: usize = 16 << 10;

/// Sends each call to the service that its path names, or else to `other`.
pub(super) fn by_name(services: Vec<(&'static str, Channel)>, other: Channel) -> Channel {
    Channel::new(service_fn(move |request: Request| {
        let name = request.uri().path().split('/').nth(1);
        let service = services.iter().find(|(known, _)| Some(*known) == name).map_or(&other, |(_, service)| service);
        service.clone().oneshot(request)
    }))
}

/// Answers a call to a service that is not among `names`.
pub(super) fn absent(names: &[&str]) -> Channel {
    let message: Arc<str> = format!("this server runs only {}", names.join(" and ")).into();
    Channel::new(service_fn(move |_| std::future::ready(Err(Status::from(Error::new(Reason::Unsupported, &*message))))))
}

/// Health, and reflection on `names`. Their streams end with `closing`, since clients leave them open.
pub(super) fn open(
    names: &[&str],
    health: HealthReporter,
    closing: &CancellationToken,
) -> Result<Vec<(&'static str, Channel)>> {
    let reflection = || {
        // With google.rpc among them, grpcurl can show the details of an error.
        let files = [DESCRIPTORS, tonic_health::pb::FILE_DESCRIPTOR_SET, tonic_types::pb::FILE_DESCRIPTOR_SET];
        let builder = files.into_iter().fold(Builder::configure(), Builder::register_encoded_file_descriptor_set);
        names.iter().chain(&[HEALTH]).fold(builder, |builder, name| builder.with_service_name(*name))
    };
    let broken = |error| Error::new(Reason::Internal, format!("cannot describe the services: {error}"));
    let health = HealthServer::new(HealthService::from_health_reporter(health));
    let (new, old) = (reflection().build_v1().map_err(broken)?, reflection().build_v1alpha().map_err(broken)?);
    let services = [
        (HEALTH, Channel::new(health.max_decoding_message_size(OPEN_MESSAGE_BYTES))),
        (v1::SERVICE_NAME, Channel::new(new.max_decoding_message_size(OPEN_MESSAGE_BYTES))),
        (v1alpha::SERVICE_NAME, Channel::new(old.max_decoding_message_size(OPEN_MESSAGE_BYTES))),
    ];
    Ok(services.into_iter().map(|(name, service)| (name, until(closing.clone(), service))).collect())
}

fn until(closing: CancellationToken, service: Channel) -> Channel {
    Channel::new(service.map_response(move |response| {
        let closed =
            stream::once(closing.cancelled_owned()).map(|()| frames::ending(Status::unavailable("shutting down")));
        // What is ready goes first, so that a watcher of health hears NOT_SERVING.
        frames::rewrite(response, |frames| stream::select_with_strategy(frames, closed, |()| stream::PollNext::Left))
    }))
}
