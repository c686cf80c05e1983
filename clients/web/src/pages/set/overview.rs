//! A set's first page: what is wrong and why, and its members.

use axum::{extract::Path, response::Response};
use capstan_api::{
    Reason,
    control::v1::{ManifestSet, State},
};
use maud::{Markup, html};

use super::{causes, clusters, members, subject::Subject};
use crate::{
    parts::{
        mark::Tone,
        notice::{notice, remarks},
        text,
    },
    visit::Visit,
};

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let subject = Subject::find(&visit, names).await;
    let causes = causes::show(&subject).await;
    let body = html! {
        div id="news" {
            @if let Some(declared) = &subject.declared { (delivery(&subject, declared)) }
            @if let Some(gap) = subject.unknown.as_ref().filter(|gap| !gap.is(Reason::Forbidden) && subject.info().is_some()) { (gap) }
        }
        (causes)
        @match (&subject.declared, &subject.tree) {
            (Some(declared), None) => (clusters::show(&subject, declared)),
            _ => (subject.without_members().unwrap_or_else(|| members::show(&subject))),
        }
    };
    subject.show("", "", body).await
}

/// What the controller is doing, unless that is nothing.
pub fn delivery(subject: &Subject, declared: &ManifestSet) -> Markup {
    let said = html! { p class="said" { (text::cut(&declared.message, 2000)) } };
    html! {
        @match declared.state() {
            State::AwaitingApproval => {
                @let total = declared.plan.as_ref().map_or(0, |plan| plan.total as usize);
                (notice(Tone::Ask, &format!("A plan with {} awaits approval", text::count(total, "change")), html! {
                    p { a class="button primary" href=(subject.home.below("plan")) { "Review the plan" } }
                }))
            },
            State::Failed => (notice(Tone::Bad, "The last round failed", html! {
                @if declared.errors.is_empty() { (said) }
                @for error in &declared.errors {
                    p class="said" { @if !error.cluster.is_empty() { "In " (error.cluster) ": " } (text::cut(&error.message, 2000)) }
                    @if !error.hint.is_empty() { p class="dim" { (text::cut(&error.hint, 1000)) } }
                }
                p class="dim" {
                    @if !declared.attempted_revision.is_empty() { "It tried " (text::revision(&declared.attempted_revision)) ". " }
                    @if declared.failure_time.is_some() { "The failures began " (text::when(declared.failure_time)) "." }
                }
            })),
            State::Suspended => (notice(Tone::Paused, "It is suspended", html! {
                p { "The controller applies nothing and mends no drift until it is resumed." }
            })),
            State::Progressing | State::Unspecified => (notice(Tone::Busy, "A round is due or under way", html! {
                @if declared.message.is_empty() {
                    p { "No controller has answered yet. If that lasts, check that one runs for this namespace." }
                } @else { (said) }
            })),
            State::Ready => {},
        }
        (remarks("Warnings of the last round", &declared.warnings))
    }
}
