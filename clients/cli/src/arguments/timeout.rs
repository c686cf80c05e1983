//! The `--timeout` of commands whose requests have none.

use std::time::Duration;

use capstan_api::{Fault, Reason, Result};

/// How long a command may take.
#[derive(Clone, Copy, clap::Args)]
#[command(about = None, long_about = None)]
pub struct TimeoutArgs {
    /// How long it may all take
    #[arg(long, value_name = "DURATION", value_parser = capstan_runtime::parse_duration)]
    pub timeout: Option<Duration>,
}

impl TimeoutArgs {
    /// Gives `command` up when the time is over.
    pub async fn bound<T>(self, command: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(timeout) = self.timeout else { return command.await };
        let late = |_| Fault::new(Reason::TimedOut, "the time ran out").with_hint("Allow more with --timeout.");
        tokio::time::timeout(timeout, Box::pin(command)).await.map_err(late)?
    }
}
