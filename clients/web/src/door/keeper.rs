//! Finds the credential of a request.

use axum::http::{HeaderMap, header::AUTHORIZATION};
use capstan_api::{Call, Caller};

use super::{
    credential::{Credential, digest},
    link::Link,
};

/// Where oauth2-proxy puts the token with `--pass-access-token`.
const FORWARDED: &str = "x-forwarded-access-token";

/// What a request must bring.
pub enum Keeper {
    /// The secret that a link has given.
    Link(Box<Link>),
    /// A token, which the API server judges.
    Token,
}

impl Keeper {
    pub fn admit(&self, headers: &HeaderMap) -> Option<Credential> {
        let bearer = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
        match self {
            Self::Link(link) => link.knows(bearer?).then(|| link.credential()),
            Self::Token => {
                let token = bearer.or_else(|| headers.get(FORWARDED)?.to_str().ok())?.trim();
                let call = Call { caller: Caller::Token(token.into()), remote: true, ..Call::default() };
                (!token.is_empty()).then(|| Credential { key: digest(token), call, is_token: true })
            }
        }
    }

    pub fn link(&self) -> Option<&Link> {
        match self {
            Self::Link(link) => Some(link),
            Self::Token => None,
        }
    }
}
