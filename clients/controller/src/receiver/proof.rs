//! How a push shows that its sender has the token.

use http::HeaderMap;
use jiff::Timestamp;
use ring::{
    digest::{SHA256, digest},
    hmac::{Context, HMAC_SHA256, Key},
};

use crate::signing;

/// Those that hold `sha256=HEX`, the HMAC of the body: of GitHub, Gitea and Forgejo; of Bitbucket; and Flux's generic.
const SIGNATURES: [&str; 3] = ["x-hub-signature-256", "x-hub-signature", "x-signature"];
/// How far the time that was signed may be from ours.
const TOLERANCE_SECONDS: u64 = 300;

/// The check of one request against one token. It takes the body in pieces, and keeps none.
pub struct Check {
    shows_token: bool,
    /// Each HMAC so far, with the values that would prove it.
    signatures: Vec<(Context, Vec<Vec<u8>>)>,
}

impl Check {
    pub fn new(headers: &HeaderMap, token: &str, now: Timestamp) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| str::from_utf8(value.as_bytes()).ok());
        let bearer = header("authorization").and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, shown)| shown);
        let mut shown = header("x-gitlab-token").into_iter().chain(bearer);

        let of_body = SIGNATURES.into_iter().find_map(|name| hex::decode(header(name)?.strip_prefix("sha256=")?).ok());
        let of_body = of_body.map(|claim| (Context::with_key(&Key::new(HMAC_SHA256, token.as_bytes())), vec![claim]));
        let is_recent =
            |time: &&str| time.parse::<i64>().is_ok_and(|time| time.abs_diff(now.as_second()) <= TOLERANCE_SECONDS);
        let standard = || {
            let context = signing::begin(token, header(signing::ID)?, header(signing::TIMESTAMP).filter(is_recent)?);
            Some((context, signing::read(header(signing::SIGNATURE)?)))
        };
        Self {
            shows_token: shown.any(|shown| are_equal(shown.trim().as_bytes(), token.as_bytes())),
            signatures: of_body.into_iter().chain(standard()).collect(),
        }
    }

    pub fn take(&mut self, piece: &[u8]) {
        self.signatures.iter_mut().for_each(|(context, _)| context.update(piece));
    }

    pub fn holds(self) -> bool {
        let is_proven = |(context, claims): (Context, Vec<Vec<u8>>)| {
            let tag = context.sign();
            claims.iter().any(|claim| are_equal(claim, tag.as_ref()))
        };
        self.shows_token || self.signatures.into_iter().any(is_proven)
    }
}

/// Compares digests, so that the time it takes tells nothing of either value.
fn are_equal(one: &[u8], other: &[u8]) -> bool {
    digest(&SHA256, one).as_ref() == digest(&SHA256, other).as_ref()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "It's a Secret to Everybody";

    fn holds(headers: &[(&'static str, &str)], body: &str) -> bool {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let mut check = Check::new(&headers, TOKEN, Timestamp::from_second(1000).unwrap());
        body.as_bytes().chunks(5).for_each(|piece| check.take(piece));
        check.holds()
    }

    #[test]
    fn a_signature_covers_the_body() {
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        for name in SIGNATURES {
            assert!(holds(&[(name, signature)], "Hello, World!"));
            assert!(!holds(&[(name, signature)], "Hello, World?"));
            assert!(!holds(&[(name, "sha256=")], "Hello, World!"));
        }
    }

    #[test]
    fn a_token_is_shown_whole() {
        assert!(holds(&[("x-gitlab-token", TOKEN)], "") && holds(&[("authorization", &format!("bearer {TOKEN}"))], ""));
        assert!(!holds(&[("x-gitlab-token", &TOKEN[..5])], "") && !holds(&[("authorization", TOKEN)], ""));
        assert!(!holds(&[], ""));
    }

    #[test]
    fn a_signed_time_must_be_recent() {
        let at = |time: &str| {
            let mut context = signing::begin(TOKEN, "m1", time);
            context.update(b"{}");
            let signatures = format!("v1,b2xk {}", signing::write(context.sign()));
            holds(&[(signing::ID, "m1"), (signing::TIMESTAMP, time), (signing::SIGNATURE, &signatures)], "{}")
        };
        assert_eq!(["699", "700", "1300", "1301"].map(at), [false, true, true, false]);
    }
}
