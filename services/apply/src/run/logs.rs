//! Shows the caller what containers print. It goes into the run's events and nowhere else: no fault, span or inventory.

use std::{collections::HashSet, time::Duration};

use capstan_api::{
    ObjectRef,
    apply::v1::{Activity, Log},
    escaped,
};
use capstan_kube::{ApiError, LogPart, Resource};
use capstan_object::meta;
use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::context::Run;
use crate::health::{Masks, NAME_PREFIX, Watches, cause};

/// How often the watched Pods are looked through for containers that have started.
const POD_SCAN: Duration = Duration::from_millis(200);
/// The time for the lines that are still on their way when a wait is over.
const LAST_WORDS: Duration = Duration::from_secs(5);
/// After this much of one container's log, the rest is left out.
const MOST_BYTES: usize = 4 << 20;
const LINE_BYTES: usize = 2 << 10;
/// Masking goes through every secret value, so lines are gathered for this long.
const GATHERING: Duration = Duration::from_millis(50);

/// The logs of one object's Pods.
pub struct Logs<'a> {
    pub run: &'a Run,
    pub masks: &'a Masks,
    pub object: &'a ObjectRef,
}

impl Logs<'_> {
    /// Shows the last lines of the container that is at fault in `pod`.
    pub async fn last_lines(&self, pod: &Value) {
        if let Some(suspect) = cause::suspect(pod) {
            timeout(2 * LAST_WORDS, self.show(pod, suspect.name, suspect.log)).await.ok();
        }
    }

    /// For the time of `wait`, shows all that is printed in the Pods of the hook with this `uid`.
    pub async fn during<T>(&self, watches: &Watches, uid: &str, wait: impl Future<Output = T>) -> T {
        let over = CancellationToken::new();
        let waiting = async {
            let _guard = over.clone().drop_guard();
            wait.await
        };
        let following = async {
            tokio::select! {
                () = self.follow(watches, uid, &over) => {}
                () = async { over.cancelled().await; sleep(LAST_WORDS).await } => {}
            }
        };
        tokio::join!(waiting, following).0
    }

    async fn follow(&self, watches: &Watches, uid: &str, over: &CancellationToken) {
        let (ObjectRef { namespace, name, .. }, pods) = (self.object, Resource::new("v1", "Pod", "pods", true));
        let is_own = |pod: &Value| {
            let mut owners = meta::items(&pod["metadata"]["ownerReferences"]).iter();
            pod["metadata"]["uid"] == uid || owners.any(|owner| owner["uid"] == uid)
        };
        let (mut begun, mut streams) = (HashSet::new(), FuturesUnordered::new());
        loop {
            let is_last = over.is_cancelled();
            let near = watches.named(&pods, namespace, &name[..name.floor_char_boundary(NAME_PREFIX)], false).await;
            for pod in near.iter().filter(|pod| is_own(pod)) {
                for status in cause::containers(pod) {
                    // A container that waits to start again has the log of its last run.
                    let has_run =
                        status["state"].get("waiting").is_none() || status["lastState"].get("terminated").is_some();
                    let (pod, container) = (pod.clone(), status["name"].as_str().unwrap_or_default().to_owned());
                    if has_run
                        && begun.insert((
                            meta::text(&pod, "uid").to_owned(),
                            container.clone(),
                            status["restartCount"].as_u64(),
                        ))
                    {
                        streams.push(Box::pin(async move { self.show(&pod, &container, LogPart::Following).await }));
                    }
                }
            }
            let reading = async { while streams.next().await.is_some() {} };
            if is_last {
                return reading.await;
            }
            let busy = async {
                reading.await;
                over.cancelled().await;
            };
            timeout(POD_SCAN, busy).await.ok();
        }
    }

    async fn show(&self, pod: &Value, container: &str, part: LogPart) {
        if let Err(error) = self.read(pod, container, part).await {
            let why = if error.is_forbidden() { "you may not get pods/log there" } else { &error.message };
            let message = format!("a log in the namespace {} cannot be read: {why}", self.object.namespace);
            self.run.report.progress(None, Activity::Warning, message);
        }
    }

    async fn read(&self, pod: &Value, container: &str, part: LogPart) -> Result<(), ApiError> {
        let name = meta::text(pod, "name");
        // First, since a hook's Pod may not last.
        let mut log = self.run.cluster.log(meta::text(pod, "namespace"), name, container, part).await?;
        let (mask, mut bytes, last) = (self.masks.of(pod).await, 0, !matches!(part, LogPart::Following));
        let size = |lines: &[String]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
        while bytes < MOST_BYTES
            && let Some(mut lines) = log.lines().await?
        {
            bytes += size(&lines);
            let gather = async {
                while bytes < MOST_BYTES
                    && let Ok(Some(more)) = log.lines().await
                {
                    bytes += size(&more);
                    lines.extend(more);
                }
            };
            timeout(if last { LAST_WORDS } else { GATHERING }, gather).await.ok();
            // A line is cut only once it is masked, or the start of a value could stay.
            let shown = |line: String| escaped(&line[..line.floor_char_boundary(LINE_BYTES)]).into_owned();
            let mut lines: Vec<_> = mask.scrub(lines).await.into_iter().map(shown).collect();
            lines.extend((bytes >= MOST_BYTES).then(|| format!("(what follows {} MiB is left out)", MOST_BYTES >> 20)));
            for lines in lines.chunks(100).map(Vec::from) {
                let object = Some(self.object.clone());
                self.run.report.log(Log { object, pod: name.into(), container: container.into(), lines, last });
            }
        }
        Ok(())
    }
}
