//! The artifact of a Flux source object.
//!
//! Flux serves every tenant's artifacts to whoever can connect. So the build service, where tenants name URLs, is not
//! given that host: the controller fetches the artifact of a source that the tenant can read, and sends it along.

use bytes::Bytes;
use capstan_api::{Error, Fault, ObjectRef, Reason, Result};
use capstan_kube::Connector;
use capstan_object::{Id, meta};
use capstan_spec::FluxSource;
use http::Uri;
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use ring::digest::{SHA256, SHA384, SHA512};
use tokio::time::Instant;

use crate::{account::call_as, shared::Shared};

const GROUP: &str = FluxSource::GROUP;
const MAX_BYTES: usize = 64 << 20;

/// What the status of a source says of its tar.gz. The build checks that against the digest.
#[derive(Clone)]
pub struct Artifact {
    object: ObjectRef,
    url: Uri,
    pub digest: String,
    pub revision: String,
}

/// The digest that was asked for, whether the bytes have it, and the bytes.
type Download = (String, bool, Result<Bytes>);

/// Each account reads a source for itself. All that may read it share one download.
#[derive(Default)]
pub struct Artifacts {
    /// By account and source.
    found: Shared<(String, String), Result<Artifact>>,
    /// The last of each source.
    archives: Shared<String, Download>,
}

impl Artifacts {
    /// The artifact that `source` had at `since` or later, if it is on one of `hosts`.
    pub async fn find(
        &self,
        (connector, account): (&Connector, &str),
        source: &FluxSource,
        hosts: &[String],
        since: Instant,
    ) -> Result<Artifact> {
        self.found.since((account.into(), folder(source)), since, read(connector, account, source, hosts)).await
    }

    /// Its bytes. A download that failed or was damaged before `since` is tried again.
    #[tracing::instrument(name = "artifact", skip_all)]
    pub async fn archive(&self, artifact: &Artifact, since: Instant) -> Result<Bytes> {
        let serves =
            |asked, (digest, is_whole, _): &Download| *digest == artifact.digest && (*is_whole || asked >= since);
        let fetching = async {
            let archive = download(artifact.url.clone()).await;
            let is_whole = archive.as_ref().is_ok_and(|archive| has_digest(archive, &artifact.digest));
            (artifact.digest.clone(), is_whole, archive)
        };
        let (.., archive) = self.archives.get(artifact.object.to_string(), serves, fetching).await;
        archive.map_err(|error| error.map(|fault| fault.about(artifact.object.clone())))
    }
}

async fn read(connector: &Connector, account: &str, source: &FluxSource, hosts: &[String]) -> Result<Artifact> {
    let (kind, FluxSource { namespace, name, .. }) = (source.kind.name(), source);
    let cluster = connector.connect(&call_as(account)).await?;
    let discovery = cluster.discover().await?;
    let unserved = || Error::new(Reason::UnknownKind, format!("the cluster does not serve {kind}.{GROUP}"));
    let resource = discovery.preferred(GROUP, kind).ok_or_else(unserved)?;
    let reference = Id::new(GROUP, kind, namespace, name).reference(&resource.api_version());
    let reading = async {
        let object = cluster.get(resource, namespace, name).await?;
        let object = object.ok_or_else(|| Error::new(Reason::NotFound, "does not exist"))?;
        let [url, digest, revision] =
            ["url", "digest", "revision"].map(|key| object["status"]["artifact"][key].as_str().unwrap_or_default());
        if url.is_empty() || digest.is_empty() {
            let ready =
                meta::items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == "Ready");
            let why = ready.and_then(|ready| ready["message"].as_str()).map(|why| format!(": {why}"));
            return Err(Error::new(Reason::Unavailable, format!("has no artifact yet{}", why.unwrap_or_default())));
        }
        let url = address(url, source, hosts)?;
        Ok(Artifact { object: reference.clone(), url, digest: digest.into(), revision: revision.into() })
    };
    reading.await.map_err(|error| error.map(|fault| fault.about(reference.clone())))
}

fn has_digest(archive: &[u8], digest: &str) -> bool {
    let (algorithm, hex) = match digest.split_once(':') {
        Some(("sha256", hex)) => (&SHA256, hex),
        Some(("sha384", hex)) => (&SHA384, hex),
        Some(("sha512", hex)) => (&SHA512, hex),
        _ => return false,
    };
    hex::encode(ring::digest::digest(algorithm, archive)).eq_ignore_ascii_case(hex)
}

/// Where Flux keeps the artifacts of `source`.
fn folder(source: &FluxSource) -> String {
    format!("/{}/{}/{}/", source.kind.name().to_lowercase(), source.namespace, source.name)
}

/// Checks that `url` is where Flux keeps the artifacts of `source`, since a tenant may be able to write its status.
fn address(url: &str, source: &FluxSource, hosts: &[String]) -> Result<Uri> {
    let refused = |message: String| Fault::new(Reason::Forbidden, message).in_field("status.artifact.url");
    let folder = folder(source);
    let is_file = |name: &str| name.ends_with(".tar.gz") && !name.contains(['/', '%', '\\']);
    let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http"));
    let uri = uri.filter(|uri| uri.path().strip_prefix(&folder).is_some_and(is_file));
    let uri = uri.ok_or_else(|| refused(format!("is not http://HOST{folder}FILE.tar.gz")))?;
    let host = uri.authority().map_or("", |authority| authority.as_str());
    // Flux writes its host with a final dot.
    if !hosts.iter().any(|allowed| allowed.trim_end_matches('.').eq_ignore_ascii_case(host.trim_end_matches('.'))) {
        let fault = refused(format!("this controller may not fetch artifacts from {host}"));
        return Err(fault.with_hint("The controller's --flux-host flag lists the hosts.").into());
    }
    Ok(uri)
}

async fn download(uri: Uri) -> Result<Bytes> {
    let failed = |why: String| Error::new(Reason::Unavailable, format!("cannot fetch the artifact: {why}"));
    let client = Client::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
    let response = client.get(uri).await.map_err(|_| failed("its host does not answer".into()))?;
    if !response.status().is_success() {
        return Err(failed(response.status().to_string()));
    }
    match Limited::new(response.into_body(), MAX_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(Error::new(Reason::LimitExceeded, format!("the artifact is larger than {} MiB", MAX_BYTES >> 20)))
        }
        Err(error) => Err(failed(error.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use capstan_spec::FluxKind;

    use super::*;

    #[test]
    fn only_the_sources_own_folder_on_a_named_host_is_fetched() {
        let source = FluxSource { kind: FluxKind::GitRepository, namespace: "shop".into(), name: "web".into() };
        let allowed = |url: &str| address(url, &source, &["flux.test".into()]).is_ok();
        assert!(allowed("http://flux.test./gitrepository/shop/web/1a2b.tar.gz"));
        for url in [
            "http://flux.test/gitrepository/bank/web/latest.tar.gz",
            "http://flux.test/gitrepository/shop/web/../../bank/web/latest.tar.gz",
            "http://flux.test/gitrepository/shop/web/..%2F..%2Fbank%2Fweb%2Flatest.tar.gz",
            "http://flux.test:81/gitrepository/shop/web/1a2b.tar.gz",
            "http://flux.test@other.test/gitrepository/shop/web/1a2b.tar.gz",
        ] {
            assert!(!allowed(url), "{url}");
        }
    }
}
