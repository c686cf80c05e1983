//! The credentials of a source, and which hosts see them.

use capstan_api::{
    Result,
    build::v1::{Credentials, Source},
};
use capstan_kustomize::GitUrl;

use super::{http, remote::Remote};
use crate::session::Session;

/// What a source may show to the hosts that it fetches from.
pub(super) struct Access {
    /// The source's own URL, whose host alone sees the credentials.
    url: String,
    pub credentials: Credentials,
    /// Whether this account's own git and Docker credentials may be used.
    pub ambient: bool,
}

impl Access {
    pub fn of(session: &Session, source: &Source) -> Result<Self> {
        let mut credentials = source.credentials.clone().unwrap_or_default();
        if credentials.server {
            session.rights.may_use("credentials")?;
        }
        if let Some(reference) = credentials.secret.take() {
            for (key, value) in session.rights.secret(&reference)? {
                let has_user = !credentials.username.is_empty();
                let field = match key.as_str() {
                    "username" => &mut credentials.username,
                    "password" => &mut credentials.password,
                    "bearerToken" => &mut credentials.bearer_token,
                    ".dockerconfigjson" => &mut credentials.docker_config,
                    "identity" => &mut credentials.ssh_key,
                    "known_hosts" => &mut credentials.known_hosts,
                    "ca.crt" => &mut credentials.ca_certificates,
                    _ if reference.key.is_empty() => continue,
                    _ if has_user => &mut credentials.password,
                    _ => &mut credentials.bearer_token,
                };
                if field.is_empty() {
                    *field = value.trim_end_matches(['\r', '\n']).into();
                }
            }
        }
        Ok(Self { url: source.url.clone(), ambient: credentials.server || session.rights.is_owner(), credentials })
    }

    /// Differs between any two sets of credentials.
    pub fn fingerprint(&self) -> String {
        let credentials = serde_json::to_string(&self.credentials).unwrap_or_default();
        let holder = if self.credentials == Credentials::default() {
            ""
        } else {
            self.url.split('?').next().unwrap_or_default()
        };
        format!("{} {holder} {credentials}", self.ambient)
    }

    /// The header for `url`, if it is on the source's own host.
    pub fn authorization(&self, url: &url::Url) -> Option<String> {
        let own = GitUrl::parse(&self.url).map_or_else(|| self.url.clone(), |repository| repository.repository);
        let same = http::parse(&own).is_ok_and(|own| own.origin() == url.origin());
        http::authorization(&self.credentials).filter(|_| same)
    }

    pub fn lend(&self, remote: &mut Remote) {
        if let Remote::Http { url, authorization: slot @ None } = remote {
            *slot = self.authorization(url);
        }
    }
}
