//! `history.json.gz` in format 1. These types are the format: no contract's message is a part of it.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::{Unreadable, versioned, with_version};

const DEFAULT_LIMIT: u32 = 10;

/// The revisions of a set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct History {
    /// How many are kept, if an apply has said so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
    /// Oldest first.
    pub revisions: Vec<Revision>,
    /// The parts that may exist, and that no revision has.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub spare: BTreeSet<String>,
}

/// One run that has changed the set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Revision {
    /// From 1.
    pub number: u32,
    /// The Unix time at which it began to write.
    pub began: i64,
    /// The Unix time of its end, or 0.
    pub ended: i64,
    /// The user who made it.
    pub caller: String,
    /// What was fetched.
    pub source_revision: String,
    /// The selector that narrowed it.
    pub selector: String,
    /// The ManifestSet that it was made for, as `NAMESPACE/NAME`.
    pub manifest_set: String,
    /// Set if it is a rollback.
    pub rollback: Option<Rollback>,
    /// How it ended.
    pub outcome: Outcome,
    /// Its first fault.
    pub message: String,
    /// It was of a part of the set, and has left the rest as a run that did not succeed had it.
    pub doubtful: bool,
    /// What it did.
    pub counts: Counts,
    /// The inventory's `source_digest` at its end.
    pub source_digest: String,
    /// The parts of its contents, in order. While it is unfinished, those are what it is to bring about. None if they
    /// could not be stored.
    pub parts: Vec<String>,
}

/// What is particular to a rollback.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rollback {
    /// The revision that it went back to.
    pub to: u32,
    /// It followed a failed apply by itself.
    pub automatic: bool,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It is still running, or was killed.
    #[default]
    Unfinished,
    /// It did all that it planned.
    Succeeded,
    /// It failed, or was cancelled.
    Failed,
}

/// The results of a run, by object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Counts {
    pub created: u32,
    pub updated: u32,
    pub deleted: u32,
    pub unchanged: u32,
    pub failed: u32,
    pub skipped: u32,
    pub hooks: u32,
}

impl Revision {
    /// Whether the whole set was as a run that succeeded had left it.
    pub fn is_good(&self) -> bool {
        self.outcome == Outcome::Succeeded && !self.doubtful
    }

    /// Whether it is known what the set then was.
    pub fn is_restorable(&self) -> bool {
        self.outcome != Outcome::Unfinished && !self.parts.is_empty()
    }
}

