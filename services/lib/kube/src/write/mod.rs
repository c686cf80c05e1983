//! Carries out a plan's instructions. Plan makes the same requests as dry runs, so what it shows is what apply does.
//!
//! Every request is bound to the state that was planned against. That is why applies can always force: the plan has
//! already decided about each conflict in exactly that state.

mod delete;
mod namespace;
mod request;

use std::{sync::Arc, time::Duration};

use capstan_api::{Fault, Reason};
use capstan_object::{
    Desired, Instruction, Write, managed, meta,
    receipt::{fingerprint, receipt},
    redact::Scrubber,
};
use serde_json::{Value, json};

pub use self::delete::Deleted;
pub use self::request::{ABSENT, METADATA, apply_request};
use crate::{ApiError, Cluster, Refusal, Request, Response, request::RetryListener};

/// How often a write is repeated because the object's status moved on under it.
const ATTEMPTS: usize = 10;
/// The name under which an object that exists is tried as a new one.
const STAND_IN: &str = "capstan-stand-in-7f3k";

/// Why an instruction was not carried out.
#[derive(Clone, Debug)]
pub enum WriteError {
    /// The object is no longer as it was planned against. Plan it again.
    Changed,
    /// The server refused or did not answer. Its words are scrubbed of the object's secret values.
    Refused(ApiError),
}

impl From<ApiError> for WriteError {
    fn from(error: ApiError) -> Self {
        Self::Refused(error)
    }
}

impl From<WriteError> for Fault {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Changed => Fault::new(Reason::ChangedMeanwhile, "changed in the cluster since it was planned"),
            WriteError::Refused(error) => error.into(),
        }
    }
}

/// The outcome of a write or of its dry run.
#[derive(Clone, Default)]
pub struct Written {
    /// The object as the server has it, or would have it.
    pub object: Value,
    /// The receipt to store. Empty in the modes that have none, and for a dry run.
    pub receipt: String,
    /// The server's warnings.
    pub warnings: Vec<String>,
}

/// Sends writes and deletes.
#[derive(Clone)]
pub struct Writer {
    cluster: Cluster,
    once: bool,
    foreground: bool,
    on_retry: Option<RetryListener>,
}

impl Writer {
    /// A writer that retries passing faults.
    pub fn new(cluster: &Cluster) -> Self {
        Self { cluster: cluster.clone(), once: false, foreground: false, on_retry: None }
    }

    /// Reports a fault of the server's or of a webhook at once.
    #[must_use]
    pub fn once(self) -> Self {
        Self { once: true, ..self }
    }

    /// Lets a deleted object go only after its dependents, as a Job after its Pods.
    #[must_use]
    pub fn foreground(self) -> Self {
        Self { foreground: true, ..self }
    }

    /// Calls `listener` before each retry, with what failed and how long the pause will be.
    #[must_use]
    pub fn on_retry(self, listener: impl Fn(&ApiError, Duration) + Send + Sync + 'static) -> Self {
        Self { on_retry: Some(Arc::new(listener)), ..self }
    }

    /// Creates or updates the object, as the instruction says.
    pub async fn write(&self, desired: &Desired, instruction: &Instruction) -> Result<Written, WriteError> {
        let write = Write { desired, instruction };
        if instruction.uid.is_empty() {
            return self.create(desired, instruction).await;
        }
        let mut planned = instruction.fingerprint.clone();
        if write.is_apply() && !write.takes_over() && instruction.ignored.is_empty() {
            match self.attempt(&write, None, Some(&instruction.resource_version), false).await {
                Err(WriteError::Changed) => {}
                outcome => return outcome,
            }
        }
        if let Some(live) = self.take_over_as_planned(&write).await {
            planned = fingerprint(&live);
            match self.attempt(&write, Some(&live), Some(meta::text(&live, "resourceVersion")), false).await {
                Err(WriteError::Changed) => {}
                outcome => return outcome,
            }
        }
        for _ in 0..ATTEMPTS {
            let mut live = self.live(&write).await?.ok_or(WriteError::Changed)?;
            if fingerprint(&live) != planned {
                return self.already_written(&write, live).await;
            }
            let outcome = async {
                if write.takes_over() {
                    live = self.take_over(&write, &live).await?;
                    planned = fingerprint(&live);
                }
                self.attempt(&write, Some(&live), Some(meta::text(&live, "resourceVersion")), false).await
            };
            match outcome.await {
                Err(WriteError::Changed) => {}
                outcome => return outcome,
            }
        }
        Err(WriteError::Changed)
    }

