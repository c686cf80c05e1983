//! Who is calling, and so whose rights the call has.

use capstan_api::{Call, Caller, Channel, Error, Fault, Impersonation, Reason, Result};
use capstan_kube::Connector;
use capstan_wire::{
    frames::{Request, Response},
    headers,
};
use futures::future::OptionFuture;
use tonic::Status;
use tower::ServiceExt;
use tracing::Span;

/// What a connection proves about the one who made it.
#[derive(Clone, Debug)]
pub(crate) enum Peer {
    /// They can open the Unix socket, so they are the server's own user.
    Socket,
    /// They hold a certificate for this user from the clients' CA.
    Certified(Impersonation),
    /// Nothing.
    Unknown,
}

/// Who asked, for the log of the call.
#[derive(Clone)]
pub(super) struct Asker(pub Option<String>);

/// Gives the request its [`Call`], once the API server has vouched for the token and the impersonation.
pub(super) async fn identify(connector: Connector, mut request: Request, next: Channel) -> Result<Response, Status> {
    let peer = request.extensions_mut().remove().unwrap_or(Peer::Unknown);
    let mut call = admit(headers::read(request.headers())?, peer)?;
    if let Caller::Token(_) = call.caller {
        // The caller asks who they are, so the server needs no right of its own, and keeps no answer to go stale.
        let themselves = Call { impersonation: None, ..call.clone() };
        let as_other: OptionFuture<_> = call.impersonation.as_ref().map(|_| review(&connector, &call)).into();
        let (user, other) = tokio::join!(review(&connector, &themselves), as_other);
        call.user = Some(user?);
        other.transpose()?;
    }
    Span::current().record("enduser.id", call.user.as_deref());
    let asker = Asker(call.user.clone());
    request.extensions_mut().insert(call);
    let mut response = next.oneshot(request).await?;
    response.extensions_mut().insert(asker);
    Ok(response)
}

/// Only the socket's peer gets the server's own rights. A token wins over a certificate.
fn admit(claimed: Call, peer: Peer) -> Result<Call> {
    match (&claimed.caller, peer) {
        (Caller::Token(_), _) | (Caller::Local, Peer::Socket) => Ok(claimed),
        (Caller::Local, Peer::Certified(_)) if claimed.impersonation.is_some() => {
            // The server impersonates the holder, so Kubernetes would judge the server's right and not the holder's.
            Err(Error::new(Reason::Forbidden, "to act as another user, bring a token in place of a certificate"))
        }
        (Caller::Local, Peer::Certified(holder)) => {
            Ok(Call { user: Some(holder.user.clone()), impersonation: Some(holder), ..claimed })
        }
        (Caller::Local, Peer::Unknown) => {
            let missing = Fault::new(Reason::Unauthenticated, "a call over TCP needs a Kubernetes bearer token");
            Err(missing.with_hint("give --token-file, or the header \"authorization: Bearer TOKEN\"").into())
        }
    }
}

/// The name under which the API server knows the caller.
async fn review(connector: &Connector, call: &Call) -> Result<String> {
    match &*connector.connect(call).await?.user().await? {
        "" | "system:anonymous" => Err(Error::new(Reason::Unauthenticated, "the API server does not know the caller")),
        user => Ok(user.into()),
    }
}
