//! Speaking to one repository of an OCI registry.

use std::sync::{Arc, LazyLock};

use capstan_api::{Error, Reason, Result};
use regex::Regex;
use reqwest::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use url::{Host, Url, form_urlencoded::Serializer};

use super::{
    access::Access,
    archive,
    docker::{self, Proof},
    http::{self, Answer, Http},
};
use crate::{
    faults::{hinted, invalid},
    session::{Session, answers::Question},
};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const DOCKER_HUB: &str = "index.docker.io";
const DOCKER_HUB_NAMES: [&str; 3] = ["docker.io", DOCKER_HUB, "registry-1.docker.io"];

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)^oci://([\w.:\[\]-]+)/((?:[a-z0-9][a-z0-9._-]*/?)+)(?::(\w[\w.-]*))?(?:@(sha\d+:[0-9a-f]+))?$";
    Regex::new(pattern).expect("the pattern is valid")
});
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\w+) *= *(?:"([^"]*)"|([^\s,"]+))"#).expect("the pattern is valid"));

#[derive(Deserialize)]
struct Tags {
    tags: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

/// One repository of a registry.
pub(super) struct Registry<'a> {
    pub session: &'a Session,
    pub access: Access,
    /// Within which builds may share what it answers.
    pub scope: String,
    host: String,
    name: String,
    plain_http: bool,
    /// The client, and the repository's URL. A build that finds all in the cache needs neither.
    link: Option<(Http<'a>, Url)>,
    authorization: Option<String>,
}

impl<'a> Registry<'a> {
    /// The repository of `url`, with the tag and the digest that this names. Nothing is asked yet.
    pub fn at<'u>(
        session: &'a Session,
        access: Access,
        url: &'u str,
        plain_http: bool,
    ) -> Result<(Self, &'u str, &'u str)> {
        let wrong = || invalid("an OCI reference is oci://HOST/NAME:TAG or oci://HOST/NAME@sha256:HEX");
        let parts = REFERENCE.captures(url).ok_or_else(wrong)?;
        let part = |index| parts.get(index).map_or("", |part| part.as_str());
        let host = if DOCKER_HUB_NAMES.contains(&part(1)) { DOCKER_HUB } else { part(1) };
        let library = if host == DOCKER_HUB && !part(2).contains('/') { "library/" } else { "" };
        let name = format!("{library}{}", part(2).trim_end_matches('/'));
        let scope = access.scope(session, (host, &name, plain_http));
        let registry =
            Self { session, access, scope, host: host.into(), name, plain_http, link: None, authorization: None };
        Ok((registry, part(3), part(4)))
    }

    pub fn tags(&mut self) -> Result<Arc<[String]>> {
        self.session.share(Question::new(("tags", &self.scope)), || {
            let pages = self.pages::<Tags>("tags", "list")?;
            Ok(pages.into_iter().flat_map(|page| page.tags.unwrap_or_default()).collect())
        })
    }

    /// All the pages of a list.
    pub fn pages<T: DeserializeOwned>(&mut self, collection: &str, name: &str) -> Result<Vec<T>> {
        let (mut all, mut page) = (Vec::new(), name.to_owned());
        loop {
            let answer = self.ask(collection, &page)?;
            let next = answer.header("link").split(['?', '>']).nth(1).map(|query| format!("{name}?{query}"));
            all.push(decode(&answer.body().map_err(suggest_login)?)?);
            let Some(next) = next else { return Ok(all) };
            page = next;
        }
    }

