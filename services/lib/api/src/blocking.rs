//! Keeps computing off the threads that serve requests.

use tracing::Span;

use crate::{Error, Reason, Result};

/// Runs `compute` on a thread that may block, in the current span.
pub async fn blocking<T: Send + 'static>(compute: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let span = Span::current();
    let outcome = tokio::task::spawn_blocking(move || span.in_scope(compute)).await;
    // The text of a panic could hold a secret value.
    outcome.map_err(|_| Error::new(Reason::Internal, "the service crashed"))
}
