//! Which failures pass, and how long to wait for that.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use http::{HeaderMap, header::RETRY_AFTER};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

use crate::{ApiError, error::NoAnswer};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// A failed attempt.
#[derive(Debug)]
pub(crate) struct Failure {
    pub error: ApiError,
    /// How long the server asks us to stay away.
    pub retry_after: Option<Duration>,
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self { error, retry_after: None }
    }
}

/// What is known of a request besides its last failure.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct History {
    /// The request must not be carried out twice.
    pub once: bool,
    /// The server has answered during this call, so its address is right.
    pub reached: bool,
    /// The retries so far.
    pub retries: u32,
    /// The time since the first attempt was sent.
    pub elapsed: Duration,
}

/// The pause before the next attempt, or `None` to give up.
pub(crate) fn pause(failure: &Failure, history: History) -> Option<Duration> {
    let patience = patience(&failure.error, history)?;
    let pause = failure.retry_after.unwrap_or_default().max(backoff(history.retries));
    // A slow first attempt still earns a second one.
    let spent = if history.retries == 0 && history.reached { Duration::ZERO } else { history.elapsed };
    let patience = if failure.retry_after.is_some() { patience.max(Duration::from_secs(30)) } else { patience };
    (spent.saturating_add(pause) <= patience).then_some(pause)
}

/// For how long a failure is worth retrying.
fn patience(error: &ApiError, history: History) -> Option<Duration> {
    let seconds = match error.code {
        429 => 90,
        _ if !error.is_passing() || history.once && !error.is(NoAnswer::Unreachable) => return None,
        0 if history.reached => 30,
        0 if error.is(NoAnswer::Lost) => 5,
        0 => 1,
        _ if error.is_webhook_down() => 30,
        _ => 8,
    };
    Some(Duration::from_secs(seconds))
}

/// A pause that doubles with each retry, less up to a quarter so that waiters spread out.
pub(crate) fn backoff(retries: u32) -> Duration {
    let full = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(retries)).min(LONGEST_PAUSE);
    full.mul_f64(1.0 - (RandomState::new().hash_one(retries) % 256) as f64 / 1024.0)
}

/// The `Retry-After` header: a number of seconds, or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let until = DateTimeParser::new().parse_timestamp(value).ok()?;
        until.duration_since(Timestamp::now()).try_into().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(code: u16, message: &str) -> Failure {
        ApiError { code, message: message.into(), ..ApiError::default() }.into()
    }

    /// The time spent in pauses before the failure is given up on.
    fn persistence(failure: &Failure, mut history: History) -> Duration {
        while let Some(pause) = pause(failure, history) {
            history.retries += 1;
            history.elapsed += pause;
        }
        history.elapsed
    }

    const REACHED: History = History { once: false, reached: true, retries: 0, elapsed: Duration::ZERO };

    #[test]
    fn a_refusal_is_final() {
        for code in [400, 401, 403, 404, 409, 410, 422, 501] {
            assert_eq!(pause(&answer(code, ""), REACHED), None);
        }
        assert_eq!(pause(&answer(500, "failed to create typed patch object (a/b)"), REACHED), None);
    }

    #[test]
    fn retry_after_is_honoured_within_bounds() {
        let after = |seconds| Failure { retry_after: Some(Duration::from_secs(seconds)), ..answer(429, "") };
        assert_eq!(pause(&after(3), REACHED), Some(Duration::from_secs(3)));
        assert_eq!(pause(&after(u64::MAX), REACHED), None);
        assert_eq!(persistence(&after(3), REACHED), Duration::from_secs(90));
    }

    #[test]
    fn a_restart_is_waited_out_but_a_wrong_address_is_not() {
        let refused = NoAnswer::Unreachable.because("").into();
        assert!(persistence(&refused, History::default()) <= Duration::from_secs(1));
        assert!(persistence(&refused, REACHED) > Duration::from_secs(25));
    }

    #[test]
    fn a_request_made_once_is_repeated_only_if_it_never_started() {
        let once = History { once: true, ..REACHED };
        assert_eq!(pause(&answer(503, ""), once), None);
        assert_eq!(pause(&NoAnswer::Lost.because("").into(), once), None);
        assert!(pause(&answer(429, ""), once).is_some());
        assert!(pause(&NoAnswer::Unreachable.because("").into(), once).is_some());
    }
}
