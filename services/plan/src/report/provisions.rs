//! What an apply will bring, for the plans of the sets that depend on it.

use capstan_api::{
    build::v1::Provision,
    plan::v1::{Action, HookPhase, Mode},
};
use capstan_object::{meta, redact::Secrecy};
use serde_json::Value;

use super::outcome::{Outcome, Reported};

/// Each object that is made or changed in `cluster`.
pub fn of(outcome: &Outcome, cluster: &str) -> Vec<Provision> {
    let provision = |one: &Reported| {
        let (change, desired) =
            (one.change(), one.index.map(|index| &outcome.snapshot.objects.selected[index].desired));
        let is_written = matches!(change.action(), Action::Create | Action::Update | Action::Recreate);
        if !is_written || change.hook() == HookPhase::OnFailure || desired.is_some_and(|it| it.has_generate_name()) {
            return None;
        }
        let definition = desired.filter(|desired| desired.id.is_crd()).map(|desired| &desired.body);
        Some(Provision {
            object: change.object.clone(),
            cluster: cluster.into(),
            is_new: change.action() == Action::Create,
            unowned: one.is_unowned_namespace()
                || one.step.instruction.as_ref().is_some_and(|instruction| instruction.mode() == Mode::EnsureExists),
            apis: definition.map(apis).unwrap_or_default(),
            text: definition.map(masked).unwrap_or_default(),
        })
    };
    outcome.steps.iter().filter_map(provision).collect()
}

fn apis(definition: &Value) -> Vec<String> {
    let (spec, text) = (&definition["spec"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
    let served = meta::items(&spec["versions"]).iter().filter(|version| version["served"] == true);
    served.map(|version| [&spec["group"], &version["name"], &spec["names"]["kind"]].map(text).join("/")).collect()
}

fn masked(object: &Value) -> String {
    let mut masked = object.clone();
    Secrecy::of([object]).mask(&mut masked);
    masked.to_string()
}
