//! Where a destination's requests go. A URL can be a secret, so no error has more of it than the host.

use capstan_api::{Error, Reason, Result};
use capstan_kustomize::GitUrl;
use capstan_spec::{Destination, DestinationType};
use capstan_wire::Hosts;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use url::Url;

use crate::secrets::{Secret, SecretName};

const POST_MESSAGE: &str = "https://slack.com/api/chat.postMessage";

pub struct Endpoint {
    /// For a commit status it lacks only the commit.
    pub url: Url,
    pub token: Option<SecretString>,
}

impl Endpoint {
    /// `source` is the URL of the set's source.
    pub fn new(to: &Destination, source: &str, (name, secret): (&SecretName, Secret), hosts: &Hosts) -> Result<Self> {
        let address = secret.address.as_ref().map(ExposeSecret::expose_secret);
        let is_bot = to.r#type == DestinationType::Slack && !to.channel.is_empty();
        let url = match to.r#type {
            DestinationType::Slack if is_bot => parse(address.unwrap_or(POST_MESSAGE), "the key address")?,
            DestinationType::Slack | DestinationType::Webhook => {
                parse(address.ok_or_else(|| name.lacks("address"))?, "the key address")?
            }
            DestinationType::GitHub | DestinationType::GitLab => statuses(to, source)?,
        };
        hosts.check(url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())?;
        let token = match to.r#type {
            DestinationType::Slack if !is_bot => None,
            _ => Some(secret.token.ok_or_else(|| name.lacks("token"))?),
        };
        Ok(Self { url, token })
    }

    /// What its rate is counted by, for all sets together: the token at its host, or else the webhook.
    pub fn quota(&self, to: &Destination) -> [u8; 32] {
        let (origin, token) = (self.url.origin().ascii_serialization(), self.token.as_ref());
        let holder = token.map_or(self.url.as_str(), ExposeSecret::expose_secret);
        Sha256::digest(format!("{origin}\n{holder}\n{}", to.channel)).into()
    }
}

fn parse(text: &str, what: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::new(Reason::Misconfigured, format!("{what} is no http:// or https:// URL")))
}

/// The collection of a repository's commit statuses.
fn statuses(to: &Destination, source: &str) -> Result<Url> {
    let unclear = || Error::new(Reason::Misconfigured, "give repository, as https://HOST/OWNER/NAME");
    let repository = match to.repository.as_str() {
        "" => GitUrl::parse(source).ok_or_else(unclear)?.repository,
        given => given.into(),
    };
    let (site, path) = site_and_path(&repository).ok_or_else(unclear)?;
    let is_github = to.r#type == DestinationType::GitHub;
    let root = match site.split_once("://") {
        _ if !to.api_url.is_empty() => to.api_url.clone(),
        Some((_, host)) if is_github && (host == "github.com" || host.ends_with(".ghe.com")) => {
            format!("https://api.{host}")
        }
        _ => format!("{site}/api/{}", if is_github { "v3" } else { "v4" }),
    };
    let mut url = parse(&root, "apiUrl")?;
    // GitLab may be installed under a path, which is then no part of a project's.
    let prefix = url.path().trim_matches('/').strip_suffix("api/v4").unwrap_or_default();
    let path = path.strip_prefix(prefix).unwrap_or(&path);
    let steps = match path.split_once('/').ok_or_else(unclear)? {
        (owner, name) if is_github && !name.contains('/') => vec!["repos", owner, name, "statuses"],
        _ if is_github => return Err(unclear()),
        _ => vec!["projects", path, "statuses"],
    };
    url.path_segments_mut().map_err(|()| unclear())?.pop_if_empty().extend(steps);
    Ok(url)
}

/// The web site of a repository, and its path there. One that is cloned by SSH has its site at that host.
fn site_and_path(repository: &str) -> Option<(String, String)> {
    let url = match repository.contains("://") {
        true => Url::parse(repository),
        false => Url::parse(&format!("ssh://{}", repository.replacen(':', "/", 1))),
    };
    let url = url.ok()?;
    let site = match url.scheme() {
        "http" | "https" => url.origin().ascii_serialization(),
        _ => format!("https://{}", url.host_str()?),
    };
    let path = url.path().trim_matches('/');
    Some((site, path.strip_suffix(".git").unwrap_or(path).into()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_api_follows_from_the_repository() {
        let rows = [
            ("GitHub", "https://github.com/o/r//apps?ref=main", "", "https://api.github.com/repos/o/r/statuses"),
            ("GitHub", "git@github.com:o/r.git//apps", "", "https://api.github.com/repos/o/r/statuses"),
            ("GitHub", "https://x:y@acme.ghe.com/o/r.git", "", "https://api.acme.ghe.com/repos/o/r/statuses"),
            ("GitHub", "ssh://git@git.test:2222/o/r.git", "", "https://git.test/api/v3/repos/o/r/statuses"),
            ("GitLab", "http://git.test:81/g/s/p.git//a", "", "http://git.test:81/api/v4/projects/g%2Fs%2Fp/statuses"),
            (
                "GitLab",
                "https://git.test/lab/g/p.git",
                "https://git.test/lab/api/v4/",
                "https://git.test/lab/api/v4/projects/g%2Fp/statuses",
            ),
            ("GitHub", "oci://registry.test/o/r", "", ""),
            ("GitHub", "", "", ""),
        ];
        for (kind, source, api, expected) in rows {
            let to = serde_json::from_value(json!({"type": kind, "secretRef": {"name": "s"}, "apiUrl": api})).unwrap();
            assert_eq!(statuses(&to, source).map(String::from).unwrap_or_default(), expected, "{source}");
        }
    }
}
