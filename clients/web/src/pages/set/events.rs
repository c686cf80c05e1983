//! The Events of an object.

use capstan_api::live::v1::WatchObjectResponse;
use maud::{Markup, html};

use crate::parts::{mark::Tone, text};

/// The latest `most` of them, and what the service has left out.
pub fn show(seen: &WatchObjectResponse, most: usize) -> Markup {
    html! {
        @if !seen.events.is_empty() {
            ul class="events" aria-label="Events" {
                @for event in seen.events.iter().take(most) {
                    li {
                        span class={ "mark " @if event.warning { "warn" } @else { "idle" } } {
                            @if event.warning { (Tone::Warn) span class="unseen" { "Warning: " } } @else { (Tone::Idle) }
                            (text::cut(&event.reason, 128))
                        }
                        span class="said" { (text::cut(&event.message, 1000)) }
                        span class="dim" { @if event.count > 1 { (event.count) " times, " } (text::when(event.time)) }
                    }
                }
            }
        }
        @for warning in &seen.warnings { p class="lacking" { (warning) "." } }
    }
}