impl History {
    /// No bytes are the history of a set that has none yet.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        if bytes.is_empty() { Ok(Self::default()) } else { versioned(bytes) }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        if *self == Self::default() { Vec::new() } else { with_version(self) }
    }

    /// How many revisions are kept.
    pub fn limit(&self) -> u32 {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    /// The latest revision.
    pub fn present(&self) -> Option<&Revision> {
        self.revisions.last()
    }

    /// The revision with this number, if it is still kept.
    pub fn get(&self, number: u32) -> Option<&Revision> {
        self.revisions.iter().find(|revision| revision.number == number)
    }

    /// The latest good revision, which may be the present one.
    pub fn last_good(&self) -> Option<&Revision> {
        self.revisions.iter().rfind(|revision| revision.is_good())
    }

    /// Where a rollback goes that names no revision: to the last good one before the present one. After a rollback that
    /// has not succeeded, that could be the very one that it was to leave, so it goes on to where that was going.
    pub fn default_rollback(&self) -> Option<&Revision> {
        let (present, earlier) = self.revisions.split_last()?;
        match present.rollback.filter(|_| present.outcome != Outcome::Succeeded) {
            Some(rollback) => self.get(rollback.to),
            None => earlier.iter().rfind(|revision| revision.is_good()),
        }
    }

    /// Adds the next revision, and gives it its number.
    pub fn push(&mut self, revision: Revision) {
        let number = self.present().map_or(1, |present| present.number.saturating_add(1));
        self.revisions.push(Revision { number, ..revision });
        self.trim();
    }

    /// Changes the present revision.
    pub fn amend(&mut self, change: impl FnOnce(&mut Revision)) {
        if let Some(present) = self.revisions.last_mut() {
            self.spare.extend(present.parts.iter().cloned());
            change(present);
        }
        self.trim();
    }

    /// Notes parts that are about to be made for a revision which does not name them yet.
    pub fn announce(&mut self, parts: impl IntoIterator<Item = String>) {
        self.spare.extend(parts);
        self.trim();
    }

    /// Whether a revision names this part.
    pub fn has_part(&self, part: &str) -> bool {
        self.revisions.iter().any(|revision| revision.parts.iter().any(|own| own == part))
    }

    /// Drops the revisions past the limit, but never one that a rollback by default would need.
    pub fn trim(&mut self) {
        let limit = self.limit() as usize;
        let is_settled = self.present().is_none_or(Revision::is_good);
        let needed = [self.last_good(), self.default_rollback()].map(|revision| Some(revision?.number));
        let is_needed = |revision: &Revision| limit > 0 && !is_settled && needed.contains(&Some(revision.number));
        let mut past = self.revisions.len().saturating_sub(limit);
        let present = self.present().map(|present| present.number).filter(|_| limit > 0);
        let dropped = self.revisions.extract_if(.., |revision| {
            let goes = past > 0 && !is_needed(revision) && Some(revision.number) != present;
            past -= usize::from(goes);
            goes
        });
        self.spare.extend(dropped.flat_map(|revision| revision.parts));
        let named: HashSet<_> = self.revisions.iter().flat_map(|revision| &revision.parts).collect();
        self.spare.retain(|part| !named.contains(part));
    }

    /// Drops every revision, and gives whether there was one.
    pub fn clear(&mut self) -> bool {
        let revisions = std::mem::take(&mut self.revisions);
        self.spare.extend(revisions.iter().flat_map(|revision| revision.parts.clone()));
        !revisions.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::{Outcome::*, *};

    fn history(limit: u32, outcomes: &[Outcome]) -> History {
        let mut history = History { limit: Some(limit), ..History::default() };
        for (index, &outcome) in outcomes.iter().enumerate() {
            history.push(Revision { parts: vec!["shared".into(), format!("{}", index + 1)], ..Revision::default() });
            history.amend(|revision| revision.outcome = outcome);
        }
        history
    }

    fn numbers(history: &History) -> Vec<u32> {
        history.revisions.iter().map(|revision| revision.number).collect()
    }

    #[test]
    fn failures_never_push_out_the_last_good_revision() {
        let failing = history(3, &[Succeeded, Succeeded, Failed, Unfinished, Failed, Failed]);
        assert_eq!(numbers(&failing), [2, 5, 6]);
        assert_eq!(Vec::from_iter(&failing.spare), ["1", "3", "4"]);
        assert_eq!(failing.default_rollback().unwrap().number, 2);
        assert_eq!(numbers(&history(1, &[Succeeded, Failed])), [1, 2]);
        assert_eq!(numbers(&history(1, &[Succeeded, Failed, Succeeded])), [3]);
        assert_eq!(numbers(&history(0, &[Succeeded, Failed])), [0; 0]);
    }

    #[test]
    fn a_rollback_that_was_cut_short_goes_on_to_its_own_target() {
        let mut history = history(2, &[Succeeded, Succeeded]);
        history.push(Revision { rollback: Some(Rollback { to: 1, automatic: false }), ..Revision::default() });
        assert_eq!(history.default_rollback().unwrap().number, 1);
        history.amend(|revision| revision.outcome = Succeeded);
        assert_eq!((numbers(&history), history.default_rollback().unwrap().number), (vec![2, 3], 2));
    }

    #[test]
    fn format_1_opens_and_a_later_one_is_named() {
        let text = r#"{"format":1,"limit":5,"revisions":[{"number":7,"began":1,"ended":2,"caller":"ann",
            "sourceRevision":"main@sha1:0","selector":"a=b","manifestSet":"shop/web","rollback":{"to":5,"automatic":true},
            "outcome":"failed","message":"no","doubtful":true,"counts":{"created":1,"updated":2,"deleted":3,"unchanged":4,
            "failed":5,"skipped":6,"hooks":7},"sourceDigest":"d","parts":["a"]}],"spare":["b"]}"#
            .replace(['\n', ' '], "");
        assert_eq!(History::read(text.as_bytes()).unwrap().to_bytes(), text.as_bytes());
        assert_eq!(History::read(br#"{"format":2,"revisions":{}}"#), Err(Unreadable::Later));
        assert_eq!(History::read(b"{"), Err(Unreadable::Damaged));
    }
}
