//! Files that SOPS encrypted: for age keys, or for any key that a key service has.
//!
//! A file is decrypted when it is read, before a kustomization changes anything. So its MAC can be checked, and it
//! may be a resource, a patch, a generator's input or a chart's values alike.

mod cipher;
mod flat;
mod identities;
mod keys;
mod keyservice;
pub(crate) mod sealed;
mod tree;
mod wrapped;

use std::sync::{
    LazyLock, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{Reason, Result, build::v1::Decryption};
use capstan_object::redact;
use capstan_yaml::{Content, Node};
use memchr::memmem;
use parking_lot::RwLock;
use regex::bytes::Regex;

use self::{
    cipher::{CIPHERTEXT, MARK, Plaintext},
    keys::Keys,
    sealed::{Sealed, stays_sealed},
};
use crate::{
    faults::{from_yaml, gather, in_file},
    mask::secrets::Secrets,
    object::Object,
    session::Session,
};

/// Decrypts the files of one source.
pub(crate) struct Vault<'a> {
    session: &'a Session,
    decryption: Option<&'a Decryption>,
    enabled: bool,
    /// Read when the first encrypted file is met.
    keys: OnceLock<Result<Keys<'a>>>,
    sealed: RwLock<Sealed>,
    met_ciphertext: AtomicBool,
    pub secrets: &'a Secrets,
}

impl<'a> Vault<'a> {
    pub fn new(session: &'a Session, decryption: Option<&'a Decryption>, secrets: &'a Secrets) -> Self {
        let (enabled, sealed) = (session.deployable || decryption.is_some(), RwLock::new(Sealed::at(&[])));
        Self {
            session,
            decryption,
            enabled,
            keys: OnceLock::new(),
            sealed,
            met_ciphertext: AtomicBool::new(false),
            secrets,
        }
    }

    /// Leaves these documents as they are from now on.
    pub fn seal(&self, sealed: Sealed) {
        *self.sealed.write() = sealed;
    }

    /// Whether there has been anything to decrypt.
    pub fn has_met_ciphertext(&self) -> bool {
        self.met_ciphertext.load(Ordering::Relaxed)
    }

    /// The plaintext of the file `name`. Any file but a SOPS file is its own plaintext.
    pub fn open(&self, name: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
        if !self.enabled || !holds_ciphertext(&bytes) {
            return Ok(bytes);
        }
        self.met_ciphertext.store(true, Ordering::Relaxed);
        let Some(plaintext) = self.decrypt(name, &bytes).map_err(in_file(name))? else { return Ok(bytes) };
        self.secrets.add_file(name, &plaintext.bytes, plaintext.values);
        Ok(plaintext.bytes)
    }

    #[tracing::instrument(name = "decrypt", skip_all)]
    fn decrypt(&self, name: &str, bytes: &[u8]) -> Result<Option<Plaintext>> {
        let text = capstan_yaml::decode(bytes).map_err(from_yaml(name))?;
        let keys =
            || self.keys.get_or_init(|| Keys::load(self.session, self.decryption)).as_ref().map_err(Clone::clone);
        let has_line = |start| text.lines().any(|line| line.starts_with(start));
        let sealed = self.sealed.read();
        Ok(Some(if has_line("sops:") && !matches!(*sealed, Sealed::All) {
            return tree::yaml(name, &text, &sealed, keys);
        } else if sealed.covers(name, 0..u32::MAX) {
            return Ok(None);
        } else if text.trim_start().starts_with('{') && text.contains("\"sops\"") {
            return tree::json(name, &text, keys);
        } else if has_line("sops_mac=") {
            flat::dotenv(&text, keys()?)?
        } else if has_line("[sops]") {
            flat::ini(&text, keys()?)?
        } else {
            return Ok(None);
        }))
    }

    /// Decrypts the SOPS files that are values of Secrets, as a generator left them in a tree that was built earlier.
    pub fn open_embedded(&self, objects: &mut [Object]) -> Result<()> {
        let opened = objects
            .iter_mut()
            .filter(|object| self.enabled && object.is_secret() && !stays_sealed(&object.node))
            .map(|object| {
                let sealed: Vec<_> = encoded(object)
                    .filter(|(_, bytes)| holds_ciphertext(bytes))
                    .map(|(key, bytes)| (key.to_owned(), bytes))
                    .collect();
                for (key, bytes) in sealed {
                    let plaintext = self
                        .open(&key, bytes)
                        .map_err(|error| object.blame(error.map(|fault| fault.in_field(format!("data.{key}")))))?;
                    if let Some(data) = object.node.get_mut("data") {
                        data.set(&key, Node::string(BASE64_STANDARD.encode(plaintext)));
                    }
                }
                Ok(())
            });
        gather(opened).map(drop)
    }
}

/// Fails if anything in `object` is still encrypted, unless it is meant to be.
pub(crate) fn refuse_ciphertext(object: &Object) -> Result<()> {
    fn within(node: &Node) -> bool {
        match &node.content {
            Content::Scalar(text) => holds_ciphertext(text.as_bytes()),
            Content::Seq(items) => items.iter().any(within),
            Content::Map(entries) => entries.iter().any(|entry| within(&entry.value)),
        }
    }
    if stays_sealed(&object.node)
        || (!within(&object.node) && !encoded(object).any(|(_, bytes)| holds_ciphertext(&bytes)))
    {
        return Ok(());
    }
    let fault = object.fault(Reason::InvalidSource, "the object holds SOPS ciphertext, which is never applied");
    Err(fault.with_hint("keep each encrypted file whole, with its sops section, in a file of its own").into())
}

/// The values that are in base64.
fn encoded(object: &Object) -> impl Iterator<Item = (&str, Vec<u8>)> {
    let entries = object.node.get(if object.is_secret() { "data" } else { "binaryData" }).and_then(Node::as_map);
    entries
        .into_iter()
        .flatten()
        .filter_map(|entry| Some((entry.key.as_str(), redact::decode(entry.value.as_text()?)?)))
}

fn holds_ciphertext(bytes: &[u8]) -> bool {
    static START: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new(MARK));
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(CIPHERTEXT).expect("the pattern is valid"));
    bytes.len() > 2 * MARK.len() && START.find(bytes).is_some() && WHOLE.is_match(bytes)
}
