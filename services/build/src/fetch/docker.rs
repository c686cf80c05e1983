//! Logins in Docker's config.json.

use std::{collections::HashMap, fs, time::Duration};

use capstan_api::{Error, Reason, Result};
use serde::Deserialize;
use tokio::process::Command;

use super::{access::Access, http::basic};
use crate::{
    program,
    session::{Session, settings::user_directory},
};

const HELPER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: HashMap<String, Login>,
    cred_helpers: HashMap<String, String>,
    creds_store: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    auth: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
    registrytoken: String,
    identitytoken: String,
}

/// What a registry is shown.
pub(super) enum Proof {
    /// The value of an `Authorization` header.
    Header(String),
    /// An OAuth 2 refresh token, which only the registry's token service takes.
    RefreshToken(String),
}

impl Login {
    fn proof(&self) -> Option<Proof> {
        Some(match self {
            Self { registrytoken, .. } if !registrytoken.is_empty() => Proof::Header(format!("Bearer {registrytoken}")),
            Self { identitytoken, .. } if !identitytoken.is_empty() => Proof::RefreshToken(identitytoken.clone()),
            Self { auth, .. } if !auth.is_empty() => Proof::Header(format!("Basic {auth}")),
            Self { password, .. } if password.is_empty() => return None,
            // This is how a helper gives an identity token.
            Self { username, password, .. } if username == "<token>" => Proof::RefreshToken(password.clone()),
            Self { username, password, .. } => Proof::Header(basic(username, password)),
        })
    }
}

impl Config {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let text = capstan_yaml::decode(bytes).ok();
        text.and_then(|text| serde_json::from_str(&text).ok())
            .ok_or_else(|| Error::bad_request("the Docker config is not valid JSON"))
    }

    fn stored(&self, host: &str) -> Option<Proof> {
        self.auths.iter().filter(|(key, _)| host_of(key) == host).find_map(|(_, login)| login.proof())
    }
}

/// Keys may be URLs, as in `https://index.docker.io/v1/`.
fn host_of(key: &str) -> &str {
    match key.split_once("://").map_or(key, |(_, rest)| rest).split('/').next().unwrap_or_default() {
        "docker.io" | "registry-1.docker.io" => "index.docker.io",
        host => host,
    }
}

/// The login for a registry. Only this account's own config may name a helper program.
pub(super) fn login(session: &Session, access: &Access, host: &str) -> Result<Option<Proof>> {
    if !access.credentials.docker_config.is_empty() {
        return Ok(Config::parse(access.credentials.docker_config.as_bytes())?.stored(host));
    }
    let docker = user_directory("DOCKER_CONFIG", ".docker").map(|directory| directory.join("config.json"));
    for bytes in [super::helm_config::logins(), docker]
        .into_iter()
        .flatten()
        .filter(|_| access.ambient)
        .filter_map(|file| fs::read(file).ok())
    {
        if let Some(proof) = login_from(session, &Config::parse(&bytes)?, host)? {
            return Ok(Some(proof));
        }
    }
    Ok(None)
}

fn login_from(session: &Session, config: &Config, host: &str) -> Result<Option<Proof>> {
    let own = config.cred_helpers.iter().find(|(key, _)| host_of(key) == host);
    let helper = own.map_or(&config.creds_store, |(_, helper)| helper);
    if helper.is_empty() {
        return Ok(config.stored(host));
    }
    let mut command = Command::new(format!("docker-credential-{helper}"));
    command.arg("get");
    let server = config
        .auths
        .keys()
        .chain(own.map(|(key, _)| key))
        .find(|key| host_of(key) == host)
        .map_or(host, String::as_str);
    // A helper fails when it has no login for the host, and the artifact may well be public.
    let answer =
        session.wait(program::run(session, command, server.as_bytes(), HELPER_TIMEOUT, Reason::Misconfigured)).ok();
    let login = answer.and_then(|answer| serde_json::from_slice::<Login>(&answer).ok());
    Ok(login.and_then(|login| login.proof()).or_else(|| config.stored(host)))
}
