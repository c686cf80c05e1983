//! Streamed replies: messages that stay small, and faults that all arrive.

use futures::{
    FutureExt, StreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use prost::Message;
use tokio::sync::mpsc;
use tonic::{Response, Status, Streaming};
use tracing::Instrument;

use crate::{Error, Fault, Reason, Result, plan::v1::PlanResponse};

/// Batches are cut at this size, well under the 4 MiB that default clients accept.
pub const BATCH_BYTES: usize = 256 << 10;

/// The stream type of a handler.
pub type Stream<T> = BoxStream<'static, Result<T, Status>>;

/// A stream's message, which can carry faults.
pub trait Reply: Default + Send + 'static {
    /// The message's `faults` field.
    fn faults(&mut self) -> &mut Vec<Fault>;
}

macro_rules! replies {
    ($($message:ty),* $(,)?) => {
        $(impl Reply for $message {
            fn faults(&mut self) -> &mut Vec<Fault> {
                &mut self.faults
            }
        })*
    };
}

replies!(
    crate::apply::v1::ApplyResponse,
    crate::apply::v1::DestroyResponse,
    crate::apply::v1::ListSetsResponse,
    crate::apply::v1::RolloutResponse,
    crate::apply::v1::RunProjectResponse,
    crate::apply::v1::StatusResponse,
    crate::build::v1::BuildResponse,
    crate::build::v1::FollowResponse,
    crate::diff::v1::DiffResponse,
    crate::control::v1::ListManifestSetsResponse,
    crate::control::v1::ReadPlanResponse,
    crate::control::v1::WatchManifestSetsResponse,
    crate::history::v1::CompareRevisionsResponse,
    crate::history::v1::PlanRollbackResponse,
    crate::history::v1::RollbackResponse,
    crate::inspect::v1::GetClusterResponse,
    crate::inspect::v1::ListClustersResponse,
    crate::inspect::v1::ListTreesResponse,
    crate::inspect::v1::NormalizeResponse,
    crate::inspect::v1::WatchClusterResponse,
    crate::live::v1::GetOrderResponse,
    crate::live::v1::WatchDriftResponse,
    crate::live::v1::WatchObjectResponse,
    crate::live::v1::WatchSetsResponse,
    crate::live::v1::WatchTreeResponse,
    crate::plan::v1::GetResponse,
    crate::plan::v1::GraphResponse,
    crate::plan::v1::PlanResponse,
    crate::plan::v1::PrepareResponse,
);

/// The writing end of a reply.
#[derive(Debug)]
pub struct Sender<T>(mpsc::Sender<Result<T, Status>>);

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Sender<T> {
    /// Sends a message, waiting while the caller is behind. Fails once the caller has left.
    pub async fn send(&self, message: T) -> Result<()> {
        self.0.send(Ok(message)).await.map_err(|_| Error::new(Reason::Cancelled, "the caller has left"))
    }

    /// Sends `items` in as many messages as their size needs.
    pub async fn send_all<I: Message>(&self, items: Vec<I>, wrap: impl Fn(Vec<I>) -> T) -> Result<()> {
        for batch in batches(items) {
            self.send(wrap(batch)).await?;
        }
        Ok(())
    }

    /// Sends `text` in as many messages as its size needs.
    pub async fn send_text(&self, mut text: &str, wrap: impl Fn(String) -> T) -> Result<()> {
        while !text.is_empty() {
            let part;
            (part, text) = text.split_at(text.floor_char_boundary(BATCH_BYTES));
            self.send(wrap(part.into())).await?;
        }
        Ok(())
    }

    /// Completes when the caller has left.
    pub async fn closed(&self) {
        self.0.closed().await;
    }
}

