//! The set that a page is about, and the head that all its pages have.

use std::sync::Arc;

use axum::response::Response;
use capstan_api::{
    ObjectRef, Reason,
    access::v1::{CheckAccessRequest, CheckAccessResponse, Deed},
    apply::v1::SetInfo,
    control::v1::{ManifestSet, State, WatchManifestSetsRequest},
    live::v1::WatchTreeRequest,
};
use maud::{Markup, html};

use crate::{
    parts::{
        Address, Gap,
        frame::{Page, Section},
        mark::Mark,
        notice::lacking,
        text,
    },
    sources::Tree,
    visit::{Reading, Visit},
};

const MOST_DEPENDENCIES: usize = 20;

/// Whether a ManifestSet is applied to other clusters than its own.
pub fn is_elsewhere(declared: &ManifestSet) -> bool {
    !declared.cluster.is_empty() || !declared.cluster_selector.is_empty()
}

pub struct Subject<'a> {
    pub visit: &'a Visit,
    /// As in the address: `NAMESPACE/NAME`.
    pub name: String,
    /// Its first page.
    pub home: Address,
    /// Its ManifestSet, if it has one.
    pub declared: Option<Arc<ManifestSet>>,
    /// Why it is not known whether it has one.
    pub unknown: Option<Gap>,
    /// The set and the Cluster API Cluster that hold its members, as requests name them.
    pub set: String,
    pub cluster: String,
    /// `None` for a fleet, until one of its clusters is chosen.
    pub tree: Option<Reading<Tree>>,
}

impl<'a> Subject<'a> {
    pub async fn find(visit: &'a Visit, (namespace, name): (String, String)) -> Self {
        let (here, full) = (&visit.here, format!("{namespace}/{name}"));
        let found = match here.get("plain") {
            "" => visit.read(WatchManifestSetsRequest { namespace, name }).await.map(|all| all.get(&*full).cloned()),
            _ => Ok(None),
        };
        let (declared, unknown) = (found.clone().unwrap_or_default(), found.err());
        let (set, cluster, health_checks) = match declared.as_deref() {
            Some(it) if it.cluster_selector.is_empty() => {
                (it.set.clone(), it.cluster.clone(), it.health_checks.clone())
            }
            Some(it) => (it.set.clone(), here.get("cluster").into(), it.health_checks.clone()),
            None => (full.clone(), String::new(), Vec::new()),
        };
        let tree = match declared.as_deref() {
            Some(it) if is_elsewhere(it) && cluster.is_empty() => None,
            None if unknown == Some(Gap::Pending) => Some(Err(Gap::Pending)),
            _ => Some(visit.read(WatchTreeRequest { set: set.clone(), cluster: cluster.clone(), health_checks }).await),
        };
        let home = Address::set(&full).with("cluster", here.get("cluster")).with("plain", here.get("plain"));
        Self { visit, name: full, home, declared, unknown, set, cluster, tree }
    }

    pub fn tree(&self) -> Option<&Tree> {
        self.tree.as_ref()?.as_deref().ok()
    }

    pub fn info(&self) -> Option<&SetInfo> {
        self.tree()?.set.as_ref()
    }

    /// The page of one of its objects.
    pub fn address_of(&self, ObjectRef { api_version, kind, namespace, name }: &ObjectRef) -> Address {
        self.home.below("object").with("api", api_version).with("kind", kind).with("in", namespace).with("name", name)
    }

    /// Whether the person may do `deed` to the ManifestSet, or for a rollback to the set.
    pub async fn may(&self, deed: Deed) -> Reading<CheckAccessResponse> {
        let (name, cluster) =
            if deed == Deed::RollBack { (&self.set, self.cluster.clone()) } else { (&self.name, String::new()) };
        let (namespace, name) = name.split_once('/').unwrap_or_default();
        let object = Some(ObjectRef { namespace: namespace.into(), name: name.into(), ..ObjectRef::default() });
        self.visit.read(CheckAccessRequest { deed: deed.into(), object, cluster }).await
    }

    /// Answers with `body` under the set's head. `tab` is the last part of the address of the tab that it belongs to.
    pub async fn show(&self, tab: &str, title: &str, body: Markup) -> Response {
        self.visit.show(self.page(tab, title, body).await)
    }

