//! The decision that follows from what a write would give.

use capstan_kube::write::Written;
use capstan_object::{
    Instruction, diff,
    managed::{self, Shape},
    meta, needs, receipt,
    redact::Secrecy,
};
use serde_json::Value;

use super::{conflicts, draft::Draft, made_up};
use crate::decide::{
    decision::{Action, Check, Decision, Problem, Transition},
    question::Known,
    schema,
    scope::{Method, Run},
    snapshot::Snapshot,
};

const AS_DESIRED: &str = "matches the source";
/// The largest manifest that is noted on a held object. All its annotations together may have 256 KiB.
const MAX_PENDING_BYTES: usize = 64 << 10;

/// A decision about the selected object with this index, which leaves its membership as it is.
pub fn decided(snapshot: &Snapshot, index: usize, action: Action, reason: &str) -> Decision {
    let desired = &snapshot.objects.selected[index].desired;
    let member = snapshot.inventory.members.contains_key(&desired.id);
    Decision { index: Some(index), member, ..Decision::new(&desired.id, desired.api_version(), action, reason) }
}

pub fn failed(snapshot: &Snapshot, index: usize, problems: Vec<Problem>) -> Decision {
    Decision { problems, ..decided(snapshot, index, Action::Unknown, "") }
}

/// Unchanged, if the set remembers this receipt.
pub fn by_receipt(snapshot: &Snapshot, index: usize, receipt: String) -> Option<Decision> {
    let object = &snapshot.objects.selected[index];
    let stored = snapshot.inventory.members.get(object.id())?.receipt()?;
    (snapshot.scope.method != Method::Thorough && !object.is_hook() && stored == receipt).then(|| Decision {
        check: Some(Check::Receipt),
        ..decided(snapshot, index, Action::Unchanged { receipt: Some(receipt) }, AS_DESIRED)
    })
}

/// Decides by the object's schema, because the server cannot be asked.
pub fn unconfirmed(draft: &Draft<'_>, why: &str) -> Known<Decision> {
    let Draft { snapshot, index, object, .. } = *draft;
    let namespace = &object.id().namespace;
    let model = schema::model(snapshot, object)?;
    let homeless = draft.live.is_none() && snapshot.lacks_namespace(namespace)?;
    let mut problems: Vec<_> = schema::violations(object, model.as_ref()).into_iter().map(Problem::Invalid).collect();
    problems.extend(homeless.then(|| Problem::NoNamespace(namespace.clone())));
    if !problems.is_empty() {
        return Ok(failed(snapshot, index, problems));
    }
    let mut decision =
        conclude(draft, draft.predicted()?, if model.is_some() { Check::Schema } else { Check::Unchecked })?;
    if decision.instruction().is_some() {
        decision.notes.push(format!("Not confirmed by a dry run: {why}."));
    }
    Ok(decision)
}

/// The decision about a live object that is marked to be left alone.
pub fn held(mut draft: Draft<'_>, live: &Value) -> Known<Decision> {
    let Draft { snapshot, index, object, .. } = draft;
    draft.instruction = Instruction { take_over: Vec::new(), claimed: Vec::new(), ..draft.instruction };
    let asked = snapshot.scope.method != Method::ReadOnly && object.served;
    let result = match asked.then(|| draft.dry_run_as_sent()).transpose()? {
        Some(Ok(result)) => result.object,
        _ => draft.predicted()?.object,
    };
    let mut decision = decided(snapshot, index, Action::Hold(None), "is marked in the cluster to be left as it is");
    let mut pending = String::new();
    if meta::content(live, false) != meta::content(&result, false) {
        let manifest = object.body().to_string();
        let showable = Secrecy::of([live, object.body()]).is_empty() && manifest.len() <= MAX_PENDING_BYTES;
        pending = if showable { manifest } else { "A new configuration is pending.".into() };
        decision.transition = Some(Transition { before: draft.live, after: Some(result), with_status: false });
        decision.notes.push("These changes wait until the mark is removed.".into());
    }
    if meta::annotation(live, meta::PENDING).unwrap_or_default() != pending {
        decision.action = Action::Hold(Some((draft.instruction, pending)));
    }
    Ok(decision)
}

