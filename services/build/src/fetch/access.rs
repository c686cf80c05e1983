//! The credentials of a source, and which hosts see them.

use std::{collections::BTreeMap, env, fmt};

use capstan_api::{
    Error, Reason, Result,
    build::v1::{Credentials, Source},
};
use capstan_kustomize::GitUrl;
use url::{Origin, Url};

use super::{
    http::{self, Http},
    remote::Remote,
};
use crate::{faults::hinted, session::Session};

/// Argo CD lends each run of a plugin the git credentials that go with these, so they are not all of one account.
const TENANT_VARIABLES: [&str; 2] = ["ARGOCD_APP_SOURCE_REPO_URL", "ARGOCD_APP_PROJECT_NAME"];

/// What a source may show to the hosts that it fetches from.
#[derive(Clone)]
pub(super) struct Access {
    /// The source's own URL, whose host alone sees the credentials.
    url: String,
    pub credentials: Credentials,
    /// Whether this account's own git and Docker credentials may be used.
    pub ambient: bool,
    /// Whether a repository may be one on this machine.
    pub local_repositories: bool,
}

impl Access {
    pub fn of(session: &Session, source: &Source) -> Result<Self> {
        let mut credentials = source.credentials.clone().unwrap_or_default();
        if credentials.server {
            session.rights.may_use("credentials")?;
        }
        if let Some(reference) = credentials.secret.take() {
            fill(&mut credentials, session.rights.secret(&reference)?, !reference.key.is_empty())?;
        }
        if credentials.client_certificate.is_empty() != credentials.client_key.is_empty() {
            return Err(Error::bad_request("a client certificate and its key must be given together"));
        }
        let (ambient, local_repositories) =
            (credentials.server || session.rights.is_owner(), source.boundary.is_empty());
        Ok(Self { url: source.url.clone(), credentials, ambient, local_repositories })
    }

    /// The access to another URL: with the same credentials if that is on the source's own host, and else `others`.
    pub fn towards(&self, url: &str, others: Option<Credentials>) -> Self {
        let mut access = Self { url: url.into(), credentials: Credentials::default(), ..*self };
        let is_own = access.origin() == self.origin() && self.credentials != Credentials::default();
        let trust =
            || Credentials { ca_certificates: self.credentials.ca_certificates.clone(), ..Credentials::default() };
        access.credentials = if is_own { self.credentials.clone() } else { others.unwrap_or_else(trust) };
        access
    }

    /// Differs between any two sets of credentials.
    pub fn fingerprint(&self) -> String {
        let credentials = serde_json::to_string(&self.credentials).unwrap_or_default();
        let holder = self.origin().filter(|_| self.credentials != Credentials::default());
        let (holder, tenant) = (holder.map(|origin| origin.ascii_serialization()), TENANT_VARIABLES.map(env::var_os));
        format!("{} {} {holder:?} {credentials} {tenant:?}", self.ambient, self.local_repositories)
    }

    /// What comes from `place` is shared only by builds that show the same credentials and may reach the same hosts.
    pub fn scope(&self, session: &Session, place: impl fmt::Debug) -> String {
        format!("{place:?}\n{}\n{:?}", self.fingerprint(), session.settings.hosts)
    }

    /// The scheme, host and port of the source's own URL. A registry counts as reached by HTTPS.
    pub fn origin(&self) -> Option<Origin> {
        let own = match self.url.strip_prefix("oci://") {
            Some(reference) => format!("https://{reference}"),
            None => GitUrl::parse(&self.url).map_or_else(|| self.url.clone(), |repository| repository.repository),
        };
        http::parse(&own).ok().map(|own| own.origin())
    }

    /// The header for `url`, if it is on the source's own host.
    pub fn authorization(&self, url: &Url) -> Option<String> {
        http::authorization(&self.credentials).filter(|_| self.origin() == Some(url.origin()))
    }

    /// Whether `url` is shown the client certificate.
    pub fn identifies_to(&self, url: &Url) -> bool {
        !self.credentials.client_certificate.is_empty() && self.origin() == Some(url.origin())
    }

    /// A client that trusts the source's authorities, and shows its certificate to the source's own host.
    pub fn client<'a>(&self, session: &'a Session) -> Result<Http<'a>> {
        Http::new(session, &self.credentials, self.origin())
    }

    pub fn download(&self, session: &Session, url: &Url) -> Result<Vec<u8>> {
        http::permit(session, url)?;
        self.client(session)?.get(url, self.authorization(url).as_deref(), "*/*")?.body()
    }

    pub fn lend(&self, remote: &mut Remote) {
        if let Remote::Http { url, authorization: slot @ None } = remote {
            *slot = self.authorization(url);
        }
    }
}

/// Fills the empty fields of `credentials` from the `data` of a Secret, which is one key of any name if `chosen`.
fn fill(credentials: &mut Credentials, data: BTreeMap<String, String>, chosen: bool) -> Result<()> {
    let is_app = data.contains_key("githubAppPrivateKey") && !chosen;
    // Flux's older names count only where the newer ones are missing.
    let (older, newer): (Vec<_>, Vec<_>) = data.into_iter().partition(|(key, _)| key.ends_with("File"));
    for (key, value) in newer.into_iter().chain(older) {
        let has_user = !credentials.username.is_empty();
        let field = match key.as_str() {
            "username" => &mut credentials.username,
            "password" => &mut credentials.password,
            "bearerToken" => &mut credentials.bearer_token,
            ".dockerconfigjson" => &mut credentials.docker_config,
            "identity" => &mut credentials.ssh_key,
            "known_hosts" => &mut credentials.known_hosts,
            "ca.crt" | "caFile" => &mut credentials.ca_certificates,
            "tls.crt" | "certFile" => &mut credentials.client_certificate,
            "tls.key" | "keyFile" => &mut credentials.client_key,
            _ if !chosen => continue,
            _ if has_user => &mut credentials.password,
            _ => &mut credentials.bearer_token,
        };
        if field.is_empty() {
            *field = value.trim_end_matches(['\r', '\n']).into();
        }
    }
    if is_app && http::authorization(credentials).is_none() {
        let hint = "give the Secret a username and a token as its password";
        return Err(hinted(
            Reason::Unsupported,
            "the Secret is for a GitHub App, which Capstan cannot sign in as",
            hint,
        ));
    }
    Ok(())
}
