//! All sets that the person may see, the troubled first.

use std::{collections::BTreeMap, sync::Arc};

use axum::response::Response;
use capstan_api::{
    access::v1::{FindNamespacesResponse, Subject},
    apply::v1::{Health, SetInfo},
    control::v1::{ManifestSet, State, WatchManifestSetsRequest},
    live::v1::WatchSetsRequest,
};
use itertools::Itertools;
use maud::{Markup, html};

use crate::{
    parts::{
        Address, Gap, filters,
        frame::{Page, Section},
        mark::{Mark, Tone},
        notice::empty,
        paging, text,
    },
    sources::{ManifestSets, Sets, everywhere, scope},
    visit::{Reading, Visit},
};

const PAGE: usize = 100;
const FAILING: Mark = Mark(Tone::Bad, "Failing");
const WAITING: Mark = Mark(Tone::Ask, "Awaits approval");
const PROGRESSING: Mark = Mark(Tone::Busy, "Progressing");
const SUSPENDED: Mark = Mark(Tone::Paused, "Suspended");
const SETTLED: Mark = Mark(Tone::Good, "Settled");
const CHECKING: Mark = Mark(Tone::Idle, "Checking");

/// A set, the ManifestSet of its name, or both.
#[derive(Default)]
struct Row<'a> {
    name: &'a str,
    set: Option<&'a SetInfo>,
    declared: Option<&'a ManifestSet>,
}

/// The ManifestSets that the person may watch, with where that is and what could not be read.
pub async fn manifest_sets(visit: &Visit) -> (Reading<FindNamespacesResponse>, Vec<Arc<ManifestSets>>, Vec<Gap>) {
    let scope = scope(visit, Subject::ManifestSets).await;
    let read = |namespace| visit.read(WatchManifestSetsRequest { namespace, name: String::new() });
    let (found, gaps) = everywhere(visit, &scope, read).await;
    (scope, found, gaps)
}

/// Likewise the sets, after a short wait for the health of all.
pub async fn inventories(visit: &Visit) -> (Reading<FindNamespacesResponse>, Vec<Arc<Sets>>, Vec<Gap>) {
    let scope = scope(visit, Subject::Sets).await;
    let is_judged = |sets: &Sets| sets.values().all(|set| set.health() != Health::Unspecified);
    let (found, gaps) =
        everywhere(visit, &scope, |namespace| visit.read_until(WatchSetsRequest { namespace }, is_judged)).await;
    (scope, found, gaps)
}

pub async fn show(visit: Visit) -> Response {
    let (visit, here) = (&visit, &visit.here);
    let ((of_sets, sets, gaps), (of_declared, declared, more_gaps)) =
        tokio::join!(inventories(visit), manifest_sets(visit));
    let gaps: Vec<_> = gaps.into_iter().chain(more_gaps).dedup().collect();

    // A ManifestSet that is applied elsewhere has nothing to do with a set of its name in this cluster.
    let mut all = BTreeMap::<(&str, bool), Row>::new();
    for (name, set) in sets.iter().flat_map(|sets| sets.iter()) {
        all.insert((name, false), Row { name, set: Some(set), declared: None });
    }
    for (name, declared) in declared.iter().flat_map(|sets| sets.iter()) {
        let row = all.entry((name, super::set::is_elsewhere(declared))).or_default();
        (row.name, row.declared) = (name, Some(&**declared));
    }
    let namespaces = all.values().map(Row::namespace).dedup().collect();
    let (search, namespace) = (here.get("q"), here.get("namespace").trim());
    let is_sought = |row: &&Row| {
        (namespace.is_empty() || row.namespace() == namespace)
            && text::matches(search, &[row.name, row.message(), row.revision()])
    };
    let mut rows: Vec<_> = all.values().filter(is_sought).collect();
    let standings: Vec<_> = rows.iter().map(|row| row.standing()).collect();
    rows.retain(|row| here.get("state").is_empty() || filters::key(row.standing()) == here.get("state"));
    rows.sort_by_key(|row| row.standing());
    let (shown, links) = paging::page(&rows, PAGE, here);
    let may_see_none = [&of_sets, &of_declared]
        .iter()
        .all(|it| it.as_ref().is_ok_and(|it| !it.everywhere && it.namespaces.is_empty()));

    let body = html! {
        header class="heading" { h1 { "Sets" } }
        (filters::tiles(here, &[FAILING, WAITING, PROGRESSING, SUSPENDED, SETTLED], &standings))
        (filters::search(here, "Search names, revisions and messages", Some(namespaces)))
        div id="gaps" {
            @for gap in &gaps { (gap) }
            @if let Ok(scope) = &of_sets { (filters::reach(here, "sets and their health", scope)) }
            @if let Ok(scope) = &of_declared { (filters::reach(here, "ManifestSets", scope)) }
        }
        @if !shown.is_empty() {
            table id="sets" class="list" {
                thead { tr { th { "Set" } th { "Health" } th { "Delivery" } th { "Revision" } th class="figure" { "Members" } th { "Changed" } th { "Created" } } }
                tbody { @for row in shown { (row.show(all.contains_key(&(row.name, true)))) } }
            }
            (links)
        } @else if !all.is_empty() {
            (empty("No set matches", html! { p { a href="/" { "Clear the search and the filters" } } }))
        } @else if may_see_none {
            (empty("There is nothing that you may see yet", html! { p { "Name your namespace above, or ask for one of those rights." } }))
        } @else if gaps.is_empty() {
            (empty("There are no sets yet", html! { p { code { "capstan apply SOURCE --set NAME" } " makes one, and so does a ManifestSet." } }))
        }
    };
    visit.show(Page::new(Section::Sets, "Sets", body))
}

