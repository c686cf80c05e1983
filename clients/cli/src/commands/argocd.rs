//! `capstan argocd`.

use std::{env, path::Path};

use capstan_api::{
    Result,
    build::v1::{BuildRequest, Format},
};
use capstan_kustomize::KUSTOMIZATION_FILES;

use super::Outcome;
use crate::{
    arguments::KustomizeArgs,
    backend::{Backend, Service},
    calls::build::{self, Place, portable},
    render::output,
};

/// The commands of the plugin, which Argo CD runs in an application's directory.
#[derive(clap::Subcommand)]
pub enum Args {
    /// Print the application's manifests
    Generate(KustomizeArgs),
    /// Print the name of the directory's kustomization, or nothing if it has none
    Discover,
}

/// Standard output holds the answer and nothing else.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let answer = match args {
        Args::Discover => {
            let found = KUSTOMIZATION_FILES.into_iter().find(|name| Path::new(name).is_file());
            found.map(|name| format!("{name}\n")).unwrap_or_default()
        }
        Args::Generate(flags) => {
            let environment =
                env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            let source = capstan_argocd::source(&environment.collect(), flags.source())?;
            let source = Some(portable(vec![Place::Here(source)], Format::Json, backend).await?);
            let request = BuildRequest { source, deployable: true, ..BuildRequest::default() };
            build::stream(&build::manifests(backend.channel(Service::Build)?, backend, request).await?)
        }
    };
    output::raw(answer.as_bytes()).map(|()| Outcome::Done)
}
