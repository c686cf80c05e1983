//! The Lease that keeps two applies of one set apart.
//!
//! It exists only while it is held. No decision compares one machine's clock with another's.

use std::{
    future::poll_fn,
    hash::{BuildHasher, RandomState},
    pin::pin,
    task::Poll,
    time::Duration,
};

use capstan_api::{Error, Fault, Reason, Result};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use capstan_kube::{ApiError, Cluster, Request, Resource};

/// How long after its last renewal another may take the Lease.
const DURATION: Duration = Duration::from_secs(14);
/// How long after its last renewal the holder stops. The rest is for writes that are under way.
const TRUSTED: Duration = Duration::from_secs(12);
const RENEWAL: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(250);
/// After a wait this long, such as a standby's, the Lease is looked at less often.
const LONG_WAIT: Duration = Duration::from_secs(30);
const RELEASE: Duration = Duration::from_secs(5);

/// A Lease that this process holds, and renews until it is released or dropped.
pub struct Lease {
    cluster: Cluster,
    path: String,
    uid: Value,
    contended: bool,
    /// Until when the Lease is surely ours.
    trusted: watch::Receiver<Instant>,
    renewing: AbortOnDropHandle<()>,
}

impl Lease {
    /// Takes the Lease, waiting while another holds it. `waiting` is told who that is.
    pub async fn acquire(cluster: &Cluster, namespace: &str, name: &str, waiting: impl Fn(&str)) -> Result<Self> {
        Self::acquire_as(cluster, namespace, name, format!("capstan-{}", std::process::id()), waiting).await
    }

    /// Likewise. The Lease names its holder `WHO_HEX`, so no two are the same.
    pub async fn acquire_as(
        cluster: &Cluster,
        namespace: &str,
        name: &str,
        who: String,
        waiting: impl Fn(&str),
    ) -> Result<Self> {
        let leases = Resource::new("coordination.k8s.io/v1", "Lease", "leases", true);
        let path = leases.path(namespace, name);
        let holder = format!("{who}_{:016x}", RandomState::new().hash_one(name));
        let refused = |error: ApiError| {
            let fault = Fault::from(error);
            Fault { message: format!("cannot take the Lease {namespace}/{name}: {}", fault.message), ..fault }
        };
        let mut contended = false;
        loop {
            let (asked, now) = (Instant::now(), micro_time());
            let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": DURATION.as_secs(),
                "acquireTime": now, "renewTime": now});
            let lease = json!({"metadata": {"name": name}, "spec": spec});
            let create = Request::post(leases.path(namespace, ""), lease.to_string().into());
            let ours = match cluster.send(create.query("fieldManager", "capstan")).await {
                Ok(response) => response.json().map(Some),
                Err(error) if error.is_conflict() => wait_out(cluster, &path, &holder, &waiting).await,
                Err(error) => Err(error),
            };
            if let Some(lease) = ours.map_err(refused)? {
                let cluster = cluster.with_deadline(None);
                let (extend, trusted) = watch::channel(asked + TRUSTED);
                let renewing =
                    AbortOnDropHandle::new(tokio::spawn(renew(cluster.clone(), path.clone(), holder, extend)));
                return Ok(Self { cluster, path, uid: lease["metadata"]["uid"].clone(), contended, trusted, renewing });
            }
            contended = true;
        }
    }

    /// Whether another held the Lease when it was asked for.
    pub fn was_contended(&self) -> bool {
        self.contended
    }

    /// The Lease for this holder's next run, which has not had to wait for it.
    #[must_use]
    pub fn handed_on(self) -> Self {
        Self { contended: false, ..self }
    }

    /// Completes when the Lease is no longer surely ours. Each poll reads the clock, so a process that was frozen
    /// notices before its timers do.
    pub async fn lost(&self) -> Error {
        let mut trusted = self.trusted.clone();
        let mut alarm = pin!(async {
            while self.is_held() {
                let until = *trusted.borrow_and_update();
                tokio::select! {
                    () = sleep_until(until) => {}
                    Ok(()) = trusted.changed() => {}
                }
            }
        });
        poll_fn(|context| if self.is_held() { alarm.as_mut().poll(context) } else { Poll::Ready(()) }).await;
        let message = "the set's Lease was lost, so nothing more is written";
        let hint = "Another apply has taken it, or the API server was out of reach. Run the command again.";
        Fault::new(Reason::ChangedMeanwhile, message).with_hint(hint).into()
    }

    fn is_held(&self) -> bool {
        Instant::now() < *self.trusted.borrow()
    }

    /// Gives the Lease up. If that fails, it runs out by itself.
    pub async fn release(self) {
        self.renewing.abort();
        if self.is_held() {
            let request = delete(&self.path, json!({"uid": self.uid})).urgent();
            self.cluster.with_deadline(Some(Instant::now() + RELEASE)).send(request).await.ok();
        }
    }
}

