//! The outcome of judging an object.

pub use capstan_api::apply::v1::Health;

/// An object's health, with the reason if it is not current.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The health.
    pub health: Health,
    /// Why, for a person.
    pub message: String,
}

impl Verdict {
    pub(super) const CURRENT: Self = Self { health: Health::Current, message: String::new() };

    /// A verdict with its reason.
    pub fn new(health: Health, message: impl Into<String>) -> Self {
        Self { health, message: message.into() }
    }

    pub(super) fn in_progress(message: impl Into<String>) -> Self {
        Self::new(Health::InProgress, message)
    }

    pub(super) fn failed(message: impl Into<String>) -> Self {
        Self::new(Health::Failed, message)
    }

    pub(super) fn unchecked() -> Self {
        Self::new(Health::Unchecked, "no rule or status tells its health")
    }
}
