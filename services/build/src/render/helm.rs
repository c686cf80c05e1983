//! Running the program of `capstan build --helm-command` for a kustomization's `helmCharts`, as kustomize does.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use capstan_api::{Reason, Result};
use capstan_kustomize::{HelmPull, HelmTemplate};
use tokio::process::Command;

use crate::{
    faults::{from_scratch, invalid},
    fetch::tree::Tree,
    program,
    read::Reader,
};

const TIMEOUT: Duration = Duration::from_secs(300);

/// Downloads a chart, and returns the directory that holds it.
#[tracing::instrument(name = "helm pull", skip_all)]
pub(super) fn pull(reader: &Reader<'_>, pull: &HelmPull) -> Result<PathBuf> {
    refuse_option(&pull.name)?;
    reader.fetcher.refuse_if_signed(&format!("the chart {}", pull.name), "put it into charts/")?;
    reader.session.fetches.spend(1)?;
    let charts = Tree::temporary().map_err(from_scratch)?;
    helm(reader, pull.arguments(&charts.top), pull.config_home.as_deref(), Reason::Unavailable)?;
    Ok(reader.disk.add(Tree { label: "charts/".into(), ..charts }))
}

/// The manifests of a chart.
#[tracing::instrument(name = "helm template", skip_all)]
pub(super) fn template(reader: &Reader<'_>, template: &HelmTemplate) -> Result<Vec<u8>> {
    refuse_option(template.release.as_deref().unwrap_or_default())?;
    let scratch = Tree::temporary().map_err(from_scratch)?;
    let write = |(index, values)| {
        let file = scratch.top.join(format!("values-{index}.yaml"));
        fs::write(&file, values).map(|()| file).map_err(from_scratch)
    };
    let files = template.values.iter().enumerate().map(write).collect::<Result<Vec<_>>>()?;
    let arguments = template.arguments(&files);
    let output = helm(reader, arguments, template.config_home.as_deref(), Reason::InvalidSource)?;
    reader.session.admit(output.len() as u64).map(|()| output)
}

fn helm(reader: &Reader<'_>, arguments: Vec<OsString>, config_home: Option<&Path>, failure: Reason) -> Result<Vec<u8>> {
    let (mut command, scratch) = (Command::new(&reader.source.helm_command), Tree::temporary().map_err(from_scratch)?);
    // helm runs the plugins that it finds in its home, so only the user's own files may choose it.
    let home =
        config_home.filter(|home| !reader.disk.is_confined() && !reader.disk.is_fetched(home)).unwrap_or(&scratch.top);
    command
        .env("HELM_CONFIG_HOME", home)
        .env("HELM_CACHE_HOME", home.join(".cache"))
        .env("HELM_DATA_HOME", home.join(".data"));
    command.args(arguments);
    reader.session.wait(program::run(reader.session, command, &[], TIMEOUT, failure))
}

fn refuse_option(name: &str) -> Result<()> {
    if name.starts_with('-') { Err(invalid(format!("{name:?} is not the name of a chart or release"))) } else { Ok(()) }
}
