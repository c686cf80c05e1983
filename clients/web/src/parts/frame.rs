//! The document around every page.

use axum::{
    http::{HeaderValue, StatusCode, header::WWW_AUTHENTICATE},
    response::{Html, IntoResponse, Response},
};
use capstan_api::{Error, access::v1::GetCallerResponse, escaped};
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Address, Gap, assets};

const SECTIONS: [(Section, &str, &str); 3] = [
    (Section::Sets, "Sets", "/"),
    (Section::Clusters, "Clusters", "/clusters"),
    (Section::Rollouts, "Rollouts", "/rollouts"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Sets,
    Clusters,
    Rollouts,
    None,
}

pub struct Page {
    pub title: String,
    pub section: Section,
    pub body: Markup,
    pub status: StatusCode,
    /// The address that the browser is to show and to follow, if that is not the one that it has asked for.
    pub address: Option<Address>,
}

impl Page {
    pub fn new(section: Section, title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), section, body, status: StatusCode::OK, address: None }
    }

    /// For an action that has failed.
    pub fn refusal(error: &Error, back: &Address) -> Self {
        let body = html! {
            header class="heading" { h1 { "That was not done" } }
            (Gap::Failed(error.clone()))
            p { a class="button" href=(back) { "Go back" } }
        };
        Self::new(Section::None, "Not done", body)
    }
}

pub struct Viewer<'a> {
    pub caller: &'a GetCallerResponse,
    /// The feeds that the page was made from, as `ID:VERSION`.
    pub follows: String,
}

pub struct Frame<'a> {
    pub by_link: bool,
    /// `None` before signing in.
    pub viewer: Option<Viewer<'a>>,
}

impl Frame<'_> {
    pub fn around(&self, page: Page) -> Response {
        let follows = self.viewer.as_ref().map(|viewer| &viewer.follows);
        let document = html! {
            (DOCTYPE)
            html lang="en" data-sign-in=(if self.by_link { "link" } else { "token" }) {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (page.title) " · Capstan" }
                    link rel="icon" href=(assets::address("icon.svg"));
                    link rel="stylesheet" href=(assets::address("page.css"));
                    script type="module" src=(assets::address("page.js")) {}
                }
                body {
                    (PreEscaped(include_str!("../../assets/marks.svg")))
                    div id="touch" role="status" {}
                    div id="page" data-follows=[follows] data-address=[page.address] data-status=(page.status.as_u16()) {
                        (self.bar(page.section))
                        main id="main" tabindex="-1" { (page.body) }
                    }
                    noscript { p class="notice warn" { "This page needs JavaScript, to sign in without a cookie." } }
                }
            }
        };
        let mut response = (page.status, fragment(document)).into_response();
        if page.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }

    fn bar(&self, present: Section) -> Markup {
        html! {
            header id="bar" {
                a class="skip" href="#main" { "Skip to the content" }
                a class="brand" href="/" { img src=(assets::address("icon.svg")) alt="" width="24" height="24"; "Capstan" }
                @if let Some(Viewer { caller, .. }) = &self.viewer {
                    nav aria-label="Sections" {
                        @for (section, name, path) in SECTIONS {
                            a href=(path) aria-current=[(section == present).then_some("page")] { (name) }
                        }
                    }
                    div class="who" {
                        span title=(caller.server) {
                            strong { (caller.user) }
                            @if !caller.context.is_empty() { " on " strong { (caller.context) } }
                        }
                        button type="button" class="quiet" data-sign-out { "Sign out" }
                    }
                }
            }
        }
    }
}

/// Markup as a response. A character that would turn the text after it around, or not be seen, is written as an escape.
pub fn fragment(markup: Markup) -> Response {
    Html(markup.into_string().split('\n').map(escaped).join("\n")).into_response()
}
