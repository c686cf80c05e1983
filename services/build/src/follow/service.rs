//! The gRPC edge.

use std::{sync::Arc, thread};

use capstan_api::{
    Call, Error, Reason, Result,
    build::v1::{Extent, FollowRequest, FollowResponse, Format, follow_service_server::FollowService},
    reply,
};
use capstan_kube::Connector;
use tokio::sync::oneshot;
use tonic::{Request, Response, Status};

use super::{discover, reply::Selection, repository::snapshot::Snapshot, walk::Walk, world::World};
use crate::{
    faults::in_file,
    mask::secrets::Secrets,
    pipeline::scrubbed,
    session::{Session, limits::STACK_BYTES, settings::Settings, waiter::Stop},
};

/// Implements `FollowService`.
#[derive(Clone)]
pub struct Follow {
    settings: Arc<Settings>,
    connector: Connector,
}

impl Follow {
    /// The cluster is contacted only to review a caller's rights.
    pub fn new(settings: Settings, connector: Connector) -> Self {
        Self { settings: Arc::new(settings), connector }
    }
}

#[tonic::async_trait]
impl FollowService for Follow {
    type FollowStream = reply::Stream<FollowResponse>;

    async fn follow(&self, request: Request<FollowRequest>) -> Result<Response<Self::FollowStream>, Status> {
        let session = Session::new(self.settings.clone(), self.connector.clone(), Call::of(&request), false);
        Ok(reply::stream(|out| async move {
            let _stop = Stop(session.waiter.clone());
            let (answer, answered) = oneshot::channel();
            let span = tracing::info_span!("follow", owners = tracing::field::Empty);
            let follow = move || {
                let (span, mut answer) = (span.entered(), Some(answer));
                let mut send = |result| {
                    if let Some(answer) = answer.take() {
                        answer.send(result).ok();
                    }
                };
                let sent = run(&session, request.get_ref(), |whole| {
                    drop(span);
                    send(Ok(whole));
                });
                send(sent.map(|()| FollowResponse::default()));
            };
            let failed = |what: &str| Error::new(Reason::Internal, format!("the render {what}"));
            thread::Builder::new().stack_size(STACK_BYTES).spawn(follow).map_err(|_| failed("could not start"))?;
            let mut first = match answered.await.map_err(|_| failed("crashed"))? {
                Ok(whole) => whole,
                Err(error) => return Error::check(scrubbed(error.into_faults(), &Secrets::default())),
            };
            let (owners, objects) = (std::mem::take(&mut first.owners), std::mem::take(&mut first.objects));
            out.send(first).await?;
            out.send_all(owners, |owners| FollowResponse { owners, ..Default::default() }).await?;
            out.send_all(objects, |objects| FollowResponse { objects, ..Default::default() }).await
        }))
    }
}

/// Gives `answer` the whole reply. Freeing the trees takes time, so it comes after that.
fn run(session: &Session, request: &FollowRequest, answer: impl FnOnce(FollowResponse)) -> Result<()> {
    let world = World::new(session, request)?;
    let mut revisions = world.base.iter().filter(|_| world.extent == Extent::Differences).chain([&world.head]);
    let has_entry = |snapshot: &Snapshot| {
        snapshot.resolve(&world.path, &mut |_| ()).is_none_or(|path| snapshot.get(&path).is_some())
    };
    if !revisions.any(|revision| has_entry(&revision.snapshot)) {
        let error = Error::new(Reason::NotFound, "the repository has no such file or directory");
        return Err(in_file(&world.entry.path)(error));
    }
    let mut walks: Vec<_> = discover::entries(&world).iter().map(|entry| Walk::new(&world, entry)).collect();
    let trees = walks.iter_mut().map(Walk::run).collect::<Result<Vec<_>>>()?;
    let mut selection = Selection::default();
    for pair in &trees {
        match world.extent {
            Extent::Differences => selection.add_differences(pair),
            Extent::Unspecified | Extent::Head => selection.add_whole(&pair[1]),
        }
    }
    let owner_count = trees.iter().map(|[_, head]| head.owners.len() as u32).sum();
    tracing::Span::current().record("owners", owner_count);
    let (owners, objects) = selection.emit(world.extent, request.format() == Format::Json)?;
    let [base, head] = world.commits.clone();
    answer(FollowResponse { owners, objects, base, head, owner_count, faults: Vec::new() });
    Ok(())
}
