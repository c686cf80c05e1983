//! The signatures of Standard Webhooks, which notifications carry and pushes may.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use ring::hmac::{Context, HMAC_SHA256, Key, Tag};

pub const ID: &str = "webhook-id";
pub const TIMESTAMP: &str = "webhook-timestamp";
pub const SIGNATURE: &str = "webhook-signature";

/// The HMAC of a message, which only lacks the body. As in the standard's libraries, the key is what the token's base64
/// stands for, with or without the prefix and the padding. A token that is no base64 is the key itself.
pub fn begin(token: &str, id: &str, timestamp: &str) -> Context {
    let encoded = token.strip_prefix("whsec_").unwrap_or(token).trim_end_matches('=');
    let decoded = BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|key| !key.is_empty());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_the_same_in_each_spelling() {
        let sign = |token| write(begin(token, "m1", "1000").sign());
        for token in ["whsec_YSBrZXkgb2Ygb3Vycw==", "whsec_YSBrZXkgb2Ygb3Vycw", "YSBrZXkgb2Ygb3Vycw=="] {
            assert_eq!(sign(token), sign("a key of ours"), "{token}");
        }
        assert_ne!(sign("whsec_"), sign(""));
    }
}
