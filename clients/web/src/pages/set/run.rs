//! A rollback as it goes on. It does not depend on the page: closing that stops nothing.

use std::{collections::BTreeMap, sync::Arc};

use axum::{extract::Path, response::Response};
use capstan_api::{
    Result,
    apply::v1::{Activity, Event, Outcome, event::Kind},
    history::v1::RollbackRequest,
    plan::v1::Action,
    reply::Reader,
};
use itertools::Itertools;
use maud::{Markup, html};

use super::{causes, subject::Subject};
use crate::{
    parts::{
        Gap,
        mark::{Mark, Tone},
        notice::{empty, notice, remarks},
        paging, text,
    },
    session::{Feed, Session},
    visit::Visit,
};

const PAGE: usize = 100;

#[derive(Clone, Default)]
pub struct Run {
    revision: u32,
    /// How many changes it is to make, once its plan has been found to hold.
    pub total: Option<u32>,
    /// How each object stands, and why, by its name.
    objects: BTreeMap<Arc<str>, (Outcome, Arc<str>)>,
    remarks: Vec<String>,
    pub end: Option<Result<()>>,
}

/// Whether an action changes the cluster.
pub fn is_work(action: Action) -> bool {
    matches!(action, Action::Create | Action::Update | Action::Recreate | Action::Delete)
}

pub fn start(session: &Session, request: RollbackRequest) -> Arc<Feed<Run>> {
    let (record, api) = (session.feeds.record::<Run>(), session.api.clone());
    let (feed, mut run) = (record.clone(), Run { revision: request.revision, ..Run::default() });
    tokio::spawn(async move {
        let following = async {
            let mut reply = Reader::new(api.history().rollback(api.call.request(request)).await)?;
            while let Some(part) = reply.next().await? {
                part.events.into_iter().for_each(|event| run.take(event));
                feed.publish(run.clone());
            }
            Ok(())
        };
        let end = Some(following.await);
        feed.publish(Run { end, ..run });
    });
    record
}

impl Run {
    fn take(&mut self, event: Event) {
        match event.kind {
            Some(Kind::Plan(plan)) => self.total = Some(plan.create + plan.update + plan.recreate + plan.delete),
            Some(Kind::Progress(progress)) => {
                match progress.object.as_ref().filter(|_| progress.activity() != Activity::Warning) {
                    Some(object) => {
                        _ = self
                            .objects
                            .insert(object.to_string().into(), (Outcome::Unspecified, progress.message.into()))
                    }
                    None => self.remarks.push(progress.message),
                }
            }
            Some(Kind::Result(result)) => {
                let name = result.object.clone().unwrap_or_default().to_string();
                match result.outcome() {
                    Outcome::Done if !is_work(result.action()) => self.objects.remove(&*name),
                    outcome => self.objects.insert(name.into(), (outcome, result.message.into())),
                };
            }
            _ => {}
        }
    }

    fn show(&self, visit: &Visit) -> Markup {
        let objects: Vec<_> = self.objects.iter().sorted_by_key(|(_, (outcome, _))| Mark::from(*outcome)).collect();
        let done = objects.iter().filter(|(_, (outcome, _))| *outcome == Outcome::Done).count();
        let ((shown, links), total) =
            (paging::page(&objects, PAGE, &visit.here), self.total.unwrap_or_default() as usize);
        html! {
            div id="news" role="status" {
                @match &self.end {
                    None => (notice(Tone::Busy, &format!("Rolling back to #{}", self.revision), html! { p { "It goes on if you leave this page." } })),
                    Some(Ok(())) => (notice(Tone::Good, &format!("Rolled back to #{}", self.revision), html! {})),
                    Some(Err(error)) => { h2 { "The rollback failed" } (Gap::Failed(error.clone())) },
                }
            }
            div id="headway" class="headway" {
                progress max=(total.max(1)) value=(done) aria-label="Changes that are done" {}
                p { (text::number(done)) " of " (text::count(total, "change")) " done" }
            }
            (remarks("On the way", &self.remarks))
            @if !shown.is_empty() {
                table id="results" class="list" {
                    thead { tr { th { "Object" } th { "Outcome" } } }
                    tbody {
                        @for (name, (outcome, message)) in shown {
                            tr id={ "result-" (&***name) } {
                                th scope="row" { (&***name) span class="said" { (text::cut(message, 400)) } }
                                td { (Mark::from(*outcome)) }
                            }
                        }
                    }
                }
                (links)
            }
        }
    }
}

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let subject = Subject::find(&visit, names).await;
    let body = match visit.session.feeds.recorded::<Run>(visit.here.number("id")) {
        None => empty(
            "This run is no longer on record",
            html! { p { a href=(subject.home.below("history")) { "The history" } " says how it ended." } },
        ),
        Some(record) => match visit.follow(&record, |_| true).await {
            Ok(run) => html! { (run.show(&visit)) (causes::show(&subject).await) },
            Err(gap) => html! { (gap) },
        },
    };
    subject.show("history", "Rollback", body).await
}
