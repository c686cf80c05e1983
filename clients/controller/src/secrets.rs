//! The Secrets of receivers and notifications, each read as the account of a set that names it.

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{Error, Reason, Result};
use capstan_kube::{Connector, Resource};
use secrecy::SecretString;
use tokio::time::Instant;

use crate::{account::call_as, shared::Shared};

/// A Secret, and who reads it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SecretName {
    pub account: String,
    pub namespace: String,
    pub name: String,
}

/// The keys that have a meaning here, without blanks around them. One that is empty is none.
#[derive(Clone)]
pub struct Secret {
    pub address: Option<SecretString>,
    pub token: Option<SecretString>,
}

pub struct Secrets {
    connector: Connector,
    known: Shared<SecretName, Result<Secret>>,
}

impl SecretName {
    /// The error for a key that is needed and not there.
    pub fn lacks(&self, key: &str) -> Error {
        Error::new(Reason::Misconfigured, format!("the Secret {}/{} has no key {key}", self.namespace, self.name))
    }
}

impl Secrets {
    pub fn new(connector: Connector) -> Self {
        Self { connector, known: Shared::default() }
    }

    /// The Secret as it was at `since`, or later.
    pub async fn read(&self, secret: &SecretName, since: Instant) -> Result<Secret> {
        let SecretName { account, namespace, name } = secret;
        let reading = async {
            let cluster = self.connector.connect(&call_as(account)).await?;
            let found = cluster.get(&Resource::new("v1", "Secret", "secrets", true), namespace, name).await?;
            let missing = || Error::new(Reason::NotFound, format!("the Secret {namespace}/{name} does not exist"));
            let found = found.ok_or_else(missing)?;
            let text = |key: &str| {
                let bytes = BASE64_STANDARD.decode(found["data"][key].as_str()?).ok()?;
                Some(capstan_yaml::decode(&bytes).ok()?.trim()).filter(|text| !text.is_empty()).map(SecretString::from)
            };
            Ok(Secret { address: text("address"), token: text("token") })
        };
        self.known.since(secret.clone(), since, reading).await
    }

    /// Its key `token`.
    pub async fn token(&self, secret: &SecretName, since: Instant) -> Result<SecretString> {
        self.read(secret, since).await?.token.ok_or_else(|| secret.lacks("token"))
    }
}
