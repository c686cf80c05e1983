//! The dry runs of the deletes, once all other decisions are known.

use capstan_api::{
    Fault,
    plan::v1::{Check, Instruction},
};
use capstan_kube::{
    ApiError,
    write::{WriteError, Writer},
};
use futures::FutureExt;

use super::Generations;
use crate::{
    assess::{Changing, faults_of},
    live::Live,
    planner::{Planned, Planner, each},
};

/// Dry-runs the deletes. For each departure, the refusal if there is one.
pub async fn dry_run(planner: &Planner, departures: &[Planned], changing: &Changing) -> Vec<Result<Check, ApiError>> {
    let attempt = async |planned: &Planned| {
        let (Some(instruction), Some(object)) = (&planned.step.instruction, &planned.change().object) else {
            return Ok(Check::Unspecified);
        };
        let (Some(live), false) = (planner.live.found(&planned.id()).map(Live::parse), planner.job.read_only) else {
            return Ok(Check::None);
        };
        let by_uid = Instruction { resource_version: String::new(), ..instruction.clone() };
        let mut outcome = Writer::new(&planner.cluster).once().dry_run_delete(object, &by_uid, &live).await;
        if let Err(WriteError::Refused(error)) = &outcome
            && error.is_passing()
        {
            if error.is_webhook_down() && changing.repairs(planner, error, false) {
                return Ok(Check::None);
            }
            outcome = Writer::new(&planner.cluster).dry_run_delete(object, &by_uid, &live).await;
        }
        match outcome {
            Err(WriteError::Refused(error)) => Err(error),
            _ => Ok(Check::DryRun),
        }
    };
    each((0..departures.len()).collect(), |index| attempt(&departures[index]).boxed()).await
}

/// Completes the departures with what the other decisions and the dry runs have shown.
pub fn conclude(
    planner: &Planner,
    wanted: &mut [Planned],
    departures: &mut [Planned],
    checks: Vec<Result<Check, ApiError>>,
    changing: &Changing,
) {
    for (planned, check) in departures.iter_mut().zip(checks) {
        let first = changing.is_in_the_way(&planned.id());
        let change = planned.change_mut();
        if first {
            change.deleted_first = true;
            change.notes.push("Deleted first, because it is in the way of a write.".into());
        }
        match check {
            Ok(check) => change.set_check(check),
            Err(error) => {
                let object = change.object.clone().unwrap_or_default();
                let refused = |fault: Fault| Fault {
                    message: format!("cannot be deleted: {}", fault.message),
                    ..fault.about(object.clone())
                };
                planned.faults.extend(faults_of(error).into_iter().map(refused));
            }
        }
    }
    if !departures.is_empty() {
        Generations::new(planner).pair(wanted, departures);
    }
}