    /// Creates the object, whatever the instruction says was there. For a hook, and after the delete of a recreate.
    pub async fn create(&self, desired: &Desired, instruction: &Instruction) -> Result<Written, WriteError> {
        let write = Write { desired, instruction };
        match self.attempt(&write, None, None, false).await {
            Err(WriteError::Changed) if !desired.has_generate_name() => {
                let live = self.live(&write).await?.filter(|live| meta::text(live, "uid") != instruction.uid);
                self.already_written(&write, live.ok_or(WriteError::Changed)?).await
            }
            outcome => outcome,
        }
    }

    /// What the instruction's last request would make of `live`, or of nothing. A takeover does not come before it.
    pub async fn dry_run(&self, write: &Write<'_>, live: Option<&Value>) -> Result<Written, WriteError> {
        self.attempt(write, live, live.map(|live| meta::text(live, "resourceVersion")), true).await
    }

    /// What the server would default, admit and validate `merged` to, as the next state of `live`.
    ///
    /// A takeover and the apply after it are two requests, and a dry run cannot build on another.
    pub async fn dry_run_merged(&self, write: &Write<'_>, live: &Value, merged: &Value) -> Result<Written, WriteError> {
        let answer = self.send(request::patch_into(write, live, merged).query("dryRun", "All"), [merged, live]).await?;
        Ok(Written { object: answer.json()?, receipt: String::new(), warnings: answer.warnings })
    }

    /// Asks whether the object would be valid as a new one, although one of its name exists. Gives what it would be, if
    /// the server takes it under another name: a create under its own gets no answer but that the name is taken.
    pub async fn dry_run_as_new(&self, write: &Write<'_>) -> Result<Option<Written>, WriteError> {
        let (body, mut twin) = (write.body(None), write.desired.clone());
        (twin.id.name, twin.body["metadata"]["name"]) = (STAND_IN.into(), STAND_IN.into());
        let twin = Write { desired: &twin, ..*write };
        let (verdict, answer) = tokio::join!(
            self.send(request::post(write, &body).query("dryRun", "All"), [&*body]),
            self.dry_run(&twin, None),
        );
        // The server notices the name last.
        if let Err(error @ WriteError::Refused(_)) = verdict {
            return Err(error);
        }
        Ok(answer.ok().map(|mut written| {
            rename(&mut written.object, &write.desired.id.name);
            written.warnings.iter_mut().for_each(|text| *text = text.replace(STAND_IN, &write.desired.id.name));
            written
        }))
    }

    /// Notes on a held object what is waiting to be applied. An empty note removes the last one.
    pub async fn note_pending(
        &self,
        desired: &Desired,
        instruction: &Instruction,
        note: &str,
    ) -> Result<(), WriteError> {
        let note = (!note.is_empty()).then_some(note);
        let patch = json!({"metadata": {"uid": instruction.uid, "annotations": {meta::PENDING: note}}});
        let request = Request::patch(
            request::path(&Write { desired, instruction }),
            request::MERGE_PATCH,
            patch.to_string().into(),
        );
        self.send(request.query("fieldManager", meta::HOLD_MANAGER), [&desired.body]).await.map(drop)
    }

    async fn live(&self, write: &Write<'_>) -> Result<Option<Value>, ApiError> {
        self.cluster.get(&request::resource(write), &write.desired.id.namespace, &write.desired.id.name).await
    }

