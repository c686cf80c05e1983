//! The build service: from a source to manifests.
//!
//! [`Build`] answers each call on a thread of its own, in these stages:
//!
//! 1. `fetch` gets a remote source, and `archive` unpacks one.
//! 2. `reader` reads its files through `disk`, which confines them, and `sops`, which decrypts them. A kustomization
//!    goes to the engine, and anything else to `plain`.
//! 3. `variables` are substituted, `narrow` applies the request's namespace and selector, and `emit` writes the text.
//!
//! [`Settings`] say what the service may reach, and `limits` how much.

mod archive;
mod disk;
mod emit;
mod faults;
mod fetch;
mod helm;
mod job;
mod kustomize;
mod limits;
mod narrow;
mod object;
mod overrides;
mod plain;
mod program;
mod reader;
mod redact;
mod render;
mod rights;
mod secrets;
mod settings;
mod sops;
mod variables;

use std::{sync::Arc, thread};

pub use archive::is_gzip;
use capstan_api::{
    Call, Error, Reason,
    build::v1::{BuildRequest, BuildResponse, build_service_server::BuildService},
    reply,
};
use capstan_kube::Connector;
pub use fetch::is_url;
pub use limits::MAX_FILE_BYTES;
pub use plain::has_deeper_manifests;
pub use settings::{ServerArgs, Settings};
use tokio::sync::oneshot;
use tonic::{Request, Response, Status};

use crate::job::{Job, Stop};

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
        let job = Arc::new(Job::new(self.settings.clone(), self.connector.clone(), Call::of(&request)));
        Ok(reply::stream(|out| async move {
            let _stop = Stop(job.clone());
            let (answer, answered) = oneshot::channel();
            let span = tracing::info_span!("build", objects = tracing::field::Empty);
            let work = move || {
                // Freeing the trees takes time, so it comes after the answer.
                let mut objects = Vec::new();
                let built = span.entered().in_scope(|| render::render(&job, request.get_ref(), &mut objects));
                answer.send(built).ok();
            };
            let failed = |what: &str| Error::new(Reason::Internal, format!("the build {what}"));
            thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(|_| failed("could not start"))?;
            let render::Built { manifests, warnings, revision } = answered.await.map_err(|_| failed("crashed"))??;

            if !revision.is_empty() {
                out.send(BuildResponse { revision, ..Default::default() }).await?;
            }
            out.send_all(warnings, |warnings| BuildResponse { warnings, ..Default::default() }).await?;
            out.send_all(manifests, |manifests| BuildResponse { manifests, ..Default::default() }).await
        }))
    }
}
