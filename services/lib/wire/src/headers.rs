//! A [`Call`] and its trace as request headers. Impersonation is spelt as Kubernetes spells it.

use std::time::Duration;

use capstan_api::{Call, Caller, Error, Impersonation, Reason, Result};
use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use secrecy::ExposeSecret;
use tokio::time::Instant;

const TIMEOUT: &str = "grpc-timeout";
const USER: &str = "impersonate-user";
const GROUP: &str = "impersonate-group";
const UID: &str = "impersonate-uid";

/// gRPC allows a timeout eight digits.
const LARGEST_TIMEOUT: u128 = 99_999_999;

/// Sets the headers that stand for `call`, in place of those that a forwarded request came with.
pub fn write(call: &Call, headers: &mut HeaderMap) -> Result<()> {
    for name in [AUTHORIZATION.as_str(), USER, GROUP, UID, TIMEOUT] {
        headers.remove(name);
    }
    let value = |text: &str| {
        let invalid = |_| Error::bad_request("a token, user or group has a control character");
        HeaderValue::from_bytes(text.as_bytes()).map_err(invalid)
    };
    if let Caller::Token(token) = &call.caller {
        let mut bearer = value(&format!("Bearer {}", token.expose_secret()))?;
        bearer.set_sensitive(true);
        headers.insert(AUTHORIZATION, bearer);
    }
    if let Some(Impersonation { user, groups, uid }) = &call.impersonation {
        let names = [(USER, user)].into_iter().chain(groups.iter().map(|group| (GROUP, group)));
        for (header, name) in names.chain(uid.iter().map(|uid| (UID, uid))) {
            headers.append(header, value(name)?);
        }
    }
    if let Some(deadline) = call.deadline {
        let left = deadline.saturating_duration_since(Instant::now());
        let timeout = match left.as_millis() {
            millis @ ..=LARGEST_TIMEOUT => format!("{millis}m"),
            _ => format!("{}S", u128::from(left.as_secs()).min(LARGEST_TIMEOUT)),
        };
        headers.insert(TIMEOUT, value(&timeout)?);
    }
    Ok(())
}

/// The call that `headers` claim to be. Nothing in it is verified yet.
pub fn read(headers: &HeaderMap) -> Result<Call> {
    Ok(Call {
        caller: caller(headers)?,
        impersonation: impersonation(headers)?,
        deadline: deadline(headers),
        remote: true,
        ..Call::default()
    })
}

/// When the caller stops waiting. A timeout that cannot be read is none.
pub fn deadline(headers: &HeaderMap) -> Option<Instant> {
    let timeout = headers.get(TIMEOUT)?.to_str().ok()?;
    let (count, unit) = timeout.split_at(timeout.len().checked_sub(1)?);
    let unit = match unit {
        "H" => Duration::from_hours(1),
        "M" => Duration::from_mins(1),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    Instant::now().checked_add(unit * count.parse::<u32>().ok()?)
}

fn caller(headers: &HeaderMap) -> Result<Caller> {
    let Some(value) = headers.get(AUTHORIZATION) else { return Ok(Caller::Local) };
    match value.to_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>()[..] {
        [scheme, token] if scheme.eq_ignore_ascii_case("bearer") => Ok(Caller::Token(token.into())),
        _ => Err(Error::new(Reason::Unauthenticated, "the authorization header is not \"Bearer TOKEN\"")),
    }
}

fn impersonation(headers: &HeaderMap) -> Result<Option<Impersonation>> {
    let all = |name| -> Vec<String> {
        headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).into()).collect()
    };
    match (&all(USER)[..], all(GROUP), &all(UID)[..]) {
        ([], groups, []) if groups.is_empty() => Ok(None),
        // The API server ignores an empty user, and the call would go on with the caller's own rights.
        ([user], groups, uid @ ([] | [_])) if !user.is_empty() => {
            Ok(Some(Impersonation { user: user.clone(), groups, uid: uid.first().cloned() }))
        }
        _ => Err(Error::bad_request("impersonation needs one user, and at most one uid")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(name: &'static str, value: &'static str) -> HeaderMap {
        HeaderMap::from_iter([(name.parse().unwrap(), HeaderValue::from_static(value))])
    }

    #[test]
    fn a_call_survives_the_wire() {
        let other =
            Impersonation { user: "zoë".into(), groups: vec!["a,b".into(), "c".into()], uid: Some("7".into()) };
        for wait in [Duration::from_secs(3), Duration::from_hours(900)] {
            let deadline = Instant::now() + wait;
            let (caller, impersonation) = (Caller::Token("t0k".into()), Some(other.clone()));
            let mut sent = HeaderMap::new();
            write(&Call { caller, impersonation, deadline: Some(deadline), ..Call::default() }, &mut sent).unwrap();
            let call = read(&sent).unwrap();
            assert!(matches!(call.caller, Caller::Token(token) if token.expose_secret() == "t0k"));
            assert_eq!(call.impersonation.as_ref(), Some(&other));
            assert!((call.deadline.unwrap() - deadline).max(deadline - call.deadline.unwrap()) < wait / 2);
            assert!(!format!("{sent:?}").contains("t0k"));
        }
    }

    #[test]
    fn malformed_credentials_are_not_taken_for_none() {
        for value in ["", "Bearer", "Bearer ", "Basic YTpi", "t0k", "Bearer a b"] {
            assert_eq!(read(&headers("authorization", value)).unwrap_err().reason(), Reason::Unauthenticated);
        }
        for (name, value) in [(USER, ""), (GROUP, "admins"), (UID, "1")] {
            assert_eq!(read(&headers(name, value)).unwrap_err().reason(), Reason::InvalidRequest);
        }
    }
}
