//! `capstan history`.

use capstan_api::{
    MAX_REQUEST_BYTES, Result,
    history::v1::{
        CompareRevisionsRequest, CompareRevisionsResponse, ListRevisionsRequest,
        history_service_client::HistoryServiceClient,
    },
    reply::Reader,
};
use clap::{builder::NonEmptyStringValueParser, value_parser};

use super::Outcome;
use crate::{
    backend::{Backend, Service},
    render::{history, output::Format},
};

/// The arguments of `capstan history`.
#[derive(clap::Args)]
pub struct Args {
    /// The set whose revisions to show
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    set: String,
    /// Show what differs between two revisions, by default the last two
    #[arg(long)]
    diff: bool,
    /// The revision to compare from [default: the one before --to]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    from: Option<u32>,
    /// The revision to compare to [default: the present one]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    to: Option<u32>,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Look in this Cluster API Cluster, through its kubeconfig Secret
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = NonEmptyStringValueParser::new())]
    cluster: Option<String>,
}

/// Runs the command.
pub async fn run(Args { set, diff, from, to, output, cluster }: Args, backend: &Backend) -> Result<Outcome> {
    let mut client =
        HistoryServiceClient::new(backend.channel(Service::History)?).max_decoding_message_size(MAX_REQUEST_BYTES);
    let (namespace, cluster) = (backend.namespace(), cluster.unwrap_or_default());
    if !diff && from.or(to).is_none() {
        let list =
            client.list_revisions(backend.call().request(ListRevisionsRequest { set, namespace, cluster })).await?;
        return output.print(list.get_ref(), history::revisions).map(|()| Outcome::Done);
    }
    let (from_revision, to_revision) = (from.unwrap_or_default(), to.unwrap_or_default());
    let request = CompareRevisionsRequest { set, namespace, cluster, from_revision, to_revision };
    let mut reply = Reader::new(client.compare_revisions(backend.call().request(request)).await)?;
    let mut all = CompareRevisionsResponse::default();
    while let Some(mut part) = reply.next().await? {
        all.changes.append(&mut part.changes);
        all = CompareRevisionsResponse { changes: all.changes, ..part };
    }
    output.print(&all, history::comparison).map(|()| Outcome::Done)
}
