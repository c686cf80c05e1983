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
//! whose limits say how much. `mask` follows secret values through them. `inputs` spares a caller the last two stages
//! while nothing that they read has changed.
//!
//! [`Follow`] runs the same stages for each source that a GitOps repository leads to.

mod chart;
mod decrypt;
mod faults;
mod fetch;
mod follow;
mod inputs;
mod mask;
mod object;
mod pipeline;
mod program;
mod read;
mod render;
mod session;

use std::{
    sync::{Arc, OnceLock},
    thread,
    time::{Duration, Instant},
};

use capstan_api::{
    Call, Error, Reason, Result,
    build::v1::{BuildRequest, BuildResponse, Format, build_service_server::BuildService},
    reply,
};
use capstan_kube::Connector;
pub use fetch::archive::is_gzip;
pub use fetch::{helm_config::helm_repository, is_url};
pub use follow::Follow;
pub use read::scan::has_deeper_manifests;
pub use session::limits::MAX_FILE_BYTES;
pub use session::settings::{ServerArgs, Settings};
use tokio::sync::oneshot;
use tonic::{Request, Response, Status};

use crate::session::{Asked, Head, Session, charts::Charts, waiter::Stop};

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

    fn session(&self, call: Call, request: &BuildRequest, arrived: Instant) -> Result<Session> {
        let deployable = request.deployable || request.format() == Format::Json;
        // The sets of a project and the clusters of a fleet all see a remote source as it was for the first of them.
        let arrived = *call.shared.slot::<OnceLock<Instant>>("first build").get_or_init(|| arrived);
        let mut session = Session::new(self.settings.clone(), self.connector.clone(), call, deployable);
        session.charts = Charts::new(request);
        session.rights.expected = request.target.iter().flat_map(|target| target.expected.clone()).collect();
        let age = request.max_age.unwrap_or_default();
        let age = u64::try_from(age.seconds).ok().zip(u64::try_from(age.nanos).ok());
        let (seconds, nanos) = age.ok_or_else(|| Error::bad_request("max_age is negative"))?;
        session.since = arrived.checked_sub(Duration::from_secs(seconds) + Duration::from_nanos(nanos));
        let single = request.source.as_ref().filter(|source| source.sources.is_empty());
        if single.is_some() && (request.record_inputs || !request.known_inputs.is_empty()) {
            session.request =
                Some(Asked { digest: inputs::digest(request), known_inputs: request.known_inputs.clone() });
            session.reads.start();
        }
        session.follows = request.max_age.is_some()
            || session.request.is_some()
            || session.rights.call().shared.keeps() && single.is_some_and(|source| !source.url.is_empty())
            || single.is_some_and(|source| !source.pinned_revision.is_empty());
        Ok(session)
    }

    /// `None` if a tree of the cache has turned out to be damaged. The next try then gets it anew.
    async fn attempt(session: Session, request: Arc<BuildRequest>) -> Result<Option<(Head, Result<pipeline::Built>)>> {
        let _stop = Stop(session.waiter.clone());
        let (answer, answered) = oneshot::channel();
        let span = tracing::info_span!("build", objects = tracing::field::Empty);
        let build = move || {
            // Freeing the trees takes time, so it comes after the answer.
            let mut objects = Vec::new();
            let built = span.entered().in_scope(|| pipeline::run(&session, &request, &mut objects));
            let damaged = session.reads.damaged();
            damaged.iter().for_each(|tree| session.settings.answers.forget(*tree));
            answer.send(damaged.is_empty().then(|| (std::mem::take(&mut *session.head.lock()), built))).ok();
        };
        let failed = |what: &str| Error::new(Reason::Internal, format!("the build {what}"));
        thread::Builder::new()
            .stack_size(session::limits::STACK_BYTES)
            .spawn(build)
            .map_err(|_| failed("could not start"))?;
        answered.await.map_err(|_| failed("crashed"))
    }
}

#[tonic::async_trait]
impl BuildService for Build {
    type BuildStream = reply::Stream<BuildResponse>;

    async fn build(&self, request: Request<BuildRequest>) -> Result<Response<Self::BuildStream>, Status> {
        let (this, call, arrived) = (self.clone(), Call::of(&request), Instant::now());
        let request = Arc::new(request.into_inner());
        Ok(reply::stream(|out| async move {
            let attempt =
                || async { Self::attempt(this.session(call.clone(), &request, arrived)?, request.clone()).await };
            let outcome = match attempt().await? {
                None => attempt().await?,
                outcome => outcome,
            };
            let spoiled = || Error::new(Reason::Unavailable, "another program keeps changing the files in the cache");
            let (Head { revisions, signers, inputs, unchanged }, built) = outcome.ok_or_else(spoiled)?;
            let inputs = if built.is_ok() { inputs } else { Vec::new() };
            let (revision, signer) = (revisions.join(","), signers.join(","));
            let first = BuildResponse { revision, signer, inputs, unchanged, ..Default::default() };
            if first != BuildResponse::default() {
                out.send(first).await?;
            }
            let pipeline::Built { manifests, warnings, charts, text } = built?;
            out.send_all(warnings, |warnings| BuildResponse { warnings, ..Default::default() }).await?;
            for part in charts {
                out.send(part).await?;
            }
            out.send_text(&text, |text| BuildResponse { text, ..Default::default() }).await?;
            out.send_all(manifests, |manifests| BuildResponse { manifests, ..Default::default() }).await
        }))
    }
}
