//! Scaling: first a dry run, then the change, which holds only if the replicas are still those that were shown.

use axum::{extract::Path, response::Response};
use capstan_api::{
    Error,
    apply::v1::{ScaleRequest, ScaleResponse},
    inspect::v1::Object,
};
use maud::{Markup, html};

use super::subject::Subject;
use crate::{
    parts::{
        Address, Gap,
        mark::Tone,
        notice::{lacking, notice},
        text,
    },
    visit::Visit,
};

async fn scale(visit: &Visit, namespace: &str, dry_run: bool) -> Result<ScaleResponse, Error> {
    let here = &visit.here;
    let request = ScaleRequest {
        kind: here.get("kind").into(),
        namespace: namespace.into(),
        name: here.get("name").into(),
        replicas: here.get("to").parse().ok(),
        current_replicas: here.get("from").parse().ok(),
        dry_run,
    };
    Ok(visit.api().apply().scale(visit.api().briefly().request(request)).await?.into_inner())
}

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let (subject, here) = match Subject::find(&visit, names).await {
        Ok(subject) => (subject, &visit.here),
        Err(page) => return *page,
    };
    let object = match subject.named() {
        Ok(object) => object,
        Err(absence) => return subject.show("No such object", absence),
    };
    match subject.may_scale(object).await {
        Ok(may) if may.allowed => {}
        Ok(may) => return subject.show("Scale", lacking("scale it", &may.missing)),
        Err(gap) => return subject.show("Scale", html! { (gap) }),
    }
    let (limits, now) = (object.scaling.unwrap_or_default(), object.replicas.and_then(|it| it.desired));
    let trial = match here.get("to") {
        "" => html! {},
        _ => scale(&visit, &object.namespace, true)
            .await
            .map_or_else(|error| html! { (Gap::Failed(error)) }, |trial| effect(here, object, &trial)),
    };
    let body = html! {
        section class="card confirm" {
            h2 { "Scale " (object.kind) " " (object.name) }
            form id="replicas" class="search" action=(here.path()) {
                (here.hidden(&["kind", "name"]))
                @if let Some(now) = now { input type="hidden" name="from" value=(now); }
                label {
                    "Replicas "
                    input id="to" type="number" name="to" required min=(limits.min()) max=[limits.max] step=(if limits.odd_only() { 2 } else { 1 })
                        value=[here.get("to").parse().ok().or(now)];
                }
                button { "Show the effect" }
                a class="button" href=(subject.address_of(&object.kind, &object.name)) { "Cancel" }
            }
            div id="effect" role="status" { (trial) }
        }
    };
    subject.show("Scale", body)
}

fn effect(here: &Address, object: &Object, trial: &ScaleResponse) -> Markup {
    let (from, to) = (trial.previous_replicas(), trial.replicas());
    let machines = text::count(from.abs_diff(to) as usize, "Machine");
    let (tone, title) = match to.cmp(&from) {
        std::cmp::Ordering::Less => {
            (Tone::Warn, format!("From {from} to {to}: {machines} will be drained and deleted"))
        }
        std::cmp::Ordering::Equal => return notice(Tone::Idle, &format!("It has {to} already"), html! {}),
        std::cmp::Ordering::Greater => (Tone::Busy, format!("From {from} to {to}: {machines} will be made")),
    };
    let order = object.rollout.as_ref().and_then(|it| it.deletion_order.as_ref()).filter(|_| to < from);
    let bound = here.with("from", trial.previous_replicas.map(|it| it.to_string()).unwrap_or_default());
    html! {
        (notice(tone, &title, html! {
            @if let Some(order) = order { p { "Its order of deletion is " (text::cut(order, 40)) "." } }
            @for warning in &trial.warnings { p class="said" { "Note that " (text::cut(warning, 1000)) "." } }
        }))
        form method="post" action=(bound) { button class=(if to < from { "danger" } else { "primary" }) { "Scale to " (to) } }
    }
}

pub async fn act(visit: Visit, Path((namespace, name)): Path<(String, String)>) -> Response {
    let object = Address::cluster(&format!("{namespace}/{name}")).below("object");
    match scale(&visit, &namespace, false).await {
        Ok(_) => object.with("kind", visit.here.get("kind")).with("name", visit.here.get("name")).redirect(),
        Err(error) => visit.refuse(error, &visit.here.with("from", "")),
    }
}
