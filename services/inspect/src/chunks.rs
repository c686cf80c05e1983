//! Cuts a large cluster into messages that default clients accept.

use capstan_api::{inspect::v1::ClusterStatus, reply::batches};
use prost::Message;

const WHOLE_BYTES: usize = 2 << 20;

/// The status itself, or its summary followed by its objects in batches.
pub(crate) fn split(mut status: ClusterStatus) -> Vec<ClusterStatus> {
    if status.encoded_len() <= WHOLE_BYTES {
        return vec![status];
    }
    let objects = std::mem::take(&mut status.objects);
    let more = batches(objects).map(|objects| ClusterStatus { objects, ..ClusterStatus::default() });
    let mut chunks: Vec<_> = [status].into_iter().chain(more).collect();
    for chunk in chunks.iter_mut().rev().skip(1) {
        chunk.continues = Some(true);
    }
    chunks
}
