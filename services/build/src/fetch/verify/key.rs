//! The public keys that cosign signs with.

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use capstan_api::{Reason, Result};
use ring::{
    digest::{SHA256, digest},
    signature::{self, UnparsedPublicKey, VerificationAlgorithm},
};
use x509_cert::spki::SubjectPublicKeyInfoRef;

use crate::faults::hinted;

/// Each takes keys of its own form alone.
static ALGORITHMS: [&dyn VerificationAlgorithm; 4] = [
    &signature::ECDSA_P256_SHA256_ASN1,
    &signature::ECDSA_P384_SHA256_ASN1,
    &signature::ECDSA_P384_SHA384_ASN1,
    &signature::RSA_PKCS1_2048_8192_SHA256,
];

#[derive(Clone)]
pub(super) struct PublicKey {
    bits: Vec<u8>,
    /// `SHA256:BASE64`, of the key in DER.
    pub fingerprint: String,
}

impl PublicKey {
    /// The one or more keys in a PEM text. The error quotes nothing, since that may be the private key.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        let parse = |block: &pem::Pem| {
            let info = SubjectPublicKeyInfoRef::try_from(block.contents()).ok()?;
            let fingerprint = format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(digest(&SHA256, block.contents())));
            Some(Self { bits: info.subject_public_key.as_bytes()?.into(), fingerprint })
        };
        let blocks = pem::parse_many(text).ok().filter(|blocks| !blocks.is_empty());
        blocks.and_then(|blocks| blocks.iter().map(parse).collect()).ok_or_else(|| {
            let hint = "give cosign.pub, or what `cosign public-key` prints";
            hinted(Reason::InvalidRequest, "a cosign key is not a public key in PEM", hint)
        })
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        ALGORITHMS
            .iter()
            .any(|algorithm| UnparsedPublicKey::new(*algorithm, &self.bits).verify(message, signature).is_ok())
    }
}
