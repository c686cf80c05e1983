//! The signatures that cosign stores beside an artifact, in both its formats.
//!
//! The older is a layer of the manifest tagged `sha256-HEX.sig`. The newer is a Sigstore bundle among the artifact's
//! referrers, which a registry that has no API for those lists under the tag `sha256-HEX`. No transparency log is asked.

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{Error, Reason, Result};
use serde_json::Value;

use super::{key::PublicKey, verdict::Verdict};
use crate::{
    faults::{hinted, is_final},
    fetch::{
        oci::{Artifact, Descriptor, Manifest},
        registry::{Registry, decode},
    },
};

const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const BUNDLE_TYPES: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// An attestation is a bundle too, and may say anything, such as that a scan has failed.
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
/// A referrer whose type has none of these is no signature. Under the tag, cosign's has the type of its empty config.
const REFERRER_TYPES: [&str; 3] = ["sigstore", "cosign", "vnd.oci.empty"];

pub(super) fn verify(artifact: &mut Artifact<'_>, keys: &[PublicKey]) -> Result<Verdict> {
    let Artifact { registry, digest, .. } = artifact;
    let mut search = Search { registry, digest, keys, has_met_any: false, trouble: None };
    if let Some(signer) = search.run()? {
        return Ok(Ok(signer));
    }
    let message = match search {
        Search { trouble: Some(trouble), .. } => return Err(trouble),
        Search { has_met_any: true, .. } => format!("none of the keys has signed the artifact {digest}"),
        _ => format!("the artifact {digest} has no signature"),
    };
    Ok(Err(hinted(Reason::Unverified, message, "sign that digest with `cosign sign --key`")))
}

struct Search<'a, 'b> {
    registry: &'a mut Registry<'b>,
    digest: &'a str,
    keys: &'a [PublicKey],
    has_met_any: bool,
    /// What may have hidden a signature.
    trouble: Option<Error>,
}

impl Search<'_, '_> {
    fn run(&mut self) -> Result<Option<String>> {
        let (digest, tag) = (self.digest, self.digest.replace(':', "-"));
        let tagged = self.attempt(|registry| decode(&registry.get("manifests", &format!("{tag}.sig"))?))?;
        if let Some(signer) = self.among(tagged)? {
            return Ok(Some(signer));
        }
        let pages = self.attempt(|registry| registry.pages::<Manifest>("referrers", digest))?;
        let pages = match pages {
            None => self.attempt(|registry| registry.pages("manifests", &tag))?,
            pages => pages,
        };
        let may_sign = |referrer: &Descriptor| {
            referrer.artifact_type.as_ref().is_none_or(|kind| REFERRER_TYPES.iter().any(|part| kind.contains(part)))
        };
        for referrer in pages.into_iter().flatten().filter_map(|page| page.manifests).flatten().filter(may_sign) {
            let manifest = self.attempt(|registry| decode(&registry.get_verified("manifests", &referrer.digest)?))?;
            if let Some(signer) = self.among(manifest)? {
                return Ok(Some(signer));
            }
        }
        Ok(None)
    }

    /// `None` for what is missing or cannot be had: another signature may still do.
    fn attempt<T>(&mut self, ask: impl FnOnce(&mut Registry<'_>) -> Result<T>) -> Result<Option<T>> {
        match ask(self.registry) {
            Err(error) if is_final(&error) => Err(error),
            Err(error) if matches!(error.reason(), Reason::NotFound | Reason::InvalidSource) => Ok(None),
            Err(error) => {
                self.trouble.get_or_insert(error);
                Ok(None)
            }
            Ok(found) => Ok(Some(found)),
        }
    }

    /// The key that has made one of the signatures in `manifest`.
    fn among(&mut self, manifest: Option<Manifest>) -> Result<Option<String>> {
        for layer in manifest.and_then(|manifest| manifest.layers).unwrap_or_default() {
            let attached = layer.annotations.as_ref().and_then(|all| all.get(SIGNATURE_ANNOTATION));
            if attached.is_none() && !layer.media_type.starts_with(BUNDLE_TYPES) {
                continue;
            }
            let Some(blob) = self.attempt(|registry| registry.get_verified("blobs", &layer.digest))? else { continue };
            let claim = match attached {
                Some(signature) => Claim::simple(blob, signature),
                None => Claim::bundled(&blob),
            };
            let Some(Claim { digests, message, signatures }) = claim else { continue };
            self.has_met_any = true;
            let has_signed = |key: &&PublicKey| signatures.iter().any(|signature| key.has_signed(&message, signature));
            if let Some(key) = self.keys.iter().find(has_signed).filter(|_| digests.iter().any(|it| it == self.digest))
            {
                return Ok(Some(key.fingerprint.clone()));
            }
        }
        Ok(None)
    }
}

/// A message that vouches for some manifests, and its signatures.
struct Claim {
    digests: Vec<String>,
    message: Vec<u8>,
    signatures: Vec<Vec<u8>>,
}

impl Claim {
    fn simple(message: Vec<u8>, signature: &str) -> Option<Self> {
        let payload: Value = decode(&message).ok()?;
        let digest = payload["critical"]["image"]["docker-manifest-digest"].as_str()?;
        Some(Self { digests: vec![digest.into()], message, signatures: vec![BASE64_STANDARD.decode(signature).ok()?] })
    }

    fn bundled(bundle: &[u8]) -> Option<Self> {
        let bytes = |value: &Value| BASE64_STANDARD.decode(value.as_str()?).ok();
        let bundle: Value = decode(bundle).ok()?;
        let envelope = &bundle["dsseEnvelope"];
        let payload = bytes(&envelope["payload"])?;
        let statement: Value = decode(&payload).ok()?;
        let subjects = statement["subject"].as_array().filter(|_| statement["predicateType"] == SIGNATURE_PREDICATE)?;
        let digests =
            subjects.iter().filter_map(|subject| Some(format!("sha256:{}", subject["digest"]["sha256"].as_str()?)));
        // What DSSE signs has the payload's type in it, so no other type can pass.
        let head = format!("DSSEv1 {} {STATEMENT_TYPE} {} ", STATEMENT_TYPE.len(), payload.len());
        Some(Self {
            digests: digests.collect(),
            message: [head.as_bytes(), &payload].concat(),
            signatures: envelope["signatures"].as_array()?.iter().filter_map(|each| bytes(&each["sig"])).collect(),
        })
    }
}
