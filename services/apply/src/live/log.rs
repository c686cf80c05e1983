//! The end of a container's log, masked.

use std::sync::Arc;

use capstan_api::{Error, Fault, Reason, Result, apply::v1::Log, escaped, live::v1::ReadLogRequest};
use capstan_kube::{Cluster, LogPart, Resource};
use capstan_object::Id;
use tracing::instrument;

use crate::health::Masks;

const USUAL_LINES: u32 = 200;
const MOST_LINES: u32 = 1000;
const MAX_LINE_BYTES: usize = 2 << 10;

#[instrument(name = "read log", skip_all, fields(pod = request.pod))]
pub async fn read(cluster: &Cluster, request: ReadLogRequest, secrets: Vec<Id>) -> Result<Log> {
    let ReadLogRequest { namespace, pod: name, container, previous, lines, .. } = request;
    if namespace.is_empty() || name.is_empty() || lines > MOST_LINES {
        return Err(Error::bad_request(format!("namespace and pod are required, and lines is at most {MOST_LINES}")));
    }
    let object = Id::new("", "Pod", &namespace, &name).reference("v1");
    let about = |error| Fault::from(error).about(object.clone());
    let pod = cluster.get(&Resource::new("v1", "Pod", "pods", true), &namespace, &name).await.map_err(about)?;
    let pod = pod.ok_or_else(|| Fault::new(Reason::NotFound, "does not exist").about(object.clone()))?;

    let count = if lines == 0 { USUAL_LINES } else { lines } as usize;
    let part = if previous { LogPart::LastBefore(count) } else { LogPart::Last(count) };
    let (mut log, mut lines) = (cluster.log(&namespace, &name, &container, part).await.map_err(about)?, Vec::new());
    while let Some(more) = log.lines().await.map_err(about)? {
        lines.extend(more);
        lines.drain(..lines.len().saturating_sub(count));
    }
    // Masked before they are cut, or the start of a value could stay.
    let lines = Masks::new(cluster, Arc::new([]), secrets).of(&pod).await.scrub(lines).await;
    let shown = |line: String| {
        let line = escaped(&line);
        line[..line.floor_char_boundary(MAX_LINE_BYTES)].to_owned()
    };
    Ok(Log { object: Some(object), pod: name, container, lines: lines.into_iter().map(shown).collect(), last: true })
}
