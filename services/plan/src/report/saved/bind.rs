//! Makes the saved form of a plan.
//!
//! The file holds no secret value, and no digest from which one could be guessed. With the key of the set's inventory,
//! manifests and live values are bound by an HMAC. Without it, by a digest of what the plan shows of them.

use std::collections::HashSet;

use capstan_api::plan::v1;
use capstan_object::{receipt::Digest, redact::Secrecy};
use ring::hmac;
use serde::Serialize;
use serde_json::Value;

use super::format::{Action, Entry, FORMAT, KIND, Object, Phase, SavedPlan};
use crate::{
    decide::{scope::Method, snapshot::Snapshot},
    report::{
        hashes::Hashes,
        outcome::{Outcome, Reported},
    },
};

const UNBOUND: &str = "The saved plan binds the keys of Secrets but not their values, since there is no inventory \
    yet to hold the key for that.";

/// The cluster that a plan is made for.
#[derive(Clone)]
pub struct Target {
    /// The URL of its API server.
    pub server: String,
    /// The uid that identifies it, or nothing if the caller may not read that.
    pub uid: String,
}

/// The saved form of a plan, bound with the inventory's key if `keyed` and there is one.
pub fn save(outcome: &Outcome, target: Target, keyed: bool) -> SavedPlan {
    let snapshot = &*outcome.snapshot;
    let binder = Binder::new(snapshot, keyed);
    let changes = || outcome.steps.iter().filter_map(|one| Some((one, action(one.change())?)));
    let has_secrets = |one: &Reported| binder.manifest(one).is_some_and(|body| !Secrecy::of([body]).is_empty());
    let unbound = binder.key.is_none() && changes().any(|(one, _)| has_secrets(one));
    let server = url::Url::parse(&target.server);
    SavedPlan {
        kind: KIND.into(),
        format: FORMAT,
        server: server.map(|url| url.origin().ascii_serialization() + url.path()).unwrap_or_default(),
        cluster: target.uid,
        set: outcome.summary.set.clone(),
        key: binder.key.as_ref().map(|_| binder.bind(&KIND, &())).unwrap_or_default(),
        read_only: snapshot.scope.method == Method::ReadOnly,
        notes: unbound.then(|| UNBOUND.into()).into_iter().collect(),
        bound: Default::default(),
        changes: changes().map(|(one, action)| binder.entry(one, action)).collect(),
    }
}

/// What binds each manifest of the source, changed or not.
pub(super) fn manifests(snapshot: &Snapshot, keyed: bool) -> HashSet<String> {
    let binder = Binder::new(snapshot, keyed);
    (0..snapshot.objects.selected.len()).map(|index| binder.bind_manifest(index)).collect()
}

fn action(change: &v1::Change) -> Option<Action> {
    match change.action() {
        v1::Action::Create => Some(Action::Create),
        v1::Action::Update => Some(Action::Update),
        v1::Action::Recreate => Some(Action::Recreate),
        v1::Action::Delete => Some(Action::Delete),
        _ => None,
    }
}

fn phase(change: &v1::Change) -> Option<Phase> {
    match change.hook() {
        v1::HookPhase::Unspecified => None,
        v1::HookPhase::Before => Some(Phase::Before),
        v1::HookPhase::During => Some(Phase::During),
        v1::HookPhase::After => Some(Phase::After),
        v1::HookPhase::OnFailure => Some(Phase::OnFailure),
        v1::HookPhase::BeforeDestroy => Some(Phase::BeforeDestroy),
        v1::HookPhase::AfterDestroy => Some(Phase::AfterDestroy),
    }
}

struct Binder<'a> {
    snapshot: &'a Snapshot,
    key: Option<hmac::Key>,
    hashes: Hashes,
}

impl<'a> Binder<'a> {
    fn new(snapshot: &'a Snapshot, keyed: bool) -> Self {
        Self { snapshot, key: snapshot.inventory.key().filter(|_| keyed), hashes: Hashes::of(snapshot) }
    }

    fn bind(&self, real: &impl Serialize, masked: &impl Serialize) -> String {
        match &self.key {
            Some(key) => Digest::of(hmac::sign(key, Digest::of(real).as_bytes()).as_ref()),
            None => Digest::of(&self.hashes.mask(&serde_json::to_string(masked).unwrap_or_default())),
        }
    }

    fn manifest(&self, reported: &Reported) -> Option<&Value> {
        Some(self.snapshot.objects.selected[reported.index?].body())
    }

    fn bind_manifest(&self, index: usize) -> String {
        let object = &self.snapshot.objects.selected[index];
        // The apply generates its own values where a chart has made new ones.
        let mut real = object.body().clone();
        object.desired.hide_fresh(&mut real);
        let mut masked = real.clone();
        Secrecy::of([&real]).mask(&mut masked);
        match &*object.desired.draft_digest {
            "" => self.bind(&real, &masked),
            draft => self.bind(&(real, draft), &masked),
        }
    }

    fn entry(&self, reported: &Reported, action: Action) -> Entry {
        let (change, mask) = (reported.change(), |text: &str| self.hashes.mask(text));
        let manifest = reported.index.map(|index| self.bind_manifest(index));
        let replaces = reported
            .replaced
            .iter()
            .map(|field| (mask(&field.path), self.bind(&(&field.real, &field.masked), &field.masked)));
        let object = change.object.clone().unwrap_or_default();
        Entry {
            object: Object {
                api_version: object.api_version,
                kind: object.kind,
                namespace: object.namespace,
                name: mask(&object.name),
            },
            action,
            hook: phase(change),
            reason: mask(&change.reason),
            uid: reported.step.instruction.as_ref().map(|instruction| instruction.uid.clone()).unwrap_or_default(),
            manifest: manifest.unwrap_or_default(),
            replaces: replaces.collect(),
            takes_with_it: reported.destroyed.iter().map(|what| mask(what)).collect(),
            diff: mask(&change.diff),
        }
    }
}