    pub async fn page(&self, tab: &str, title: &str, body: Markup) -> Page {
        let (namespace, name) = self.name.split_once('/').unwrap_or_default();
        let waiting = self.declared.as_ref().and_then(|it| it.plan.as_ref()).map(|plan| plan.total);
        let (has_members, is_manual) = (self.tree.is_some(), self.declared.as_ref().is_some_and(|it| it.manual));
        let tabs = [
            ("", "Overview", true),
            ("plan", "Plan", is_manual),
            ("drift", "Drift", has_members),
            ("order", "Order", has_members),
            ("history", "History", has_members),
        ];
        let actions = self.actions().await;
        let document = html! {
            nav class="crumbs" aria-label="Where you are" {
                a href="/" { "Sets" } a href=(Address::top("/").with("namespace", namespace)) { (namespace) }
                @if !self.home.get("cluster").is_empty() { a href=(Address::set(&self.name)) { "All clusters of " (name) } }
            }
            header class="heading" {
                h1 { (name) }
                @if let Some(set) = self.info() { (Mark::from(set.health())) }
                @if let Some(declared) = &self.declared { (Mark::from(declared.state())) }
                div id="actions" class="actions" { (actions) }
            }
            (self.facts())
            nav class="tabs" aria-label="Pages of this set" {
                @for (part, label, _) in tabs.into_iter().filter(|(.., is_offered)| *is_offered) {
                    a id={ "tab-" (part) } href=(if part.is_empty() { self.home.clone() } else { self.home.below(part) })
                        aria-current=[(part == tab).then_some("page")] {
                        (label)
                        @if let ("plan", Some(total)) = (part, waiting) { " " span class="count" { (total) } }
                    }
                }
            }
            div id="content" { (body) }
        };
        Page::new(Section::Sets, format!("{title}{}{}", if title.is_empty() { "" } else { " · " }, self.name), document)
    }

    async fn actions(&self) -> Markup {
        let Some(declared) = &self.declared else { return html! {} };
        let link = |action: &str, label: &str| html! { a id=(action) class="button" href=(self.home.below(action)) { (label) } };
        match self.may(Deed::Steer).await {
            Ok(may) if !may.allowed => lacking("reconcile, suspend or resume it", &may.missing),
            Ok(_) if declared.state() == State::Suspended => link("resume", "Resume…"),
            Ok(_) => html! { (link("reconcile", "Reconcile…")) (link("suspend", "Suspend…")) },
            Err(_) => html! {},
        }
    }

    fn facts(&self) -> Markup {
        let blank = ManifestSet::default();
        let (declared, revision) =
            (self.declared.as_deref().unwrap_or(&blank), self.info().and_then(|set| set.revision.as_ref()));
        let source_revision = revision.map_or(&declared.applied_revision, |it| &it.source_revision);
        text::facts([
            (
                "Revision",
                html! { @if let Some(it) = revision { "#" (it.number) " " } (text::revision(source_revision)) },
            ),
            (
                "Changed",
                html! { @if let Some(it) = revision { (text::when(it.start_time)) @if !it.caller.is_empty() { " by " (text::cut(&it.caller, 200)) } } },
            ),
            ("Source", html! { (text::cut(&declared.source, 200)) }),
            ("Signed by", html! { (text::cut(&declared.signer, 200)) }),
            (
                "Cluster",
                html! { @if !self.cluster.is_empty() { a href=(Address::cluster(&self.cluster)) { (self.cluster) } } },
            ),
            (
                "Clusters",
                html! { @if !declared.cluster_selector.is_empty() { code { (text::cut(&declared.cluster_selector, 200)) } } },
            ),
            (
                "Depends on",
                html! { @for name in declared.depends_on.iter().take(MOST_DEPENDENCIES) { a href=(Address::set(name)) { (name) } " " } },
            ),
        ])
    }

    /// What stands in for a page that needs the set's members, if they are not at hand.
    pub fn without_members(&self) -> Option<Markup> {
        use crate::parts::notice::empty;
        match &self.tree {
            None => Some(empty(
                "Choose a cluster",
                html! { p { "Each has a set of its own. " a href=(self.home) { "The overview" } " lists them." } },
            )),
            Some(Err(gap)) => Some(html! { (gap) }),
            Some(Ok(tree)) if tree.set.is_some() => None,
            Some(Ok(_)) if self.declared.is_some() => Some(empty(
                "Nothing is applied yet",
                html! { p { "Its members show here once a round has applied them." } },
            )),
            Some(Ok(_)) => Some(html! {
                (empty("There is no such set", html! { p { "Check the name, or look through " a href="/" { "all sets" } "." } }))
                @if let Some(gap) = self.unknown.as_ref().filter(|gap| gap.is(Reason::Forbidden)) { (gap) }
            }),
        }
    }
}
