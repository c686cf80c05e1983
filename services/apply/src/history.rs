//! The gRPC edge of the history service.

use capstan_api::{
    Call, Error, MAX_REQUEST_BYTES, Result, blocking,
    history::v1::{history_service_server::HistoryService, *},
    plan::v1::{Job, Options, PlanRequest, PlanResponse, Summary, plan_service_client::PlanServiceClient},
    reply::{self, Reader, Sender, Stream},
};
use capstan_kube::Cluster;
use capstan_object::SetName;
use capstan_state::{history::Contents, inventory::Inventory};
use tonic::{Request, Response, Status};
use tracing::instrument;

use crate::{
    order::{self, Order, Runner, Work, approval, required},
    revisions::{
        compare, message,
        restore::{self, Restored},
    },
    run::Wishes,
    sets,
};

/// The history service. [`Apply::history`](crate::Apply::history) makes it.
#[derive(Clone)]
pub struct History(pub(crate) Runner);

impl History {
    async fn find(&self, call: Call, set: String, namespace: &str, cluster: &str) -> Result<(Cluster, SetName)> {
        let (set, cluster) = (required(set)?, self.0.connect(call, cluster).await?);
        sets::name(&cluster, &set, namespace).map(|set| (cluster, set))
    }

    #[instrument(name = "compare revisions", skip_all, fields(set = request.set))]
    async fn compare(
        self,
        call: Call,
        request: CompareRevisionsRequest,
        out: Sender<CompareRevisionsResponse>,
    ) -> Result<()> {
        let (cluster, set) = self.find(call, request.set, &request.namespace, &request.cluster).await?;
        let inventory = Inventory::existing(&cluster, &set).await?;
        let (history, shelf) = (&inventory.history, inventory.shelf(&cluster, &set));
        let present = history
            .revisions
            .iter()
            .rfind(|revision| revision.is_restorable())
            .or(history.present())
            .map_or(0, |present| present.number);
        let to = restore::target(history, &set, if request.to_revision == 0 { present } else { request.to_revision })?;
        let from = match request.from_revision {
            0 => history.revisions.iter().rfind(|revision| revision.number < to.number && revision.is_restorable()),
            number => Some(restore::target(history, &set, number)?),
        };
        let start = async { if let Some(from) = from { shelf.get(from).await } else { Ok(Contents::default()) } };
        let (before, after) = tokio::try_join!(start, shelf.get(to))?;
        let (changes, totals) = blocking(move || compare::changes(&before.entries, &after.entries)).await??;
        out.send_all(changes, |changes| CompareRevisionsResponse { changes, ..Default::default() }).await?;
        let (context, server) = (cluster.context().into(), cluster.server().into());
        let summary = Some(Summary { set: set.to_string(), context, server, ..totals });
        let (from_revision, to_revision) = (from.map_or(0, |from| from.number), to.number);
        out.send(CompareRevisionsResponse { summary, from_revision, to_revision, ..Default::default() }).await
    }

    #[instrument(name = "plan rollback", skip_all, fields(set = request.set))]
    async fn plan(self, call: Call, request: PlanRollbackRequest, out: Sender<PlanRollbackResponse>) -> Result<()> {
        let options = whole(request.options)?;
        let (cluster, set) = self.find(call.clone(), request.set, &options.namespace, &options.cluster).await?;
        let Restored { manifests, restoration, options, rollback } =
            self.0.restore(&call, (&cluster, &set), request.revision, options, "").await?;
        out.send(PlanRollbackResponse { revision: Some(message::of(&rollback.target)), ..Default::default() }).await?;
        let request = PlanRequest {
            source: Some(manifests.into()),
            set: set.to_string(),
            options: Some(options),
            save: request.save,
            restoration: Some(restoration),
            ..PlanRequest::default()
        };
        let mut client = PlanServiceClient::new(self.0.plan).max_decoding_message_size(MAX_REQUEST_BYTES);
        let mut reply = Reader::new(client.plan(call.request(request)).await)?;
        while let Some(PlanResponse { changes, mut summary, saved_plan, .. }) = reply.next().await? {
            summary.iter_mut().for_each(|summary| summary.notes.extend_from_slice(&rollback.notes));
            out.send(PlanRollbackResponse { changes, summary, saved_plan, ..Default::default() }).await?;
        }
        Ok(())
    }
}

#[tonic::async_trait]
impl HistoryService for History {
    type CompareRevisionsStream = Stream<CompareRevisionsResponse>;
    type PlanRollbackStream = Stream<PlanRollbackResponse>;
    type RollbackStream = Stream<RollbackResponse>;

    async fn list_revisions(
        &self,
        request: Request<ListRevisionsRequest>,
    ) -> Result<Response<ListRevisionsResponse>, Status> {
        let (call, ListRevisionsRequest { set, namespace, cluster }) = (Call::of(&request), request.into_inner());
        let (cluster, set) = self.find(call, set, &namespace, &cluster).await?;
        let history = Inventory::existing(&cluster, &set).await?.history;
        Ok(Response::new(ListRevisionsResponse {
            revisions: history.revisions.iter().map(message::of).collect(),
            default_rollback: history.default_rollback().map_or(0, |revision| revision.number),
            limit: history.limit(),
        }))
    }

    async fn compare_revisions(
        &self,
        request: Request<CompareRevisionsRequest>,
    ) -> Result<Response<Self::CompareRevisionsStream>, Status> {
        Ok(reply::stream(|out| self.clone().compare(Call::of(&request), request.into_inner(), out)))
    }

    async fn plan_rollback(
        &self,
        request: Request<PlanRollbackRequest>,
    ) -> Result<Response<Self::PlanRollbackStream>, Status> {
        Ok(reply::stream(|out| self.clone().plan(Call::of(&request), request.into_inner(), out)))
    }

    async fn rollback(&self, request: Request<RollbackRequest>) -> Result<Response<Self::RollbackStream>, Status> {
        let (call, request) = (Call::of(&request), request.into_inner());
        let order = Order {
            call,
            work: Work::Rollback(request.revision),
            job: Job {
                set: required(request.set)?,
                options: Some(whole(request.options)?),
                approved_plan: approval(request.plan)?,
                brief: true,
                waits: request.wait,
                ..Job::default()
            },
            timeout: order::timeout(request.timeout)?,
            checks: request.health_checks,
            wishes: Wishes {
                logs: request.logs,
                manifest_set: order::manifest_set(request.manifest_set)?,
                ..Wishes::default()
            },
        };
        Ok(self.0.stream(order, |events| RollbackResponse { events, ..Default::default() }))
    }
}

fn whole(options: Option<Options>) -> Result<Options> {
    match options.unwrap_or_default() {
        Options { selector, .. } if !selector.is_empty() => {
            Err(Error::bad_request("a rollback is of the whole set, and takes no selector"))
        }
        Options { regenerate, .. } if !regenerate.is_empty() => {
            Err(Error::bad_request("a rollback renders no chart, so it regenerates nothing"))
        }
        options => Ok(options),
    }
}
