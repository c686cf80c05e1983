//! One wanted object against one live state: how it would be written, and the decision that follows.

use capstan_api::{
    Error, Fault, Reason, Result,
    plan::v1::{Action, Check, HookPhase, Instruction, Mode},
};
use capstan_kube::write::{Write, WriteError, Writer, Written};
use capstan_object::{
    Directives, Path, is_built_in, managed,
    merge::{self, Apply},
    meta, receipt,
    redact::Secrecy,
    schema::Model,
};
use futures::future::OptionFuture;
use serde_json::Value;

use super::{
    AS_WANTED, by_receipt, changing, conflicts, decided, faults, has_receipt, ignored, mode, ownership, sends_status,
    why_unasked,
};
use crate::{
    planner::{Planned, Planner},
    prune, report, schema,
    wanted::Wanted,
};

/// The largest manifest that is noted on a held object. All its annotations together may have 256 KiB.
const MAX_PENDING_BYTES: usize = 64 << 10;

/// A wanted object against one live state.
pub struct Case<'a> {
    pub(super) planner: &'a Planner,
    pub(super) wanted: &'a Wanted,
    pub(super) hook: HookPhase,
    pub(super) live: Option<Value>,
    pub(super) instruction: Instruction,
    /// The object is deleted and made again, for this reason.
    pub(super) recreate: Option<String>,
    /// Whom the object is taken from.
    taken_from: Option<String>,
}

impl<'a> Case<'a> {
    pub(super) fn new(planner: &'a Planner, wanted: &'a Wanted, hook: HookPhase, live: Option<Value>) -> Self {
        let mut instruction = Instruction {
            plural: wanted.resource.plural.clone(),
            mode: mode(planner, wanted).into(),
            with_status: sends_status(wanted),
            ..Instruction::default()
        };
        let mut recreate = None;
        if let Some(live) = &live {
            instruction.uid = meta::text(live, "uid").into();
            instruction.resource_version = meta::text(live, "resourceVersion").into();
            (instruction.take_over, instruction.claimed) = ownership::inherited(live, wanted.body());
            if instruction.mode() != Mode::ServerSideApply {
                instruction.take_over.clear();
            }
            instruction.ignored = ignored::paths(planner, wanted, live, &instruction);
            if meta::is_terminating(live) {
                recreate = Some("is being deleted, and is made again once it is gone".into());
            } else if wanted.is_hook() {
                recreate = Some("is a hook that runs again".into());
            }
        }
        Self { planner, wanted, hook, live, instruction, recreate, taken_from: None }
    }

