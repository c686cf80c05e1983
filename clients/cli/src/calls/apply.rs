//! Follows an apply or a destroy to its end.

use std::time::Duration;

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::Event,
    reply::{Reader, Reply},
};
use capstan_runtime::Signals;
use tokio::time::interval;
use tonic::{Response, Status, Streaming};

use crate::{
    backend::Backend,
    render::{output::Format, progress::Screen},
};

/// How often a screen looks for remarks that are due.
pub const TICK: Duration = Duration::from_millis(100);

/// Prints the `events` of each message of `call`. Ctrl-C and SIGTERM cancel the call.
pub async fn follow<T: Reply>(
    call: impl Future<Output = Result<Response<Streaming<T>>, Status>>,
    events: fn(T) -> Vec<Event>,
    format: Format,
    backend: &Backend,
) -> Result<()> {
    let mut screen = Screen::new(format);
    let reading = async {
        let (mut reply, mut ticks) = (Reader::new(call.await)?, interval(TICK));
        loop {
            tokio::select! {
                message = reply.next() => match message? {
                    Some(message) => screen.show(events(message))?,
                    None => return Ok(()),
                },
                _ = ticks.tick() => screen.tick(),
            }
        }
    };
    let outcome = unless_interrupted(reading).await;
    let shown = screen.close(outcome.clone().err().map(Error::into_faults).unwrap_or_default());
    backend.wind_down().await;
    shown.and(outcome)
}

/// Gives `call` up at Ctrl-C or SIGTERM.
pub async fn unless_interrupted(call: impl Future<Output = Result<()>>) -> Result<()> {
    let mut signals = Signals::new()?;
    let interrupted = || Fault::new(Reason::Cancelled, "interrupted").with_hint("Run the command again to finish.");
    tokio::select! {
        outcome = call => outcome,
        () = signals.next() => Err(interrupted().into()),
    }
}
