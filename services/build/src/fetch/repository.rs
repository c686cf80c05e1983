//! Finding a chart by its name and a range of versions, in a repository's index or among a registry's tags.

use std::path::Path;

use capstan_api::{Reason, Result, build::v1::Source};
use capstan_template::semver::Version;

use super::{
    access::Access,
    helm_config::HelmConfig,
    index::Index,
    oci::Artifact,
    packed::Packed,
    registry::Registry,
    versions::{Pin, newest_chart},
};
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
}

/// `source` is the request's, whose credentials only its own host sees. `home` replaces Helm's own directory.
pub(super) fn find<'a>(
    session: &'a Session,
    source: &Source,
    own: &Access,
    wanted: &ChartRef<'_>,
    home: Option<&Path>,
    pin: Option<Pin<'_>>,
) -> Result<Packed<'a>> {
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
    let settled = session.charts.seen.lock().versions.get(&key).cloned().or(bound);
    // A tag cannot hold a plus sign.
    let pinned = pin.map(|pin| pin.name.replace('_', "+"));
    let pin = pin.filter(|_| settled.is_none() || settled == pinned);
    let range = settled.or(pinned).unwrap_or_else(|| wanted.range.into());
    let (version, packed) = if url.starts_with("oci://") {
        let plain_http = source.plain_http && access.origin() == own.origin();
        let place = format!("{url}/{}", wanted.name);
        in_registry(session, access, place.trim_end_matches('/'), plain_http, &range, pin)?
    } else {
        in_index(session, access, url, wanted.name, &range, pin)?
    };
    session.charts.seen.lock().versions.insert(key, version);
    Ok(packed)
}

fn in_registry<'a>(
    session: &'a Session,
    access: Access,
    url: &str,
    plain_http: bool,
    range: &str,
    pin: Option<Pin<'_>>,
) -> Result<(String, Packed<'a>)> {
    let (mut registry, "", "") = Registry::at(session, access, url, plain_http)? else {
        return Err(invalid("give a chart's version in the URL or by itself, not both"));
    };
    let is_exact = Version::parse(range).is_some_and(|version| version.to_string() == range.trim_start_matches('v'));
    let version = if is_exact || pin.is_some() {
        range.to_owned()
    } else {
        let tags: Vec<_> = registry.tags()?.iter().map(|tag| tag.replace('_', "+")).collect();
        newest_chart(&tags, |tag| tag, range, url.rsplit('/').next().unwrap_or_default())?.clone()
    };
    let artifact = Artifact::find(registry, &version.replace('+', "_"), pin.map_or("", |pin| pin.digest))?;
    Ok((version, Packed::Artifact(artifact)))
}

fn in_index<'a>(
    session: &'a Session,
    access: Access,
    repository: &str,
    name: &str,
    range: &str,
    pin: Option<Pin<'_>>,
) -> Result<(String, Packed<'a>)> {
    let has_pinned = |index: &Index| pin.is_some() && index.versions(name).iter().any(|entry| entry.version == range);
    let index = Index::of(session, &access, repository, has_pinned)?;
    let entry = newest_chart(index.versions(name), |entry| &entry.version, range, name)?;
    let (url, pinned) = (index.locate(entry)?, pin.map(|pin| pin.digest));
    let packed = if url.scheme() == "oci" {
        let (registry, tag, digest) = Registry::at(session, access.towards(url.as_str(), None), url.as_str(), false)?;
        Packed::Artifact(match pin {
            Some(pin) => Artifact::find(registry, pin.name, pin.digest)?,
            None => Artifact::named(registry, tag, digest)?,
        })
    } else {
        Packed::listed(session, access, url, &entry.version, pinned.unwrap_or(&entry.digest))?
    };
    Ok((entry.version.clone(), packed))
}
