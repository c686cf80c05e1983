//! What to make of a dry run that the server refused.

use capstan_api::{Error, Fault, Result, plan::v1::Check};
use capstan_kube::{
    ApiError,
    write::{WriteError, Writer},
};
use capstan_object::{Path, Segment, managed};
use futures::{FutureExt, future::BoxFuture};

use super::{Case, Changing, Look, faults_of, look};
use crate::{
    planner::{Planned, Planner},
    prune,
};

/// How the server, and the CEL rules of CRDs, say that a field cannot change.
const IMMUTABLE: &[&str] = &[
    "immutable",
    "may not change",
    "cannot change",
    "not be changed",
    "are forbidden",
    "not be less than previous",
    "not be less than status",
];

/// Finishes what the first look left open.
pub fn second_look<'a>(planner: &'a Planner, look: Look<'a>, changing: &'a Changing) -> BoxFuture<'a, Result<Planned>> {
    match look {
        Look::Decided(decision) => std::future::ready(*decision).boxed(),
        Look::Refused(case, error) => resolve(planner, *case, error, changing).boxed(),
    }
}

async fn resolve<'a>(
    planner: &'a Planner,
    mut case: Case<'a>,
    mut error: ApiError,
    changing: &Changing,
) -> Result<Planned> {
    let (wanted, writer) = (case.wanted, Writer::new(&planner.cluster));
    let mut retried = false;
    loop {
        if let Some(why) = changing.excuse(&case, &error) {
            return case.unconfirmed(&why).await;
        }
        if error.is_passing() && !std::mem::replace(&mut retried, true) {
            match look(planner, wanted, case.hook, case.live, writer.clone()).await {
                Look::Decided(decision) => return *decision,
                Look::Refused(again, refusal) => (case, error) = (*again, refusal),
            }
            continue;
        }
        let claims = case.claim_leftovers(&error);
        let empties = error.is_invalid() && case.find_emptied(true).await;
        if !claims && !empties && !case.turn_to_recreate(&error).await? {
            let hinted = |fault: Fault| {
                if is_immutable(&fault.message) { fault.with_hint("replace the object with --recreate") } else { fault }
            };
            let faults = faults_of(error).into_iter().map(|fault| wanted.desired.blame(hinted(fault)));
            return Error::check(faults.collect()).map(|()| Planned::default());
        }
        match case.dry_run(&writer).await {
            Ok(result) => return Ok(case.conclude(result, Check::DryRun)),
            Err(WriteError::Refused(refusal)) => error = refusal,
            Err(changed) => return Err(wanted.desired.blame(changed.into()).into()),
        }
    }
}

fn is_immutable(message: &str) -> bool {
    IMMUTABLE.iter().any(|words| message.contains(words))
}

impl Case<'_> {
    /// Claims the defaults that the manifest's new values rule out, such as `rollingUpdate` under `type: Recreate`.
    fn claim_leftovers(&mut self, error: &ApiError) -> bool {
        let Some(live) = self.live.as_ref().filter(|_| self.recreate.is_none()) else { return false };
        let is_leftover = |path: &Path| {
            let mut others = managed::entries(live)
                .filter(|entry| !entry.is_capstan() && !entry.becomes_ours(&self.instruction.take_over));
            path.0.iter().all(|segment| matches!(segment, Segment::Field(_)))
                && path.get(live).is_some()
                && path.get(self.wanted.body()).is_none()
                && !others.any(|entry| entry.under(path, live).is_some())
                && !self.instruction.claimed.contains(&path.to_string())
        };
        let ruled_out = error.causes.iter().filter(|cause| !is_immutable(&cause.message));
        let leftovers: Vec<_> = ruled_out.filter_map(|cause| cause.field.parse().ok()).filter(is_leftover).collect();
        self.instruction.claimed.extend(leftovers.iter().map(Path::to_string));
        !leftovers.is_empty()
    }

    /// Turns the update into a recreate if that is allowed. The next dry run shows whether anything else is wrong.
    async fn turn_to_recreate(&mut self, error: &ApiError) -> Result<bool> {
        let options = &self.planner.job.options;
        let allowed = self.recreate.is_none() && (options.recreate || self.wanted.desired.directives.recreate);
        let fixed = error.causes.iter().find(|cause| error.is_invalid() && is_immutable(&cause.message));
        let (Some(cause), Some(live), true) = (fixed, &self.live, allowed) else { return Ok(false) };
        if !options.allow_data_loss
            && let Some(loss) = prune::owns_claims(self.planner, live).await
        {
            return Err(self
                .wanted
                .desired
                .blame(prune::needs_consent(format!("would be deleted, and {loss}")))
                .into());
        }
        self.recreate = Some(format!("{} cannot change in place", cause.field));
        Ok(true)
    }
}
