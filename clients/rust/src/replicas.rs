//! Spreads calls over the replicas of a service, such as the Pods behind a headless Service.

use std::{sync::Arc, time::Duration};

use capstan_api::{Error, Result};
use capstan_wire::{
    frames::{Request, Response},
    unavailable,
};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use hyper::client::conn::http2::SendRequest;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;
use tonic::body::Body;

use crate::{
    Credentials,
    dial::{Address, Target},
};

/// Names are resolved again, and a replica that failed takes its turn again, after this long.
const REFRESH: Duration = Duration::from_secs(5);

/// A connection from the moment that dialling starts, so that calls which start together share it.
type Link = Shared<BoxFuture<'static, Result<SendRequest<Body>>>>;

pub(crate) struct Replicas {
    targets: Vec<Target>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    replicas: Vec<Replica>,
    resolved: Option<Instant>,
    turn: usize,
}

struct Replica {
    address: Arc<Address>,
    link: Option<Link>,
    failed: Option<Instant>,
}

impl Replicas {
    pub fn new(targets: Vec<Target>) -> Self {
        // Commands that make one call each would otherwise all choose the same replica.
        Self { targets, state: Mutex::new(State { turn: std::process::id() as usize, ..State::default() }) }
    }

    /// Sends `request` to the replica whose turn it is, or to the next if it is known not to have arrived.
    pub async fn send(&self, mut request: Request, credentials: &Credentials) -> Result<Response> {
        self.refresh().await?;
        let mut failure = None::<Error>;
        for address in self.in_turn() {
            // The second round is for a connection that the server closed while it was idle.
            for _ in 0..2 {
                let link = self.link(&address, credentials);
                let mut sender = match link.clone().await {
                    Ok(sender) => sender,
                    Err(error) => {
                        self.forget(&address, &link, Some(Instant::now()));
                        // Of a name's addresses, one that answers wrongly says more than one that is closed.
                        failure =
                            failure.filter(|first| first.reason() != capstan_api::Reason::Unavailable).or(Some(error));
                        break;
                    }
                };
                *request.uri_mut() = address.url(request.uri().path())?;
                match sender.try_send_request(request).await {
                    Ok(response) => return Ok(response.map(Body::new)),
                    Err(mut error) => {
                        self.forget(&address, &link, None);
                        let lost = address.lost(error.error());
                        request = error.take_message().ok_or_else(|| lost.clone())?;
                        failure = Some(lost);
                    }
                }
            }
        }
        Err(failure.unwrap_or_else(|| unavailable("the endpoint has no address")))
    }

    /// Follows the names to their present addresses. While they do not resolve, the known ones serve.
    async fn refresh(&self) -> Result<()> {
        {
            let mut state = self.state();
            if !state.replicas.is_empty() && state.resolved.is_some_and(|at| at.elapsed() < REFRESH) {
                return Ok(());
            }
            state.resolved = Some(Instant::now());
        }
        let answers = join_all(self.targets.iter().map(Target::resolve)).await;
        let addresses: Vec<_> = answers.iter().flatten().flatten().collect();
        let mut state = self.state();
        if addresses.is_empty() {
            return answers.into_iter().find_map(Result::err).filter(|_| state.replicas.is_empty()).map_or(Ok(()), Err);
        }
        state.replicas.retain(|replica| addresses.contains(&&*replica.address));
        for address in addresses {
            if state.find(address).is_none() {
                state.replicas.push(Replica { address: address.clone().into(), link: None, failed: None });
            }
        }
        Ok(())
    }

    /// All addresses in the order to try them: the sound ones by turns, then those that failed lately.
    fn in_turn(&self) -> Vec<Arc<Address>> {
        let mut state = self.state();
        state.turn = state.turn.wrapping_add(1);
        let (mut sound, failed): (Vec<_>, Vec<_>) =
            state.replicas.iter().partition(|replica| replica.failed.is_none_or(|at| at.elapsed() > REFRESH));
        let first = state.turn.checked_rem(sound.len()).unwrap_or(0);
        sound.rotate_left(first);
        sound.into_iter().chain(failed).map(|replica| replica.address.clone()).collect()
    }

    fn link(&self, address: &Arc<Address>, credentials: &Credentials) -> Link {
        let dial = || {
            let (address, credentials) = (address.clone(), credentials.clone());
            async move { address.dial(&credentials).await }.boxed().shared()
        };
        self.state().find(address).map_or_else(dial, |replica| replica.link.get_or_insert_with(dial).clone())
    }

    /// Drops `link`, unless another call has replaced it already.
    fn forget(&self, address: &Address, link: &Link, failed: Option<Instant>) {
        if let Some(replica) = self.state().find(address)
            && replica.link.take_if(|current| current.ptr_eq(link)).is_some()
        {
            replica.failed = failed;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl State {
    fn find(&mut self, address: &Address) -> Option<&mut Replica> {
        self.replicas.iter_mut().find(|replica| *replica.address == *address)
    }
}
