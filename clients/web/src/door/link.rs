//! Signing in on a laptop: a link that works once buys a secret that lasts as long as this process.

use std::collections::HashSet;

use capstan_api::{Call, Error, Reason, Result};
use parking_lot::Mutex;
use ring::rand::{SystemRandom, generate};

use super::credential::{Credential, digest};

type Announce = Box<dyn Fn(&str) + Send + Sync>;

/// It keeps digests only, so the time that a comparison takes tells nothing.
pub struct Link {
    url: String,
    own: Call,
    announce: Announce,
    code: Mutex<Vec<u8>>,
    secrets: Mutex<HashSet<Vec<u8>>>,
}

impl Link {
    /// Announces the first link.
    pub fn new(url: String, own: Call, announce: Announce) -> Result<Self> {
        let link = Self { url, own, announce, code: Mutex::default(), secrets: Mutex::default() };
        *link.code.lock() = link.renew()?;
        Ok(link)
    }

    /// The secret for a browser that has the present link's code. The link for the next browser is announced.
    pub fn redeem(&self, code: &str) -> Result<Option<String>> {
        let mut expected = self.code.lock();
        if *expected != digest(code) {
            return Ok(None);
        }
        let secret = random()?;
        *expected = self.renew()?;
        self.secrets.lock().insert(digest(&secret));
        Ok(Some(secret))
    }

    pub fn knows(&self, secret: &str) -> bool {
        self.secrets.lock().contains(&digest(secret))
    }

    /// What the holder of any such secret acts as.
    pub fn credential(&self) -> Credential {
        Credential { key: Vec::new(), call: self.own.clone(), is_token: false }
    }

    pub fn revoke(&self, secret: &str) {
        self.secrets.lock().remove(&digest(secret));
    }

    /// The code is in the fragment, which no request, log or Referer has.
    fn renew(&self) -> Result<Vec<u8>> {
        let code = random()?;
        (self.announce)(&format!("{}/#link={code}", self.url));
        Ok(digest(&code))
    }
}

fn random() -> Result<String> {
    let bytes = generate::<[u8; 24]>(&SystemRandom::new());
    Ok(hex::encode(bytes.map_err(|_| Error::new(Reason::Internal, "the system gives no random bytes"))?.expose()))
}
