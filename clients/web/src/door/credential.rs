//! Whom a request acts as.

use capstan_api::Call;
use ring::digest::SHA256;

pub struct Credential {
    /// The same for requests that may share watches, and for no others.
    pub key: Vec<u8>,
    pub call: Call,
    /// It is the person's own token, so they are signed out once the API server refuses it.
    pub is_token: bool,
}

pub fn digest(secret: &str) -> Vec<u8> {
    ring::digest::digest(&SHA256, secret.as_bytes()).as_ref().into()
}
