//! Has sources built.

use std::path::Path;

use capstan_api::{
    Channel, Fault, Reason, Result,
    build::v1::{BuildRequest, Format, Manifest, Source, build_service_client::BuildServiceClient},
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
    let mut reply = Reader::new(BuildServiceClient::new(channel).build(backend.call().request(request)).await)?;
    let mut manifests = Vec::new();
    while let Some(message) = reply.next().await? {
        message.warnings.iter().for_each(|warning| output::warn(warning));
        manifests.extend(message.manifests);
    }
    Ok(manifests)
}

/// The manifests as one YAML stream.
pub fn stream(manifests: &[Manifest]) -> String {
    manifests.iter().map(|manifest| manifest.text.as_str()).collect::<Vec<_>>().join("---\n")
}

/// `source`, or its objects if it is a local path that the backend cannot read.
pub async fn portable(source: Source, format: Format, backend: &Backend) -> Result<Source> {
    let is_path = source.url.is_empty() && source.text.is_empty() && source.archive.is_empty();
    if !backend.is_remote() || !is_path {
        return Ok(source);
    }
    if !Path::new(&source.path).exists() {
        let hint = format!("for a path under the server's root, write {ON_SERVER}{}", source.path);
        return Err(Fault::new(Reason::NotFound, "no such file or directory")
            .at(whole(&source.path))
            .with_hint(hint)
            .into());
    }
    let request = BuildRequest { source: Some(source), format: format.into(), ..BuildRequest::default() };
    let manifests = manifests(Services::local(&backend.flags).channel(Service::Build), backend, request).await?;
    Ok(manifests.into())
}
