//! The build service: from a source to manifests.
//!
//! [`Build`] answers each call on a thread of its own, in these stages:
//!
//! 1. `fetch` gets a remote source, and unpacks an archive.
//! 2. `read` confines its files, has `decrypt` open those that SOPS encrypted, and parses plain manifests.
//! 3. `render` gives a kustomization to its engine and a chart to `chart`, substitutes variables, applies the request's namespace and
//!    selector, and writes the text.
//!
//! `pipeline` runs them in that order. They share a `session`, whose [`Settings`] say what the service may reach and
//! whose limits say how much. `mask` follows secret values through them.

mod chart;
mod decrypt;
mod faults;
mod fetch;
mod mask;
mod object;
mod pipeline;
mod program;
mod read;
mod render;
mod session;

use std::{sync::Arc, thread};

use capstan_api::{
    Call, Error, Reason,
    build::v1::{BuildRequest, BuildResponse, Format, build_service_server::BuildService},
    reply,
};
use capstan_kube::Connector;
pub use fetch::archive::is_gzip;
pub use fetch::{helm_config::helm_repository, is_url};
pub use read::scan::has_deeper_manifests;
pub use session::limits::MAX_FILE_BYTES;
pub use session::settings::{ServerArgs, Settings};
use tokio::sync::oneshot;
use tonic::{Request, Response, Status};

use crate::session::{Session, charts::Charts, waiter::Stop};

/// Trees are walked recursively, as deep as the limit on nesting.
const STACK_BYTES: usize = 16 << 20;

/// Implements `BuildService`.
#[derive(Clone)]
pub struct Build {
    settings: Arc<Settings>,
    connector: Connector,
}

impl Build {
    /// The cluster is contacted only to review a caller's rights, and for a source that names a ConfigMap or Secret.
    pub fn new(settings: Settings, connector: Connector) -> Self {
        Self { settings: Arc::new(settings), connector }
    }
}

#[tonic::async_trait]
impl BuildService for Build {
    type BuildStream = reply::Stream<BuildResponse>;

    async fn build(&self, request: Request<BuildRequest>) -> Result<Response<Self::BuildStream>, Status> {
        let deployable = request.get_ref().deployable || request.get_ref().format() == Format::Json;
        let mut session = Session::new(self.settings.clone(), self.connector.clone(), Call::of(&request), deployable);
        session.charts = Charts::new(request.get_ref());
        Ok(reply::stream(|out| async move {
            let _stop = Stop(session.waiter.clone());
            let (answer, answered) = oneshot::channel();
            let span = tracing::info_span!("build", objects = tracing::field::Empty);
            let build = move || {
                // Freeing the trees takes time, so it comes after the answer.
                let mut objects = Vec::new();
                let built = span.entered().in_scope(|| pipeline::run(&session, request.get_ref(), &mut objects));
                answer.send(built).ok();
            };
            let failed = |what: &str| Error::new(Reason::Internal, format!("the build {what}"));
            thread::Builder::new().stack_size(STACK_BYTES).spawn(build).map_err(|_| failed("could not start"))?;
            let pipeline::Built { manifests, warnings, revision, charts, text } =
                answered.await.map_err(|_| failed("crashed"))??;

            if !revision.is_empty() {
                out.send(BuildResponse { revision, ..Default::default() }).await?;
            }
            out.send_all(warnings, |warnings| BuildResponse { warnings, ..Default::default() }).await?;
            for part in charts {
                out.send(part).await?;
            }
            out.send_text(&text, |text| BuildResponse { text, ..Default::default() }).await?;
            out.send_all(manifests, |manifests| BuildResponse { manifests, ..Default::default() }).await
        }))
    }
}
