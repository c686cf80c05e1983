//! A reply as a stream of frames.
//!
//! A streaming handler works while its reply is read, so whatever bounds or measures a call must wrap the reply too.

use bytes::Bytes;
use futures::{Stream, StreamExt, stream::BoxStream};
use http_body::Body as _;
use http_body_util::{BodyStream, StreamBody};
use tonic::{Status, body::Body};

/// A call, as HTTP.
pub type Request = http::Request<Body>;
/// Its reply.
pub type Response = http::Response<Body>;
/// A piece of a reply, or its trailers.
pub type Frame = Result<http_body::Frame<Bytes>, Status>;

/// Replaces the frames of `response`. A reply that is complete with its head stays so, and `change` is dropped.
pub fn rewrite<S>(response: Response, change: impl FnOnce(BoxStream<'static, Frame>) -> S) -> Response
where
    S: Stream<Item = Frame> + Send + 'static,
{
    if response.body().is_end_stream() {
        return response;
    }
    response.map(|body| Body::new(StreamBody::new(change(BodyStream::new(body).boxed()))))
}

/// The frame that ends a reply with `status`. An error in its place would reset the stream, and lose the status.
pub fn ending(status: impl Into<Status>) -> Frame {
    let mut trailers = http::HeaderMap::new();
    status.into().add_header(&mut trailers)?;
    Ok(http_body::Frame::trailers(trailers))
}
