//! One object of a set: its health, its Events, its logs and its masked manifest.

use axum::{extract::Path, response::Response};
use capstan_api::{
    Error, ObjectRef,
    access::v1::{CheckAccessRequest, Deed},
    live::v1::{Container, ReadLogRequest, WatchObjectRequest},
};
use maud::{Markup, html};

use super::{events, subject::Subject};
use crate::{
    parts::{Address, Gap, frame::fragment, mark::Mark, notice::lacking, paging, text},
    visit::Visit,
};

const LOG_LINES: u32 = 200;
/// Of the text of a log, and of one page of a manifest.
const TEXT_BYTES: usize = 40 << 10;

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let (subject, here) = (Subject::find(&visit, names).await, &visit.here);
    let [api_version, kind, namespace, name] = ["api", "kind", "in", "name"].map(|key| here.get(key).to_owned());
    let object = ObjectRef { api_version, kind, namespace, name };
    let node = subject.tree().and_then(|tree| tree.get(&object));
    let request =
        WatchObjectRequest { object: Some(object.clone()), set: subject.set.clone(), cluster: subject.cluster.clone() };
    let details = match visit.read(request).await {
        Err(gap) => html! { (gap) },
        Ok(seen) if seen.manifest.is_empty() => events::show(&seen, 0),
        Ok(seen) => html! {
            section id="events" {
                h3 { "Events" }
                (events::show(&seen, usize::MAX))
                @if seen.events.is_empty() && seen.warnings.is_empty() { p class="dim" { "There are none. A cluster keeps them for about an hour." } }
            }
            @if !seen.containers.is_empty() { section id="logs" { h3 { "Logs" } (logs(&subject, &object, seen.containers.iter()).await) } }
            section id="manifest" { h3 { "Manifest" } p class="dim" { "As the cluster has it, with secret values masked." } (manifest(&seen.manifest, here)) }
        },
    };
    let link = |object: &ObjectRef| html! { a href=(subject.address_of(object)) { (object.kind) " " (object.name) } };
    let body = html! {
        header class="heading" {
            h2 { span class="kind" { (object.kind) } " " (object.name) }
            @if let Some(node) = node { (Mark::from(node.health())) }
        }
        div id="health" {
            @if let Some(node) = node {
                @if !node.message.is_empty() { p class="said" { (text::cut(&node.message, 4000)) } }
                @if let Some(owner) = &node.owner { p class="dim" { "It belongs to " (link(owner)) "." } }
                @if let Some(pod) = &node.culprit { p class="dim" { "At fault is " (link(pod)) "." } }
            }
        }
        (details)
    };
    subject.show("", &format!("{} {}", object.kind, object.name), body).await
}

/// A long one is shown a part at a time.
fn manifest(mut rest: &str, here: &Address) -> Markup {
    let mut parts = Vec::new();
    while rest.len() > TEXT_BYTES {
        let end = rest.floor_char_boundary(TEXT_BYTES);
        let part;
        (part, rest) = rest.split_at(rest[..end].rfind('\n').map_or(end, |line_end| line_end + 1));
        parts.push(part);
    }
    parts.push(rest);
    let (shown, links) = paging::page(&parts, 1, here);
    html! { pre class="code" { @for part in shown { (part) } } (links) }
}

/// For each of a Pod's `containers`, what loads its log after a click.
pub async fn logs(subject: &Subject<'_>, pod: &ObjectRef, containers: impl Iterator<Item = &Container>) -> Markup {
    let containers: Vec<_> = containers.collect();
    if containers.is_empty() {
        return html! {};
    }
    let right =
        CheckAccessRequest { deed: Deed::ReadLog.into(), object: Some(pod.clone()), cluster: subject.cluster.clone() };
    let fold = |container: &Container, previous: bool| {
        let address = subject
            .home
            .below("log")
            .with("in", &pod.namespace)
            .with("pod", &pod.name)
            .with("container", &container.name);
        html! {
            details id={ "log-" (pod.name) "/" (container.name) "/" (previous) } class="fold" data-again
                data-load=(address.with("previous", if previous { "true" } else { "" })) {
                summary { "Show the log of " (container.name) @if previous { " before its last restart" } }
                div data-kept { p class="pending" { "Loading…" } }
            }
        }
    };
    match subject.visit.read(right).await {
        Ok(may) if may.allowed => html! {
            @for container in containers {
                @if container.see_previous { (fold(container, true)) }
                (fold(container, false))
                @if container.restarts > 0 && !container.see_previous { (fold(container, true)) }
            }
        },
        Ok(may) => lacking("read its logs", &may.missing),
        Err(gap) => html! { (gap) },
    }
}

/// The end of one log, to go into a page.
pub async fn log(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let Subject { set, cluster, .. } = Subject::find(&visit, names).await;
    let [namespace, pod, container] = ["in", "pod", "container"].map(|key| visit.here.get(key).to_owned());
    let previous = !visit.here.get("previous").is_empty();
    let request = ReadLogRequest { namespace, pod, container, previous, lines: LOG_LINES, set, cluster };
    let log = visit.api().live().read_log(visit.api().briefly().request(request)).await;
    fragment(match log.map(|reply| reply.into_inner().log.unwrap_or_default().lines.join("\n")) {
        Err(status) => html! { (Gap::Failed(Error::from(status))) },
        Ok(text) if text.is_empty() => html! { p class="dim" { "It has printed nothing." } },
        Ok(text) => html! {
            pre class="code" { (&text[text.ceil_char_boundary(text.len().saturating_sub(TEXT_BYTES))..]) }
            p class="dim" { "These are its last lines. Close and open this to read them again." }
        },
    })
}
