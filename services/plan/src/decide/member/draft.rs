//! One desired object against one live state: how it would be written, and what the server says to that.

use std::sync::Arc;

use capstan_kube::{
    ApiError, Refusal,
    write::{WriteError, Written},
};
use capstan_object::{Instruction, Mode, Path, Phase, Segment, Write, managed, meta, peers, schema::Model};
use serde_json::Value;

use super::{changing::is_held_by, ignored};
use crate::decide::{
    objects::Resolved,
    question::{self, Attempt, DryRun, Known, Request, States},
    schema,
    scope::Method,
    snapshot::Snapshot,
};

/// A write that is being worked out.
pub struct Draft<'a> {
    pub snapshot: &'a Snapshot,
    /// The index of `object` among the selected ones.
    pub index: usize,
    pub object: &'a Resolved,
    pub hook: Option<Phase>,
    pub live: Option<Arc<Value>>,
    pub instruction: Instruction,
    pub attempt: Attempt,
    /// The object is deleted and made again, for this reason.
    pub recreate: Option<String>,
    /// Whom the object is taken from.
    pub taken_from: Option<String>,
}

pub fn mode(snapshot: &Snapshot, object: &Resolved) -> Mode {
    if object.is_hook() { Mode::ServerSideApply } else { object.desired.directives.mode.unwrap_or(snapshot.scope.mode) }
}

pub fn sends_status(object: &Resolved) -> bool {
    object.desired.status.is_some() && !object.resource.has("status")
}

/// Why no dry run of an object can be had, if that is known beforehand.
pub fn why_unasked(snapshot: &Snapshot, object: &Resolved) -> Option<&'static str> {
    if snapshot.scope.method == Method::ReadOnly {
        Some("the plan is read-only")
    } else if !object.served {
        let is_own = snapshot.objects.definition(&object.resource).is_some();
        Some(if is_own { "this apply brings its kind" } else { "a dependency brings its kind" })
    } else if snapshot.scope.expected.new_namespaces.contains(&object.id().namespace) {
        Some("a dependency makes its Namespace")
    } else {
        snapshot.new_namespaces.contains(&object.id().namespace).then_some("this apply makes its Namespace")
    }
}

/// The managers whose fields a server-side apply takes over, and the peers' bookkeeping that any write removes.
fn inherited(live: &Value, body: &Value) -> (Vec<String>, Vec<Path>) {
    // Once the object is ours, a client-side apply is one more edit by hand.
    let moving_in = !managed::written_by_us(live) || peers::claims(live).next().is_some();
    let mut managers = if moving_in { peers::predecessors(live) } else { Vec::new() };
    let our_others =
        managed::entries(live).filter(|entry| entry.is_capstan() && !entry.applied && entry.subresource.is_empty());
    managers.extend(our_others.map(|entry| entry.manager.to_owned()));
    let mut bookkeeping = if moving_in { peers::bookkeeping(live) } else { Vec::new() };
    bookkeeping.retain(|path| path.get(body).is_none());
    (managers, bookkeeping)
}

impl<'a> Draft<'a> {
    /// Works out which fields the write takes over, claims and leaves alone.
    pub fn new(
        snapshot: &'a Snapshot,
        index: usize,
        hook: Option<Phase>,
        live: Option<Value>,
        attempt: Attempt,
    ) -> Known<Self> {
        let object = &snapshot.objects.selected[index];
        let mut instruction = Instruction {
            mode: mode(snapshot, object),
            with_status: sends_status(object),
            ..Instruction::against(&object.resource.plural, live.as_ref().unwrap_or(&Value::Null))
        };
        if let Some(live) = &live {
            (instruction.take_over, instruction.claimed) = inherited(live, object.body());
            if instruction.mode != Mode::ServerSideApply {
                instruction.take_over.clear();
            }
            instruction.ignored = ignored::paths(snapshot, object, live, &instruction)?;
        }
        let is_going = live.as_ref().is_some_and(meta::is_terminating);
        let recreate = is_going.then(|| "is being deleted, and is made again once it is gone".into());
        Ok(Self {
            snapshot,
            index,
            object,
            hook,
            live: live.map(Arc::new),
            instruction,
            attempt,
            recreate,
            taken_from: None,
        })
    }

