//! The plan that awaits approval, the approval, and what follows it.
//!
//! The address names the plan that the person is reading. If another takes its place, that is shown with no way to
//! approve it until they have moved on to it, so no click can land on a plan that has only just appeared.

use axum::{extract::Path, response::Response};
use capstan_api::{
    Error, Reason,
    access::v1::Deed,
    apply::v1::Health,
    control::v1::{ApproveRequest, ManifestSet, ReadPlanRequest, State},
};
use maud::{Markup, html};

use super::{causes, clusters, members, overview, steer, subject::Subject};
use crate::{
    parts::{
        Address,
        changes::List,
        frame::{Page, fragment},
        mark::Tone,
        notice::{empty, lacking, notice},
        text,
    },
    visit::Visit,
};

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let (subject, read) = (Subject::find(&visit, names).await, visit.here.get("id"));
    let Some(declared) = &subject.declared else {
        let none = || {
            empty(
                "It has no ManifestSet",
                html! { p { "Only a ManifestSet has plans that wait. " code { "capstan plan" } " plans a source." } },
            )
        };
        return subject.show("plan", "Plan", subject.unknown.as_ref().map_or_else(none, |gap| html! { (gap) })).await;
    };
    let is_carried_out = !read.is_empty() && read == declared.last_approved_plan;
    let waiting = declared.plan.as_ref().filter(|plan| !is_carried_out && plan.id != declared.last_approved_plan);
    let Some(waiting) = waiting else {
        if !visit.here.get("diff").is_empty() || !visit.here.get("losses").is_empty() {
            return fragment(html! { p class="dim" { "This plan no longer waits." } });
        }
        let body = if is_carried_out {
            progress(&subject, declared).await
        } else {
            no_plan(&subject, declared, !read.is_empty())
        };
        return subject.show("plan", "Plan", body).await;
    };
    let is_stale = !read.is_empty() && read != waiting.id;
    let request = ReadPlanRequest { set: subject.name.clone(), plan_id: waiting.id.clone(), ..Default::default() };
    let (plan, may) = tokio::join!(visit.read(request), subject.may(Deed::Approve));
    let here = if read.is_empty() { visit.here.with("id", &waiting.id) } else { visit.here.clone() };
    let plan = match plan {
        Ok(plan) => plan,
        Err(gap) if gap.is(Reason::StalePlan) => {
            return subject.show("plan", "Plan", no_plan(&subject, declared, true)).await;
        }
        Err(gap) => return subject.show("plan", "Plan", html! { (gap) }).await,
    };
    let list = List::pending(&plan.changes);
    if let Some(part) = list.part(&here) {
        return part;
    }
    let (total, own) = (plan.total as usize, subject.home.below("plan").with("id", &plan.id));
    let body = html! {
        div id="news" {
            @if is_stale { (stale(&own)) }
            @if declared.state() != State::AwaitingApproval { (overview::delivery(&subject, declared)) }
        }
        div class="beside" {
            h2 { "Plan " code title=(plan.id) { (plan.id.chars().take(8).collect::<String>()) } }
            (list.totals())
        }
        @if !declared.attempted_revision.is_empty() { p class="dim" { "It applies " (text::revision(&declared.attempted_revision)) "." } }
        @if plan.changes.len() < total {
            (notice(Tone::Warn, &format!("Only {} of its {total} changes are shown", plan.changes.len()), html! {
                p { "The ManifestSet has no room for more. " code { "capstan plan" } " of the same source shows them all." }
            }))
        }
        (list.show(&here, true))
        @if !is_stale && declared.state() == State::AwaitingApproval {
            div id={ "decide-" (plan.id) } class="decide" {
                @match &may {
                    Ok(may) if may.allowed => {
                        p { (effect(total, list.destructive())) " If anything in it changes first, nothing is applied." }
                        form method="post" action=(own) { button class=(if list.destructive() > 0 { "danger" } else { "primary" }) { "Approve this plan" } }
                    },
                    Ok(may) => (lacking("approve it", &may.missing)),
                    Err(gap) => (gap),
                }
            }
        }
    };
    visit.show(Page { address: Some(here), ..subject.page("plan", "Plan", body).await })
}

pub fn effect(total: usize, destructive: usize) -> Markup {
    html! {
        strong { (text::count(total, "change")) }
        @if destructive > 0 { ", " strong { (text::number(destructive)) " of them destructive" } } "."
    }
}

/// For a page that shows another plan than the one that its address names.
pub fn stale(new: &Address) -> Markup {
    let body = html! {
        p { "Something has changed since, so it was not applied. The plan below has taken its place." }
        p { a class="button" href=(new) { "Review the new plan" } }
    };
    html! { div role="alert" { (notice(Tone::Warn, "The plan that you were reading is stale", body)) } }
}

fn no_plan(subject: &Subject, declared: &ManifestSet, was_read: bool) -> Markup {
    html! {
        @if was_read && declared.state() != State::Progressing {
            (notice(Tone::Warn, "The plan that you were reading no longer waits", html! { p { "If another comes up, it shows here." } }))
        }
        @if declared.state() != State::AwaitingApproval { (overview::delivery(subject, declared)) }
        (empty("No plan awaits approval", html! {
            @if declared.manual {
                p { "One shows here once the source or the cluster differs from what was applied." }
            } @else {
                p { "This set is applied without one. " code { "approval: Manual" } " in its ManifestSet changes that." }
            }
        }))
    }
}

async fn progress(subject: &Subject<'_>, declared: &ManifestSet) -> Markup {
    let by = html! { @if !declared.last_approver.is_empty() { p { "It was approved by " (text::cut(&declared.last_approver, 200)) "." } } };
    let members: Vec<_> = subject.tree().into_iter().flat_map(|tree| tree.members()).collect();
    let healthy = members.iter().filter(|node| matches!(node.health(), Health::Current | Health::Unchecked)).count();
    let causes = causes::show(subject).await;
    html! {
        div id="news" role="status" {
            @match declared.state() {
                State::Ready => (notice(Tone::Good, "The plan is applied", by)),
                State::Progressing => (notice(Tone::Busy, "The plan is being applied", by)),
                _ => (overview::delivery(subject, declared)),
            }
        }
        @if !members.is_empty() {
            div id="headway" class="headway" {
                progress max=(members.len()) value=(healthy) aria-label="Members that are healthy" {}
                p { (text::number(healthy)) " of " (text::count(members.len(), "member")) " healthy" }
            }
        }
        (causes)
        @if subject.tree.is_none() { (clusters::show(subject, declared)) } @else if subject.info().is_some() { (members::show(subject)) }
    }
}

pub async fn approve(mut visit: Visit, Path((namespace, name)): Path<(String, String)>) -> Response {
    let (set, plan_id) = (format!("{namespace}/{name}"), visit.here.get("id").to_owned());
    let request = ApproveRequest { set, plan_id: plan_id.clone(), ..ApproveRequest::default() };
    match visit.api().control().approve(visit.api().briefly().request(request)).await.map_err(Error::from) {
        Err(error) if error.reason() != Reason::StalePlan => visit.refuse(error, &visit.here),
        _ => {
            let has_moved = |it: &ManifestSet| {
                it.state() != State::AwaitingApproval || it.plan.iter().all(|plan| plan.id != plan_id)
            };
            steer::catch_up(&mut visit, (namespace, name), has_moved).await;
            visit.here.redirect()
        }
    }
}
