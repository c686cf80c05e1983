//! Search and filters. Each is a link or a form that changes the address.

use capstan_api::access::v1::FindNamespacesResponse;
use maud::{Markup, html};

use super::{Address, mark::Mark, text::number};

const MOST_SUGGESTIONS: usize = 200;

/// The value of `state` that keeps only what has this mark.
pub fn key(mark: Mark) -> String {
    mark.1.to_lowercase().replace(' ', "-")
}

/// A tile for all, and one for each mark, with how many have it.
pub fn tiles(here: &Address, marks: &[Mark], present: &[Mark]) -> Markup {
    let tile = |key: &str, label: Markup, count: usize| {
        html! {
            a id={ "tile-" (key) } class={ "tile" @if count == 0 { " none" } } href=(here.with("page", "").with("state", key))
                aria-current=[(here.get("state") == key).then_some("true")] {
                strong { (number(count)) } " " (label)
            }
        }
    };
    html! {
        nav class="tiles" aria-label="By state" {
            (tile("", html! { span class="mark" { "All" } }, present.len()))
            @for mark in marks { (tile(&key(*mark), html! { (mark) }, present.iter().filter(|it| *it == mark).count())) }
        }
    }
}

/// The search box, and with `namespaces` to suggest one for the namespace.
pub fn search(here: &Address, label: &str, namespaces: Option<Vec<&str>>) -> Markup {
    html! {
        form id="search" class="search" role="search" action=(here.path()) data-instant {
            (here.hidden(&["state", "cluster", "plain"]))
            input id="q" type="search" name="q" value=(here.get("q")) aria-label=(label) placeholder=(label) autocomplete="off";
            @if let Some(namespaces) = namespaces {
                input id="namespace" name="namespace" value=(here.get("namespace")) aria-label="Namespace" placeholder="Namespace"
                    list="namespaces" autocomplete="off";
                datalist id="namespaces" { @for name in namespaces.iter().take(MOST_SUGGESTIONS) { option value=(name) {} } }
            }
            button { "Search" }
        }
    }
}

/// Says where the person may look for `things`, unless that is everywhere.
pub fn reach(here: &Address, things: &str, scope: &FindNamespacesResponse) -> Markup {
    let named = here.get("namespace").trim();
    html! {
        @if !scope.everywhere {
            p class="lacking" {
                @if !named.is_empty() && !scope.namespaces.iter().any(|it| it == named) {
                    "To see " (things) " in " (named) ", you need " (scope.missing) " there."
                } @else if scope.namespaces.is_empty() {
                    "To see " (things) ", you need " (scope.missing) ". If you have that in one namespace, name it above."
                } @else {
                    "You see " (things) " in " (super::text::cut(&scope.namespaces.join(", "), 300)) ". Elsewhere that takes " (scope.missing) "."
                }
            }
        }
    }
}
