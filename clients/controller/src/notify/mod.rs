//! Notifications and commit statuses. A round only puts them in a queue.
//!
//! - `news` says what a change of a status is worth telling, and a `letter` is that for one destination.
//! - `endpoint` says where it goes, `request` how it looks, and `answer` what the reply means.
//! - Here each Secret of each account has a queue, whose letters go in order, at the destination's pace.

mod answer;
mod endpoint;
mod letter;
mod news;
mod request;

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    sync::{Arc, OnceLock},
    time::Duration,
};

use capstan_api::{Error, Reason, Result};
use capstan_spec::{Destination, DestinationType};
use capstan_wire::Hosts;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::IntCounter;
use reqwest::{Client, redirect::Policy};
use tokio::time::{Instant, sleep_until};

use self::{
    answer::{Pause, Verdict},
    endpoint::Endpoint,
    letter::Letter,
};
pub use self::{
    letter::{Audience, Content},
    news::{CommitStatus, Message},
};
use crate::{
    metrics::NOTIFICATIONS,
    secrets::{SecretName, Secrets},
    shared::{Shared, ago},
    store::Store,
};

/// In one queue. Past that, the oldest is dropped.
const MOST_WAITING: usize = 2000;
const ATTEMPTS: u32 = 10;
const FIRST_RETRY: Duration = Duration::from_secs(1);
/// GitHub's limits are by the hour.
const LONGEST_PAUSE: Duration = Duration::from_secs(3660);
/// Slack takes a message a second, and GitHub asks for a second between writes.
const GAP: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(15);
const SECRET_AGE: Duration = Duration::from_secs(5);
const ANSWER_BYTES: usize = 64 << 10;
const FAILED: &str = "failed";

type Queue = (SecretName, DestinationType);
/// When the next request of a quota may go. It is held for the time of a request.
type Gate = Arc<tokio::sync::Mutex<Instant>>;

pub struct Notifier {
    hosts: Hosts,
    /// What the operator calls this cluster.
    cluster: String,
    secrets: Arc<Secrets>,
    store: Store,
    /// Loading the system's certificates is slow, so it is made on first use.
    client: OnceLock<Result<Client>>,
    /// A queue is here for as long as a task works on it.
    queues: Mutex<HashMap<Queue, VecDeque<Letter>>>,
    gates: Shared<[u8; 32], Gate>,
}

impl Notifier {
    pub fn new(hosts: Hosts, cluster: String, secrets: Arc<Secrets>, store: Store) -> Self {
        // A counter that first appears at one has no increase.
        for kind in [DestinationType::Slack, DestinationType::Webhook, DestinationType::GitHub, DestinationType::GitLab]
        {
            counter(kind, FAILED);
        }
        let (client, queues, gates) = Default::default();
        Self { hosts, cluster, secrets, store, client, queues, gates }
    }

    /// A warning for each destination that cannot be told anything, by its Secret as it was at `since`.
    pub async fn troubles(&self, audience: &Audience, since: Instant) -> Vec<String> {
        let mut troubles = Vec::new();
        for (position, to) in audience.destinations.iter().enumerate() {
            if let Err(error) = self.endpoint(audience, to, since).await {
                let hint = Some(&error.faults()[0].hint).filter(|hint| !hint.is_empty());
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                troubles.push(format!("spec.notify[{position}] is told nothing: {error}{hint}"));
            }
        }
        troubles
    }