    /// One write against the resourceVersion `version`, or against the object's absence.
    async fn attempt(
        &self,
        write: &Write<'_>,
        live: Option<&Value>,
        version: Option<&str>,
        dry_run: bool,
    ) -> Result<Written, WriteError> {
        let body = write.body(live);
        let states = || [Some(&*body), live].into_iter().flatten();
        let send = |strategic| {
            let request = request::write(write, &body, live, version, strategic);
            self.send(if dry_run { request.query("dryRun", "All") } else { request }, states())
        };
        let response = match send(true).await {
            // Custom resources take no strategic merge patch.
            Err(WriteError::Refused(error)) if error.code == 415 => send(false).await?,
            outcome => outcome?,
        };
        let object = response.json()?;
        let receipt =
            if write.is_apply() && !dry_run { receipt(&body, &object).unwrap_or_default() } else { String::new() };
        Ok(Written { object, receipt, warnings: response.warnings })
    }

    /// Accepts an object that has changed only by our own write, whose reply was lost.
    async fn already_written(&self, write: &Write<'_>, live: Value) -> Result<Written, WriteError> {
        if managed::written_by_us(&live) && !meta::is_terminating(&live) {
            let instruction = Instruction { uid: meta::text(&live, "uid").into(), ..write.instruction.clone() };
            let version = Some(meta::text(&live, "resourceVersion"));
            let again =
                self.attempt(&Write { instruction: &instruction, ..*write }, Some(&live), version, true).await?;
            if meta::content(&again.object, false) == meta::content(&live, false) {
                return Ok(Written { object: live, ..again });
            }
        }
        Err(WriteError::Changed)
    }

    /// Moves the fields of the instruction's managers into our entry. No value changes but those that are emptied.
    async fn take_over(&self, write: &Write<'_>, live: &Value) -> Result<Value, WriteError> {
        Ok(self.send(request::patch_into(write, live, &write.taken_over(live)), [live]).await?.json()?)
    }

    /// Likewise with no read before it, if the plan has worked out the owners and the object has not moved since.
    ///
    /// A refusal may quote the object, and cannot be scrubbed without it. So it is left to [`Self::take_over`] to tell.
    async fn take_over_as_planned(&self, write: &Write<'_>) -> Option<Value> {
        self.cluster.send(request::set_owners(write)?.once()).await.ok()?.json().ok()
    }

    /// Sends a request about an object with these states, whose secret values no answer may repeat.
    async fn send<'a>(
        &self,
        mut request: Request,
        states: impl IntoIterator<Item = &'a Value> + Clone,
    ) -> Result<Response, WriteError> {
        if self.once {
            request = request.once();
        }
        if let Some(listener) = self.on_retry.clone() {
            let scrubber = Scrubber::of(states.clone());
            request = request.on_retry(move |error, pause| listener(&scrub(error.clone(), &scrubber), pause));
        }
        match self.cluster.send(request).await {
            Ok(mut response) if !response.warnings.is_empty() => {
                response.warnings = Scrubber::of(states).scrub_all(&response.warnings);
                Ok(response)
            }
            Ok(response) => Ok(response),
            Err(error) if error.refusal() == Refusal::Stale => Err(WriteError::Changed),
            Err(error) => Err(scrubbed(error, states).into()),
        }
    }
}

/// The error without the secret values of an object's states.
pub fn scrubbed<'a>(error: ApiError, states: impl IntoIterator<Item = &'a Value> + Clone) -> ApiError {
    scrub(error, &Scrubber::of(states))
}

fn scrub(mut error: ApiError, scrubber: &Scrubber) -> ApiError {
    let messages = scrubber.scrub_all(error.causes.iter().map(|cause| &cause.message));
    error.causes.iter_mut().zip(messages).for_each(|(cause, message)| cause.message = message);
    ApiError { message: scrubber.scrub(&error.message), ..error }
}

/// Puts `name` wherever the server has put [`STAND_IN`].
fn rename(value: &mut Value, name: &str) {
    match value {
        Value::String(text) if text.contains(STAND_IN) => *text = text.replace(STAND_IN, name),
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, name)),
        Value::Object(map) => map.values_mut().for_each(|inner| rename(inner, name)),
        _ => {}
    }
}