    pub fn write(&self) -> Write<'_> {
        Write { desired: &self.object.desired, instruction: &self.instruction }
    }

    /// The live object, if the write changes it in place.
    pub fn updated(&self) -> Option<&Value> {
        self.live.as_deref().filter(|_| self.recreate.is_none())
    }

    /// What the server says to the write.
    pub fn dry_run(&self) -> Known<Result<Written, WriteError>> {
        match self.live.as_deref() {
            Some(live) if self.recreate.is_some() => self.dry_run_recreate(live),
            Some(live) if self.write().takes_over() => self.dry_run_takeover(live),
            _ => self.dry_run_as_sent(),
        }
    }

    /// What the server says to the instruction's last request, with no takeover before it.
    pub fn dry_run_as_sent(&self) -> Known<Result<Written, WriteError>> {
        self.ask(Request::Write(self.index), || None)
    }

    fn ask(&self, request: Request, merged: impl FnOnce() -> Option<Value>) -> Known<Result<Written, WriteError>> {
        let dry_run = DryRun { request, instruction: self.instruction.clone(), attempt: self.attempt };
        let outcome =
            self.snapshot.answers.dry_run(dry_run, || States { live: self.live.clone(), merged: merged() })?;
        Ok(Result::clone(&outcome).map(Option::unwrap_or_default))
    }

    fn dry_run_recreate(&self, live: &Value) -> Known<Result<Written, WriteError>> {
        let delete = Request::Delete(self.object.id().clone(), self.object.desired.api_version().into());
        let asked = [Request::Create(self.index), delete].map(|request| self.ask(request, || None));
        let mut created = None;
        for outcome in question::all(asked)? {
            match outcome {
                Err(WriteError::Refused(error)) if is_held_by(&error, live, self.object.body()) => {}
                Err(error) => return Ok(Err(error)),
                Ok(result) => created = created.or(Some(result).filter(|result| !result.object.is_null())),
            }
        }
        created.map_or_else(|| self.predicted(), Ok).map(Ok)
    }

    /// A takeover is two requests, and a dry run cannot build on another. So the object is merged here, and the server
    /// is asked to default, admit and validate that result.
    fn dry_run_takeover(&self, live: &Value) -> Known<Result<Written, WriteError>> {
        let (write, model) = (self.write(), self.model(live)?);
        let body = write.body(Some(live));
        let mut outcome = self.ask(Request::Merged(self.index), || Some(write.apply(&body).merged(live, &model)))?;
        // An apply alone refuses a repeated key, and names an unknown field without quoting the object.
        let is_doubtful = match &mut outcome {
            Ok(result) => {
                write.apply(&body).note_keys(&mut result.object, &model);
                !schema::fits(self.object.body(), &model)
            }
            Err(error) => matches!(error, WriteError::Refused(error) if error.refusal() == Refusal::Invalid),
        };
        Ok(match is_doubtful.then(|| self.dry_run_as_sent()).transpose()? {
            Some(Err(WriteError::Refused(error))) if error.refusal() == Refusal::SchemaMismatch => Err(error.into()),
            _ => outcome,
        })
    }

    /// The model by which the server merges a write into `live`.
    fn model(&self, live: &Value) -> Known<Model> {
        Ok(self.snapshot.schema(&self.object.resource)?.unwrap_or_else(|| Model::inferred(live)))
    }

    /// What the write would most likely give, without the server.
    pub fn predicted(&self) -> Known<Written> {
        let write = self.write();
        let object = match self.live.as_deref() {
            None => write.body(None).into_owned(),
            Some(live) if self.recreate.is_some() => write.predicted_anew(&self.model(live)?),
            Some(live) => write.predicted(live, &self.model(live)?),
        };
        Ok(Written { object, ..Written::default() })
    }

    /// The fields that `find` names by the kind's schema. Unless it is to be `sure`, the schema is asked for only if the
    /// object's own field sets point to some, or cannot tell.
    fn by_model(&self, live: &Value, sure: bool, find: impl Fn(&Model) -> Vec<Path>) -> Known<Vec<Path>> {
        let is_at_hand = sure || self.snapshot.scope.method == Method::ReadOnly;
        let finds_none = |model: Model| model.suffices_for(self.object.body()) && find(&model).is_empty();
        if !is_at_hand && finds_none(Model::inferred(live)) {
            return Ok(Vec::new());
        }
        Ok(find(&self.model(live)?))
    }

    /// Claims what no one has set and a new object would not have, such as a default that the edit outdates.
    pub fn claim_outdated(&mut self) -> Known<()> {
        let (Some(live), write) = (self.updated(), self.write()) else { return Ok(()) };
        let outdated = self.by_model(live, write.takes_over(), |model| write.leftovers(live, model))?;
        self.instruction.claimed.extend(outdated);
        Ok(())
    }

    /// Notes the structs, maps and lists that a patch has to empty before the apply. Gives whether there are new ones.
    pub fn find_emptied(&mut self, sure: bool) -> Known<bool> {
        let write = self.write();
        let Some(live) = self.updated().filter(|_| write.is_apply()) else { return Ok(false) };
        let body = write.body(Some(live));
        let emptied = self.by_model(live, sure, |model| write.apply(&body).emptied(live, model))?;
        Ok(std::mem::replace(&mut self.instruction.emptied, emptied) != self.instruction.emptied)
    }

    /// The fields that are in `after` as they were, although a new object would not have them so.
    pub fn surviving(&self, after: &Value) -> Known<Vec<Path>> {
        let write = self.write();
        let Some(live) = self.updated().filter(|_| write.is_apply()) else { return Ok(Vec::new()) };
        let body = write.body(Some(live));
        self.by_model(live, write.takes_over(), |model| write.apply(&body).surviving(live, after, model))
    }

    /// The refusal that an update has earned, if the server would pass over a field that only a recreate can drop.
    pub fn unspoken_refusal(&self) -> Option<ApiError> {
        Some(ApiError::immutable(&self.write().stuck(self.updated()?)?.to_string()))
    }

    /// Claims the defaults that the manifest's new values rule out, such as `rollingUpdate` under `type: Recreate`.
    /// Gives whether there are any.
    pub fn claim_leftovers(&mut self, error: &ApiError) -> bool {
        let Some(live) = self.updated() else { return false };
        let is_leftover = |path: &Path| {
            path.0.iter().all(|segment| matches!(segment, Segment::Field(_)))
                && path.get(live).is_some()
                && path.get(self.object.body()).is_none()
                && !self.write().others(live).any(|entry| entry.under(path, live).is_some())
                && !self.instruction.claimed.contains(path)
        };
        let ruled_out = error.causes.iter().filter(|cause| !cause.is_immutable());
        let leftovers: Vec<_> = ruled_out.filter_map(|cause| cause.field.parse().ok()).filter(is_leftover).collect();
        self.instruction.claimed.extend_from_slice(&leftovers);
        !leftovers.is_empty()
    }

    /// The field that cannot change, if that is what the server says and a recreate is allowed.
    pub fn may_recreate<'e>(&self, error: &'e ApiError) -> Option<&'e str> {
        let allowed = self.snapshot.scope.consents.recreate || self.object.desired.directives.recreate;
        let fixed = error.causes.iter().find(|cause| error.is_invalid() && cause.is_immutable())?;
        (allowed && self.updated().is_some()).then_some(&fixed.field)
    }
}
