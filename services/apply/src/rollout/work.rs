//! The request of a rollout, and how it is made of one cluster.

use capstan_api::{
    Call, Channels, Error, Result,
    apply::v1::{ApplyRequest, DestroyRequest, ForgetRequest, RolloutResponse, StatusRequest, rollout_request},
    plan::v1::{Options, PlanRequest},
    reply::Sender,
    source,
};
use futures::TryStreamExt;
use rollout_request::Work::{Apply, Destroy, Forget, Plan, Status};

use super::tell;

/// A request that leaves the cluster and the approval to the rollout.
pub struct Work(rollout_request::Work);

impl Work {
    pub fn check(work: Option<rollout_request::Work>, has_approvals: bool) -> Result<Self> {
        let work = work.ok_or_else(|| Error::bad_request("give one of plan, apply, destroy, forget and status"))?;
        let aimed = |options: &Option<Options>| options.as_ref().is_some_and(|options| !options.cluster.is_empty());
        let (has_cluster, has_plan) = match &work {
            Plan(PlanRequest { options, .. }) => (aimed(options), false),
            Apply(ApplyRequest { options, plan, .. }) | Destroy(DestroyRequest { options, plan, .. }) => {
                (aimed(options), !plan.is_empty())
            }
            Forget(ForgetRequest { cluster, .. }) | Status(StatusRequest { cluster, .. }) => {
                (!cluster.is_empty(), false)
            }
        };
        match work {
            _ if has_cluster => {
                Err(Error::bad_request("a rollout's clusters are those of its fleet, so its request names none"))
            }
            _ if has_plan => Err(Error::bad_request("a saved plan is for one cluster: give them in approved_plans")),
            Plan(_) | Forget(_) | Status(_) if has_approvals => {
                Err(Error::bad_request("only apply and destroy take saved plans"))
            }
            Status(StatusRequest { watch: true, .. }) => {
                Err(Error::bad_request("a rollout cannot watch: name one cluster"))
            }
            work => Ok(Self(work)),
        }
    }

    pub fn writes(&self) -> bool {
        matches!(self.0, Apply(_) | Destroy(_) | Forget(_))
    }

    pub fn takes_unwell(&self) -> bool {
        matches!(self.0, Status(_))
    }

    /// Replaces the source by its objects, so that every cluster gets the same even if a branch moves. Gives the warnings.
    pub async fn build(&mut self, channels: &Channels, call: &Call) -> Result<Vec<String>> {
        let (Plan(PlanRequest { source: Some(wanted), .. }) | Apply(ApplyRequest { source: Some(wanted), .. })) =
            &mut self.0
        else {
            return Ok(Vec::new());
        };
        let built = source::build(channels.build.clone(), call, std::mem::take(wanted)).await?;
        *wanted = built.manifests.into();
        Ok(built.warnings)
    }

    /// Makes the request of one cluster, and passes its reply on.
    pub async fn perform(
        &self,
        channels: &Channels,
        call: &Call,
        cluster: &str,
        plan: String,
        out: &Sender<RolloutResponse>,
    ) -> Result<()> {
        let mut reply = self.0.clone().ask(channels, call, cluster, plan).await?;
        while let Some(news) = reply.try_next().await? {
            tell(out, cluster, news).await?;
        }
        Ok(())
    }
}
