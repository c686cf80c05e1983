//! Replicas and the expiry of certificates, as every page of a cluster writes them.

use capstan_api::{Timestamp, inspect::v1::Replicas};
use maud::{Markup, html};

use crate::parts::{
    mark::{Mark, Tone},
    text,
};

/// Certificates that expire sooner than this are pointed out.
const EXPIRY_NOTICE_SECONDS: i64 = 30 * 86_400;

/// As in `2 of 3 ready`.
pub fn ready(replicas: Option<Replicas>) -> Markup {
    html! { @if let Some(Replicas { desired: Some(desired), ready, .. }) = replicas { (ready.map_or("?".into(), |it| it.to_string())) " of " (desired) " ready" } }
}

pub fn expiry(time: Option<Timestamp>) -> Markup {
    html! {
        @match time.map(|time| -text::seconds_since(time)) {
            Some(..0) => { (Mark(Tone::Bad, "Expired")) " " (text::when(time)) },
            Some(0..EXPIRY_NOTICE_SECONDS) => { (Mark(Tone::Warn, "Soon")) " " (text::when(time)) },
            _ => (text::when(time)),
        }
    }
}
