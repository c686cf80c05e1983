//! Follows a collection: a list, then its changes, for as long as the caller reads.

use std::time::Duration;

use bytes::BytesMut;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use tokio::time::{Instant, sleep};

use crate::{
    ApiError, Cluster, Query, Resource,
    error::NoAnswer,
    read::list::{Position, name_kind},
    request::decode,
    transport::{
        Answer,
        retry::{Failure, backoff},
    },
};

/// The server ends each watch after this many seconds, so a longer silence is a dead connection.
const WATCH_SECONDS: u64 = 290;
/// For how long a server that was there may be away.
const OUTAGE: Duration = Duration::from_secs(300);
/// For how long it may refuse. One that has just started does not know its roles and CRDs yet.
const REFUSAL: Duration = Duration::from_secs(5);

/// Of one event, which holds one object.
const MAX_EVENT_BYTES: usize = 64 << 20;

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// News of a collection.
#[derive(Clone)]
pub enum Event<T = Value> {
    /// All its objects, which replace whatever was known. It comes first, and again after a gap.
    Listed(Vec<T>),
    /// An object was added or changed.
    Changed(T),
    /// An object was deleted, or no longer matches the query.
    Deleted(T),
}

impl Cluster {
    /// Lists, then watches. The stream outlasts expired versions and restarts of the server. It ends only after an
    /// error: the first list failed, the deadline passed, an answer was too large, or the server stayed away or kept refusing.
    pub fn watch(&self, resource: &Resource, query: Query) -> BoxStream<'static, Result<Event, ApiError>> {
        let kind = resource.clone();
        let name = move |mut event: Event| {
            match &mut event {
                Event::Listed(objects) => objects.iter_mut().for_each(|object| name_kind(object, &kind)),
                Event::Changed(object) | Event::Deleted(object) => name_kind(object, &kind),
            }
            event
        };
        self.watch_as(resource, query).map_ok(name).boxed()
    }

    /// Watches objects as [`Self::list_as`] lists them.
    pub fn watch_as<T>(&self, resource: &Resource, query: Query) -> BoxStream<'static, Result<Event<T>, ApiError>>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let watcher = Watcher {
            cluster: self.clone(),
            resource: resource.clone(),
            query,
            listed: false,
            version: None,
            feed: None,
            trouble: None,
        };
        stream::try_unfold(watcher, |mut watcher| async move {
            let event = watcher.cluster.clone().in_time(watcher.next()).await?;
            Ok(Some((event, watcher)))
        })
        .boxed()
    }
}

struct Watcher {
    cluster: Cluster,
    resource: Resource,
    query: Query,
    listed: bool,
    /// Where to go on from. Without it, the next step is a list.
    version: Option<String>,
    feed: Option<Feed>,
    trouble: Option<Trouble>,
}

/// A run of failures.
struct Trouble {
    since: Instant,
    refused_since: Option<Instant>,
    failures: u32,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: Position,
}

impl Watcher {
    async fn next<T: DeserializeOwned + Send + 'static>(&mut self) -> Result<Event<T>, ApiError> {
        loop {
            match self.step().await {
                Ok(Some(event)) => return Ok(event),
                Ok(None) => {}
                Err(failure) => sleep(self.recover(failure)?).await,
            }
        }
    }

    async fn step<T: DeserializeOwned + Send + 'static>(&mut self) -> Result<Option<Event<T>>, Failure> {
        let Some(version) = &self.version else {
            let list = self.cluster.list_as(&self.resource, &self.query).await?;
            (self.listed, self.version) = (true, Some(list.resource_version));
            return Ok(Some(Event::Listed(list.items)));
        };
        let Some(feed) = &mut self.feed else {
            let mut request = (self.query.request(&self.resource).query("watch", "true"))
                .query("resourceVersion", version)
                .query("allowWatchBookmarks", "true")
                .query("timeoutSeconds", WATCH_SECONDS.to_string());
            if self.query.metadata_only {
                request = request.accept(METADATA);
            }
            let answer = self.cluster.open(&request).await?;
            self.feed = Some(Feed { answer, opened: Instant::now(), buffer: BytesMut::new() });
            return Ok(None);
        };

        let line = feed.line().await;
        let lasted = feed.opened.elapsed() > Duration::from_secs(1);
        if lasted {
            self.trouble = None;
        }
        let Some(line) = line? else {
            self.feed = None;
            return if lasted {
                Ok(None)
            } else {
                Err(NoAnswer::Lost.because("the server keeps ending the watch").into())
            };
        };
        let Line { r#type, object } = decode(&line)?;
        let object = object.get().as_bytes();
        let event = match r#type {
            "ADDED" | "MODIFIED" => Some(Event::Changed(decode(object)?)),
            "DELETED" => Some(Event::Deleted(decode(object)?)),
            "ERROR" => {
                self.version = None;
                let seconds = decode::<Value>(object)?["details"]["retryAfterSeconds"].as_u64();
                let (error, retry_after) = (ApiError::from_status(None, object), seconds.map(Duration::from_secs));
                return Err(Failure { error, retry_after });
            }
            _ => None,
        };
        self.version = Some(decode::<Versioned>(object)?.metadata.resource_version);
        self.trouble = None;
        Ok(event)
    }

    /// The pause before going on, or the error that ends the stream.
    fn recover(&mut self, Failure { error, retry_after }: Failure) -> Result<Duration, ApiError> {
        self.feed = None;
        let now = Instant::now();
        let trouble = self.trouble.get_or_insert(Trouble { since: now, refused_since: None, failures: 0 });
        let refused = matches!(error.code, 300..408 | 422) || error.is(NoAnswer::NoCredentials);
        trouble.refused_since = refused.then(|| trouble.refused_since.unwrap_or(now));
        let hopeless = now - trouble.since > OUTAGE || trouble.refused_since.is_some_and(|since| now - since > REFUSAL);
        if !self.listed || hopeless || error.is(NoAnswer::Deadline) || error.is(NoAnswer::TooLarge) {
            return Err(error);
        }
        // A server that was away may have come back from a backup, where our version means something else.
        if error.is_expired() || error.code == 504 || error.is(NoAnswer::Unreachable) || error.is(NoAnswer::Unreadable)
        {
            self.version = None;
        }
        tracing::debug!(kind = self.resource.kind, code = error.code, reason = error.reason, "resuming a watch");
        trouble.failures += 1;
        Ok(retry_after.unwrap_or_default().min(OUTAGE).max(backoff(trouble.failures - 1)))
    }
}

/// An open watch: one JSON event on each line.
struct Feed {
    answer: Answer,
    opened: Instant,
    buffer: BytesMut,
}

impl Feed {
    async fn line(&mut self) -> Result<Option<BytesMut>, ApiError> {
        let mut searched = 0;
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.buffer[searched..]) {
                return Ok(Some(self.buffer.split_to(searched + end + 1)));
            }
            searched = self.buffer.len();
            if searched > MAX_EVENT_BYTES {
                return Err(ApiError::too_large("an event of a watch", MAX_EVENT_BYTES));
            }
            let Some(chunk) = self.answer.chunk(Duration::from_secs(WATCH_SECONDS + 10)).await? else {
                return Ok(None);
            };
            self.buffer.extend_from_slice(&chunk);
        }
    }
}
