//! A set's revisions, and what differs between any two.

use axum::{extract::Path, response::Response};
use capstan_api::{
    access::v1::Deed,
    apply::v1::Revision,
    history::v1::{CompareRevisionsRequest, ListRevisionsRequest},
};
use itertools::Itertools;
use maud::{Markup, html};

use super::subject::Subject;
use crate::{
    parts::{
        changes::List,
        mark::Mark,
        notice::{empty, lacking, remarks},
        text,
    },
    sources::AtRevision,
    visit::Visit,
};

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let (subject, here) = (Subject::find(&visit, names).await, &visit.here);
    if let Some(stand_in) = subject.without_members() {
        return subject.show("history", "History", stand_in).await;
    }
    let (set, cluster, namespace) = (subject.set.clone(), subject.cluster.clone(), String::new());
    let listing = ListRevisionsRequest { set: set.clone(), cluster: cluster.clone(), namespace: namespace.clone() };
    let (history, may) =
        tokio::join!(visit.read(AtRevision::new(listing, subject.info())), subject.may(Deed::RollBack));
    let revisions = match &history {
        Err(gap) => return subject.show("history", "History", html! { (gap) }).await,
        Ok(history) if history.revisions.is_empty() => {
            let advice = html! { p { "Its next apply stores one, unless its history limit is 0." } };
            return subject.show("history", "History", empty("It has no revisions", advice)).await;
        }
        Ok(history) => &history.revisions,
    };
    let (from_revision, to_revision) = (here.number("from"), here.number("to"));
    let mut comparison = html! {};
    let stored: Vec<_> = revisions.iter().rev().filter(|it| it.restorable).map(|it| it.number).collect();
    let mut between = (stored.get(1).copied().unwrap_or_default(), stored.first().copied().unwrap_or_default());
    if to_revision > 0 {
        let request = CompareRevisionsRequest { set, namespace, cluster, from_revision, to_revision };
        comparison = match visit.read(AtRevision::new(request, None)).await {
            Err(gap) => html! { (gap) },
            Ok(found) => {
                let list = List::of(&found.changes);
                if let Some(part) = list.part(here) {
                    return part;
                }
                between = found.between;
                html! {
                    h2 { @if between.0 > 0 { "From #" (between.0) } @else { "From nothing" } " to #" (between.1) }
                    (list.totals())
                    (remarks("Notes", &found.notes))
                    @if list.is_empty() { (empty("They are the same", html! { p { "Choose two others above." } })) }
                    (list.show(here, false))
                }
            }
        };
    }
    let choice = |name: &str, label: &str, chosen: u32| {
        html! { label { (label) " " select id=(name) name=(name) { @for number in &stored { option value=(number) selected[*number == chosen] { "#" (number) } } } } }
    };
    let (present, may_roll_back) =
        (revisions.last().map_or(0, |it| it.number), may.as_ref().is_ok_and(|may| may.allowed));
    let body = html! {
        div class="beside" {
            h2 { "Revisions" span class="count" { (revisions.len()) } }
            @if stored.len() > 1 {
                form id="compare" class="search" action={ (here.path()) "#comparison" } {
                    (here.hidden(&["cluster", "plain"]))
                    (choice("from", "From", between.0)) (choice("to", "to", between.1))
                    button { "Compare" }
                }
            }
        }
        @if let Some(may) = may.as_ref().ok().filter(|may| !may.allowed) { (lacking("roll back", &may.missing)) }
        table id="revisions" class="list" {
            thead { tr { th { "Revision" } th { "Outcome" } th { "Source" } th { "Did" } th { "When" } th { "More" } } }
            tbody { @for revision in revisions.iter().rev() { (row(&subject, revision, revision.number == present, may_roll_back)) } }
        }
        section id="comparison" { (comparison) }
    };
    subject.show("history", "History", body).await
}

fn row(subject: &Subject, revision: &Revision, is_present: bool, may_roll_back: bool) -> Markup {
    let (counts, number) = (revision.counts.unwrap_or_default(), revision.number);
    let deeds = [
        (counts.created, "created"),
        (counts.updated, "updated"),
        (counts.deleted, "deleted"),
        (counts.failed, "failed"),
    ];
    html! {
        tr id={ "revision-" (number) } {
            th scope="row" {
                "#" (number)
                @if is_present { " " span class="count" { "present" } }
                @if revision.rollback_to > 0 { span class="said" { @if revision.automatic { "automatic " } "rollback to #" (revision.rollback_to) } }
                @if !revision.message.is_empty() { span class="said" { (text::cut(&revision.message, 300)) } }
            }
            td { (Mark::from(revision.outcome())) }
            td { (text::revision(&revision.source_revision)) }
            td { (deeds.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).join(", ")) }
            td class="dim" { (text::when(revision.start_time)) span class="said" { (text::cut(&revision.caller, 100)) } }
            td class="links" {
                @if revision.restorable {
                    a href={ (subject.home.below("history").with("to", number)) "#comparison" } { "Changes" span class="unseen" { " of #" (number) } }
                    @if may_roll_back && !is_present {
                        " " a href=(subject.home.below("rollback").with("to", number)) { "Roll back" span class="unseen" { " to #" (number) } "…" }
                    }
                }
            }
        }
    }
}
