//! `capstan build`.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use capstan_api::{
    Error, Fault, Reason, Result,
    build::v1::{BuildRequest, BuildResponse, Format, Manifest},
};
use capstan_yaml::{Dialect, Limits};

use super::Outcome;
use crate::{
    arguments::{SourceArgs, entry::MirrorArgs},
    backend::{Backend, Service},
    calls::{
        self,
        build::{stream, whole_reply},
    },
    files,
    render::output,
};

/// The arguments of `capstan build`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Write to this file, or a file an object into this directory
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Keep only the objects that this label selector matches
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Also render all that the source's Flux, Argo CD and Capstan objects lead to
    #[arg(long, conflicts_with = "selector")]
    follow: bool,
    #[command(flatten)]
    mirrors: MirrorArgs,
}

/// Prints the objects. Nothing is written unless all of them were built.
pub async fn run(mut args: Args, backend: &Backend) -> Result<Outcome> {
    if args.source.sources.is_empty() {
        args.source.sources.push(".".into());
    }
    if args.follow {
        return follow(&args, backend).await;
    } else if !args.mirrors.mirror.is_empty() {
        return Err(Error::bad_request("--mirror needs --follow"));
    }
    args.source.refuse_partial_tree()?;
    let request = BuildRequest {
        source: Some(args.source.source_in(Format::Yaml, backend).await?),
        namespace: backend.namespace(),
        selector: args.selector.unwrap_or_default(),
        verbatim: !args.output.as_ref().is_some_and(|output| output.is_dir()),
        ..BuildRequest::default()
    };
    let BuildResponse { manifests, text, .. } = whole_reply(backend.channel(Service::Build)?, backend, request).await?;
    write(args.output.as_deref(), &manifests, text).map(|()| Outcome::Done)
}

/// What can be rendered is printed even if some cannot, but no file is written then.
async fn follow(args: &Args, backend: &Backend) -> Result<Outcome> {
    let entry = args.source.for_following()?;
    let (entry, channel) = args.mirrors.locate(&args.source.sources[0], entry, Service::Follow, backend)?;
    let (manifests, faults) = calls::follow::follow(channel, backend, entry).await?;
    if faults.is_empty() || args.output.is_none() {
        write(args.output.as_deref(), &manifests, String::new())?;
    }
    Error::check(faults).map(|()| Outcome::Done)
}

/// `text` takes the place of the manifests' own, unless it is empty.
fn write(to: Option<&Path>, manifests: &[Manifest], text: String) -> Result<()> {
    let text = || if text.is_empty() { stream(manifests) } else { text };
    match to {
        None => output::raw(text().as_bytes()),
        Some(directory) if directory.is_dir() => write_each(directory, manifests),
        Some(file) => files::write(file, &text()),
    }
}

fn write_each(directory: &Path, manifests: &[Manifest]) -> Result<()> {
    let parse = |manifest: &Manifest| capstan_yaml::parse_first(&manifest.text, Dialect::Kubectl, &Limits::default());
    let nodes = manifests.iter().map(parse).collect::<Result<Vec<_>, _>>();
    let names = capstan_kustomize::file_names(&nodes.map_err(|error| Error::new(Reason::Internal, error.to_string()))?);
    let mut taken = HashSet::new();
    let unfit = names.iter().zip(manifests).filter(|(name, _)| name.contains('/') || !taken.insert(*name));
    let faults = unfit.map(|(name, manifest)| {
        let fault =
            Fault::new(Reason::InvalidObject, format!("{name:?} is not a file name, or is another object's too"));
        Fault { object: manifest.object.clone(), ..fault.at(manifest.origin.clone()).with_hint("give -o a file") }
    });
    Error::check(faults.collect())?;
    files::write_all(names.iter().zip(manifests).map(|(name, manifest)| (directory.join(name), manifest.text.as_str())))
}
