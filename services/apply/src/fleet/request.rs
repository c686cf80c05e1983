//! The request of a rollout, checked.

use capstan_api::{
    Call, Channel, Error, Result,
    apply::v1::{ApplyRequest, DestroyRequest, Fleet, ForgetRequest, RolloutRequest, StatusRequest},
    fleet::Operation::{self, Apply, Destroy, Forget, Plan, Status},
    inspect::v1::ClusterStatus,
    plan::v1::{Options, PlanRequest},
    source,
};

use super::{
    batches,
    saved::{self, Plans},
};
use crate::order::MAX_REVISION_BYTES;

const DEFAULT_PARALLEL: u32 = 3;
const MOST_PARALLEL: u32 = 64;

/// What to do, and where.
pub struct Rollout {
    pub fleet: Fleet,
    /// It names no cluster, and no saved plan.
    operation: Operation,
    /// If there is an approval, only its clusters are changed. It has at least one, and none of its plans is empty.
    approval: Option<Plans>,
}

impl Rollout {
    pub fn check(RolloutRequest { fleet, work: operation, approved_plans }: RolloutRequest) -> Result<Self> {
        let invalid = |message: &str| Err(Error::bad_request(message));
        let Some(fleet) = fleet.filter(|fleet| !fleet.selector.trim().is_empty()) else {
            return invalid("fleet.selector is required");
        };
        if fleet.parallel > MOST_PARALLEL {
            return invalid(&format!("a rollout takes at most {MOST_PARALLEL} clusters at once"));
        }
        let Some(mut operation) = operation else {
            return invalid("give one of plan, apply, destroy, forget and status");
        };
        let aimed = |options: &Option<Options>| options.as_ref().is_some_and(|options| !options.cluster.is_empty());
        let (has_cluster, plan) = match &mut operation {
            Apply(ApplyRequest { options, plan, .. }) | Destroy(DestroyRequest { options, plan, .. }) => {
                (aimed(options), plan.take())
            }
            _ if !approved_plans.is_empty() => return invalid("only apply and destroy take saved plans"),
            Status(StatusRequest { watch: true, .. }) => return invalid("a rollout cannot watch: name one cluster"),
            Plan(PlanRequest { options, approved_plan, .. }) => (aimed(options), approved_plan.take()),
            Forget(ForgetRequest { cluster, .. }) | Status(StatusRequest { cluster, .. }) => {
                (!cluster.is_empty(), None)
            }
        };
        if has_cluster {
            return invalid("a rollout's clusters are those of its fleet, so its request names none");
        }
        let each: Plans = approved_plans.into_iter().collect();
        if let Some((cluster, _)) = each.iter().find(|(_, plan)| plan.trim().is_empty()) {
            return invalid(&format!("the saved plan of the cluster {cluster} is empty"));
        }
        let approval = match plan {
            Some(_) if !each.is_empty() => return invalid("give either a saved plan or approved_plans"),
            Some(text) => Some(saved::ROLLOUT.parse(&text)?),
            None => Some(each).filter(|each| !each.is_empty()),
        };
        Ok(Self { fleet, operation, approval })
    }

    /// Replaces the source by its objects, so that every cluster gets the same even if a branch moves. Gives the warnings.
    pub async fn build(&mut self, build: Channel, call: &Call) -> Result<Vec<String>> {
        let expected = if let Plan(request) = &self.operation { request.expected.clone() } else { Vec::new() };
        let (Plan(PlanRequest { source: Some(source), .. }) | Apply(ApplyRequest { source: Some(source), .. })) =
            &mut self.operation
        else {
            return Ok(Vec::new());
        };
        let built = source::pin_expecting(build, call, std::mem::take(source), expected).await?;
        *source = built.to_source();
        if let Apply(ApplyRequest { source_revision, .. }) = &mut self.operation
            && source_revision.is_empty()
        {
            *source_revision = built.revision[..built.revision.floor_char_boundary(MAX_REVISION_BYTES)].into();
        }
        Ok(built.warnings)
    }

    /// Why a cluster takes no part.
    pub fn excuse(&self, status: &ClusterStatus) -> Option<String> {
        let unwell = batches::unwell(status, &self.fleet).filter(|_| !matches!(self.operation, Status(_)));
        let unapproved = self.approval.as_ref().is_some_and(|plans| !plans.contains_key(&batches::name(status)));
        unwell.or_else(|| unapproved.then(|| "no plan was approved for it".into()))
    }

    pub fn parallel(&self) -> usize {
        (if self.fleet.parallel == 0 { DEFAULT_PARALLEL } else { self.fleet.parallel }) as usize
    }

    /// A failure ends a rollout after its batch, so what changes nothing is one batch.
    pub fn batches(&self, clusters: Vec<String>) -> Vec<Vec<String>> {
        match self.operation {
            Apply(_) | Destroy(_) | Forget(_) => batches::of_change(clusters, &self.fleet.first, self.parallel()),
            Plan(_) | Status(_) => vec![clusters],
        }
    }

    /// The request for one cluster, with its own saved plan. If it has none, that is an empty one, which is refused.
    pub fn operation(&self, cluster: &str) -> Operation {
        self.operation
            .clone()
            .approved(self.approval.as_ref().map(|plans| plans.get(cluster).cloned().unwrap_or_default()))
    }

    pub fn saves(&self) -> bool {
        matches!(self.operation, Plan(PlanRequest { save: true, .. }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approval_that_is_given_names_a_cluster_and_a_plan() {
        let check = |plan: Option<&str>, each: &[(&str, &str)]| {
            let request = RolloutRequest {
                fleet: Some(Fleet { selector: "env=prod".into(), ..Fleet::default() }),
                work: Some(Apply(ApplyRequest { plan: plan.map(Into::into), ..ApplyRequest::default() })),
                approved_plans: each.iter().map(|&(cluster, plan)| (cluster.into(), plan.into())).collect(),
            };
            Rollout::check(request).ok().map(|rollout| rollout.approval)
        };
        let plans = Plans::from([("fleet/a".into(), "{}".into())]);
        let (one, none) = (saved::ROLLOUT.to_text(&plans).unwrap(), saved::ROLLOUT.to_text(&Plans::new()).unwrap());
        assert_eq!(check(None, &[]), Some(None));
        assert_eq!(check(Some(&one), &[]), Some(Some(plans.clone())));
        assert_eq!(check(None, &[("fleet/a", "{}")]), Some(Some(plans)));
        for plan in ["", "\n", "{}", &none] {
            assert_eq!(check(Some(plan), &[]), None, "{plan}");
        }
        assert_eq!(check(None, &[("fleet/a", "{}"), ("fleet/b", "")]), None);
        assert_eq!(check(Some(&one), &[("fleet/a", "{}")]), None);
    }
}