/// The decision that follows from `result`.
pub fn conclude(draft: &Draft<'_>, result: Written, check: Check) -> Known<Decision> {
    let Draft { snapshot, index, object, .. } = *draft;
    let (write, instruction) = (draft.write(), draft.instruction.clone());
    let (mut after, with_status) = (result.object, instruction.with_status);
    let surviving = draft.surviving(&after)?;
    made_up::hide(&mut after, object.body(), draft.updated());
    object.desired.hide_fresh(&mut after);

    let mut decision = match (draft.live.as_deref(), &draft.recreate) {
        (None, _) => {
            let reason = if object.is_hook() { "is a hook that runs" } else { "is not in the cluster" };
            decided(snapshot, index, Action::Create(instruction), reason)
        }
        (Some(live), Some(why)) => {
            let instruction = Instruction { fingerprint: receipt::tenure(live), ..instruction };
            decided(snapshot, index, Action::Recreate(instruction), why)
        }
        (Some(live), None) if meta::content(live, with_status) == meta::content(&after, with_status) => {
            // A receipt covers the fields that we own, so it holds only if those are the manifest's.
            let owned = |object| managed::ours(object).map(|entry| entry.fields);
            let holds =
                check == Check::DryRun && write.is_apply() && !write.takes_over() && owned(live) == owned(&after);
            let receipt = holds.then(|| receipt::receipt(&write.body(Some(live)), live)).flatten();
            decided(snapshot, index, Action::Unchanged { receipt }, AS_DESIRED)
        }
        (Some(live), None) => update(draft, live, &after),
    };
    (decision.check, decision.hook, decision.warnings) = (Some(check), draft.hook, result.warnings);
    if let Some(live) = draft.updated() {
        decision.notes.extend(conflicts::added_by_hand(live, &after, &write));
        decision.notes.extend(conflicts::kept_by_server(live, &surviving, &write));
    }
    let scope = &snapshot.scope;
    decision.member = scope.set.is_some() && !object.desired.has_generate_name() && scope.run == Run::Apply;
    if decision.instruction().is_some() {
        decision.needs = (!snapshot.inventory.members.is_empty()).then(|| needs(&after));
        decision.transition = Some(Transition { before: draft.live.clone(), after: Some(after), with_status });
    }
    Ok(decision)
}

fn update(draft: &Draft<'_>, live: &Value, after: &Value) -> Decision {
    let (write, scope) = (draft.write(), &draft.snapshot.scope);
    let conflicts = conflicts::between(live, after, &write);
    let drifted = conflicts.iter().filter(|conflict| conflict.drift).count();
    let reason = match &draft.taken_from {
        Some(owner) => format!("is taken over from {owner}"),
        None if !managed::written_by_us(live) => "is in the cluster, and has not been applied by Capstan".into(),
        None if drifted > 0 => "was changed by hand".into(),
        None => "differs from the source".into(),
    };
    let (fingerprint, owners) = (receipt::fingerprint(live), write.owners(live).unwrap_or_default());
    let instruction = Instruction { fingerprint, owners, ..draft.instruction.clone() };
    let mut decision = decided(draft.snapshot, draft.index, Action::Update(instruction), &reason);
    // The other modes overwrite by their nature.
    if write.is_apply() && !scope.consents.force_conflicts {
        let contested = conflicts.iter().filter(|conflict| !conflict.drift);
        decision.problems.extend(contested.map(|one| Problem::Conflict(one.path.clone(), one.manager.clone())));
    }
    if scope.set.is_none() && drifted > 0 {
        let [old, new] = [live, after].map(|state| meta::content(state, draft.instruction.with_status));
        let fields = managed::union(managed::entries(live).chain(managed::entries(after)));
        decision.only_drift = diff::diff(&old, &new, Shape(Some(&fields))).len() <= drifted;
    }
    Decision { conflicts, ..decision }
}
