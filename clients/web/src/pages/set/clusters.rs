//! The rollout of one ManifestSet across clusters.

use capstan_api::control::v1::{ClusterRound, ManifestSet};
use itertools::Itertools;
use maud::{Markup, html};

use super::subject::Subject;
use crate::parts::{
    Address,
    mark::{Mark, Tone},
    notice::{empty, notice},
    paging, text,
};

const PAGE: usize = 100;

fn mark(round: &ClusterRound) -> Mark {
    match &*round.outcome {
        "Done" => Mark(Tone::Good, "Done"),
        "Planned" => Mark(Tone::Ask, "Planned"),
        "Failed" => Mark(Tone::Bad, "Failed"),
        _ => Mark(Tone::Paused, "Skipped"),
    }
}

/// How far it has come.
pub fn bar(declared: &ManifestSet) -> Markup {
    let counts: Vec<_> = declared.clusters.iter().map(mark).sorted().dedup_with_count().collect();
    let done = declared.clusters.iter().filter(|round| mark(round).0 == Tone::Good).count();
    html! {
        div class="headway" {
            progress max=(declared.clusters.len().max(1)) value=(done) aria-label="Clusters that are done" {}
            p { @for (count, mark) in counts { span { (count) " " (mark) } " " } }
        }
    }
}

pub fn show(subject: &Subject, declared: &ManifestSet) -> Markup {
    let rounds: Vec<_> = declared.clusters.iter().sorted_by_key(|round| mark(round)).collect();
    let (shown, links) = paging::page(&rounds, PAGE, &subject.visit.here);
    html! {
        section id="rollout" {
            h2 { "Rollout" span class="count" { (rounds.len()) } }
            @if !declared.halted_by.is_empty() {
                (notice(Tone::Warn, "The rollout has halted", html! {
                    p { "A change failed in " (text::cut(&declared.halted_by.join(", "), 1000)) ". No other cluster gets one until it succeeds there." }
                }))
            }
            @if shown.is_empty() {
                (empty("No cluster has had a round", html! { p { "Give a Cluster of this namespace labels that match the selector." } }))
            } @else {
                (bar(declared))
                table class="list" {
                    thead { tr { th { "Cluster" } th { "Last round" } th { "More" } } }
                    tbody {
                        @for round in shown {
                            tr id={ "round-" (round.cluster) } {
                                th scope="row" {
                                    a href=(subject.home.with("cluster", &round.cluster)) { (round.cluster) }
                                    @if !round.message.is_empty() { span class="said" { (text::cut(&round.message, 400)) } }
                                }
                                td { (mark(round)) }
                                td { a href=(Address::cluster(&round.cluster)) { "Its Machines" } }
                            }
                        }
                    }
                }
                (links)
            }
        }
    }
}
