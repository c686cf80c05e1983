//! The plan of a rollback, and its start. As with any plan, the address names the one that the person is reading.

use std::time::Duration;

use axum::{extract::Path, response::Response};
use capstan_api::{
    Reason,
    access::v1::Deed,
    control::v1::State,
    history::v1::{PlanRollbackRequest, RollbackRequest},
    plan::v1::Options,
};
use maud::{Markup, html};

use super::{plan, run, subject::Subject};
use crate::{
    parts::{
        Gap,
        changes::List,
        frame::Page,
        mark::Tone,
        notice::{empty, lacking, notice, remarks},
        text,
    },
    sources::AtRevision,
    visit::Visit,
};

/// For a run to check its plan.
const STARTING: Duration = Duration::from_secs(10);
const CONSENTS: [(&str, &str); 4] = [
    ("allow-mass-prune", "Delete most or all of the members"),
    ("allow-data-loss", "Destroy data: Namespaces, CRDs, volumes and clusters"),
    ("recreate", "Delete and make again what cannot be changed in place"),
    ("force-conflicts", "Take fields that another controller owns"),
];

fn request(subject: &Subject) -> PlanRollbackRequest {
    let here = &subject.visit.here;
    let [allow_mass_prune, allow_data_loss, recreate, force_conflicts] =
        CONSENTS.map(|(key, _)| here.get(key) == "true");
    let cluster = subject.cluster.clone();
    let options =
        Options { allow_mass_prune, allow_data_loss, recreate, force_conflicts, cluster, ..Options::default() };
    PlanRollbackRequest { set: subject.set.clone(), revision: here.number("to"), options: Some(options), save: true }
}

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let (subject, read) = (Subject::find(&visit, names).await, visit.here.get("id"));
    let show = async |body| subject.show("history", "Roll back", body).await;
    if let Some(stand_in) = subject.without_members() {
        return show(stand_in).await;
    }
    match subject.may(Deed::RollBack).await {
        Ok(may) if may.allowed => {}
        Ok(may) => return show(lacking("roll back", &may.missing)).await,
        Err(gap) => return show(html! { (gap) }).await,
    }
    if subject.declared.as_ref().is_some_and(|it| it.state() != State::Suspended) {
        let advice = html! { p { "Its ManifestSet would undo a rollback at once. Suspend it with the button above, and then come back." } };
        return show(notice(Tone::Warn, "Suspend it first", advice)).await;
    }
    let found = match visit.read(AtRevision::new(request(&subject), subject.info())).await {
        Ok(found) => found,
        Err(gap) => return show(html! { (gap) }).await,
    };
    let (list, number) = (List::of(&found.changes), found.revision.number);
    let own = visit.here.with("id", &found.id);
    let (here, is_stale) = (if read.is_empty() { &own } else { &visit.here }, !read.is_empty() && read != found.id);
    if let Some(part) = list.part(here) {
        return part;
    }
    let changing = found.changes.iter().filter(|change| run::is_work(change.action())).count();
    let body = html! {
        div id="news" { @if is_stale { (plan::stale(&own)) } }
        div class="beside" { h2 { "Roll back to #" (number) } (list.totals()) }
        p class="dim" { "That revision was applied " (text::when(found.revision.start_time)) ". " (text::revision(&found.revision.source_revision)) }
        @if let Some(objection) = &found.objection { (Gap::Failed(objection.clone())) }
        @if found.objection.is_some() || CONSENTS.iter().any(|(key, _)| !here.get(key).is_empty()) { (consents(&subject)) }
        (remarks("Notes", &found.notes))
        (list.show(here, true))
        @if changing == 0 && found.objection.is_none() {
            (empty("There is nothing to roll back", html! { p { "The members are as that revision has them." } }))
        } @else if !is_stale && found.objection.is_none() {
            div id={ "decide-" (found.id) } class="decide" {
                p { (plan::effect(changing, list.destructive())) " If anything in it changes first, nothing is applied." }
                form method="post" action=(own) { button class=(if list.destructive() > 0 { "danger" } else { "primary" }) { "Roll back to #" (number) } }
            }
        }
    };
    visit.show(Page { address: Some(here.clone()), ..subject.page("history", "Roll back", body).await })
}

fn consents(subject: &Subject) -> Markup {
    let here = &subject.visit.here;
    html! {
        form id="consents" class="card" action=(here.path()) {
            (here.hidden(&["to", "cluster", "plain"]))
            fieldset {
                legend { "Allow this rollback to" }
                @for (key, words) in CONSENTS { label { input type="checkbox" name=(key) value="true" checked[here.get(key) == "true"]; " " (words) } }
            }
            button { "Plan again" }
        }
    }
}

pub async fn start(mut visit: Visit, Path(names): Path<(String, String)>) -> Response {
    visit.wait_again(Some(STARTING));
    let subject = Subject::find(&visit, names).await;
    let (asked, feeds) = (request(&subject), &visit.session.feeds);
    let source = || AtRevision::new(asked.clone(), subject.info());
    let found = visit.read(source()).await.ok();
    let Some(found) = found.filter(|found| found.id == visit.here.get("id") && found.objection.is_none()) else {
        return visit.here.redirect();
    };
    let request = RollbackRequest {
        set: asked.set.clone(),
        revision: found.revision.number,
        options: asked.options.clone(),
        plan: Some(found.saved.clone()),
        wait: true,
        health_checks: subject.declared.iter().flat_map(|it| it.health_checks.clone()).collect(),
        ..RollbackRequest::default()
    };
    let record = run::start(&visit.session, request);
    let begun = visit.follow(&record, |run| run.total.is_some() || run.end.is_some()).await;
    feeds.forget(&source());
    match begun.ok().and_then(|run| run.end.clone()) {
        Some(Err(error)) if error.reason() == Reason::StalePlan => visit.here.redirect(),
        _ => subject.home.below("run").with("id", record.id).redirect(),
    }
}
