//! Reconcile, suspend and resume: first what each will do, then the deed.

use axum::{extract::Path, response::Response};
use capstan_api::{
    access::v1::Deed,
    control::v1::{ManifestSet, ReconcileRequest, ResumeRequest, State, SuspendRequest, WatchManifestSetsRequest},
};
use maud::{Markup, html};

use super::subject::Subject;
use crate::{
    pages::lost,
    parts::{
        Address,
        notice::{empty, lacking},
        text,
    },
    visit::Visit,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    Reconcile,
    Suspend,
    Resume,
}

impl Action {
    fn named(word: &str) -> Option<Self> {
        [Self::Reconcile, Self::Suspend, Self::Resume].into_iter().find(|it| format!("{it:?}").to_lowercase() == word)
    }
}

pub async fn show(visit: Visit, Path((namespace, name, word)): Path<(String, String, String)>) -> Response {
    let Some(action) = Action::named(&word) else { return lost::show(visit).await };
    let (subject, title) = (Subject::find(&visit, (namespace, name)).await, format!("{action:?}"));
    let Some(declared) = &subject.declared else {
        let none = || {
            empty(
                "It has no ManifestSet",
                html! { p { "No controller keeps this set, so there is nothing to steer." } },
            )
        };
        return subject.show("", &title, subject.unknown.as_ref().map_or_else(none, |gap| html! { (gap) })).await;
    };
    let may = subject.may(Deed::Steer).await;
    let is_suspended = declared.state() == State::Suspended;
    let body = html! {
        section class="card confirm" {
            h2 { (title) " " (subject.name) "?" }
            ul { (effect(action, &subject, declared)) }
            div class="actions" {
                @match &may {
                    _ if is_suspended != (action == Action::Resume) => p { "It is " @if !is_suspended { "not " } "suspended." },
                    Ok(may) if may.allowed => form method="post" action=(visit.here) { button class="primary" { (title) } },
                    Ok(may) => (lacking(&word, &may.missing)),
                    Err(gap) => (gap),
                }
                a class="button" href=(subject.home) { "Cancel" }
            }
        }
    };
    subject.show("", &title, body).await
}

fn effect(action: Action, subject: &Subject, declared: &ManifestSet) -> Markup {
    html! {
        @if action == Action::Suspend {
            li { "The controller stops applying it, and stops mending drift. A round that is under way is cut off." }
            li { "Its " (text::count(declared.objects as usize, "object")) " stay as they are, and keep running." }
            @if declared.plan.is_some() { li { "The plan that waits can no longer be approved." } }
        } @else {
            li { "The controller fetches the source (" (text::cut(&declared.source, 200)) ") now, and plans it." }
            @if declared.manual {
                li { "Nothing is applied yet: any change waits for an approval." }
            } @else {
                li { strong { "It applies what it finds, deletes included, with no approval." } }
                @if subject.info().is_some() { li { "That undoes " a href=(subject.home.below("drift")) { "any drift" } ", and any rollback by hand." } }
            }
            @if action == Action::Reconcile { li { "What was rolled back or given up is tried again." } }
            @if !declared.cluster_selector.is_empty() { li { "This goes for each cluster that matches " code { (text::cut(&declared.cluster_selector, 200)) } "." } }
        }
    }
}

pub async fn act(mut visit: Visit, Path((namespace, name, word)): Path<(String, String, String)>) -> Response {
    let Some(action) = Action::named(&word) else { return lost::show(visit).await };
    let (set, call, mut control) = (format!("{namespace}/{name}"), visit.api().briefly(), visit.api().control());
    let home = Address::set(&set).with("cluster", visit.here.get("cluster"));
    let done = match action {
        Action::Reconcile => {
            control.reconcile(call.request(ReconcileRequest { set, ..Default::default() })).await.map(drop)
        }
        Action::Suspend => control.suspend(call.request(SuspendRequest { set, ..Default::default() })).await.map(drop),
        Action::Resume => control.resume(call.request(ResumeRequest { set, ..Default::default() })).await.map(drop),
    };
    if let Err(status) = done {
        return visit.refuse(status.into(), &home);
    }
    let expected = if action == Action::Suspend { State::Suspended } else { State::Progressing };
    catch_up(&mut visit, (namespace, name), |it| it.state() == expected).await;
    home.redirect()
}

/// Gives the watch a moment to see a change that has just been made, so that the next page has it.
pub async fn catch_up(visit: &mut Visit, (namespace, name): (String, String), has_it: impl Fn(&ManifestSet) -> bool) {
    visit.wait_again(None);
    visit.read_until(WatchManifestSetsRequest { namespace, name }, |all| all.values().all(|it| has_it(it))).await.ok();
}