    fn write(&self) -> Write<'_> {
        Write { desired: &self.wanted.desired, instruction: &self.instruction }
    }

    fn decided(&self, action: Action, reason: &str) -> Planned {
        decided(self.planner, self.wanted, action, reason)
    }

    /// The decision, if it needs no dry run or none can be had.
    pub(super) async fn without_dry_run(&mut self) -> Result<Option<Planned>> {
        let Self { planner, wanted, .. } = *self;
        if wanted.desired.directives.hold {
            return Ok(Some(self.decided(Action::Hold, "the source marks it to be left as it is")));
        }
        if let Some(live) = &self.live {
            if Directives::of(live).hold {
                return Ok(Some(self.held(live).await));
            }
            if self.instruction.mode() == Mode::EnsureExists && self.recreate.is_none() {
                return Ok(Some(self.decided(Action::Unchanged, "exists, and its mode only ever creates it")));
            }
            self.taken_from = ownership::check(planner, wanted, live).await?;
            if self.write().is_apply()
                && !self.write().takes_over()
                && self.recreate.is_none()
                && let Some(receipt) = receipt::receipt(&self.write().body(Some(live)), live)
                && has_receipt(planner, wanted, &receipt)
            {
                let mut planned = by_receipt(planner, wanted, receipt);
                planned.change_mut().notes = conflicts::added_by_hand(live, live, &self.write());
                return Ok(Some(planned));
            }
            self.find_emptied(self.write().takes_over()).await;
        }
        let Some(why) = why_unasked(planner, wanted) else { return Ok(None) };
        self.unconfirmed(why).await.map(Some)
    }

    pub(super) async fn dry_run(&self, writer: &Writer) -> Result<Written, WriteError> {
        let live = match &self.live {
            Some(live) if self.recreate.is_some() => live,
            Some(live) if self.write().takes_over() => return self.dry_run_takeover(writer, live).await,
            live => return writer.dry_run(&self.write(), live.as_ref()).await,
        };
        let object = self.wanted.desired.reference();
        let deletion = Instruction { resource_version: String::new(), ..self.instruction.clone() };
        let created = match writer.dry_run_as_new(&self.write()).await {
            Err(WriteError::Refused(error)) if changing::is_held_by(&error, live, self.wanted.body()) => Ok(()),
            outcome => outcome,
        };
        created.and(writer.dry_run_delete(&object, &deletion, live).await)?;
        Ok(self.predicted(&self.write()).await)
    }

    async fn dry_run_takeover(&self, writer: &Writer, live: &Value) -> Result<Written, WriteError> {
        let (write, model) = (self.write(), self.model(live).await);
        let outcome = writer.dry_run_takeover(&write, live, &model).await;
        // An apply alone refuses a repeated key, and names an unknown field without quoting the object.
        let is_doubtful = match &outcome {
            Ok(_) => !schema::fits(self.wanted.body(), &model),
            Err(error) => matches!(error, WriteError::Refused(error) if error.is_invalid() || error.code == 400),
        };
        match OptionFuture::from(is_doubtful.then(|| writer.dry_run(&write, Some(live)))).await {
            Some(Err(WriteError::Refused(error))) if error.is_schema_mismatch() => Err(error.into()),
            _ => outcome,
        }
    }

    async fn model(&self, live: &Value) -> Model {
        self.planner.schemas.for_merging(&self.planner.cluster, &self.wanted.resource, live).await
    }

    /// Notes the maps and lists that a patch has to empty before the apply. Gives whether there are new ones.
    ///
    /// Unless it is to be `sure`, the schema is fetched only if the object's own field sets point to some.
    pub(super) async fn find_emptied(&mut self, sure: bool) -> bool {
        let write = self.write();
        let applies = write.is_apply() && self.recreate.is_none() && !is_built_in(&self.wanted.id().group);
        let Some(live) = self.live.as_ref().filter(|_| applies) else { return false };
        let (body, claimed) = (write.body(Some(live)), write.claimed());
        let apply = Apply { body: &body, take_over: &self.instruction.take_over, claimed: &claimed };
        if !sure && apply.emptied(live, &Model::inferred(live)).is_empty() {
            return false;
        }
        let emptied: Vec<_> = apply.emptied(live, &self.model(live).await).iter().map(Path::to_string).collect();
        std::mem::replace(&mut self.instruction.emptied, emptied) != self.instruction.emptied
    }

    /// What a write would most likely give, without the server.
    async fn predicted(&self, write: &Write<'_>) -> Written {
        let (body, mode) =
            (write.body(self.live.as_ref().filter(|_| self.recreate.is_none())), write.instruction.mode());
        let object = match &self.live {
            None => body.into_owned(),
            Some(live) if self.recreate.is_some() || write.is_apply() => {
                let apply = Apply { body: &body, take_over: &write.instruction.take_over, claimed: &write.claimed() };
                apply.predicted(live, &self.model(live).await)
            }
            Some(live) if mode == Mode::Replace => write.payload(&body, live, false),
            Some(live) => {
                let model = self.model(live).await;
                let strategic = mode == Mode::StrategicMergePatch && is_built_in(&self.wanted.id().group);
                merge::patched(live, &write.payload(&body, live, strategic), &model, strategic)
            }
        };
        Written { object, receipt: String::new(), warnings: Vec::new() }
    }

    /// Decides by the object's schema, because the server cannot be asked.
    pub(super) async fn unconfirmed(&self, why: &str) -> Result<Planned> {
        let Self { planner, wanted, .. } = *self;
        let (check, mut faults) = planner.schemas.check(planner, wanted).await;
        if self.live.is_none() && planner.lacks_namespace(&wanted.id().namespace).await {
            faults.push(faults::no_namespace(&wanted.id().namespace));
        }
        Error::check(faults).map_err(|error| error.map(|fault| wanted.desired.blame(fault)))?;
        let mut planned = self.conclude(self.predicted(&self.write()).await, check);
        if planned.change().action() != Action::Unchanged {
            planned.change_mut().notes.push(format!("Not confirmed by a dry run: {why}."));
        }
        Ok(planned)
    }

    /// The decision about a live object that is marked to be left alone.
    async fn held(&self, live: &Value) -> Planned {
        let mut planned = self.decided(Action::Hold, "is marked in the cluster to be left as it is");
        let as_it_is = Instruction { take_over: Vec::new(), claimed: Vec::new(), ..self.instruction.clone() };
        let write = Write { instruction: &as_it_is, ..self.write() };
        let asked = !self.planner.job.read_only && self.wanted.served;
        let result =
            if asked { Writer::new(&self.planner.cluster).once().dry_run(&write, Some(live)).await.ok() } else { None };
        let result = match result {
            Some(result) => result.object,
            None => self.predicted(&write).await.object,
        };

        let manifest = self.wanted.body().to_string();
        if meta::content(live, false) != meta::content(&result, false) {
            let showable = Secrecy::of([live, self.wanted.body()]).is_empty() && manifest.len() <= MAX_PENDING_BYTES;
            planned.step.pending = if showable { manifest } else { "A new configuration is pending.".into() };
            report::compare(self.planner, &mut planned, Some(live), Some(&result), false);
            planned.change_mut().notes.push("These changes wait until the mark is removed.".into());
        }
        if meta::annotation(live, meta::PENDING).unwrap_or_default() != planned.step.pending {
            planned.step.instruction = Some(as_it_is);
        }
        planned
    }

    /// The decision that follows from what the write would give.
    pub(super) fn conclude(&self, result: Written, check: Check) -> Planned {
        let Self { planner, wanted, .. } = *self;
        let (write, mut instruction) = (self.write(), self.instruction.clone());
        let (mut after, with_status) = (result.object, instruction.with_status);
        report::hide_made_up(&mut after, wanted.body(), self.live.as_ref());

        let mut planned = match (&self.live, &self.recreate) {
            (None, _) => self.decided(
                Action::Create,
                if wanted.is_hook() { "is a hook that runs" } else { "is not in the cluster" },
            ),
            (Some(live), Some(why)) => {
                instruction.fingerprint = receipt::tenure(live);
                self.decided(Action::Recreate, why)
            }
            (Some(live), None) if meta::content(live, with_status) == meta::content(&after, with_status) => {
                let mut planned = self.decided(Action::Unchanged, AS_WANTED);
                // A receipt covers the fields that we own, so it holds only if those are the manifest's.
                let owned = |object| managed::ours(object).map(|entry| entry.fields);
                if check == Check::DryRun && write.is_apply() && !write.takes_over() && owned(live) == owned(&after) {
                    planned.step.receipt = receipt::receipt(&write.body(Some(live)), live).unwrap_or_default();
                }
                planned
            }
            (Some(live), None) => {
                instruction.fingerprint = receipt::fingerprint(live);
                self.update(live, &after)
            }
        };
        let change = planned.change_mut();
        (change.check, change.hook, change.warnings) = (check.into(), self.hook.into(), result.warnings);
        if let Some(live) = self.live.as_ref().filter(|_| self.recreate.is_none()) {
            change.notes.extend(conflicts::added_by_hand(live, &after, &write));
        }
        planned.step.member = planner.job.set.is_some() && !wanted.desired.has_generate_name() && !planner.job.destroy;
        if planned.change().action() != Action::Unchanged {
            report::compare(planner, &mut planned, self.live.as_ref(), Some(&after), with_status);
            planned.faults.extend(self.data_loss(&after).map(|fault| wanted.desired.blame(fault)));
            planned.step.instruction = Some(instruction);
        }
        planned
    }

    fn update(&self, live: &Value, after: &Value) -> Planned {
        let write = self.write();
        let conflicts = conflicts::between(live, after, &write);
        let reason = match &self.taken_from {
            Some(owner) => format!("is taken over from {owner}"),
            None if !managed::written_by_us(live) => "is in the cluster, and has not been applied by Capstan".into(),
            None if conflicts.iter().any(|conflict| conflict.drift) => "was changed by hand".into(),
            None => "differs from the source".into(),
        };
        let mut planned = self.decided(Action::Update, &reason);
        // The other modes overwrite by their nature.
        if write.is_apply() && !self.planner.job.options.force_conflicts {
            let faults = conflicts.iter().filter(|conflict| !conflict.drift).map(|conflict| {
                let fault =
                    Fault::new(Reason::Conflict, format!("is owned by the field manager {:?}", conflict.manager));
                let hint = "drop the field from the source, ignore it with --ignore, or take it with --force-conflicts";
                self.wanted.desired.blame(fault.in_field(&conflict.path).with_hint(hint))
            });
            planned.faults.extend(faults);
        }
        planned.change_mut().conflicts = conflicts;
        planned
    }

    /// The fault of a write that would destroy data by another route than a prune.
    fn data_loss(&self, after: &Value) -> Option<Fault> {
        let directives = &self.wanted.desired.directives;
        let loss = match &self.live {
            _ if self.planner.job.options.allow_data_loss => None,
            Some(live) if meta::is_terminating(live) => None,
            Some(live) if self.recreate.is_some() => {
                prune::holds_data(live).map(|what| format!("would be deleted, and {what}"))
            }
            Some(live) => {
                prune::scales_away_claims(live, after).then(|| "deletes claims when it is scaled down".into())
            }
            None if directives.hook.as_ref().is_some_and(|hook| hook.delete.on_success || hook.delete.on_failure) => {
                prune::holds_data(after).map(|what| format!("is a hook that is deleted when it has run, and {what}"))
            }
            None => None,
        };
        Some(prune::needs_consent(loss?))
    }
}
