//! The services, as one credential calls them.

use std::time::Duration;

use capstan_api::{
    Call, Channel, MAX_REQUEST_BYTES, access::v1::access_service_client::AccessServiceClient,
    apply::v1::apply_service_client::ApplyServiceClient, control::v1::control_service_client::ControlServiceClient,
    history::v1::history_service_client::HistoryServiceClient,
    inspect::v1::inspect_service_client::InspectServiceClient, live::v1::live_service_client::LiveServiceClient,
};
use tokio::time::Instant;

/// For a call that neither watches nor applies.
const TIMEOUT: Duration = Duration::from_secs(60);

/// The channels to the services that the page calls.
#[derive(Clone)]
#[allow(missing_docs, reason = "each is named after its service")]
pub struct Channels {
    pub access: Channel,
    pub apply: Channel,
    pub control: Channel,
    pub history: Channel,
    pub inspect: Channel,
    pub live: Channel,
}

#[derive(Clone)]
pub struct Api {
    pub channels: Channels,
    /// It has no deadline.
    pub call: Call,
}

macro_rules! clients {
    ($($name:ident: $client:ident),*) => {
        impl Api {
            $(pub fn $name(&self) -> $client<Channel> {
                $client::new(self.channels.$name.clone()).max_decoding_message_size(MAX_REQUEST_BYTES)
            })*
        }
    };
}

clients!(
    access: AccessServiceClient,
    apply: ApplyServiceClient,
    control: ControlServiceClient,
    history: HistoryServiceClient,
    inspect: InspectServiceClient,
    live: LiveServiceClient
);

impl Api {
    /// The context of a call that is soon over.
    pub fn briefly(&self) -> Call {
        self.within(TIMEOUT)
    }

    pub fn within(&self, time: Duration) -> Call {
        Call { deadline: Some(Instant::now() + time), ..self.call.clone() }
    }
}
