//! Private keys: made, read, written as Go writes them, and signed with.

use ring::{
    rand::SystemRandom,
    signature::{self, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair, KeyPair, RsaKeyPair},
};

use super::{
    Source,
    der::{self, BITS, INTEGER, OCTETS, OID, SEQUENCE},
};
use crate::{Error, Result, Str};

const RSA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01";
const SHA256_WITH_RSA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0b";
const ELLIPTIC: &[u8] = b"\x2a\x86\x48\xce\x3d\x02\x01";
const ED25519: &[u8] = b"\x2b\x65\x70";

/// The kinds of key that can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    /// Of 2048 or 4096 bits.
    Rsa(u32),
    /// On P-256.
    Ecdsa,
    /// On Curve25519.
    Ed25519,
}

pub(super) struct Curve {
    id: &'static [u8],
    signature_id: &'static [u8],
    algorithm: &'static EcdsaSigningAlgorithm,
}

static CURVES: [Curve; 2] = [
    Curve {
        id: b"\x2a\x86\x48\xce\x3d\x03\x01\x07",
        signature_id: b"\x2a\x86\x48\xce\x3d\x04\x03\x02",
        algorithm: &signature::ECDSA_P256_SHA256_ASN1_SIGNING,
    },
    Curve {
        id: b"\x2b\x81\x04\x00\x22",
        signature_id: b"\x2a\x86\x48\xce\x3d\x04\x03\x03",
        algorithm: &signature::ECDSA_P384_SHA384_ASN1_SIGNING,
    },
];

pub(super) enum Key {
    Rsa { pkcs1: Vec<u8>, public: Vec<u8> },
    Elliptic { curve: &'static Curve, secret: Vec<u8>, public: Vec<u8> },
    Ed25519 { seed: Vec<u8>, public: Vec<u8> },
}

/// A key in PEM, in the form in which Go writes one of its kind.
pub(crate) fn normal_key(text: &[u8]) -> Result<Str> {
    Key::parse(text).map(|key| key.to_pem())
}

impl Key {
    pub fn generate(kind: KeyKind, source: &mut Source) -> Result<Self> {
        let key = match kind {
            KeyKind::Rsa(bits) if !source.is_sketch() => Self::from_pkcs1(&super::rsa::generate(bits)?),
            KeyKind::Ecdsa if !source.is_sketch() => {
                let document = EcdsaKeyPair::generate_pkcs8(CURVES[0].algorithm, &SystemRandom::new());
                document.ok().and_then(|document| Self::from_pkcs8(document.as_ref()))
            }
            _ => Self::from_seed(&source.bytes(32)?),
        };
        key.ok_or_else(|| Error::new("no key could be made"))
    }

    pub fn parse(text: &[u8]) -> Result<Self> {
        let key = pem::parse(text).ok().and_then(|block| match block.tag() {
            "PRIVATE KEY" => Self::from_pkcs8(block.contents()),
            "RSA PRIVATE KEY" => Self::from_pkcs1(block.contents()),
            "EC PRIVATE KEY" => Self::from_sec1(block.contents(), None),
            _ => None,
        });
        key.ok_or_else(|| Error::new("expected a private key in PEM: RSA, Ed25519, or ECDSA on P-256 or P-384"))
    }

    fn from_pkcs8(bytes: &[u8]) -> Option<Self> {
        let [_, (SEQUENCE, algorithm), (OCTETS, inner), ..] = der::members(bytes)?[..] else { return None };
        match der::elements(algorithm)?[..] {
            [(OID, RSA), ..] => Self::from_pkcs1(inner),
            [(OID, ELLIPTIC), (OID, curve)] => Self::from_sec1(inner, Some(curve)),
            [(OID, ED25519)] => Self::from_seed(der::elements(inner)?.first()?.1),
            _ => None,
        }
    }

