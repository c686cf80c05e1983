//! The cluster that a page is about, and the head that all its pages have.

use std::sync::Arc;

use axum::response::Response;
use capstan_api::{
    ObjectRef,
    access::v1::{CheckAccessRequest, CheckAccessResponse, Deed},
    inspect::v1::{ClusterStatus, Object, WatchClusterRequest},
};
use maud::{Markup, html};

use super::figures::{expiry, ready};
use crate::{
    parts::{
        Address,
        frame::{Page, Section},
        mark::Mark,
        notice::empty,
        text,
    },
    visit::{Reading, Visit},
};

pub struct Subject<'a> {
    pub visit: &'a Visit,
    /// `NAMESPACE/NAME`.
    name: String,
    pub home: Address,
    pub status: Arc<ClusterStatus>,
}

impl<'a> Subject<'a> {
    /// The cluster, or the page that says why it cannot be shown.
    pub async fn find(visit: &'a Visit, (namespace, name): (String, String)) -> Result<Self, Box<Response>> {
        let full = format!("{namespace}/{name}");
        let found = visit.read(WatchClusterRequest { namespace, name: name.clone(), ..Default::default() }).await;
        let stand_in = match found.map(|clusters| clusters.get(&*full).cloned()) {
            Ok(Some(status)) => return Ok(Self { visit, home: Address::cluster(&full), name: full, status }),
            Ok(None) => empty("This cluster is gone", html! { p { a href="/clusters" { "See the others" } } }),
            Err(gap) => html! { (gap) },
        };
        let body = html! { header class="heading" { h1 { (name) } } (stand_in) };
        Err(visit.show(Page::new(Section::Clusters, full, body)).into())
    }

    pub fn address_of(&self, kind: &str, name: &str) -> Address {
        self.home.below("object").with("kind", kind).with("name", name)
    }

    /// The object that the page's address names, or what to say if there is none.
    pub fn named(&self) -> Result<&Object, Markup> {
        let (kind, name) = (self.visit.here.get("kind"), self.visit.here.get("name"));
        let found =
            self.status.objects.iter().chain(&self.status.cluster_class).find(|it| it.kind == kind && it.name == name);
        found.ok_or_else(|| {
            empty(
                "The cluster has no such object",
                html! { p { "It may have been replaced. " a href=(self.home) { "See the whole cluster" } } },
            )
        })
    }

    pub async fn may_scale(&self, object: &Object) -> Reading<CheckAccessResponse> {
        let Object { api_version, kind, namespace, name, .. } = object.clone();
        let object = Some(ObjectRef { api_version, kind, namespace, name });
        self.visit.read(CheckAccessRequest { deed: Deed::Scale.into(), object, cluster: String::new() }).await
    }

    /// Answers with `body` under the cluster's head.
    pub fn show(&self, title: &str, body: Markup) -> Response {
        let status = &self.status;
        let document = html! {
            nav class="crumbs" aria-label="Where you are" {
                a href="/clusters" { "Clusters" }
                a href=(Address::top("/clusters").with("namespace", &status.namespace)) { (status.namespace) }
                @if !title.is_empty() { a href=(self.home) { (status.cluster) } }
            }
            header class="heading" { h1 { (status.cluster) } (Mark::from(status.verdict())) }
            (text::facts([
                ("Version", html! { (text::cut(status.version(), 40)) }),
                ("Phase", html! { (text::cut(status.phase(), 40)) }),
                ("Control plane", ready(status.control_plane)),
                ("Workers", ready(status.workers)),
                ("Certificates expire", expiry(status.objects.iter().filter_map(|it| it.certificates_expire_time).min())),
                ("Class", html! { @if let Some(class) = &status.cluster_class { a href=(self.address_of(&class.kind, &class.name)) { (class.name) } } }),
                ("Created", text::when(status.create_time)),
            ]))
            div id="content" { (body) }
        };
        let title = if title.is_empty() { self.name.clone() } else { format!("{title} · {}", self.name) };
        self.visit.show(Page::new(Section::Clusters, title, document))
    }
}
