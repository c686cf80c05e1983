//! The four services, wired together for a command in this process and for `serve` alike.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use capstan_api::{
    Channel, Channels, Fault, Reason, access::v1::access_service_server::AccessServiceServer,
    apply::v1::apply_service_server::ApplyServiceServer, apply::v1::project_service_server::ProjectServiceServer,
    build::v1::build_service_server::BuildServiceServer, build::v1::follow_service_server::FollowServiceServer,
    control::v1::control_service_server::ControlServiceServer, diff::v1::diff_service_server::DiffServiceServer,
    history::v1::history_service_server::HistoryServiceServer,
    inspect::v1::inspect_service_server::InspectServiceServer, live::v1::live_service_server::LiveServiceServer,
    plan::v1::plan_service_server::PlanServiceServer,
};
use capstan_apply::{Apply, Contexts, Projects, Site};
use capstan_build::{Build, Follow, Settings};
use capstan_control::{Access, Control};
use capstan_inspect::Inspect;
use capstan_kube::{Connector, KubeOptions};
use capstan_plan::{Diff, Plan};
use tokio_util::task::TaskTracker;

use super::Flags;

/// One of the services.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// Renders sources.
    Build,
    /// Compares them with the cluster.
    Plan,
    /// Makes the changes.
    Apply,
    /// Shows revisions, and rolls back.
    History,
    /// Reports on Cluster API clusters.
    Inspect,
    /// Renders all that an entry point leads to.
    Follow,
    /// Compares two revisions of that.
    Diff,
    /// Takes the sets of a project together.
    Project,
    /// Steers the controller.
    Control,
    /// Follows sets and their objects.
    Live,
    /// Says what the caller may do.
    Access,
}

impl Service {
    /// The name in its contract.
    pub fn name(self) -> &'static str {
        match self {
            Self::Build => capstan_api::build::v1::build_service_server::SERVICE_NAME,
            Self::Plan => capstan_api::plan::v1::plan_service_server::SERVICE_NAME,
            Self::Apply => capstan_api::apply::v1::apply_service_server::SERVICE_NAME,
            Self::History => capstan_api::history::v1::history_service_server::SERVICE_NAME,
            Self::Inspect => capstan_api::inspect::v1::inspect_service_server::SERVICE_NAME,
            Self::Follow => capstan_api::build::v1::follow_service_server::SERVICE_NAME,
            Self::Diff => capstan_api::diff::v1::diff_service_server::SERVICE_NAME,
            Self::Project => capstan_api::apply::v1::project_service_server::SERVICE_NAME,
            Self::Control => capstan_api::control::v1::control_service_server::SERVICE_NAME,
            Self::Live => capstan_api::live::v1::live_service_server::SERVICE_NAME,
            Self::Access => capstan_api::access::v1::access_service_server::SERVICE_NAME,
        }
    }
}

/// What the services are made from.
#[derive(Clone)]
pub struct Services {
    /// The cluster that they share.
    pub connector: Connector,
    /// Services that run in other processes.
    pub remote: Vec<(Service, Channel)>,
    /// What the build service may reach.
    pub settings: Settings,
    /// The applies that are under way.
    pub runs: TaskTracker,
    /// The kubeconfig's contexts that a project may name. `None` for all.
    pub contexts: Option<Vec<String>>,
}

/// The channel to `$service`, behind its generated `$server`.
macro_rules! serve {
    ($server:ty, $service:expr) => {
        Channel::new(
            <$server>::new($service)
                .max_decoding_message_size(capstan_api::MAX_REQUEST_BYTES)
                .accept_compressed(tonic::codec::CompressionEncoding::Gzip)
                .send_compressed(tonic::codec::CompressionEncoding::Gzip),
        )
    };
}

impl Services {
    /// The services of a command, with the rights of the user who runs it.
    pub fn local(flags: &Flags) -> Self {
        let options = KubeOptions { kubeconfig: flags.kubeconfig.clone(), context: flags.context.clone() };
        Self {
            connector: Connector::new(options),
            remote: Vec::new(),
            settings: Settings::local(),
            runs: TaskTracker::new(),
            contexts: None,
        }
    }

    /// Waits while cancelled applies store what they have done and free their sets, unless Ctrl-C comes again.
    pub async fn wind_down(&self) {
        self.runs.close();
        tokio::select! {
            biased;
            () = self.runs.wait() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    }

    fn apply(&self) -> Apply {
        let [build, plan, inspect] = [Service::Build, Service::Plan, Service::Inspect].map(|it| self.channel(it));
        Apply::new(self.connector.clone(), build, plan, inspect, self.runs.clone())
    }

    /// Makes `service`, and those that it calls.
    pub fn channel(&self, service: Service) -> Channel {
        if let Some((_, channel)) = self.remote.iter().find(|(remote, _)| *remote == service) {
            return channel.clone();
        }
        match service {
            Service::Build => serve!(BuildServiceServer<_>, Build::new(self.settings.clone(), self.connector.clone())),

            Service::Plan => {
                serve!(PlanServiceServer<_>, Plan::new(self.connector.clone(), self.channel(Service::Build)))
            }

            Service::Apply => serve!(ApplyServiceServer<_>, self.apply()),

            Service::History => serve!(HistoryServiceServer<_>, self.apply().history()),

            Service::Inspect => serve!(InspectServiceServer<_>, Inspect::new(self.connector.clone())),

            Service::Follow => {
                serve!(FollowServiceServer<_>, Follow::new(self.settings.clone(), self.connector.clone()))
            }

            Service::Diff => {
                serve!(DiffServiceServer<_>, Diff::new(self.connector.clone(), self.channel(Service::Follow)))
            }

            Service::Project => serve!(ProjectServiceServer<_>, Projects::new(self.sites())),

            Service::Control => serve!(ControlServiceServer<_>, Control::new(self.connector.clone())),

            Service::Live => serve!(LiveServiceServer<_>, self.apply().live()),

            Service::Access => serve!(AccessServiceServer<_>, Access::new(self.connector.clone())),
        }
    }

    /// The services of each context, which are made when it is first named.
    fn sites(&self) -> Contexts {
        let (own, sites) = (self.clone(), Mutex::new(HashMap::<String, Site>::new()));
        Arc::new(move |context| {
            if !context.is_empty()
                && own.contexts.as_ref().is_some_and(|allowed| allowed.iter().all(|it| it != context))
            {
                let fault =
                    Fault::new(Reason::Forbidden, format!("this server does not act in the context {context:?}"));
                return Err(fault
                    .with_hint("Drop --endpoint or the set's context, or give the server --allow-context.")
                    .into());
            }
            let site = || {
                let connector =
                    if context.is_empty() { own.connector.clone() } else { own.connector.for_context(context) };
                let services = Self { connector: connector.clone(), ..own.clone() };
                let [build, plan, apply, inspect] =
                    [Service::Build, Service::Plan, Service::Apply, Service::Inspect].map(|it| services.channel(it));
                Site { connector, channels: Channels { build, plan, apply, inspect } }
            };
            Ok(sites.lock().unwrap_or_else(PoisonError::into_inner).entry(context.into()).or_insert_with(site).clone())
        })
    }
}
