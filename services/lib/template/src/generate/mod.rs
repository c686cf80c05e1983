//! Values that differ from run to run. Each is one string, and a [`Recipe`] says how to make it.

mod certificate;
pub(crate) mod cipher;
mod der;
mod key;
mod rsa;

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD};
use bstr::ByteSlice;
pub(crate) use certificate::check_pair;
pub use certificate::{Certificate, expiry};
use jiff::Timestamp;
pub use key::KeyKind;
pub(crate) use key::normal_key;
use ring::{
    digest::{Context, SHA256},
    rand::{SecureRandom, SystemRandom},
};

use crate::{Error, Result, Str};

const BCRYPT_COST: u32 = 10;
const BCRYPT_PREFIX: &str = "$2a$10$";

/// What a template asks its host for. It has no `Debug`, since it may hold a secret.
#[derive(Clone)]
pub enum Recipe {
    /// The time, in RFC 3339.
    Now,
    /// Random characters.
    Text {
        /// Each has the first and the last of a run of characters.
        ranges: &'static [&'static str],
        /// How many.
        length: usize,
    },
    /// So many random bytes, in base 64.
    Base64(usize),
    /// A random number, in decimal.
    Integer(Range<i64>),
    /// A UUID of version 4.
    Uuid,
    /// The characters of a text in a random order.
    Shuffle(Str),
    /// The salted hash of a password.
    Bcrypt(Str),
    /// A text under AES-CBC, in base 64.
    Encrypted {
        /// The key, before it is padded.
        password: Str,
        /// What is encrypted.
        text: Str,
    },
    /// A private key, in PEM.
    Key(KeyKind),
    /// A certificate, in PEM.
    Certificate(Box<Certificate>),
}

/// Where random bytes come from.
pub(crate) enum Source {
    System,
    /// A stream that this digest decides. Nothing made of it may be used.
    Sketch([u8; 32]),
}

impl Recipe {
    /// A new value, from the system's random source.
    pub fn make(&self, now: Timestamp) -> Result<Str> {
        self.draw(&mut Source::System, now)
    }

    /// A stand-in of the same form, which is quick to make and is decided by `seed` and the recipe's inputs.
    ///
    /// It shows where a value would land. It is no secret, so it must never be used as one.
    pub fn sketch(&self, seed: &[u8]) -> Result<Str> {
        let mut source = Source::Sketch(digest(&[seed, &self.inputs().unwrap_or_default()]));
        let now = Timestamp::from_second(1_000_000_000 + source.below(1_000_000_000)? as i64).unwrap_or_default();
        self.draw(&mut source, now)
    }

