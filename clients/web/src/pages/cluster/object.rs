//! One object of a cluster: its replicas, versions, remediation and conditions.

use axum::{extract::Path, response::Response};
use capstan_api::inspect::v1::{Condition, Object, Polarity, ScaledBy};
use maud::{Markup, Render, html};

use super::{figures, subject::Subject, tree};
use crate::{
    parts::{
        mark::{Mark, Tone},
        notice::{lacking, notice},
        text,
    },
    visit::Visit,
};

const MOST_CONDITIONS: usize = 40;

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let subject = match Subject::find(&visit, names).await {
        Ok(subject) => subject,
        Err(page) => return *page,
    };
    let object = match subject.named() {
        Ok(object) => object,
        Err(absence) => return subject.show("No such object", absence),
    };
    let is_below =
        |other: &&Object| other.parent.as_ref().is_some_and(|it| it.kind == object.kind && it.name == object.name);
    let (children, scaling) =
        (subject.status.objects.iter().filter(is_below).collect::<Vec<_>>(), scaling(&subject, object).await);
    let conditions = if object.conditions.is_empty() { &object.legacy_conditions } else { &object.conditions };
    let body = html! {
        header class="heading" {
            h2 { span class="kind" { (object.kind) } " " (object.name) }
            (Mark::from(object.verdict()))
            div id="actions" class="actions" { (scaling) }
        }
        div id="news" {
            @if !object.why().is_empty() { p class="said" { (text::cut(object.why(), 4000)) } }
            @if let Some(failure) = &object.failure {
                (notice(Tone::Bad, "Its controller has given up", html! { p class="said" { (text::cut(failure.reason(), 200)) " " (text::cut(failure.message(), 2000)) } }))
            }
        }
        div class="cards" {
            (group("Replicas", replicas(object)))
            (group("Versions and rollout", versions(object)))
            (group("Remediation", remediation(object)))
            (group("Place", vec![
                ("Below", html! { @if let Some(it) = &object.parent { a href=(subject.address_of(&it.kind, &it.name)) { (it.kind) " " (it.name) } } }),
                ("Phase", value(&object.phase)),
                ("Node", value(&object.node)),
                ("Certificates expire", figures::expiry(object.certificates_expire_time)),
                ("Created", text::when(object.create_time)),
                ("Deletion began", text::when(object.delete_time)),
            ]))
        }
        @if !conditions.is_empty() {
            section id="conditions" {
                h3 { "Conditions" }
                table class="list" {
                    thead { tr { th { "Type" } th { "Status" } th { "Reason" } th { "Since" } } }
                    tbody { @for it in conditions.iter().take(MOST_CONDITIONS) { (condition(it)) } }
                }
            }
        }
        @if !children.is_empty() {
            section id="below" { h3 { "Below it" span class="count" { (text::number(children.len())) } } (tree::show(&subject, children, false)) }
        }
    };
    subject.show(&format!("{} {}", object.kind, object.name), body)
}

async fn scaling(subject: &Subject<'_>, object: &Object) -> Markup {
    let Some(scaling) = object.scaling else { return html! {} };
    let by = |who: &str| html! { p class="lacking" { (who) " sets its replicas." } };
    match scaling.scaled_by() {
        ScaledBy::Topology => by("The Cluster's topology"),
        ScaledBy::Autoscaler => by("An autoscaler"),
        ScaledBy::Owner => by("Its MachineDeployment"),
        ScaledBy::Unspecified if !scaling.allowed() => html! {},
        ScaledBy::Unspecified => match subject.may_scale(object).await {
            Ok(may) if may.allowed => {
                let address = subject.home.below("scale").with("kind", &object.kind).with("name", &object.name);
                html! { a class="button" href=(address) { "Scale…" } }
            }
            Ok(may) => lacking("scale it", &may.missing),
            Err(_) => html! {},
        },
    }
}

fn value(value: &Option<impl ToString>) -> Markup {
    value.as_ref().map_or_else(|| html! {}, |value| text::cut(&value.to_string(), 260).render())
}

fn group(title: &str, facts: Vec<(&str, Markup)>) -> Markup {
    html! { @if facts.iter().any(|(_, value)| !value.0.is_empty()) { section class="card" { h3 { (title) } (text::facts(facts)) } } }
}

fn replicas(object: &Object) -> Vec<(&'static str, Markup)> {
    let it = object.replicas.unwrap_or_default();
    let counts = [
        ("Desired", it.desired),
        ("Current", it.current),
        ("Ready", it.ready),
        ("Available", it.available),
        ("Up to date", it.up_to_date),
    ];
    counts.into_iter().map(|(name, count)| (name, value(&count))).collect()
}

fn versions(object: &Object) -> Vec<(&'static str, Markup)> {
    let rollout = object.rollout.clone().unwrap_or_default();
    vec![
        ("Asked for", value(&object.version)),
        ("Running", value(&object.current_version)),
        ("Strategy", value(&rollout.strategy)),
        ("Surge", value(&rollout.max_surge)),
        ("May be unavailable", value(&rollout.max_unavailable)),
        ("Rollout", value(&object.rollout_paused().then_some("paused"))),
        (
            "Renews certificates",
            value(&rollout.certificates_expiry_days.map(|days| format!("{days} days before expiry"))),
        ),
    ]
}

fn remediation(object: &Object) -> Vec<(&'static str, Markup)> {
    let (rules, check) = (object.remediation.clone().unwrap_or_default(), object.health_check.unwrap_or_default());
    let last = object.last_remediation.clone().unwrap_or_default();
    vec![
        ("Last replaced", html! { @if last.machine.is_some() { (value(&last.machine)) " " (text::when(last.time)) } }),
        ("Retries", value(&last.retry_count)),
        ("Retries at most", value(&rules.max_retry)),
        ("At once", value(&rules.max_in_flight)),
        ("Machines checked", value(&check.expected_machines)),
        ("Healthy", value(&check.current_healthy)),
        ("Remediations left", value(&check.remediations_allowed)),
        ("Stops past", value(&rules.max_unhealthy.or(rules.unhealthy_range))),
    ]
}

fn condition(condition: &Condition) -> Markup {
    let is_negative = condition.polarity() == Polarity::Negative;
    let mark = match &*condition.status {
        "True" if is_negative => Mark(Tone::Busy, "True"),
        "True" => Mark(Tone::Good, "True"),
        "False" if is_negative => Mark(Tone::Idle, "False"),
        "False" => Mark(Tone::Bad, "False"),
        _ => Mark(Tone::Warn, "Unknown"),
    };
    html! {
        tr {
            th scope="row" { (text::cut(&condition.r#type, 320)) @if !condition.message().is_empty() { span class="said" { (text::cut(condition.message(), 1000)) } } }
            td { (mark) }
            td { (text::cut(condition.reason(), 100)) }
            td class="dim" { (text::when(condition.last_transition_time)) }
        }
    }
}
