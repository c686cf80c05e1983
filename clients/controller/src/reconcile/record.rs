//! A set's status as it was last written, and all who learn of a new one: Events, the log, metrics and destinations.

use std::sync::Arc;

use capstan_api::Result;
use capstan_spec::manifest_set::{ManifestSet, Metadata, status::Status};
use futures::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::config::Config;
use crate::{
    context::Context,
    metrics::Gauges,
    notify::{Audience, CommitStatus, Content, Message},
    store::log,
};

pub struct Record {
    context: Arc<Context>,
    /// The watch's copy can be older.
    status: Mutex<Arc<Status>>,
    /// Held for the time of a write.
    writing: tokio::sync::Mutex<()>,
    pub gauges: Gauges,
    audience: Mutex<Option<Arc<Audience>>>,
    /// What the forges were last told.
    marked: Mutex<Option<CommitStatus>>,
}

impl Record {
    pub fn new(context: Arc<Context>, set: &ManifestSet) -> Self {
        let status = set.status();
        Self {
            context,
            gauges: Gauges::new(&set.metadata, &status),
            marked: CommitStatus::of(&status).into(),
            status: Arc::new(status).into(),
            writing: Default::default(),
            audience: Mutex::default(),
        }
    }

    pub fn status(&self) -> Arc<Status> {
        self.status.lock().clone()
    }

    /// Takes what the spec says of who is told. One that `is_new` may name a forge that has been told nothing.
    pub fn configure(&self, config: Option<&Config>, is_new: bool) {
        *self.audience.lock() = config.and_then(|config| config.audience.clone());
        config.into_iter().for_each(|config| self.gauges.show_interval(config.interval));
        self.marked.lock().take_if(|_| is_new);
    }

    /// Writes the status that `change` makes of the present one, if it differs. Gives the one before.
    pub async fn write(&self, metadata: &Metadata, change: impl FnOnce(&Status) -> Status) -> Result<Arc<Status>> {
        let _writing = self.writing.lock().await;
        let before = self.status();
        let status = change(&before);
        if status != *before {
            let Metadata { namespace, name, .. } = metadata;
            let written = self.context.store.write_status(metadata, &status).await;
            written.inspect_err(|error| tracing::warn!(namespace, name, %error, "cannot write the status"))?;
            self.gauges.show(&status);
            self.tell(&before, &status);
            *self.status.lock() = Arc::new(status);
        }
        Ok(before)
    }

    /// Writes how a round has ended, with an Event if that is news. One that `has_failed` is logged in any case.
    pub async fn conclude(
        &self,
        metadata: &Metadata,
        has_failed: bool,
        change: impl FnOnce(&Status) -> Status,
    ) -> Result<()> {
        let (before, status) = (self.write(metadata, change).await?, self.status());
        let gist =
            |status: &Status| status.headline().map(|it| (it.status.clone(), it.reason.clone(), it.message.clone()));
        let Some((state, reason, message)) = gist(&status) else { return Ok(()) };
        let changed = status.counts.changed;
        if state != "Unknown" && (changed > 0 || gist(&status) != gist(&before)) {
            let message = if changed > 0 { format!("{message}. Changed: {changed}") } else { message };
            log(metadata, status.has_errors(), &reason, &message);
            // The status has the news already, so the rounds that wait for a turn go first.
            let (context, metadata, time) = (self.context.clone(), metadata.clone(), Timestamp::now());
            tokio::spawn(async move {
                let _turn = context.turns.acquire().await;
                context.store.emit(&metadata, status.has_errors(), &reason, &message, time).boxed().await;
            });
        } else if has_failed {
            log(metadata, true, &reason, &message);
        }
        Ok(())
    }

    /// Uses an approval up. That is stored before anything is applied, so that no crash lets it serve twice.
    pub async fn spend(&self, metadata: &Metadata, plan: &str, approver: &str) -> Result<()> {
        let (last_approved_plan, last_approver, offered_plan) = (plan.into(), approver.into(), String::new());
        self.write(metadata, |it| Status { last_approved_plan, last_approver, offered_plan, ..it.clone() }).await?;
        let by = if approver.is_empty() { String::new() } else { format!(" by {approver}") };
        self.context.store.announce(metadata, false, "Approved", &format!("The plan {plan} is approved{by}")).await;
        Ok(())
    }

    /// Takes that back after a round that has written nothing, such as in a locked cluster.
    pub async fn refund(&self, metadata: &Metadata, before: &Status) {
        let Status { last_approved_plan, last_approver, offered_plan, .. } = before.clone();
        _ = self.write(metadata, |it| Status { last_approved_plan, last_approver, offered_plan, ..it.clone() }).await;
    }

    fn tell(&self, before: &Status, after: &Status) {
        let Some(audience) = &*self.audience.lock() else { return };
        let mut marked = self.marked.lock();
        let commit = CommitStatus::of(after).filter(|new| marked.as_ref().is_none_or(|last| new.follows(last)));
        *marked = commit.clone().or(marked.take());
        let messages = Message::between(before, after).into_iter().map(Content::Message);
        messages.chain(commit.map(Content::Commit)).for_each(|content| self.context.notifier.tell(audience, content));
    }
}