    /// The name of its kind. A value can only be used again for a recipe of the same kind.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Now => "time",
            Self::Text { .. } | Self::Base64(_) | Self::Uuid => "text",
            Self::Integer(_) => "integer",
            Self::Shuffle(_) => "shuffle",
            Self::Bcrypt(_) => "bcrypt",
            Self::Encrypted { .. } => "encrypted",
            Self::Key(_) => "key",
            Self::Certificate(_) => "certificate",
        }
    }

    /// A digest of what the value is computed from, if it is. With other inputs, an earlier value is wrong.
    pub fn inputs(&self) -> Option<[u8; 32]> {
        match self {
            Self::Shuffle(text) | Self::Bcrypt(text) => Some(digest(&[text])),
            Self::Encrypted { password, text } => Some(digest(&[password, text])),
            Self::Certificate(certificate) => Some(certificate.digest()),
            _ => None,
        }
    }

    /// Whether `value`, which was made elsewhere, could have been made of this recipe's inputs.
    pub fn admits(&self, value: &[u8]) -> bool {
        let sorted = |text: &[u8]| {
            let mut chars: Vec<char> = text.chars().collect();
            chars.sort_unstable();
            chars
        };
        let text = value.to_str_lossy();
        match self {
            Self::Now => text.parse::<Timestamp>().is_ok(),
            Self::Text { .. } | Self::Base64(_) | Self::Uuid => !value.is_empty(),
            Self::Integer(_) => text.parse::<i64>().is_ok(),
            Self::Shuffle(original) => sorted(original) == sorted(value),
            Self::Bcrypt(password) => {
                let is_quick = text.parse::<bcrypt::HashParts>().is_ok_and(|hash| hash.get_cost() <= BCRYPT_COST + 4);
                is_quick && bcrypt::verify(password, &text).unwrap_or(false)
            }
            Self::Encrypted { password, text } => BASE64_STANDARD
                .decode(value)
                .is_ok_and(|sealed| cipher::decrypt(password, &sealed).as_deref() == Some(text)),
            Self::Key(_) => normal_key(value).is_ok(),
            Self::Certificate(certificate) => certificate.admits(value),
        }
    }

    /// What making it counts as, among the steps of a run.
    pub(crate) fn steps(&self) -> usize {
        match self {
            Self::Key(KeyKind::Rsa(bits)) => (*bits as usize / 2048).pow(3) * 500_000,
            Self::Bcrypt(_) => 500_000,
            Self::Key(_) | Self::Certificate(_) => 50_000,
            Self::Text { length, .. } | Self::Base64(length) => 1000 + length,
            Self::Shuffle(text) => 1000 + text.len(),
            _ => 1000,
        }
    }

    fn draw(&self, source: &mut Source, now: Timestamp) -> Result<Str> {
        Ok(match self {
            Self::Now => now.to_string().into(),
            Self::Text { ranges, length } => source.text(ranges, *length)?.into(),
            Self::Base64(length) => BASE64_STANDARD.encode(source.bytes(*length)?).into(),
            Self::Integer(range) => {
                range.start.wrapping_add_unsigned(source.below(range.start.abs_diff(range.end))?).to_string().into()
            }
            Self::Uuid => {
                let mut bytes = source.bytes(16)?;
                (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-").into()
            }
            Self::Shuffle(text) => {
                let mut chars: Vec<char> = text.chars().collect();
                for last in (1..chars.len()).rev() {
                    chars.swap(last, source.below(last as u64 + 1)? as usize);
                }
                String::from_iter(chars).into()
            }
            Self::Bcrypt(_) if source.is_sketch() => {
                [BCRYPT_PREFIX.as_bytes(), &source.text(&[".9", "AZ", "az"], 53)?].concat().into()
            }
            Self::Bcrypt(password) => {
                let hash = bcrypt::hash_with_salt(password, BCRYPT_COST, source.array()?);
                hash.map_err(|_| Error::new("the password cannot be hashed"))?
                    .format_for_version(bcrypt::Version::TwoA)
                    .into()
            }
            Self::Encrypted { password, text } => {
                BASE64_STANDARD.encode(cipher::encrypt(password, source.array()?, text)).into()
            }
            Self::Key(kind) => key::Key::generate(*kind, source)?.to_pem(),
            Self::Certificate(certificate) => certificate.issue(source, now)?,
        })
    }
}

fn digest(parts: &[&[u8]]) -> [u8; 32] {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_be_bytes());
        context.update(part);
    }
    context.finish().as_ref().try_into().unwrap_or_default()
}

impl Source {
    fn is_sketch(&self) -> bool {
        matches!(self, Self::Sketch(_))
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        let Self::Sketch(state) = self else {
            return SystemRandom::new().fill(bytes).map_err(|_| Error::new("the system gives no random bytes"));
        };
        for chunk in bytes.chunks_mut(32) {
            *state = digest(&[state]);
            chunk.copy_from_slice(&state[..chunk.len()]);
        }
        Ok(())
    }

    fn bytes(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    /// With 64 bits to spare, the remainder's bias is too small to matter.
    fn below(&mut self, bound: u64) -> Result<u64> {
        Ok((u128::from_be_bytes(self.array()?) % u128::from(bound.max(1))) as u64)
    }

    fn text(&mut self, ranges: &[&str], length: usize) -> Result<Vec<u8>> {
        let is_wanted =
            |byte: &u8| ranges.iter().any(|range| (range.as_bytes()[0]..=range.as_bytes()[1]).contains(byte));
        let mut text = Vec::new();
        while text.len() < length {
            text.extend(self.array::<64>()?.into_iter().map(|byte| byte & 0x7f).filter(is_wanted));
        }
        text.truncate(length);
        Ok(text)
    }
}