    fn from_pkcs1(bytes: &[u8]) -> Option<Self> {
        let [_, (INTEGER, modulus), (INTEGER, exponent), _, _, _, ..] = der::members(bytes)?[..] else { return None };
        Some(Self::Rsa {
            pkcs1: bytes.into(),
            public: der::sequence(&[&der::integer(modulus), &der::integer(exponent)]),
        })
    }

    fn from_sec1(bytes: &[u8], curve: Option<&[u8]>) -> Option<Self> {
        let members = der::members(bytes)?;
        let tagged = |tag: u8| der::elements(members.iter().find(|member| member.0 == tag)?.1)?.pop();
        let id = curve.or_else(|| Some(tagged(0xa0)?.1))?;
        let (Some(&(OCTETS, secret)), (BITS, [0, public @ ..])) = (members.get(1), tagged(0xa1)?) else { return None };
        Some(Self::Elliptic {
            curve: CURVES.iter().find(|curve| curve.id == id)?,
            secret: secret.into(),
            public: public.into(),
        })
    }

    fn from_seed(seed: &[u8]) -> Option<Self> {
        let public = Ed25519KeyPair::from_seed_unchecked(seed).ok()?.public_key().as_ref().into();
        Some(Self::Ed25519 { seed: seed.into(), public })
    }

    pub fn to_pem(&self) -> Str {
        match self {
            Self::Rsa { pkcs1, .. } => der::to_pem("RSA PRIVATE KEY", pkcs1.clone()),
            Self::Elliptic { curve, secret, public } => {
                let (curve, public) =
                    (der::element(0xa0, &[&der::oid(curve.id)]), der::element(0xa1, &[&der::bits(public)]));
                der::to_pem(
                    "EC PRIVATE KEY",
                    der::sequence(&[&der::integer(&[1]), &der::element(OCTETS, &[secret]), &curve, &public]),
                )
            }
            Self::Ed25519 { seed, .. } => {
                let wrapped = der::element(OCTETS, &[&der::element(OCTETS, &[seed])]);
                der::to_pem("PRIVATE KEY", der::sequence(&[&der::integer(&[]), &self.signature_algorithm(), &wrapped]))
            }
        }
    }

    pub fn public(&self) -> &[u8] {
        let (Self::Rsa { public, .. } | Self::Elliptic { public, .. } | Self::Ed25519 { public, .. }) = self;
        public
    }

    /// The public key, with its algorithm.
    pub fn public_info(&self) -> Vec<u8> {
        let algorithm = match self {
            Self::Rsa { .. } => der::sequence(&[&der::oid(RSA), der::NULL]),
            Self::Elliptic { curve, .. } => der::sequence(&[&der::oid(ELLIPTIC), &der::oid(curve.id)]),
            Self::Ed25519 { .. } => self.signature_algorithm(),
        };
        der::sequence(&[&algorithm, &der::bits(self.public())])
    }

    pub fn signature_algorithm(&self) -> Vec<u8> {
        match self {
            Self::Rsa { .. } => der::sequence(&[&der::oid(SHA256_WITH_RSA), der::NULL]),
            Self::Elliptic { curve, .. } => der::sequence(&[&der::oid(curve.signature_id)]),
            Self::Ed25519 { .. } => der::sequence(&[&der::oid(ED25519)]),
        }
    }

    pub fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let random = SystemRandom::new();
        match self {
            Self::Rsa { pkcs1, .. } => {
                let pair = RsaKeyPair::from_der(pkcs1).ok()?;
                let mut signed = vec![0; pair.public().modulus_len()];
                pair.sign(&signature::RSA_PKCS1_SHA256, &random, message, &mut signed).ok().map(|()| signed)
            }
            Self::Elliptic { curve, secret, public } => {
                let pair =
                    EcdsaKeyPair::from_private_key_and_public_key(curve.algorithm, secret, public, &random).ok()?;
                Some(pair.sign(&random, message).ok()?.as_ref().into())
            }
            Self::Ed25519 { seed, .. } => {
                Some(Ed25519KeyPair::from_seed_unchecked(seed).ok()?.sign(message).as_ref().into())
            }
        }
    }
}
