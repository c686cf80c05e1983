//! The age identities of a source.

use std::{env, fs, io::Read};

use age::{Decryptor, Identity, IdentityFile, armor::ArmoredReader};
use capstan_api::{Error, Reason, Result, build::v1::Decryption};

use crate::{
    faults::hinted,
    session::{
        Session,
        settings::{user_directory, variable},
    },
};

const HINT: &str = "give the key with --age-key-file or --age-key-secret, or in SOPS_AGE_KEY_FILE";

pub(super) struct Keys(Vec<Box<dyn Identity + Send + Sync>>);

impl Keys {
    /// The keys that the request gives or names, or else this account's own.
    pub fn load(session: &Session, decryption: Option<&Decryption>) -> Result<Self> {
        let Decryption { age_keys: mut texts, secrets } = decryption.cloned().unwrap_or_default();
        if texts.is_empty() && secrets.is_empty() {
            texts = own(session)?;
        }
        for reference in &secrets {
            let data = session.rights.secret(reference)?.into_iter();
            texts.extend(
                data.filter(|(key, _)| !reference.key.is_empty() || key.ends_with(".agekey")).map(|(_, text)| text),
            );
        }
        let mut identities = Vec::new();
        for text in texts {
            let lines: Vec<_> = text.lines().map(|line| line.trim_matches([' ', '\t', '\u{feff}'])).collect();
            let file = IdentityFile::from_buffer(lines.join("\n").as_bytes()).ok();
            let parsed = file.and_then(|file| file.into_identities().ok());
            identities
                .extend(parsed.ok_or_else(|| Error::bad_request("an age key is not of the form AGE-SECRET-KEY-1..."))?);
        }
        if identities.is_empty() {
            return Err(hinted(Reason::InvalidSource, "this is encrypted with SOPS, and there is no key for it", HINT));
        }
        Ok(Self(identities))
    }

    /// The file's own key, from the copies of it that were made for each recipient.
    pub fn unwrap_key<'a>(&self, copies: impl IntoIterator<Item = &'a str>) -> Result<Vec<u8>> {
        let open = |armored: &str| {
            let decryptor = Decryptor::new_buffered(ArmoredReader::new(armored.as_bytes())).ok()?;
            let mut key = Vec::new();
            decryptor.decrypt(self.0.iter().map(|identity| identity.as_ref() as _)).ok()?.read_to_end(&mut key).ok()?;
            Some(key)
        };
        let mut copies = copies.into_iter().peekable();
        if copies.peek().is_none() {
            return Err(Error::new(
                Reason::Unsupported,
                "this SOPS file has no age recipient, or needs several key groups",
            ));
        }
        copies
            .find_map(open)
            .ok_or_else(|| hinted(Reason::InvalidSource, "none of the age keys opens this SOPS file", HINT))
    }
}

/// The server's `--age-key-file`, or else the keys that sops itself would find.
fn own(session: &Session) -> Result<Vec<String>> {
    let named = session.settings.age_key_file.clone().or_else(|| variable("SOPS_AGE_KEY_FILE"));
    let usual = user_directory("XDG_CONFIG_HOME", ".config").map(|config| config.join("sops/age/keys.txt"));
    let mut files: Vec<_> = named.into_iter().collect();
    let mut texts = Vec::new();
    if session.settings.age_key_file.is_none() {
        files.extend(usual.filter(|file| file.exists()));
        texts.extend(env::var("SOPS_AGE_KEY"));
    }
    if !files.is_empty() || !texts.is_empty() {
        session.rights.may_use("age")?;
    }
    for file in files {
        let unreadable = |error| {
            Error::new(Reason::Misconfigured, format!("cannot read the age keys in {}: {error}", file.display()))
        };
        texts.push(fs::read_to_string(&file).map_err(unreadable)?);
    }
    Ok(texts)
}