    /// Returns at once.
    pub fn tell(self: &Arc<Self>, audience: &Arc<Audience>, content: Content) {
        for letter in audience.letters(content) {
            let (to, mut queues) = (letter.destination(), self.queues.lock());
            match queues.entry((audience.secret(to), to.r#type)) {
                Entry::Vacant(slot) => {
                    tokio::spawn(self.clone().work(slot.key().clone(), letter));
                    slot.insert(VecDeque::new());
                }
                Entry::Occupied(mut queue) => {
                    let queue = queue.get_mut();
                    queue.retain(|earlier| !letter.replaces(earlier));
                    queue.push_back(letter);
                    if let Some(dropped) = (queue.len() > MOST_WAITING).then(|| queue.pop_front()).flatten() {
                        counter(dropped.destination().r#type, FAILED).inc();
                        tracing::warn!(set = dropped.set(), "a notification is dropped, since too many wait");
                    }
                }
            }
        }
    }

    async fn work(self: Arc<Self>, queue: Queue, first: Letter) {
        let mut next = Some(first);
        while let Some(letter) = next {
            let end = self.deliver(&letter).await;
            counter(letter.destination().r#type, if end.is_ok() { "delivered" } else { FAILED }).inc();
            if let Err(why) = end {
                let message = format!("spec.notify[{}] was not told: {why}", letter.position);
                self.store.announce(&letter.audience.metadata, true, "NotificationFailed", &message).await;
            }
            let mut queues = self.queues.lock();
            next = queues.get_mut(&queue).and_then(VecDeque::pop_front);
            if next.is_none() {
                queues.remove(&queue);
            }
        }
    }

    async fn deliver(&self, letter: &Letter) -> Result<(), String> {
        let (to, mut attempts) = (letter.destination(), 0);
        loop {
            let endpoint = self.endpoint(&letter.audience, to, ago(SECRET_AGE)).await;
            let (verdict, mut gate) = match endpoint {
                Ok(endpoint) => {
                    let new = async { Arc::new(Instant::now().into()) };
                    let gate = self.gates.get(endpoint.quota(to), |_, _| true, new).await.lock_owned().await;
                    sleep_until(*gate).await;
                    (self.attempt(&endpoint, letter).await, Some(gate))
                }
                Err(error) if error.reason() == Reason::Unavailable => {
                    (Verdict::Again(error.to_string(), Pause::Backoff), None)
                }
                Err(error) => return Err(error.to_string()),
            };
            let pause = match &verdict {
                Verdict::Again(_, Pause::For(pause)) => *pause,
                Verdict::Again(_, Pause::Doubling(first)) => *first * (1 << attempts),
                Verdict::Again(_, Pause::Backoff) => FIRST_RETRY * (1 << attempts),
                Verdict::Delivered | Verdict::Refused(_) => Duration::ZERO,
            };
            let gap = if to.r#type == DestinationType::Webhook { Duration::ZERO } else { GAP };
            let next = Instant::now() + pause.clamp(gap, LONGEST_PAUSE);
            if let Some(mut gate) = gate.take() {
                *gate = next;
            }
            attempts += 1;
            match verdict {
                Verdict::Delivered => return Ok(()),
                Verdict::Again(..) if attempts < ATTEMPTS => sleep_until(next).await,
                Verdict::Again(why, _) | Verdict::Refused(why) => return Err(why),
            }
        }
    }

    async fn attempt(&self, endpoint: &Endpoint, letter: &Letter) -> Verdict {
        let client = match self.client.get_or_init(client) {
            Ok(client) => client,
            Err(error) => return Verdict::Refused(error.to_string()),
        };
        let exchange = async {
            let mut response = request::send(client, endpoint, letter, &self.cluster).await?;
            let mut body = Vec::new();
            while body.len() < ANSWER_BYTES
                && let Some(piece) = response.chunk().await?
            {
                body.extend(piece);
            }
            let kind = letter.destination().r#type;
            Ok::<_, reqwest::Error>(answer::verdict(
                kind,
                response.status(),
                response.headers(),
                &body,
                Timestamp::now(),
            ))
        };
        // The library's own message has the URL.
        let host = endpoint.url.host_str().unwrap_or_default();
        exchange.await.unwrap_or_else(|error| match error {
            _ if error.is_builder() => Verdict::Refused("the token cannot be sent in a header".into()),
            _ if error.is_timeout() => Verdict::Again(format!("{host} did not answer in time"), Pause::Backoff),
            _ => Verdict::Again(format!("{host} cannot be reached, or its certificate is not trusted"), Pause::Backoff),
        })
    }

    async fn endpoint(&self, audience: &Audience, to: &Destination, since: Instant) -> Result<Endpoint> {
        let name = audience.secret(to);
        Endpoint::new(to, &audience.source, (&name, self.secrets.read(&name, since).await?), &self.hosts)
    }
}

fn counter(kind: DestinationType, outcome: &str) -> IntCounter {
    NOTIFICATIONS.with_label_values(&[&format!("{kind:?}"), outcome])
}

fn client() -> Result<Client> {
    capstan_wire::tls::provider().install_default().ok();
    let builder = Client::builder().user_agent(concat!("capstan/", env!("CARGO_PKG_VERSION")));
    let built = builder.redirect(Policy::none()).timeout(PATIENCE).build();
    built.map_err(|error| Error::new(Reason::Misconfigured, format!("cannot set up HTTP: {error}")))
}
