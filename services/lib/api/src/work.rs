//! Makes any of a rollout's requests of one cluster, and reads the replies as one kind of news.

use futures::{
    StreamExt, TryStreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use tonic::Code;

use crate::{
    Call, Channel, MAX_REQUEST_BYTES, Result,
    apply::v1::{
        ApplyRequest, ApplyResponse, DestroyRequest, ForgetRequest, StatusRequest,
        apply_service_client::ApplyServiceClient, rollout_request::Work, rollout_response::News,
    },
    plan::v1::{Options, PlanRequest, plan_service_client::PlanServiceClient},
    reply::{Reader, Reply},
};

/// The channels to the four services.
#[derive(Clone, Debug)]
pub struct Channels {
    /// To the build service.
    pub build: Channel,
    /// To the plan service.
    pub plan: Channel,
    /// To the apply service.
    pub apply: Channel,
    /// To the inspect service.
    pub inspect: Channel,
}

impl Work {
    /// Makes the request of `cluster`, or of the server's own if that is empty. `plan` is a saved plan, or empty.
    pub async fn ask(
        self,
        channels: &Channels,
        call: &Call,
        cluster: &str,
        plan: String,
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
                let request = call.request(ApplyRequest { options: aim(request.options), plan, ..request });
                news(Reader::new(client.apply(request).await)?, move |part| progress(part.events))
            }
            Self::Destroy(request) => {
                let request = call.request(DestroyRequest { options: aim(request.options), plan, ..request });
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

fn news<T: Reply + PartialEq>(
    reply: Reader<T>,
    wrap: impl Fn(T) -> News + Send + 'static,
) -> BoxStream<'static, Result<News>> {
    let parts = stream::try_unfold(reply, |mut reply| async move { Ok(reply.next().await?.map(|part| (part, reply))) });
    parts.try_filter(|part| ready(*part != T::default())).map_ok(wrap).boxed()
}
