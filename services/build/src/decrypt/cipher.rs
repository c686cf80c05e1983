//! The values of a SOPS file and the MAC over them, whatever the file's format.

use std::sync::LazyLock;

use aes_gcm::{
    AesGcm, KeyInit,
    aead::{Aead, Payload, consts::U32},
    aes::Aes256,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{Error, Reason, Result};
use regex::Regex;
use ring::digest::{self, SHA256, SHA512};

use super::{keys::Keys, wrapped::Groups};
use crate::faults::{hinted, invalid};

pub(super) const MARK: &str = "ENC[AES256_GCM,";
pub(super) const CIPHERTEXT: &str =
    r"ENC\[AES256_GCM,data:([A-Za-z0-9+/=]*),iv:([A-Za-z0-9+/=]+),tag:([A-Za-z0-9+/=]+),type:([a-z]+)\]";

/// A decrypted file.
pub(super) struct Plaintext {
    pub bytes: Vec<u8>,
    /// Each value that was encrypted.
    pub values: Vec<String>,
}

static VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("^{CIPHERTEXT}$")).expect("the pattern is valid"));

/// The settings that say which values are encrypted: whether each is a pattern, and whether a match means encrypted.
const RULES: [(&str, bool, bool); 4] = [
    ("unencrypted_suffix", false, false),
    ("encrypted_suffix", false, true),
    ("unencrypted_regex", true, false),
    ("encrypted_regex", true, true),
];

/// A decrypted value.
pub(super) struct Clear {
    pub bytes: Vec<u8>,
    /// `str`, `int`, `float`, `bool`, `bytes`, `time` or `comment`.
    pub kind: String,
}

impl Clear {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// Decrypts the values of one file, which must be given in the order written.
pub(super) struct Cipher {
    gcm: AesGcm<Aes256, U32>,
    sum: digest::Context,
    mac: String,
    modified: String,
    /// With `mac_only_encrypted`, the MAC does not protect the other values, so only the rule keeps one from being added.
    partial: bool,
    rule: Option<(Regex, bool)>,
}

impl Cipher {
    /// `setting` looks into the file's `sops` section, and `copies` are its wrapped keys.
    pub fn new<'a>(keys: &Keys<'_>, setting: impl Fn(&str) -> Option<&'a str>, copies: &Groups) -> Result<Self> {
        let gcm = AesGcm::new_from_slice(&keys.unwrap_key(copies)?).map_err(|_| tampered())?;
        let partial = setting("mac_only_encrypted") == Some("true");
        let mut sum = digest::Context::new(&SHA512);
        if partial {
            sum.update(digest::digest(&SHA256, b"sops").as_ref());
        }
        let rule = RULES.into_iter().filter(|_| partial).find_map(|(name, is_pattern, encrypted)| {
            let text = setting(name).filter(|text| !text.is_empty())?;
            Some((if is_pattern { text.into() } else { format!("{}$", regex::escape(text)) }, encrypted))
        });
        let compile = |(pattern, encrypted): (String, bool)| {
            let pattern = capstan_go::regex::compile(&pattern);
            Ok::<_, Error>((pattern.ok_or_else(|| invalid("the pattern in the sops section is not valid"))?, encrypted))
        };
        let rule = rule.map(compile).transpose()?;
        let required = |name| setting(name).map(String::from).ok_or_else(tampered);
        Ok(Self { gcm, sum, mac: required("mac")?, modified: required("lastmodified")?, partial, rule })
    }

    /// Decrypts the value at a path of keys. If it is not encrypted, `text` is what sops would hash for it.
    pub fn value(&mut self, path: &[&str], text: &str) -> Result<Option<Clear>> {
        let clear = self.open(text, &format!("{}:", path.join(":")))?;
        match &clear {
            Some(clear) if clear.kind == "comment" => {}
            Some(clear) => self.sum.update(&clear.bytes),
            None if !self.partial => self.sum.update(text.as_bytes()),
            None => {
                let demands =
                    |(pattern, encrypted): &(Regex, bool)| path.iter().any(|key| pattern.is_match(key)) == *encrypted;
                if !text.is_empty() && self.rule.as_ref().is_some_and(demands) {
                    return Err(tampered());
                }
            }
        }
        Ok(clear)
    }

    /// Checks the MAC of the values so far.
    pub fn finish(self) -> Result<()> {
        let stated = self.open(&self.mac, &self.modified)?.ok_or_else(tampered)?;
        if stated.bytes == hex::encode_upper(self.sum.finish()).as_bytes() { Ok(()) } else { Err(tampered()) }
    }

    fn open(&self, text: &str, context: &str) -> Result<Option<Clear>> {
        let Some(found) = VALUE.captures(text) else { return Ok(None) };
        let [data, iv, tag, kind] = found.extract().1;
        let open = || {
            let [data, iv, tag] = [data, iv, tag].map(|part| BASE64_STANDARD.decode(part).ok());
            let payload = Payload { msg: &[data?, tag?].concat(), aad: context.as_bytes() };
            self.gcm.decrypt(iv?.as_slice().try_into().ok()?, payload).ok()
        };
        Ok(Some(Clear { bytes: open().ok_or_else(tampered)?, kind: kind.into() }))
    }
}

pub(super) fn tampered() -> Error {
    hinted(
        Reason::InvalidSource,
        "the SOPS MAC does not match: the file was changed after it was encrypted",
        "edit it only with sops",
    )
}
