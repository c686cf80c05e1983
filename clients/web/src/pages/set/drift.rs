//! How a set's members differ from what was applied.

use axum::{extract::Path, response::Response};
use capstan_api::live::v1::WatchDriftRequest;
use maud::html;

use super::subject::Subject;
use crate::{
    parts::{
        changes::List,
        notice::{empty, remarks},
        text,
    },
    visit::Visit,
};

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let subject = Subject::find(&visit, names).await;
    if let Some(stand_in) = subject.without_members() {
        return subject.show("drift", "Drift", stand_in).await;
    }
    let body = match visit.read(WatchDriftRequest { set: subject.set.clone(), cluster: subject.cluster.clone() }).await
    {
        Err(gap) => html! { (gap) },
        Ok(drift) => {
            let (list, revision) = (List::of(&drift.changes), drift.between.0);
            if let Some(part) = list.part(&visit.here) {
                return part;
            }
            html! {
                @if !list.is_empty() {
                    h2 { "Drift from revision #" (revision) span class="count" { (text::number(drift.changes.len())) } }
                    p class="dim" { "Each change leads from what is in the cluster (−) back to what was applied (+). The next apply makes it." }
                    (list.show(&visit.here, false))
                } @else if revision > 0 {
                    (empty("No drift", html! { p { "Each field that Capstan owns is as revision #" (revision) " left it." } }))
                }
                (remarks("Not compared", &drift.notes))
            }
        }
    };
    subject.show("drift", "Drift", body).await
}
