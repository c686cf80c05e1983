//! The Cluster API clusters that the person may see, by verdict.

use std::sync::Arc;

use axum::response::Response;
use capstan_api::{
    Reason,
    access::v1::{FindNamespacesResponse, Subject},
    inspect::v1::{ClusterStatus, Verdict, WatchClusterRequest},
};
use itertools::Itertools;
use maud::{Markup, html};

use super::cluster::ready;
use crate::{
    parts::{
        Address, Gap, filters,
        frame::{Page, Section},
        mark::Mark,
        notice::empty,
        paging, text,
    },
    sources::{Clusters, everywhere, scope},
    visit::{Reading, Visit},
};

const PAGE: usize = 100;
const VERDICTS: [Verdict; 6] =
    [Verdict::Failed, Verdict::Degraded, Verdict::Progressing, Verdict::Deleting, Verdict::Paused, Verdict::Well];

/// What the person may watch of the fleet.
pub struct Fleet {
    pub scope: Reading<FindNamespacesResponse>,
    parts: Vec<Arc<Clusters>>,
    pub gaps: Vec<Gap>,
    is_installed: bool,
}

impl Fleet {
    pub async fn read(visit: &Visit) -> Self {
        let scope = scope(visit, Subject::Clusters).await;
        let read = |namespace: String| {
            visit.read(WatchClusterRequest { all_namespaces: namespace.is_empty(), namespace, ..Default::default() })
        };
        let (parts, mut gaps) = everywhere(visit, &scope, read).await;
        let is_installed = gaps.extract_if(.., |gap| gap.is(Reason::UnknownKind)).count() == 0;
        Self { scope, parts, gaps, is_installed }
    }

    /// Each with its `NAMESPACE/NAME`.
    pub fn clusters(&self) -> impl Iterator<Item = (&str, &ClusterStatus)> {
        self.parts.iter().flat_map(|part| part.iter()).map(|(name, status)| (&**name, &**status))
    }

    /// Why there are no clusters to show, unless a gap says so.
    pub fn absence(&self) -> Markup {
        if !self.is_installed {
            let advice = html! { p { "This page is for a management cluster. " code { "clusterctl init" } " makes one, or start " code { "capstan ui" } " with the " code { "--context" } " of one." } };
            return empty("Cluster API is not installed here", advice);
        }
        html! { @if self.gaps.is_empty() { (empty("There are no clusters that you may see", html! { p { "A Cluster shows here as soon as it is applied." } })) } }
    }
}

pub async fn show(visit: Visit) -> Response {
    let (fleet, here) = (Fleet::read(&visit).await, &visit.here);
    let (search, namespace) = (here.get("q"), here.get("namespace").trim());
    let is_sought = |(name, status): &(&str, &ClusterStatus)| {
        let why = status.root_cause.as_ref().map_or("", |cause| &cause.why);
        (namespace.is_empty() || status.namespace == namespace) && text::matches(search, &[name, status.version(), why])
    };
    let mut rows: Vec<_> = fleet.clusters().filter(is_sought).collect();
    let verdicts: Vec<Mark> = rows.iter().map(|(_, status)| status.verdict().into()).collect();
    rows.retain(|(_, status)| {
        here.get("state").is_empty() || filters::key(status.verdict().into()) == here.get("state")
    });
    rows.sort_by_key(|(name, status)| (Mark::from(status.verdict()), *name));
    let (shown, links) = paging::page(&rows, PAGE, here);
    let body = html! {
        header class="heading" { h1 { "Clusters" } }
        (filters::tiles(here, &VERDICTS.map(Mark::from), &verdicts))
        (filters::search(here, "Search names, versions and causes", Some(fleet.clusters().map(|(_, it)| &*it.namespace).dedup().collect())))
        div id="gaps" {
            @for gap in &fleet.gaps { (gap) }
            @if let Ok(scope) = &fleet.scope { (filters::reach(here, "clusters", scope)) }
        }
        @if !shown.is_empty() {
            table id="clusters" class="list" {
                thead { tr { th { "Cluster" } th { "Verdict" } th { "Version" } th { "Control plane" } th { "Workers" } th { "Created" } } }
                tbody { @for (name, status) in shown { (row(name, status)) } }
            }
            (links)
        } @else if fleet.clusters().next().is_some() {
            (empty("No cluster matches", html! { p { a href="/clusters" { "Clear the search and the filters" } } }))
        } @else {
            (fleet.absence())
        }
    };
    visit.show(Page::new(Section::Clusters, "Clusters", body))
}

fn row(name: &str, status: &ClusterStatus) -> Markup {
    html! {
        tr id={ "cluster-" (name) } {
            th scope="row" {
                a href=(Address::cluster(name)) { span class="dim" { (status.namespace) "/" } (status.cluster) }
                @if let Some(cause) = &status.root_cause { span class="said" { (text::cut(&format!("{} {}: {}", cause.kind, cause.name, cause.why), 240)) } }
            }
            td { (Mark::from(status.verdict())) }
            td { (text::cut(status.version(), 40)) }
            td class="wide" { (ready(status.control_plane)) }
            td { (ready(status.workers)) }
            td class="dim wide" { (text::when(status.create_time)) }
        }
    }
}
