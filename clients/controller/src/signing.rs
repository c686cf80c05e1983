//! The signatures of Standard Webhooks, which notifications carry and pushes may.

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::hmac::{Context, HMAC_SHA256, Key, Tag};

pub const ID: &str = "webhook-id";
pub const TIMESTAMP: &str = "webhook-timestamp";
pub const SIGNATURE: &str = "webhook-signature";

/// The HMAC of a message, which only lacks the body. A token of the form `whsec_BASE64` stands for its bytes.
pub fn begin(token: &str, id: &str, timestamp: &str) -> Context {
    let decoded = token.strip_prefix("whsec_").and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    let mut context = Context::with_key(&Key::new(HMAC_SHA256, decoded.as_deref().unwrap_or(token.as_bytes())));
    context.update(format!("{id}.{timestamp}.").as_bytes());
    context
}

/// One signature, as the header has it.
pub fn write(tag: Tag) -> String {
    format!("v1,{}", BASE64_STANDARD.encode(tag))
}

/// The signatures of a header. There are several while a key is rotated.
pub fn read(header: &str) -> Vec<Vec<u8>> {
    header.split(' ').filter_map(|one| BASE64_STANDARD.decode(one.strip_prefix("v1,")?).ok()).collect()
}