/// Groups messages into batches of at most [`BATCH_BYTES`]. A larger message is a batch of its own.
pub fn batches<I: Message>(items: impl IntoIterator<Item = I>) -> impl Iterator<Item = Vec<I>> {
    let mut items = items.into_iter().map(|item| (item.encoded_len(), item)).peekable();
    std::iter::from_fn(move || {
        let (mut size, first) = items.next()?;
        let mut batch = vec![first];
        while let Some((more, item)) = items.next_if(|(more, _)| size + more <= BATCH_BYTES) {
            size += more;
            batch.push(item);
        }
        Some(batch)
    })
}

/// Answers a call with what `answer` sends. That runs as the reply is read, and is dropped when the caller leaves.
///
/// If it fails, all its faults are sent as messages, and then the status ends the stream.
pub fn stream<T, F>(answer: impl FnOnce(Sender<T>) -> F) -> Response<Stream<T>>
where
    T: Reply,
    F: Future<Output = Result<()>> + Send + 'static,
{
    let (sender, mut receiver) = mpsc::channel(16);
    let sender = Sender(sender);
    // Boxed, or each wrapper below copies it, and an unoptimized build runs out of stack.
    let answer = Box::pin(answer(sender.clone()));
    let driver = async move {
        let Err(error) = answer.await else { return };
        let carry = |faults| {
            let mut message = T::default();
            *message.faults() = faults;
            message
        };
        if sender.send_all(error.faults().to_vec(), carry).await.is_ok() {
            sender.0.send(Err(error.into())).await.ok();
        }
    };
    let driver = driver.in_current_span().into_stream().filter_map(|()| ready(None));
    Response::new(stream::select(stream::poll_fn(move |context| receiver.poll_recv(context)), driver).boxed())
}

/// The reading end of a reply. It gathers the streamed faults into the error that ends the call.
#[derive(Debug)]
pub struct Reader<T> {
    messages: Streaming<T>,
    faults: Vec<Fault>,
}

impl<T: Reply> Reader<T> {
    /// Takes what a generated client returns.
    pub fn new(response: Result<Response<Streaming<T>>, Status>) -> Result<Self> {
        Ok(Self { messages: response?.into_inner(), faults: Vec::new() })
    }

    /// The next message, with its faults taken out, or `None` once the call has succeeded.
    pub async fn next(&mut self) -> Result<Option<T>> {
        match self.messages.message().await {
            Ok(Some(mut message)) => {
                self.faults.append(message.faults());
                Ok(Some(message))
            }
            Ok(None) => Ok(None),
            Err(status) => Err(Error::check(std::mem::take(&mut self.faults)).err().unwrap_or_else(|| status.into())),
        }
    }
}

impl PlanResponse {
    /// Adds the next part of the same reply, but for its retries, which are over by the end.
    pub fn append(&mut self, part: Self) {
        let Self { changes, summary, saved_plan, markdown, roles, faults, provisions, settled, retries: _ } = part;
        self.provisions.extend(provisions);
        self.settled |= settled;
        self.changes.extend(changes);
        self.summary = summary.or(self.summary.take());
        self.saved_plan += &saved_plan;
        self.markdown += &markdown;
        self.roles += &roles;
        self.faults.extend(faults);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::v1::BuildResponse;

    #[tokio::test]
    async fn a_failure_sends_every_fault_and_then_the_status() {
        let faults = vec![Fault::new(Reason::InvalidSource, "x".repeat(1000)); 600];
        let reply = stream(|out: Sender<BuildResponse>| async move {
            out.send(BuildResponse { warnings: vec!["first".into()], ..Default::default() }).await?;
            Error::check(faults)
        });
        let mut messages: Vec<_> = reply.into_inner().collect().await;
        assert_eq!(messages.pop().unwrap().unwrap_err().code(), tonic::Code::InvalidArgument);
        let messages: Vec<_> = messages.into_iter().map(Result::unwrap).collect();
        assert_eq!(messages[0].warnings, ["first"]);
        assert_eq!(messages.iter().map(|message| message.faults.len()).sum::<usize>(), 600);
        assert!(messages.iter().all(|message| message.encoded_len() < BATCH_BYTES + 2000));
    }
}
