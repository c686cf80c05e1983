//! What stands in the place of something that could not be read, and says what to do about that.

use capstan_api::{Error, Reason};
use maud::{Markup, Render, html};

use super::{mark::Tone, notice::notice, text::cut};

const MOST_FAULTS: usize = 20;

#[derive(Clone, PartialEq)]
pub enum Gap {
    /// It is still being read.
    Pending,
    Failed(Error),
    /// Only this many namespaces are watched.
    Namespaces(usize),
}

impl Gap {
    pub fn is(&self, reason: Reason) -> bool {
        matches!(self, Self::Failed(error) if error.reason() == reason)
    }
}

impl Render for Gap {
    fn render(&self) -> Markup {
        match self {
            Self::Pending => html! { p class="pending" data-pending { "Reading the cluster…" } },
            Self::Namespaces(most) => {
                let advice = html! { p { "Name a namespace to see what is in one of the others." } };
                notice(Tone::Warn, &format!("Only {most} of your namespaces are shown"), advice)
            }
            Self::Failed(error) => failure(error),
        }
    }
}

fn failure(error: &Error) -> Markup {
    let (tone, title, advice) = match error.reason() {
        Reason::Forbidden => (Tone::Warn, "You lack a right", "Ask whoever manages the cluster's RBAC for it."),
        Reason::NotFound => (Tone::Idle, "Not found", "Check the name. It shows here once it exists."),
        Reason::Unavailable | Reason::TimedOut => {
            (Tone::Bad, "No answer", "Check the connection to the cluster. This page tries again by itself.")
        }
        Reason::Unauthenticated => {
            (Tone::Bad, "The credentials are refused", "Renew them. This page tries again by itself.")
        }
        Reason::ConsentRequired => (Tone::Warn, "This needs a consent", ""),
        Reason::StalePlan | Reason::ChangedMeanwhile => {
            (Tone::Warn, "Something has changed meanwhile", "Look again, and then decide anew.")
        }
        _ => (Tone::Bad, "That cannot be done", ""),
    };
    let faults = error.faults();
    let body = html! {
        @for fault in faults.iter().take(MOST_FAULTS) {
            p class="said" { (cut(&fault.to_string(), 2000)) }
            @if !fault.hint.is_empty() { p class="dim" { (fault.hint) } }
        }
        @if faults.len() > MOST_FAULTS { p { "And " (faults.len() - MOST_FAULTS) " more." } }
        @if !advice.is_empty() && (faults[0].hint.is_empty() || tone == Tone::Warn) { p class="dim" { (advice) } }
    };
    notice(tone, title, body)
}
