//! What a plan means for Machines, as the contract has it.

use capstan_api::plan::v1::{self, MachineEffect};
use capstan_capi::forecast::{Effect, Machines};
use capstan_object::redact::Scrubber;

const MAX_NAMES: usize = 1000;

/// `scrubber` knows the secret values of the changed objects, from which names and versions are quoted.
pub fn machine_effect(effect: Effect, scrubber: &Scrubber) -> MachineEffect {
    let machines = |Machines { count, mut names }| {
        names.truncate(MAX_NAMES);
        (count > 0).then(|| v1::Machines { count: count.try_into().unwrap_or(u32::MAX), names })
    };
    let (replicas_before, replicas_after) = effect.replicas.unzip();
    MachineEffect {
        kind: effect.kind,
        namespace: effect.namespace,
        name: scrubber.scrub(&effect.name),
        cluster: scrubber.scrub(&effect.cluster),
        replaced: machines(effect.replaced),
        perhaps_replaced: machines(effect.perhaps_replaced),
        replicas_before,
        replicas_after,
        reasons: effect.reasons.iter().map(|reason| scrubber.scrub(reason)).collect(),
        hold: effect.hold.unwrap_or_default(),
    }
}
