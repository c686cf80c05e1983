//! Finding a chart by its name and a range of versions, in a repository's index or among a registry's tags.

use std::path::Path;

use capstan_api::{Error, Reason, Result, build::v1::Source};
use capstan_template::semver::{Range, Version};
use capstan_yaml::{Dialect, Limits, Node};

use super::{access::Access, archive, blobs, helm_config::HelmConfig, http, oci};
use crate::{
    faults::{hinted, invalid},
    mask::urls::redact_urls,
    session::Session,
};

/// A chart to find.
pub(crate) struct ChartRef<'a> {
    /// A URL, `oci://`, or `@` and the name of one of the user's repositories.
    pub repository: &'a str,
    /// Empty if it is the last step of `repository` in a registry.
    pub name: &'a str,
    /// Empty for the newest version that is no prerelease.
    pub range: &'a str,
}

/// A packaged chart.
pub(crate) struct Pulled {
    pub archive: Vec<u8>,
    pub revision: String,
}

/// `source` is the request's, whose credentials only its own host sees. `home` replaces Helm's own directory.
pub(super) fn pull(
    session: &Session,
    source: &Source,
    own: &Access,
    wanted: &ChartRef<'_>,
    home: Option<&Path>,
) -> Result<Pulled> {
    let config = if own.ambient && own.local_repositories { HelmConfig::read(home) } else { HelmConfig::default() };
    let named = wanted.repository.strip_prefix('@').or_else(|| wanted.repository.strip_prefix("alias:"));
    let unknown = |name| {
        hinted(
            Reason::NotFound,
            format!("Helm has no repository called {name:?}"),
            "give its URL, or run `helm repo add`",
        )
    };
    let url = named
        .map_or(Ok(wanted.repository), |name| config.url_of(name).ok_or_else(|| unknown(name)))?
        .trim_end_matches('/');
    let access = own.towards(url, config.credentials_for(url));
    let key = format!("{}/{} {}", redact_urls(url), wanted.name, wanted.range);
    // One build, and an apply and its approved plan, see one version.
    let bound = session.charts.target.as_ref().and_then(|target| target.bound.get(&key).cloned());
    let range = session.charts.seen.lock().versions.get(&key).cloned().or(bound).unwrap_or_else(|| wanted.range.into());
    let (version, pulled) = if url.starts_with("oci://") {
        let place = Source { url: format!("{url}/{}", wanted.name).trim_end_matches('/').into(), ..Source::default() };
        let is_own = access.origin() == own.origin();
        let digest = if is_own && source.url.trim_end_matches('/') == url && source.chart.is_some() {
            source.digest.clone()
        } else {
            String::new()
        };
        from_registry(session, &Source { plain_http: source.plain_http && is_own, digest, ..place }, &access, &range)?
    } else {
        from_index(session, &access, url, wanted.name, &range)?
    };
    session.charts.seen.lock().versions.insert(key, version);
    Ok(pulled)
}

/// The one of `known` that is `range` itself, or else the newest that is in it.
fn choose<'a, T>(known: &'a [T], text: impl Fn(&T) -> &str, range: &str, name: &str) -> Result<&'a T> {
    let parsed = Range::parse(if range.is_empty() { "*" } else { range });
    let parsed = parsed.ok_or_else(|| invalid(format!("{range:?} is not a version or a range of them")))?;
    let versions = known.iter().filter_map(|each| Some((Version::parse(text(each))?, each)));
    let newest = versions.filter(|(version, _)| parsed.contains(version)).max_by(|a, b| a.0.compare(&b.0));
    let missing = || Error::new(Reason::NotFound, format!("the repository has no chart {name} {range}").trim_end());
    known
        .iter()
        .find(|each| !range.is_empty() && text(each) == range)
        .or(newest.map(|(_, each)| each))
        .ok_or_else(missing)
}

fn from_registry(session: &Session, place: &Source, access: &Access, range: &str) -> Result<(String, Pulled)> {
    let is_exact = Version::parse(range).is_some_and(|version| version.to_string() == range.trim_start_matches('v'));
    let version = if is_exact {
        range.to_owned()
    } else {
        // A tag cannot hold a plus sign.
        let tags: Vec<_> = oci::tags(session, place, access)?.iter().map(|tag| tag.replace('_', "+")).collect();
        choose(&tags, |tag| tag, range, place.url.rsplit('/').next().unwrap_or_default())?.clone()
    };
    let tagged = Source { url: format!("{}:{}", place.url, version.replace('+', "_")), ..place.clone() };
    let (archive, revision) = oci::layer(session, &tagged, access)?;
    Ok((version, Pulled { archive, revision }))
}

fn from_index(
    session: &Session,
    access: &Access,
    repository: &str,
    name: &str,
    range: &str,
) -> Result<(String, Pulled)> {
    let (mut base, client) = (http::parse(repository)?, access.client(session)?);
    base.set_path(&format!("{}/index.yaml", base.path().trim_end_matches('/')));
    let get = |url: &url::Url| {
        http::permit(session, url)?;
        client.get(url, access.authorization(url).as_deref(), "*/*")?.body()
    };
    let index = get(&base)?;
    let index = capstan_yaml::decode(&index)
        .and_then(|text| capstan_yaml::parse_first(&text, Dialect::Kubectl, &Limits::default()));
    let index = index
        .ok()
        .filter(|index| index.get("entries").is_some())
        .ok_or_else(|| invalid("this is not a repository of charts: its index.yaml has no entries"))?;
    fn text<'a>(release: &'a Node, key: &str) -> &'a str {
        release.get(key).filter(|node| !node.is_null()).and_then(Node::as_text).unwrap_or_default()
    }
    let releases = index.at(&["entries", name]).and_then(Node::as_seq).unwrap_or_default();
    let release = choose(releases, |release| text(release, "version"), range, name)?;
    let address = release.get("urls").and_then(|urls| urls.child(0)?.as_text());
    let mut url = address
        .and_then(|address| base.join(address).ok())
        .ok_or_else(|| invalid("the index has no URL for the chart"))?;
    let version = text(release, "version").to_owned();
    if url.scheme() == "oci" {
        let (archive, revision) = oci::layer(
            session,
            &Source { url: url.to_string(), ..Source::default() },
            &access.towards(url.as_str(), None),
        )?;
        return Ok((version, Pulled { archive, revision }));
    } else if url.query().is_none() && url.origin() == base.origin() {
        url.set_query(base.query());
    }
    let archive = match text(release, "digest").trim_start_matches("sha256:") {
        "" => get(&url)?,
        digest => blobs::get(session, access, &format!("sha256:{digest}"), || get(&url))?,
    };
    Ok((version.clone(), Pulled { revision: format!("{version}@{}", archive::digest_of(&archive)), archive }))
}
