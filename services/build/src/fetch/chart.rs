//! Pulling a chart without helm, which would follow a repository's index and redirects to any host.

use capstan_api::{Error, Reason, Result, build::v1::Source};
use capstan_kustomize::HelmPull;
use capstan_yaml::{Dialect, Limits, Node};

use super::{Fetcher, access::Access, archive, http, oci, tree::Tree};
use crate::faults::{hinted, invalid};

impl Fetcher<'_> {
    /// A tree that holds the chart's directory.
    pub fn chart(&self, pull: &HelmPull) -> Result<Tree> {
        let HelmPull { name, version, .. } = pull;
        if version.is_empty() || !version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c)) {
            let message = format!("a server with a list of allowed hosts needs the exact version of the chart {name}");
            return Err(hinted(
                Reason::Unsupported,
                message,
                "set `version`, or keep the chart beside the kustomization",
            ));
        }
        let repository = format!("{}/", pull.repository.trim_end_matches('/'));
        if repository.starts_with("oci://") {
            // A tag cannot hold a plus sign.
            let source =
                Source { url: format!("{repository}{name}:{}", version.replace('+', "_")), ..Source::default() };
            return oci::pull(self.session, &source, &Access::of(self.session, &source)?);
        }
        let index = self.get(&format!("{repository}index.yaml"))?.body()?;
        let index = capstan_yaml::decode(&index)
            .and_then(|text| capstan_yaml::parse_first(&text, Dialect::Kubectl, &Limits::default()));
        let index = index.map_err(|_| invalid("the chart repository's index is not YAML"))?;
        let is_requested = |release: &&Node| {
            release
                .get("version")
                .and_then(Node::as_text)
                .is_some_and(|known| known.trim_start_matches('v') == version.trim_start_matches('v'))
        };
        let release =
            index.at(&["entries", name]).and_then(Node::as_seq).and_then(|releases| releases.iter().find(is_requested));
        let address = release.and_then(|release| release.get("urls")?.as_seq()?.first()?.as_text());
        let address = address
            .ok_or_else(|| Error::new(Reason::NotFound, format!("the repository has no chart {name} {version}")))?;
        let url = http::parse(&repository)?
            .join(address)
            .map_err(|_| invalid("the chart's address in the index is no URL"))?;
        archive::unpack(self.session, &self.get(url.as_str())?.body()?)
    }
}
