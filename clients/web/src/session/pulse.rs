//! The one stream that a browser holds open, however many pages it shows.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use futures::stream;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{Session, tick};

/// The longest silence. The script takes three times as much for a lost connection.
const HEARTBEAT: Duration = Duration::from_secs(4);
const GATHERING: Duration = Duration::from_millis(50);

/// Server-sent events, each with the version of every feed and whether the cluster is in touch. They end with the session.
pub fn stream(session: Arc<Session>) -> Response {
    let changes = session.feeds.pulse.subscribe();
    let events = stream::unfold((session, changes, true), |(session, mut changes, is_first)| async move {
        if !is_first {
            sleep(GATHERING).await;
            session.ended.run_until_cancelled(timeout(HEARTBEAT, changes.changed())).await?.ok();
        }
        let now = tick();
        let news = json!({"now": now, "feeds": session.feeds.versions(), "trouble": *session.trouble.lock()});
        Some((Ok::<_, Infallible>(format!("data: {news}\n\n")), (session, changes, false)))
    });
    // nginx would hold the events back.
    ([("content-type", "text/event-stream"), ("x-accel-buffering", "no")], Body::from_stream(events)).into_response()
}
