//! What the answer of a destination means.

use std::time::Duration;

use capstan_kube::retry_after;
use capstan_spec::DestinationType;
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use serde_json::Value;

/// What GitHub asks for after a limit that names no time.
const GITHUB_PAUSE: Duration = Duration::from_secs(60);
/// The errors of Slack's Web API that pass.
const SLACK_PASSING: [&str; 8] = [
    "ratelimited",
    "rate_limited",
    "internal_error",
    "fatal_error",
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
    "org_login_required",
];

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Delivered,
    /// It may work later, and not before the pause.
    Again(String, Pause),
    Refused(String),
}

#[derive(Debug, PartialEq)]
pub enum Pause {
    Backoff,
    /// As the destination has asked.
    For(Duration),
    /// This long at first, and twice as long each time.
    Doubling(Duration),
}

/// Nothing of `body` is passed on but an error code of Slack's: a tenant must not read a host's answers by this way.
pub fn verdict(kind: DestinationType, status: StatusCode, headers: &HeaderMap, body: &[u8], now: Timestamp) -> Verdict {
    let text = String::from_utf8_lossy(body);
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let is_code =
        |code: &&str| (1..64).contains(&code.len()) && code.bytes().all(|it| matches!(it, b'a'..=b'z' | b'_'));
    let code = Some(json["error"].as_str().unwrap_or(&text)).filter(is_code).filter(|_| kind == DestinationType::Slack);
    let why = format!("it answered {status}{}", code.map(|code| format!(" ({code})")).unwrap_or_default());
    let asked = retry_after(headers).map(Pause::For);

    match (kind, status.as_u16()) {
        (DestinationType::Slack, 200) if json["ok"] == false => match code {
            Some(code) if SLACK_PASSING.contains(&code) => Verdict::Again(why, asked.unwrap_or(Pause::Backoff)),
            _ => Verdict::Refused(why),
        },
        (_, 200..300) => Verdict::Delivered,
        (DestinationType::GitHub, code @ (403 | 429)) => {
            let is_limit = code == 429 || text.contains("rate limit");
            let pause = asked.or_else(|| reset(headers, now)).or(is_limit.then_some(Pause::Doubling(GITHUB_PAUSE)));
            pause.map_or(Verdict::Refused(why.clone()), |pause| Verdict::Again(why, pause))
        }
        // The commit is shown as under way already.
        (DestinationType::GitLab, 400) if text.contains("Cannot transition status") => Verdict::Delivered,
        // Standard Webhooks has every failure tried again, but this one.
        (DestinationType::Webhook, 410) => Verdict::Refused(why),
        // 409: another status of that commit is being written.
        (DestinationType::Webhook, _) | (DestinationType::GitLab, 409) | (_, 408 | 429 | 500..) => {
            Verdict::Again(why, asked.unwrap_or(Pause::Backoff))
        }
        _ => Verdict::Refused(why),
    }
}

/// The time until GitHub's primary limit is lifted, if it is used up.
fn reset(headers: &HeaderMap, now: Timestamp) -> Option<Pause> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let seconds = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
    Some(Pause::For(Duration::from_secs(seconds.saturating_sub(now.as_second()).max(0).cast_unsigned() + 1)))
}

#[cfg(test)]
mod tests {
    use DestinationType::*;

    use super::*;

    #[test]
    fn each_service_is_understood_by_its_own_rules() {
        let seconds = Duration::from_secs;
        let used_up = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")];
        let rows: [(_, _, &[(&str, &str)], _, _); 15] = [
            (Slack, 200, &[], "ok", Ok(None)),
            (Slack, 200, &[], r#"{"ok":false,"error":"not_in_channel"}"#, Err("200 OK (not_in_channel)")),
            (Slack, 200, &[], r#"{"ok":false,"error":"internal_error"}"#, Ok(Some(Pause::Backoff))),
            (Slack, 200, &[], r#"{"ok":false,"error":"team_added_to_org"}"#, Ok(Some(Pause::Backoff))),
            (Slack, 410, &[], "channel_is_archived", Err("410 Gone (channel_is_archived)")),
            (Slack, 429, &[("retry-after", "30")], "", Ok(Some(Pause::For(seconds(30))))),
            (GitHub, 403, &used_up, "", Ok(Some(Pause::For(seconds(31))))),
            (GitHub, 403, &[], "a secondary rate limit", Ok(Some(Pause::Doubling(seconds(60))))),
            (GitHub, 403, &[("x-ratelimit-remaining", "9"), used_up[1]], "", Err("403 Forbidden")),
            (GitLab, 409, &[], "", Ok(Some(Pause::Backoff))),
            (GitLab, 400, &[], "Cannot transition status via :enqueue from :running", Ok(None)),
            (Webhook, 503, &[], "", Ok(Some(Pause::Backoff))),
            (Webhook, 404, &[], "", Ok(Some(Pause::Backoff))),
            (Webhook, 410, &[], "private", Err("410 Gone")),
            (GitLab, 302, &[], "", Err("302 Found")),
        ];
        for (kind, status, headers, body, expected) in rows {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let (status, now) = (StatusCode::from_u16(status).unwrap(), Timestamp::from_second(1000).unwrap());
            let found = match verdict(kind, status, &headers, body.as_bytes(), now) {
                Verdict::Delivered => Ok(None),
                Verdict::Again(_, pause) => Ok(Some(pause)),
                Verdict::Refused(why) => Err(why),
            };
            assert_eq!(found, expected.map_err(|why| format!("it answered {why}")), "{kind:?} {status}");
        }
    }
}
