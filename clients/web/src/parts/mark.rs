//! States as a reader sees them. Each has a word and a shape besides its colour.

use capstan_api::{
    apply::v1::{Health, Outcome, RevisionOutcome},
    control::v1::State,
    inspect::v1::Verdict,
};
use maud::{Markup, PreEscaped, Render, html};

/// From what needs a person most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Bad,
    Warn,
    Ask,
    Busy,
    Paused,
    Idle,
    Good,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(pub Tone, pub &'static str);

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Ask => "ask",
            Self::Busy => "busy",
            Self::Paused => "paused",
            Self::Idle => "idle",
            Self::Good => "good",
        }
    }

    /// Whether something is wrong, or not done yet.
    pub fn is_unsettled(self) -> bool {
        self <= Self::Busy
    }
}

/// Its shape.
impl Render for Tone {
    fn render(&self) -> Markup {
        PreEscaped(format!(r##"<svg class="shape" aria-hidden="true"><use href="#{}"/></svg>"##, self.class()))
    }
}

impl Render for Mark {
    fn render(&self) -> Markup {
        html! { span class={ "mark " (self.0.class()) } { (self.0) (self.1) } }
    }
}

impl From<Health> for Mark {
    fn from(health: Health) -> Self {
        match health {
            Health::Current => Self(Tone::Good, "Healthy"),
            Health::InProgress => Self(Tone::Busy, "Progressing"),
            Health::Failed => Self(Tone::Bad, "Failed"),
            Health::Terminating => Self(Tone::Busy, "Terminating"),
            Health::Missing => Self(Tone::Warn, "Missing"),
            Health::Unknown => Self(Tone::Warn, "Unknown"),
            Health::Unchecked => Self(Tone::Idle, "Unchecked"),
            Health::Unspecified => Self(Tone::Idle, "Checking"),
        }
    }
}

impl From<State> for Mark {
    fn from(state: State) -> Self {
        match state {
            State::Ready => Self(Tone::Good, "Applied"),
            State::Progressing | State::Unspecified => Self(Tone::Busy, "Reconciling"),
            State::AwaitingApproval => Self(Tone::Ask, "Awaits approval"),
            State::Failed => Self(Tone::Bad, "Round failed"),
            State::Suspended => Self(Tone::Paused, "Suspended"),
        }
    }
}

impl From<Verdict> for Mark {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Well => Self(Tone::Good, "Well"),
            Verdict::Progressing => Self(Tone::Busy, "Progressing"),
            Verdict::Degraded => Self(Tone::Warn, "Degraded"),
            Verdict::Failed => Self(Tone::Bad, "Failed"),
            Verdict::Paused => Self(Tone::Paused, "Paused"),
            Verdict::Deleting => Self(Tone::Busy, "Deleting"),
            Verdict::Unspecified => Self(Tone::Idle, "Unknown"),
        }
    }
}

impl From<RevisionOutcome> for Mark {
    fn from(outcome: RevisionOutcome) -> Self {
        match outcome {
            RevisionOutcome::Succeeded => Self(Tone::Good, "Succeeded"),
            RevisionOutcome::Failed => Self(Tone::Bad, "Failed"),
            RevisionOutcome::Unfinished | RevisionOutcome::Unspecified => Self(Tone::Busy, "Unfinished"),
        }
    }
}

impl From<Outcome> for Mark {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done => Self(Tone::Good, "Done"),
            Outcome::Failed => Self(Tone::Bad, "Failed"),
            Outcome::Skipped => Self(Tone::Paused, "Skipped"),
            Outcome::Unspecified => Self(Tone::Busy, "Waiting"),
        }
    }
}
