//! What a change of a set's status is worth telling. It holds nothing that the status lacks.

use capstan_spec::{
    Occasion,
    manifest_set::status::{READY, Status},
};

/// For Slack and webhooks.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub occasion: Occasion,
    pub reason: String,
    pub text: String,
    pub revision: String,
    /// The id of the plan that awaits approval.
    pub plan: Option<String>,
}

/// For GitHub and GitLab.
#[derive(Clone, Debug, PartialEq)]
pub struct CommitStatus {
    pub commit: String,
    /// The branch or tag by which the source named the commit.
    pub reference: Option<String>,
    pub state: State,
    pub reason: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Applying,
    Waiting,
    Success,
    Failure,
}

impl Message {
    /// A failure is told once for a reason and a revision, however often it is tried again.
    pub fn between(before: &Status, after: &Status) -> Vec<Self> {
        let plan = after.plan.as_ref().map(|plan| &plan.id);
        let occasions = [
            (Occasion::Failure, after.failure.is_some() && after.failure != before.failure),
            (Occasion::Recovery, after.failure.is_none() && before.failure.is_some()),
            (Occasion::AwaitingApproval, plan.is_some_and(|id| *id != before.offered_plan)),
        ];
        let ready = after.condition(READY).cloned().unwrap_or_default();
        let message = |(occasion, _)| Self {
            occasion,
            reason: ready.reason.clone(),
            text: ready.message.clone(),
            revision: after.attempted_revision.clone(),
            plan: plan.cloned(),
        };
        occasions.into_iter().filter(|(_, is_due)| *is_due).map(message).collect()
    }
}

impl CommitStatus {
    /// That of the revision of the last round, if it is a commit.
    pub fn of(status: &Status) -> Option<Self> {
        let (ready, headline) = (status.condition(READY)?, status.headline()?);
        let state = match ready.status.as_str() {
            _ if headline != ready => return None,
            "True" => State::Success,
            "Unknown" => State::Applying,
            _ if status.has_errors() => State::Failure,
            _ => State::Waiting,
        };
        // A forge may be public, and a message tells of the cluster.
        let text = match state {
            State::Success => format!("Objects applied: {}", status.counts.objects),
            State::Failure => format!("{}: the ManifestSet's status says more", ready.reason),
            State::Applying | State::Waiting => ready.reason.clone(),
        };
        let revision = &status.attempted_revision;
        let (commit, reference) = (commit(revision)?.into(), reference(revision).map(String::from));
        Some(Self { commit, reference, state, reason: ready.reason.clone(), text })
    }

    /// Whether it is worth a request after `last`. A commit that has had its verdict is not shown as under way again.
    pub fn follows(&self, last: &Self) -> bool {
        let has_verdict = matches!(last.state, State::Success | State::Failure);
        self.commit != last.commit
            || (self.state, &self.reason) != (last.state, &last.reason)
                && !(has_verdict && self.state == State::Applying)
    }
}

/// The hash in `REF@sha1:HEX` or `sha1:HEX`.
fn commit(revision: &str) -> Option<&str> {
    let hash = revision.rsplit('@').next()?.strip_prefix("sha1:")?;
    (hash.len() == 40 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(hash)
}

/// The short name of the branch or tag in `REF@sha1:HEX`.
fn reference(revision: &str) -> Option<&str> {
    let (name, _) = revision.rsplit_once('@')?;
    let short = name.strip_prefix("refs/heads/").or_else(|| name.strip_prefix("refs/tags/"));
    short.or((name != "HEAD" && !name.starts_with("refs/")).then_some(name))
}

#[cfg(test)]
mod tests {
    use capstan_spec::manifest_set::status::{Failure, Plan};

    use super::*;

    #[test]
    fn only_a_change_is_told() {
        let told = |before: &Status, after: &Status| -> Vec<_> {
            Message::between(before, after).into_iter().map(|message| message.occasion).collect()
        };
        let failing = |revision: &str| Status {
            failure: Some(Failure { revision: revision.into(), ..Failure::default() }),
            ..Status::default()
        };
        let plan = Some(Plan { id: "1".into(), ..Plan::default() });
        let (well, waiting) = (Status::default(), Status { plan, offered_plan: "1".into(), ..Status::default() });
        assert_eq!(told(&well, &failing("a")), [Occasion::Failure]);
        assert_eq!(told(&failing("a"), &failing("a")), []);
        assert_eq!(told(&failing("a"), &failing("b")), [Occasion::Failure]);
        assert_eq!(told(&failing("b"), &well), [Occasion::Recovery]);
        assert_eq!(told(&well, &waiting), [Occasion::AwaitingApproval]);
        assert_eq!(told(&Status { plan: None, ..waiting.clone() }, &waiting), []);
    }

    #[test]
    fn only_a_whole_hash_is_a_commit() {
        let hash = "1a".repeat(20);
        assert_eq!(commit(&format!("a@b@sha1:{hash}")), Some(&*hash));
        assert_eq!(commit(&format!("sha1:{hash}")), Some(&*hash));
        assert_eq!([commit("main@sha1:../../user"), commit(&format!("v1@sha256:{hash}")), commit("")], [None; 3]);
    }

    #[test]
    fn only_a_branch_or_a_tag_is_a_reference() {
        assert_eq!(["a/b@sha1:1", "refs/heads/a/b@sha1:1", "refs/tags/a/b@sha1:1"].map(reference), [Some("a/b"); 3]);
        assert_eq!(["sha1:1", "HEAD@sha1:1", "refs/merge-requests/1/head@sha1:1"].map(reference), [None; 3]);
    }
}
