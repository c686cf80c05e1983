//! What is on its way across clusters: the ManifestSets of fleets, and Kubernetes versions.

use std::collections::BTreeMap;

use axum::response::Response;
use capstan_api::inspect::v1::ClusterStatus;
use itertools::Itertools;
use maud::{Markup, html};

use super::{fleet::Fleet, set, sets::manifest_sets};
use crate::{
    parts::{
        Address, filters,
        frame::{Page, Section},
        mark::Mark,
        notice::empty,
        paging, text,
    },
    visit::Visit,
};

const PAGE: usize = 50;
const MOST_VERSIONS: usize = 50;
const MOST_NAMED: usize = 5;

pub async fn show(visit: Visit) -> Response {
    let ((scope, declared, gaps), fleet) = tokio::join!(manifest_sets(&visit), Fleet::read(&visit));
    let fleets = declared.iter().flat_map(|sets| sets.iter()).filter(|(_, it)| !it.cluster_selector.is_empty());
    let fleets: Vec<_> = fleets.sorted_by_key(|(_, it)| Mark::from(it.state())).collect();
    let (shown, links) = paging::page(&fleets, PAGE, &visit.here);
    let body = html! {
        header class="heading" { h1 { "Rollouts" } }
        section id="fleets" {
            h2 { "Sets that go to many clusters" span class="count" { (text::number(fleets.len())) } }
            @for gap in &gaps { (gap) }
            @if let Ok(scope) = &scope { (filters::reach(&visit.here, "ManifestSets", scope)) }
            @for (name, declared) in shown {
                article id={ "rollout-" (&***name) } class="card cause" {
                    header {
                        h3 { a href=(Address::set(name)) { (&***name) } }
                        (text::revision(&declared.attempted_revision))
                        (Mark::from(declared.state()))
                    }
                    (set::bar(declared))
                    @if !declared.halted_by.is_empty() { p { strong { "Halted" } " by a failure in " (text::cut(&declared.halted_by.join(", "), 300)) "." } }
                }
            }
            (links)
            @if shown.is_empty() && gaps.is_empty() {
                (empty("No set goes to a fleet", html! { p { code { "target.clusterSelector" } " in a ManifestSet rolls it out to each cluster that matches." } }))
            }
        }
        section id="versions" {
            h2 { "Kubernetes versions" }
            @for gap in &fleet.gaps { (gap) }
            @if fleet.clusters().next().is_some() { (versions(&fleet)) } @else { (fleet.absence()) }
        }
    };
    visit.show(Page::new(Section::Rollouts, "Rollouts", body))
}

/// How many of a cluster's Machines match their spec, and how many there are.
fn up_to_date(status: &ClusterStatus) -> (i64, i64) {
    let counted =
        [status.control_plane, status.workers].into_iter().flatten().filter_map(|it| it.up_to_date.zip(it.current));
    counted.fold((0, 0), |(done, all), (more_done, more)| (done + i64::from(more_done), all + i64::from(more)))
}

fn versions(fleet: &Fleet) -> Markup {
    let mut by_version = BTreeMap::<_, Vec<_>>::new();
    for (name, status) in fleet.clusters() {
        let numbers: Vec<u64> =
            status.version().split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect();
        by_version.entry((numbers, status.version())).or_default().push((name, up_to_date(status)));
    }
    html! {
        table class="list" {
            thead { tr { th { "Asked for" } th { "Clusters" } th { "Machines that are up to date" } } }
            tbody {
                @for ((_, version), clusters) in by_version.iter().rev().take(MOST_VERSIONS) {
                    @let (done, all) = clusters.iter().fold((0, 0), |(done, all), (_, it)| (done + it.0, all + it.1));
                    @let rolling: Vec<_> = clusters.iter().filter(|(_, (done, all))| done < all).collect();
                    tr {
                        th scope="row" {
                            @if version.is_empty() { "No version" } @else { a href=(Address::top("/clusters").with("q", version)) { (text::cut(version, 40)) } }
                            @if !rolling.is_empty() {
                                span class="said" {
                                    "Rolling: "
                                    @for (name, (done, all)) in rolling.iter().take(MOST_NAMED) { a href=(Address::cluster(name)) { (name) } " (" (done) " of " (all) ") " }
                                    @if rolling.len() > MOST_NAMED { "and " (rolling.len() - MOST_NAMED) " more" }
                                }
                            }
                        }
                        td { (text::count(clusters.len(), "cluster")) }
                        td { div class="headway" { progress max=(all.max(1)) value=(done) aria-label="Machines that are up to date" {} p { (done) " of " (all) } } }
                    }
                }
            }
        }
    }
}
