//! The index.yaml of a repository of charts.

use std::{collections::HashMap, sync::Arc};

use capstan_api::Result;
use capstan_yaml::{Dialect, Limits, Node};
use url::Url;

use super::{access::Access, http};
use crate::{
    faults::invalid,
    session::{Session, answers::Question},
};

/// One version of a chart.
pub(super) struct Entry {
    pub version: String,
    address: String,
    /// `sha256:HEX`, or empty.
    pub digest: String,
}

pub(super) struct Index {
    url: Url,
    charts: HashMap<String, Vec<Entry>>,
}

impl Index {
    /// The index of `repository`. One that was read earlier will do if it `suffices`, however old it is.
    pub fn of(
        session: &Session,
        access: &Access,
        repository: &str,
        suffices: impl FnOnce(&Self) -> bool,
    ) -> Result<Arc<Self>> {
        let question = Question::new(("index", access.scope(session, repository)));
        let known = session.share_since(question, None, || Self::read(session, access, repository));
        match known {
            Ok(index) if !suffices(&index) => session.share(question, || Self::read(session, access, repository)),
            known => known,
        }
    }

    fn read(session: &Session, access: &Access, repository: &str) -> Result<Arc<Self>> {
        let mut url = http::parse(repository)?;
        url.set_path(&format!("{}/index.yaml", url.path().trim_end_matches('/')));
        let bytes = access.download(session, &url)?;
        let index = capstan_yaml::decode(&bytes)
            .and_then(|text| capstan_yaml::parse_first(&text, Dialect::Kubectl, &Limits::default()));
        let entries = index.as_ref().ok().and_then(|index| index.get("entries"));
        let entries =
            entries.ok_or_else(|| invalid("this is not a repository of charts: its index.yaml has no entries"))?;
        let charts =
            entries.as_map().into_iter().flatten().map(|chart| {
                (chart.key.to_string(), chart.value.as_seq().unwrap_or_default().iter().map(entry).collect())
            });
        Ok(Arc::new(Self { url, charts: charts.collect() }))
    }

    pub fn versions(&self, name: &str) -> &[Entry] {
        self.charts.get(name).map_or(&[], Vec::as_slice)
    }

    /// Where the archive of `entry` is.
    pub fn locate(&self, entry: &Entry) -> Result<Url> {
        let url = self.url.join(&entry.address).ok().filter(|_| !entry.address.is_empty());
        let mut url = url.ok_or_else(|| invalid("the index has no URL for the chart"))?;
        if url.query().is_none() && url.origin() == self.url.origin() {
            url.set_query(self.url.query());
        }
        Ok(url)
    }
}

fn entry(node: &Node) -> Entry {
    let text = |node: Option<&Node>| {
        node.filter(|node| !node.is_null()).and_then(Node::as_text).unwrap_or_default().to_owned()
    };
    let digest = match text(node.get("digest")).trim_start_matches("sha256:") {
        "" => String::new(),
        sum => format!("sha256:{}", sum.to_ascii_lowercase()),
    };
    Entry { version: text(node.get("version")), address: text(node.get("urls").and_then(|urls| urls.child(0))), digest }
}
