//! Makes a request of one cluster or of a fleet, and reads the replies of either as one kind of news.

use futures::{
    StreamExt, TryStreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use tonic::Code;

/// What is asked of each cluster: a plan, an apply, a destroy, a forget or a status.
pub use crate::apply::v1::rollout_request::Work as Operation;
use crate::{
    Call, Channel, Channels, Error, MAX_REQUEST_BYTES, Result,
    apply::v1::{
        ApplyRequest, ApplyResponse, ClusterResult, DestroyRequest, Fleet, ForgetRequest, Outcome, RolloutRequest,
        RolloutResponse, StatusRequest, apply_service_client::ApplyServiceClient, rollout_response::News,
    },
    plan::v1::{Options, PlanRequest, plan_service_client::PlanServiceClient},
    reply::{Reader, Reply},
};

const MOST_FAULTS: usize = 100;

impl Operation {
    /// This plan, apply or destroy, held to the saved plan `plan` if there is one.
    pub fn approved(self, plan: Option<String>) -> Self {
        match self {
            Self::Plan(request) => Self::Plan(PlanRequest { approved_plan: plan, ..request }),
            Self::Apply(request) => Self::Apply(ApplyRequest { plan, ..request }),
            Self::Destroy(request) => Self::Destroy(DestroyRequest { plan, ..request }),
            other => other,
        }
    }

    /// Has the apply service behind `channel` make the request of each cluster of `fleet`.
    pub async fn roll_out(self, channel: Channel, call: &Call, fleet: Fleet) -> Result<Reader<RolloutResponse>> {
        let request = call.request(RolloutRequest { fleet: Some(fleet), work: Some(self), ..Default::default() });
        Reader::new(
            ApplyServiceClient::new(channel).max_decoding_message_size(MAX_REQUEST_BYTES).rollout(request).await,
        )
    }

    /// Makes the request of `cluster`, or of the server's own if that is empty.
    pub async fn ask(
        self,
        channels: &Channels,
        call: &Call,
        cluster: &str,
    ) -> Result<BoxStream<'static, Result<News>>> {
        let mut client = ApplyServiceClient::new(channels.apply.clone());
        let aim = |options: Option<Options>| Some(Options { cluster: cluster.into(), ..options.unwrap_or_default() });
        let progress = |events| News::Progress(ApplyResponse { events, ..Default::default() });
        Ok(match self {
            Self::Plan(request) => {
                let request = call.request(PlanRequest { options: aim(request.options), ..request });
                let mut client =
                    PlanServiceClient::new(channels.plan.clone()).max_decoding_message_size(MAX_REQUEST_BYTES);
                news(Reader::new(client.plan(request).await)?, News::Plan)
            }
            Self::Apply(request) => {
                let request = call.request(ApplyRequest { options: aim(request.options), ..request });
                news(Reader::new(client.apply(request).await)?, move |part| progress(part.events))
            }
            Self::Destroy(request) => {
                let request = call.request(DestroyRequest { options: aim(request.options), ..request });
                news(Reader::new(client.destroy(request).await)?, move |part| progress(part.events))
            }
            Self::Status(request) => {
                let request = call.request(StatusRequest { cluster: cluster.into(), ..request });
                news(Reader::new(client.status(request).await)?, News::Status)
            }
            Self::Forget(request) => {
                match client.forget(call.request(ForgetRequest { cluster: cluster.into(), ..request })).await {
                    // What was cut short is finished by asking again, so a set that is gone is no failure.
                    Err(status) if status.code() != Code::NotFound => return Err(status.into()),
                    _ => stream::empty().boxed(),
                }
            }
        })
    }
}

impl From<Result<()>> for ClusterResult {
    fn from(end: Result<()>) -> Self {
        let mut faults = end.err().map(Error::into_faults).unwrap_or_default();
        faults.truncate(MOST_FAULTS);
        let outcome = if faults.is_empty() { Outcome::Done } else { Outcome::Failed };
        Self { outcome: outcome.into(), faults, ..Self::default() }
    }
}

fn news<T: Reply + PartialEq>(
    reply: Reader<T>,
    wrap: impl Fn(T) -> News + Send + 'static,
) -> BoxStream<'static, Result<News>> {
    let parts = stream::try_unfold(reply, |mut reply| async move { Ok(reply.next().await?.map(|part| (part, reply))) });
    parts.try_filter(|part| ready(*part != T::default())).map_ok(wrap).boxed()
}
