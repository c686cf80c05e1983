//! Refuses at once what is too much.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use capstan_api::{Call, Channel, Error, Fault, MAX_REQUEST_BYTES, Reason, Result};
use capstan_wire::frames::{self, Request, Response};
use futures::StreamExt;
use http::header::AUTHORIZATION;
use parking_lot::Mutex;
use tonic::{Code, Status};
use tower::ServiceExt;

use super::Peer;

/// A caller may hold this many places for each that it leaves free. So one gets three quarters, the next three quarters
/// of the rest, and whoever holds none gets any that is left.
const SHARE: usize = 3;

/// The places for calls, and who holds them.
#[derive(Clone)]
pub(super) struct Places {
    caller: fn(&RandomState, &Request) -> u64,
    hasher: RandomState,
    held: Arc<Mutex<Held>>,
}

struct Held {
    free: usize,
    by: HashMap<u64, usize>,
}

/// Is given back when it is dropped.
struct Place(Arc<Mutex<Held>>, u64);

impl Places {
    /// For calls that nobody has vouched for yet, whose callers are told apart by what they show.
    pub fn by_credential(count: usize) -> Self {
        Self::new(count, |hasher, request| {
            let holder = match request.extensions().get() {
                Some(Peer::Certified(holder)) => Some(Some(&holder.user)),
                Some(Peer::Socket) => Some(None),
                Some(Peer::Unknown) | None => None,
            };
            hasher.hash_one((request.headers().get(AUTHORIZATION), holder))
        })
    }

    /// For calls whose users are known. A user may have many tokens, and may act as many others.
    pub fn by_user(count: usize) -> Self {
        Self::new(count, |hasher, request| hasher.hash_one(request.extensions().get::<Call>().map(|call| &call.user)))
    }

    fn new(free: usize, caller: fn(&RandomState, &Request) -> u64) -> Self {
        Self { caller, hasher: RandomState::new(), held: Arc::new(Mutex::new(Held { free, by: HashMap::new() })) }
    }

    fn take(&self, request: &Request) -> Result<Place> {
        let (caller, mut held) = ((self.caller)(&self.hasher, request), self.held.lock());
        let message = match (held.free.checked_sub(1), held.by.get(&caller).copied().unwrap_or_default()) {
            (None, _) => "the server is running as many calls as --max-calls allows".into(),
            (Some(left), own) if own > left * SHARE => {
                format!("this caller is running {own} calls, which is its share of the server's --max-calls")
            }
            (Some(left), own) => {
                held.free = left;
                held.by.insert(caller, own + 1);
                return Ok(Place(self.held.clone(), caller));
            }
        };
        Err(Fault::new(Reason::LimitExceeded, message).with_hint("call again shortly").into())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut held = self.0.lock();
        held.free += 1;
        if let Some(own @ 2..) = held.by.remove(&self.1) {
            held.by.insert(self.1, own - 1);
        }
    }
}

/// Gives each call a place until its reply ends. Nothing queues: the caller can try another replica.
pub(super) async fn limit_calls(places: Places, request: Request, next: Channel) -> Result<Response, Status> {
    let place = places.take(&request)?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_caller_leaves_room_for_the_next() {
        let places = Places::by_credential(256);
        let grab = |token: &str| {
            let request = http::Request::post("/").header(AUTHORIZATION, token).body(<_>::default()).unwrap();
            std::iter::from_fn(|| places.take(&request).ok()).collect::<Vec<_>>()
        };
        let held = ["a", "b", "c", "d", "e", "f"].map(grab);
        assert_eq!(held.each_ref().map(Vec::len), [192, 48, 12, 3, 1, 0]);
        drop(held);
        assert!(places.held.lock().by.is_empty());
        assert_eq!(grab("f").len(), 192);
    }
}