    pub fn get_verified(&mut self, collection: &str, digest: &str) -> Result<Vec<u8>> {
        if digest.is_empty() || !digest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b':') {
            return Err(invalid("the artifact's manifest holds a malformed digest"));
        }
        let bytes = self.get(collection, digest)?;
        archive::verify(&bytes, digest).map(|()| bytes)
    }

    pub fn get(&mut self, collection: &str, reference: &str) -> Result<Vec<u8>> {
        self.ask(collection, reference)?.body().map_err(suggest_login)
    }

    fn connect(&self) -> Result<(Http<'a>, Url)> {
        let Self { session, host, name, .. } = self;
        let http = self.access.client(session)?;
        let secure = http::parse(&format!("https://{host}/v2/"))?;
        let scheme = if self.plain_http || (is_loopback(&secure) && !http.answers(&secure)) { "http" } else { "https" };
        let base = http::parse(&format!("{scheme}://{host}/v2/{name}/"))?;
        if host != DOCKER_HUB || !DOCKER_HUB_NAMES.iter().any(|name| session.settings.hosts.check(name, 443).is_ok()) {
            http::permit(session, &base)?;
        }
        Ok((http.for_registry(&base), base))
    }

    fn ask(&mut self, collection: &str, reference: &str) -> Result<Answer> {
        let link = self.link.take().map_or_else(|| self.connect(), Ok)?;
        let answer = self.ask_by(&link, collection, reference);
        self.link = Some(link);
        answer
    }

    fn ask_by(&mut self, (http, base): &(Http<'_>, Url), collection: &str, reference: &str) -> Result<Answer> {
        let url = http::parse(&format!("{base}{collection}/{reference}"))?;
        let mut answer = http.get(&url, self.authorization.as_deref(), MANIFEST_TYPES)?;
        if answer.status == StatusCode::UNAUTHORIZED && answer.url.origin() == url.origin() {
            self.authorization = self.sign_in(http, &answer)?;
            answer = http.get(&url, self.authorization.as_deref(), MANIFEST_TYPES)?;
        }
        Ok(answer)
    }

    /// Meets the challenge in `refusal`: with a login itself, or with a token that a login is traded for.
    fn sign_in(&self, http: &Http<'_>, refusal: &Answer) -> Result<Option<String>> {
        let proof = match http::authorization(&self.access.credentials) {
            Some(login) => Some(Proof::Header(login)),
            None => docker::login(self.session, &self.access, &self.host)?,
        };
        let (login, refresh_token) = match proof {
            Some(Proof::Header(login)) => (Some(login), None),
            Some(Proof::RefreshToken(token)) => (None, Some(token)),
            None => (None, None),
        };
        let challenge = refusal.header("www-authenticate");
        let has_token = login.as_ref().is_some_and(|login| login.starts_with("Bearer "));
        if has_token || !challenge.to_ascii_lowercase().starts_with("bearer ") {
            return Ok(login);
        }
        let parameter = |name: &str| {
            let mut all = PARAMETER.captures_iter(challenge).map(|found| found.extract().1);
            all.find(|[key, _]| key.eq_ignore_ascii_case(name)).map(|[_, value]| value)
        };
        let mut realm = http::parse(parameter("realm").unwrap_or_default())?;
        if realm.scheme() != "https" && refusal.url.scheme() == "https" {
            return Err(invalid("the registry asks for credentials over plain HTTP"));
        }
        let scope = format!("repository:{}:pull", self.name);
        let query = parameter("service").map(|service| ("service", service)).into_iter().chain([("scope", &*scope)]);
        let answer = if let Some(token) = &refresh_token {
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "capstan")];
            http.post(&realm, &Serializer::new(String::new()).extend_pairs(query.chain(grant)).finish())
        } else {
            realm.query_pairs_mut().extend_pairs(query);
            http.get(&realm, login.as_deref(), "application/json")
        };
        let Token { token, access_token } = decode(&answer?.body().map_err(suggest_login)?)?;
        Ok(token.filter(|token| !token.is_empty()).or(access_token).map(|token| format!("Bearer {token}")))
    }
}

fn suggest_login(error: Error) -> Error {
    match error.reason() {
        Reason::Forbidden => hinted(Reason::Forbidden, error.to_string(), "run `docker login`, or give credentials"),
        _ => error,
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|_| invalid("the answer is not that of an OCI registry"))
}
