//! What the cluster says about a failure, beyond the state of the object: Events, and which container is at fault.

use std::{cmp::Reverse, collections::HashSet, time::Duration};

use capstan_kube::{Cluster, LogPart, Query, Resource};
use capstan_object::meta;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

/// The time for finding the warnings, which are often looked for after the deadline.
const EVENT_SEARCH: Duration = Duration::from_secs(3);
const MOST_WARNINGS: usize = 3;
const LAST_LINES: usize = 20;

/// A container that is not well.
pub struct Suspect<'a> {
    pub name: &'a str,
    /// Where its last words are.
    pub log: LogPart,
    /// How its last run ended, if that is over.
    pub exit_code: Option<i64>,
}

/// The statuses of a Pod's containers, in the order in which they start.
pub fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|list| meta::items(&pod["status"][list]))
}

/// The container that has crashed, or else one that runs and is not ready.
pub fn suspect(pod: &Value) -> Option<Suspect<'_>> {
    let suspects = containers(pod).filter(|status| status["ready"] != true).filter_map(|status| {
        let code = |state: &str| status[state]["terminated"]["exitCode"].as_i64();
        let (log, exit_code) = match (code("state"), code("lastState")) {
            (Some(0), None) => return None,
            (Some(code), _) => (LogPart::Last(LAST_LINES), Some(code)),
            (None, Some(code)) => (LogPart::LastBefore(LAST_LINES), Some(code)),
            (None, None) => status["state"].get("running").map(|_| (LogPart::Last(LAST_LINES), None))?,
        };
        Some(Suspect { name: status["name"].as_str()?, log, exit_code })
    });
    suspects.min_by_key(|suspect| suspect.exit_code.is_none())
}

/// The latest warning of each reason about an object, newest first, but for those that add nothing to `known`.
pub async fn warnings(cluster: &Cluster, object: &Value, known: &str) -> Vec<String> {
    let query = Query {
        namespace: object["metadata"]["namespace"].as_str().unwrap_or("default").into(),
        fields: format!("type=Warning,involvedObject.uid={}", meta::text(object, "uid")),
        ..Query::default()
    };
    let cluster = cluster.with_deadline(Some(Instant::now() + EVENT_SEARCH));
    let events = cluster.list(&events(), &query).await;
    that_matter(events.unwrap_or_default().items, known)
}

pub fn events() -> Resource {
    Resource::new("v1", "Event", "events", true)
}

/// When what an Event tells of last happened.
pub fn last_seen(event: &Value) -> Option<Timestamp> {
    let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
    times.iter().find_map(|path| event.pointer(path)?.as_str()?.parse().ok())
}

fn that_matter(mut events: Vec<Value>, known: &str) -> Vec<String> {
    events.sort_by_cached_key(|event| Reverse(last_seen(event)));
    let texts = events
        .iter()
        .filter_map(|event| Some((event["reason"].as_str().unwrap_or("Warning"), event["message"].as_str()?.trim())));
    // The kubelet's latest word is mostly that it is backing off, and the reason came before.
    let is_news = |(_, message): &(&str, &str)| {
        !message.starts_with("Back-off ")
            && !["Error: ErrImagePull", "Error: ImagePullBackOff"].contains(message)
            && !known.contains(message)
    };
    let mut reasons = HashSet::new();
    let news = texts.filter(is_news).filter(|(reason, _)| reasons.insert(*reason));
    news.take(MOST_WARNINGS).map(|(reason, message)| format!("{reason}: {message}")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_warnings_that_matter_are_the_latest_of_each_reason_that_say_something_new() {
        let said = [
            ("Unhealthy", "probe failed: 500"),
            ("Failed", "no such image"),
            ("FailedScheduling", "no node fits"),
            ("Unhealthy", "probe failed: 503"),
            ("Failed", "Error: ErrImagePull"),
            ("BackOff", "Back-off pulling image"),
        ];
        let event = |(second, (reason, message)): (usize, (&str, &str))| json!({"reason": reason, "message": message, "lastTimestamp": format!("2020-01-01T00:00:0{second}Z")});
        let events = said.into_iter().enumerate().map(event).collect();
        assert_eq!(
            that_matter(events, "pending: no node fits"),
            ["Unhealthy: probe failed: 503", "Failed: no such image"]
        );
    }

    #[test]
    fn a_container_that_has_crashed_comes_before_one_that_is_only_unready() {
        let pod = json!({"status": {
            "initContainerStatuses": [{"name": "done", "state": {"terminated": {"exitCode": 0}}}],
            "containerStatuses": [
                {"name": "slow", "state": {"running": {}}},
                {"name": "again", "state": {"running": {}}, "lastState": {"terminated": {"exitCode": 3}}},
            ],
        }});
        let found = suspect(&pod).unwrap();
        assert!(matches!(found, Suspect { name: "again", log: LogPart::LastBefore(_), exit_code: Some(3) }));
    }
}
