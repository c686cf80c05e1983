//! Has sources built.

use std::{iter, path::Path};

use capstan_api::{
    Channel, Fault, Reason, Result,
    build::v1::{BuildRequest, BuildResponse, Format, Manifest, Source, build_service_client::BuildServiceClient},
    reply::Reader,
};

use crate::{
    backend::{Backend, Service, Services},
    files::whole,
    render::output,
};

/// With `--endpoint`, this marks a path under the server's root.
pub const ON_SERVER: &str = "server:";

/// Calls the build service at `channel`, and prints its warnings.
pub async fn manifests(channel: Channel, backend: &Backend, request: BuildRequest) -> Result<Vec<Manifest>> {
    Ok(whole_reply(channel, backend, request).await?.manifests)
}

/// Likewise, and gives the whole reply as one message.
pub async fn whole_reply(channel: Channel, backend: &Backend, request: BuildRequest) -> Result<BuildResponse> {
    let mut reply = Reader::new(BuildServiceClient::new(channel).build(backend.call().request(request)).await)?;
    let mut all = BuildResponse::default();
    while let Some(message) = reply.next().await? {
        message.warnings.iter().for_each(|warning| output::warn(warning));
        all.manifests.extend(message.manifests);
        all.text = if all.text.is_empty() { message.text } else { all.text + &message.text };
        all.chart_archive.extend(message.chart_archive);
    }
    Ok(all)
}

/// The manifests as one YAML stream.
pub fn stream(manifests: &[Manifest]) -> String {
    manifests.iter().map(|manifest| manifest.text.as_str()).collect::<Vec<_>>().join("---\n")
}

/// A source, by the machine that its path is on.
pub enum Place {
    /// This one.
    Here(Source),
    /// That of `--endpoint`.
    Server(Source),
}

/// One source for all of `places`. Local paths that the backend cannot read are replaced by their objects.
pub async fn portable(places: Vec<Place>, format: Format, backend: &Backend) -> Result<Source> {
    let join = |mut sources: Vec<Source>| {
        if sources.len() == 1 { sources.remove(0) } else { Source { sources, ..Source::default() } }
    };
    let is_path = |source: &Source| source.url.is_empty() && source.text.is_empty() && source.archive.is_empty();
    let places = places.into_iter().map(|place| match place {
        Place::Here(source) => (backend.is_remote() && is_path(&source), source),
        Place::Server(source) => (false, source),
    });
    let mut packed = Vec::new();
    for (is_local, source) in places {
        let chart = if is_local && source.boundary.is_empty() { pack_chart(&source, backend).await? } else { None };
        packed.push(chart.map_or((is_local, source), |chart| (false, chart)));
    }
    let (mut places, mut sources) = (packed.into_iter().peekable(), Vec::new());
    while let Some((is_local, source)) = places.next() {
        if !is_local {
            sources.push(source);
            continue;
        }
        // Together, as a server would build them: an --image need only match in one.
        let more = iter::from_fn(|| places.next_if(|(is_local, _)| *is_local)).map(|(_, source)| source);
        let local: Vec<_> = iter::once(source).chain(more).collect();
        if let Some(Source { path, .. }) = local.iter().find(|source| !Path::new(&source.path).exists()) {
            let hint = format!("for a path under the server's root, write {ON_SERVER}{path}");
            return Err(Fault::new(Reason::NotFound, "no such file or directory")
                .at(whole(path))
                .with_hint(hint)
                .into());
        }
        let request = BuildRequest { source: Some(join(local)), format: format.into(), ..BuildRequest::default() };
        sources
            .push(manifests(Services::local(&backend.flags).channel(Service::Build), backend, request).await?.into());
    }
    Ok(join(sources))
}

/// A chart must see the server's cluster, so a local one is sent as an archive, with its dependencies.
async fn pack_chart(source: &Source, backend: &Backend) -> Result<Option<Source>> {
    if !Path::new(&source.path).join("Chart.yaml").exists() {
        return Ok(None);
    }
    let bare =
        Source { path: source.path.clone(), chart: source.chart.clone(), flux: source.flux, ..Source::default() };
    let request = BuildRequest { source: Some(bare), defer_charts: true, ..BuildRequest::default() };
    let archive =
        whole_reply(Services::local(&backend.flags).channel(Service::Build), backend, request).await?.chart_archive;
    Ok((!archive.is_empty()).then(|| Source { archive, path: String::new(), ..source.clone() }))
}
