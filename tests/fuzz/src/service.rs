//! What the build service does to a source besides kustomize. It runs with no root and no allowed host.

use std::sync::LazyLock;

use capstan_api::build::v1::{BuildRequest, BuildResponse, Decryption, Source, build_service_server::BuildService};
use capstan_build::{Build, ServerArgs};
use capstan_kube::Connector;
use futures::StreamExt;
use tokio::runtime::{Builder, Runtime};
use tonic::{Code, Request};

use crate::parts;

/// Every encrypted value of the seeds has this in it.
const SECRET: &str = "hush-marker";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().build().expect("a runtime starts"));
static AGE_KEY: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_AGE_KEY").expect("FUZZ_AGE_KEY is set"));

/// The parts are manifests, and the values of the variables `a` and `b`.
pub fn substitution(input: &[u8]) {
    let mut parts = parts(input).map(String::from);
    let text = parts.next().unwrap_or_default();
    let variables = ["a", "b"].map(|name| (name.into(), parts.next().unwrap_or_default())).into();
    build(Source { text, variables, ..Source::default() });
}

/// The input is a file in any format of SOPS. No error quotes what it held.
pub fn sops(input: &[u8]) {
    let Ok(text) = String::from_utf8(input.into()) else { return };
    let decryption = Some(Decryption { age_keys: vec![AGE_KEY.clone()], ..Decryption::default() });
    let usage = if text.contains("kind") { "resources: [a]" } else { "secretGenerator: [{name: a, files: [a]}]" };
    let in_clear = text.contains(SECRET);
    let files = [("kustomization.yaml".into(), usage.into()), ("a".into(), text)].into();
    let said = build(Source { files, decryption, ..Source::default() });
    assert!(in_clear || !said.contains(SECRET), "{said}");
}

/// Gives the errors and warnings of a build.
fn build(source: Source) -> String {
    let service =
        Build::new(ServerArgs::default().settings().expect("no flags are valid"), Connector::new(<_>::default()));
    let request = Request::new(BuildRequest { source: Some(source), deployable: true, ..BuildRequest::default() });
    let replies: Vec<_> =
        RUNTIME.block_on(async { service.build(request).await.expect("a stream").into_inner().collect().await });
    let said = replies.into_iter().map(|reply| match reply {
        Ok(BuildResponse { warnings, faults, .. }) => format!("{warnings:?} {faults:?}"),
        Err(status) => {
            assert_ne!(status.code(), Code::Internal, "{status}");
            format!("{status} {}", String::from_utf8_lossy(status.details()))
        }
    });
    said.collect()
}
