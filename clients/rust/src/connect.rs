//! Calling a server in another process.

use std::sync::Arc;

use capstan_api::{Call, Caller, Channel, Result};
use capstan_wire::{
    frames::{self, Request, Response},
    headers, unavailable,
};
use futures::TryStreamExt;
use opentelemetry_http::HeaderInjector;
use tonic::Status;

use crate::{Credentials, dial::Target, replicas::Replicas};

/// The channel to `endpoint`. It connects when it is first called.
///
/// An endpoint is `unix://PATH` or `[https://|http://]HOST:PORT`, or several with commas between. Calls go in turn to
/// every address that these resolve to.
pub fn connect(endpoint: &str, credentials: &Credentials) -> Result<Channel> {
    let targets = endpoint.split(',').map(|target| Target::parse(target.trim(), credentials)).collect::<Result<_>>()?;
    let client =
        Arc::new(Client { endpoint: endpoint.into(), replicas: Replicas::new(targets), own: credentials.clone() });
    Ok(Channel::new(tower::service_fn(move |request| {
        let client = client.clone();
        async move { client.send(request).await.map_err(Status::from) }
    })))
}

struct Client {
    endpoint: Arc<str>,
    replicas: Replicas,
    own: Credentials,
}

impl Client {
    async fn send(&self, mut request: Request) -> Result<Response> {
        // A request that was made without a `Call` has its timeout and its identity in its metadata.
        let mut call =
            request.extensions_mut().remove::<Call>().map_or_else(|| headers::read(request.headers()), Ok)?;
        if let Caller::Local = call.caller {
            call.caller = self.own.caller()?;
        }
        headers::write(&call, request.headers_mut())?;
        opentelemetry::global::get_text_map_propagator(|trace| {
            trace.inject(&mut HeaderInjector(request.headers_mut()))
        });

        let response = self.replicas.send(request, &self.own).await?;
        let endpoint = self.endpoint.clone();
        let lost = move |_| unavailable(format!("the connection to {endpoint} was lost during the call")).into();
        Ok(frames::rewrite(response, |frames| frames.map_err(lost)))
    }
}
