//! A cluster's first page: its root cause, and its objects as a tree.

use axum::{extract::Path, response::Response};
use capstan_api::inspect::v1::RootCause;
use maud::{Markup, html};

use super::{subject::Subject, tree};
use crate::{
    parts::{
        filters,
        mark::Mark,
        notice::{notice, remarks},
        text,
    },
    visit::Visit,
};

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let subject = match Subject::find(&visit, names).await {
        Ok(subject) => subject,
        Err(page) => return *page,
    };
    let (status, search) = (&subject.status, visit.here.get("q"));
    let tops = status.objects.iter().filter(|it| match search {
        "" => it.parent.is_none(),
        _ => text::matches(search, &[&it.kind, &it.name, it.node(), it.version(), it.why()]),
    });
    let body = html! {
        div id="news" {
            @if let Some(cause) = &status.root_cause { (root_cause(&subject, cause)) }
            (remarks("Not all could be read", &status.warnings))
        }
        section id="objects" {
            div class="beside" {
                h2 { "Objects" span class="count" { (text::number(status.objects.len())) } }
                (filters::search(&visit.here, "Search objects and Nodes", None))
            }
            (tree::show(&subject, tops.collect(), search.is_empty()))
        }
    };
    subject.show("", body)
}

fn root_cause(subject: &Subject, cause: &RootCause) -> Markup {
    let body = html! {
        p class="said" { (text::cut(&cause.why, 4000)) }
        ol class="path" aria-label="The path to it" {
            @for step in &cause.path {
                li { a href=(subject.address_of(&step.kind, &step.name)) { span class="kind" { (step.kind) } " " (step.name) } }
            }
        }
        @if cause.since.is_some() { p class="dim" { "It began " (text::when(cause.since)) "." } }
        @if !cause.next.is_empty() { p class="said" { strong { "Next: " } (cause.next) } }
    };
    notice(Mark::from(subject.status.verdict()).0, &format!("Root cause: {} {}", cause.kind, cause.name), body)
}