impl Row<'_> {
    fn namespace(&self) -> &str {
        self.name.split_once('/').unwrap_or_default().0
    }

    fn marks(&self) -> (Option<Mark>, Option<Mark>) {
        (self.set.map(|set| set.health().into()), self.declared.map(|it| it.state().into()))
    }

    /// The worse of its health and its delivery.
    fn standing(&self) -> Mark {
        let (health, delivery) = self.marks();
        match health.into_iter().chain(delivery).map(|mark| mark.0).min() {
            Some(Tone::Bad | Tone::Warn) => FAILING,
            Some(Tone::Ask) => WAITING,
            Some(Tone::Busy) => PROGRESSING,
            Some(Tone::Paused) => SUSPENDED,
            _ if self.set.is_some_and(|set| set.health() == Health::Unspecified) => CHECKING,
            _ => SETTLED,
        }
    }

    fn message(&self) -> &str {
        let of_members = self.set.filter(|set| Mark::from(set.health()).0.is_unsettled()).map(|set| &*set.message);
        match self.declared {
            Some(it) if it.state() == State::Failed => &it.message,
            Some(it) if it.state() == State::Progressing => of_members.unwrap_or(&it.message),
            _ => of_members.unwrap_or_default(),
        }
    }

    fn revision(&self) -> &str {
        let applied = self.set.and_then(|set| set.revision.as_ref()).map(|revision| &*revision.source_revision);
        applied.or(self.declared.map(|it| &*it.applied_revision)).unwrap_or_default()
    }

    /// `has_namesake` says that a ManifestSet of this name is applied elsewhere.
    fn show(&self, has_namesake: bool) -> Markup {
        let ((health, delivery), (namespace, name)) = (self.marks(), self.name.split_once('/').unwrap_or_default());
        let is_plain = has_namesake && self.set.is_some();
        let address = Address::set(self.name).with("plain", if is_plain { "true" } else { "" });
        let revision = self.set.and_then(|set| set.revision.as_ref());
        let members = self.set.map(|set| set.members).or(self.declared.map(|it| it.objects)).unwrap_or_default();
        html! {
            tr id={ "set-" (self.name) @if is_plain { "/" } } {
                th scope="row" {
                    a href=(address) { span class="dim" { (namespace) "/" } (name) }
                    @if !self.message().is_empty() { span class="said" { (text::cut(self.message(), 200)) } }
                }
                td {
                    @match (health, self.declared) {
                        (Some(health), _) => (health),
                        (_, Some(it)) if !it.cluster_selector.is_empty() => span class="dim" { "in " (text::count(it.clusters.len(), "cluster")) },
                        (_, Some(it)) if !it.cluster.is_empty() => span class="dim" { "in " (it.cluster) },
                        _ => {},
                    }
                }
                td {
                    @match delivery {
                        Some(mark) if mark.0 == Tone::Ask => a href=(address.below("plan")) { (mark) },
                        Some(mark) => (mark),
                        None => {},
                    }
                }
                td { @if let Some(revision) = revision { "#" (revision.number) " " } (text::revision(self.revision())) }
                td class="figure wide" { (text::number(members as usize)) }
                td class="dim" { (text::when(revision.and_then(|it| it.start_time))) }
                td class="dim wide" { (text::when(self.declared.and_then(|it| it.create_time).or(self.set.and_then(|it| it.create_time)))) }
            }
        }
    }
}
