//! Boxes that tell the reader something.

use maud::{Markup, html};

use super::{mark::Tone, text::cut};

const MOST_REMARKS: usize = 20;

pub fn notice(tone: Tone, title: &str, body: Markup) -> Markup {
    html! { div class={ "notice " (tone.class()) } { (tone) div { p class="title" { (title) } (body) } } }
}

/// For a place that has nothing to show. `advice` says what would put something there.
pub fn empty(title: &str, advice: Markup) -> Markup {
    html! { div class="empty" { p class="title" { (title) } (advice) } }
}

/// Remarks of a service, if there are any.
pub fn remarks(title: &str, remarks: &[String]) -> Markup {
    let body = html! {
        @for remark in remarks.iter().take(MOST_REMARKS) { p class="said" { (cut(remark, 1000)) } }
        @if remarks.len() > MOST_REMARKS { p { "And " (remarks.len() - MOST_REMARKS) " more." } }
    };
    html! { @if !remarks.is_empty() { (notice(Tone::Idle, title, body)) } }
}

/// In the place of an action that the person may not take.
pub fn lacking(action: &str, missing: &str) -> Markup {
    html! { p class="lacking" { "To " (action) ", you need " (missing) "." } }
}