/// Waits until the Lease is gone, deleting it once it has run out. Gives it if it turns out to be `holder`'s, as when
/// the answer to its creation was lost.
async fn wait_out(
    cluster: &Cluster,
    path: &str,
    holder: &str,
    waiting: impl Fn(&str),
) -> Result<Option<Value>, ApiError> {
    let (mut seen, mut seen_at, started) = (Value::Null, Instant::now(), Instant::now());
    loop {
        let response = match cluster.send(Request::get(path)).await {
            Err(error) if error.is_not_found() => return Ok(None),
            response => response?,
        };
        let lease: Value = response.json()?;
        let (spec, version) = (&lease["spec"], &lease["metadata"]["resourceVersion"]);
        let other = spec["holderIdentity"].as_str().unwrap_or_default();
        if other == holder {
            return Ok(Some(lease));
        }
        if seen["metadata"]["resourceVersion"] != *version {
            seen_at = Instant::now();
        }
        let duration = spec["leaseDurationSeconds"].as_u64().map_or(DURATION, Duration::from_secs);
        let idle = seen_at.elapsed().max(response.date.and_then(|now| age(&lease, now)).unwrap_or_default());
        if other.is_empty() || idle >= duration {
            match cluster.send(delete(path, json!({"resourceVersion": version}))).await {
                Err(error) if !error.is_conflict() && !error.is_not_found() => return Err(error),
                _ => sleep(POLL / 10).await,
            }
        } else {
            if seen["spec"]["holderIdentity"] != other {
                waiting(other);
            }
            sleep(if started.elapsed() < LONG_WAIT { POLL } else { 4 * POLL }).await;
        }
        seen = lease;
    }
}

/// The least time that has passed since the server last wrote the Lease, by its own clock, which counts whole seconds.
fn age(lease: &Value, now: Timestamp) -> Option<Duration> {
    let writes = lease["metadata"]["managedFields"].as_array()?.iter();
    let written: Timestamp = writes.filter_map(|entry| entry["time"].as_str()?.parse().ok()).max()?;
    Duration::try_from(now.duration_since(written)).ok()?.checked_sub(Duration::from_secs(1))
}

async fn renew(cluster: Cluster, path: String, holder: String, trusted: watch::Sender<Instant>) {
    loop {
        sleep(RENEWAL).await;
        let (asked, until) = (Instant::now(), *trusted.borrow());
        if asked >= until {
            return;
        }
        let patch = json!([
            {"op": "test", "path": "/spec/holderIdentity", "value": holder},
            {"op": "add", "path": "/spec/renewTime", "value": micro_time()},
        ]);
        let request = Request::patch(&path, "application/json-patch+json", patch.to_string().into());
        let request = request.query("fieldManager", "capstan").urgent().timeout(2 * RENEWAL);
        match timeout_at(until, cluster.send(request)).await {
            Ok(Ok(_)) => trusted.send_replace(asked + TRUSTED),
            Ok(Err(error)) if error.is_not_found() || error.is_invalid() => trusted.send_replace(asked),
            _ => continue,
        };
    }
}

fn delete(path: &str, preconditions: Value) -> Request {
    Request::delete(path, json!({"preconditions": preconditions}).to_string().into())
}

fn micro_time() -> String {
    format!("{:.6}", Timestamp::now())
}
