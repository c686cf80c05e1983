//! Pulling an artifact from an OCI registry.

use std::sync::LazyLock;

use capstan_api::{Error, Reason, Result, build::v1::Source};
use regex::Regex;
use reqwest::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use url::{Host, Url, form_urlencoded::Serializer};

use super::{
    access::Access,
    archive, blobs,
    docker::{self, Proof},
    http::{self, Answer, Http},
};
use crate::{
    faults::{hinted, invalid},
    session::Session,
};

const FLUX_LAYER: &str = "application/vnd.cncf.flux.content.v1.tar+gzip";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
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
struct Manifest {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    #[serde(default)]
    media_type: String,
    digest: String,
}

#[derive(Deserialize)]
struct Tags {
    tags: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

/// Runs `ask` on the repository of `source.url`, with the tag and the digest in that URL.
fn with_registry<T>(
    session: &Session,
    source: &Source,
    access: &Access,
    ask: impl FnOnce(&mut Registry<'_>, &str, &str) -> Result<T>,
) -> Result<T> {
    let wrong = || invalid("an OCI reference is oci://HOST/NAME:TAG or oci://HOST/NAME@sha256:HEX");
    let parts = REFERENCE.captures(&source.url).ok_or_else(wrong)?;
    let part = |index| parts.get(index).map_or("", |part| part.as_str());
    let (host, tag, digest) =
        (if DOCKER_HUB_NAMES.contains(&part(1)) { DOCKER_HUB } else { part(1) }, part(3), part(4));
    let library = if host == DOCKER_HUB && !part(2).contains('/') { "library/" } else { "" };
    let name = format!("{library}{}", part(2).trim_end_matches('/'));

    let http = access.client(session)?;
    let secure = http::parse(&format!("https://{host}/v2/"))?;
    let scheme = if source.plain_http || (is_loopback(&secure) && !http.answers(&secure)) { "http" } else { "https" };
    let base = http::parse(&format!("{scheme}://{host}/v2/{name}/"))?;
    if host != DOCKER_HUB || !DOCKER_HUB_NAMES.iter().any(|name| session.settings.hosts.check(name, 443).is_ok()) {
        http::permit(session, &base)?;
    }
    let http = http.for_registry(&base);
    ask(&mut Registry { session, http, access, host, name: &name, base, authorization: None }, tag, digest)
}

/// The tags of the repository at `source.url`.
pub(super) fn tags(session: &Session, source: &Source, access: &Access) -> Result<Vec<String>> {
    with_registry(session, source, access, |registry, _, _| {
        let (mut all, mut page) = (Vec::new(), "list".to_owned());
        loop {
            let answer = registry.ask("tags", &page)?;
            let next = answer.header("link").split(['?', '>']).nth(1).map(|query| format!("list?{query}"));
            all.extend(decode::<Tags>(&answer.body().map_err(suggest_login)?)?.tags.unwrap_or_default());
            let Some(next) = next else { return Ok(all) };
            session.fetches.spend(1)?;
            page = next;
        }
    })
}

/// The archive of the artifact at `source.url`, and its revision. `source.digest` is that of its manifest.
pub(super) fn layer(session: &Session, source: &Source, access: &Access) -> Result<(Vec<u8>, String)> {
    with_registry(session, source, access, |registry, tag, digest| read_layer(registry, source, tag, digest))
}

fn read_layer(registry: &mut Registry<'_>, source: &Source, tag: &str, digest: &str) -> Result<(Vec<u8>, String)> {
    let reference = [digest, tag].into_iter().find(|part| !part.is_empty()).unwrap_or("latest");
    let bytes = registry.get("manifests", reference)?;
    archive::verify(&bytes, digest)?;
    archive::verify(&bytes, &source.digest)?;
    let mut manifest: Manifest = decode(&bytes)?;
    if let Some(first) = manifest.manifests.iter().flatten().next() {
        manifest = decode(&registry.get_verified("manifests", &first.digest)?)?;
    }
    let layers = manifest.layers.unwrap_or_default();
    // A chart's provenance, or a signature, may come before the archive.
    let layer = layers.iter().min_by_key(|layer| (layer.media_type != FLUX_LAYER, !layer.media_type.ends_with("gzip")));
    let layer = layer.ok_or_else(|| invalid("the artifact has no layer"))?;
    let (session, access) = (registry.session, registry.access);
    let mut download = || registry.get_verified("blobs", &layer.digest);
    let archive = if layer.media_type == CHART_LAYER {
        blobs::get(session, access, &layer.digest, download)?
    } else {
        download()?
    };
    let tag = if digest.is_empty() { format!("{reference}@") } else { String::new() };
    Ok((archive, format!("{tag}{}", archive::digest_of(&bytes))))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|_| invalid("the answer is not that of an OCI registry"))
}

/// One repository of a registry.
struct Registry<'a> {
    session: &'a Session,
    http: Http<'a>,
    access: &'a Access,
    host: &'a str,
    name: &'a str,
    base: Url,
    authorization: Option<String>,
}

impl Registry<'_> {
    fn get_verified(&mut self, collection: &str, digest: &str) -> Result<Vec<u8>> {
        if digest.is_empty() || !digest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b':') {
            return Err(invalid("the artifact's manifest holds a malformed digest"));
        }
        let bytes = self.get(collection, digest)?;
        archive::verify(&bytes, digest).map(|()| bytes)
    }

    fn get(&mut self, collection: &str, reference: &str) -> Result<Vec<u8>> {
        self.ask(collection, reference)?.body().map_err(suggest_login)
    }

    fn ask(&mut self, collection: &str, reference: &str) -> Result<Answer> {
        let url = http::parse(&format!("{}{collection}/{reference}", self.base))?;
        let mut answer = self.http.get(&url, self.authorization.as_deref(), MANIFEST_TYPES)?;
        if answer.status == StatusCode::UNAUTHORIZED && answer.url.origin() == url.origin() {
            self.authorization = self.sign_in(&answer)?;
            answer = self.http.get(&url, self.authorization.as_deref(), MANIFEST_TYPES)?;
        }
        Ok(answer)
    }

    /// Meets the challenge in `refusal`: with a login itself, or with a token that a login is traded for.
    fn sign_in(&self, refusal: &Answer) -> Result<Option<String>> {
        let proof = match http::authorization(&self.access.credentials) {
            Some(login) => Some(Proof::Header(login)),
            None => docker::login(self.session, self.access, self.host)?,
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
        if realm.scheme() != "https" && self.base.scheme() == "https" {
            return Err(invalid("the registry asks for credentials over plain HTTP"));
        }
        let scope = format!("repository:{}:pull", self.name);
        let query = parameter("service").map(|service| ("service", service)).into_iter().chain([("scope", &*scope)]);
        let answer = if let Some(token) = &refresh_token {
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "capstan")];
            self.http.post(&realm, &Serializer::new(String::new()).extend_pairs(query.chain(grant)).finish())
        } else {
            realm.query_pairs_mut().extend_pairs(query);
            self.http.get(&realm, login.as_deref(), "application/json")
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
