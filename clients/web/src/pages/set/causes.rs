//! Why a set's members fail: for each the Pod at fault, its Events, and the way to its log.

use capstan_api::{
    apply::v1::Health,
    live::v1::{Node, WatchObjectRequest},
};
use futures::future::join_all;
use maud::{Markup, html};

use super::{events, object, subject::Subject};
use crate::parts::{
    mark::{Mark, Tone},
    notice::notice,
    text,
};

/// Each takes two watches.
const MOST: usize = 5;
const EVENTS: usize = 4;

pub async fn show(subject: &Subject<'_>) -> Markup {
    let Some(tree) = subject.tree() else { return html! {} };
    let mut unwell: Vec<_> = tree.members().filter(|node| Mark::from(node.health()).0.is_unsettled()).collect();
    unwell.sort_by_key(|node| (Mark::from(node.health()).0, node.culprit.is_none()));
    let cards = join_all(unwell.iter().take(MOST).map(|node| card(subject, node)).collect::<Vec<_>>()).await;
    // A failed round says the same.
    let failed_run =
        tree.failed_run.as_ref().filter(|_| subject.declared.as_ref().is_none_or(|it| it.errors.is_empty()));
    html! {
        @if let Some(run) = failed_run {
            (notice(Tone::Bad, "The last apply failed", html! {
                @for failure in &run.failures {
                    p class="said" {
                        @if let Some(object) = &failure.object { a href=(subject.address_of(object)) { (object.to_string()) } ": " }
                        (text::cut(&failure.message, 2000))
                    }
                }
                p class="dim" { "It ended " (text::when(run.end_time)) "." }
            }))
        }
        @if !cards.is_empty() {
            section id="causes" {
                h2 { "What is not healthy" span class="count" { (text::number(unwell.len())) } }
                @for card in cards { (card) }
                @if unwell.len() > MOST { p class="dim" { "The others come first among the members below. Open one for its Events." } }
            }
        }
    }
}

async fn card(subject: &Subject<'_>, node: &Node) -> Markup {
    let (member, mark) = (node.object.clone().unwrap_or_default(), Mark::from(node.health()));
    let blamed = node.culprit.as_ref().unwrap_or(&member);
    let request =
        WatchObjectRequest { object: Some(blamed.clone()), set: subject.set.clone(), cluster: subject.cluster.clone() };
    let details = match node.health() {
        Health::Missing | Health::Unknown => html! {},
        _ => match subject.visit.read(request).await {
            Ok(seen) => html! {
                (events::show(&seen, EVENTS))
                (object::logs(subject, blamed, seen.containers.iter().filter(|it| it.suspect)).await)
            },
            Err(gap) => html! { (gap) },
        },
    };
    html! {
        article id={ "cause-" (member.kind) "/" (member.namespace) "/" (member.name) } class={ "card cause " (mark.0.class()) } {
            header { h3 { span class="kind" { (member.kind) } " " a href=(subject.address_of(&member)) { (member.name) } } (mark) }
            p class="said" { (text::cut(&node.message, 2000)) }
            @if let Some(pod) = &node.culprit { p class="dim" { "The Pod at fault is " a href=(subject.address_of(pod)) { (pod.name) } "." } }
            (details)
        }
    }
}
