//! Running `helm` for a kustomization's `helmCharts`.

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
    faults::{from_scratch, hinted, in_file, invalid},
    fetch::tree::Tree,
    program,
    read::Reader,
    session::limits,
};

const TIMEOUT: Duration = Duration::from_secs(300);

/// Downloads a chart, and returns the directory that holds it.
#[tracing::instrument(name = "helm pull", skip_all)]
pub(super) fn pull(reader: &Reader<'_>, pull: &HelmPull) -> Result<PathBuf> {
    refuse_option(&pull.name)?;
    let charts = if reader.session.settings.hosts.allow_any() {
        reader.session.fetches.spend(1)?;
        let charts = Tree::temporary().map_err(from_scratch)?;
        helm(reader, pull.arguments(&charts.top), pull.config_home.as_deref(), Reason::Unavailable)?;
        charts
    } else {
        reader.fetcher.chart(pull)?
    };
    Ok(reader.disk.add(Tree { label: "charts/".into(), ..charts }))
}

/// The manifests of a chart.
#[tracing::instrument(name = "helm template", skip_all)]
pub(super) fn template(reader: &Reader<'_>, template: &HelmTemplate) -> Result<Vec<u8>> {
    refuse_option(template.release.as_deref().unwrap_or_default())?;
    if reader.disk.is_confined() {
        confine(reader, &template.chart)?;
    }
    let scratch = Tree::temporary().map_err(from_scratch)?;
    let write = |(index, values)| {
        let file = scratch.top.join(format!("values-{index}.yaml"));
        fs::write(&file, values).map(|()| file).map_err(from_scratch)
    };
    let files = template.values.iter().enumerate().map(write).collect::<Result<Vec<_>>>()?;
    let mut arguments = template.arguments(&files);
    // helm would load whatever URL or file a chart's schema refers to.
    let trusted = reader.session.settings.local && reader.source.boundary.is_empty();
    arguments.extend((!trusted).then(|| "--skip-schema-validation".into()));
    let output = helm(reader, arguments, template.config_home.as_deref(), Reason::InvalidSource)?;
    reader.session.admit(output.len() as u64).map(|()| output)
}

/// helm reads a chart by itself and follows its links, so each is tried first.
fn confine(reader: &Reader<'_>, chart: &Path) -> Result<()> {
    let (mut pending, mut seen) = (vec![chart.to_owned()], 0);
    while let Some(directory) = pending.pop() {
        for entry in reader.disk.list(&directory)? {
            seen += 1;
            limits::TREE_FILES.check(seen)?;
            let found = reader.disk.find(&directory, entry.path.strip_prefix(&directory).unwrap_or(&entry.path));
            let found = found.map_err(in_file(&reader.disk.name(&entry.path)))?;
            pending.extend(found.is_directory.then_some(found.path));
        }
    }
    Ok(())
}

fn helm(reader: &Reader<'_>, arguments: Vec<OsString>, config_home: Option<&Path>, failure: Reason) -> Result<Vec<u8>> {
    let settings = &reader.session.settings;
    let mut command = match (&settings.helm, reader.source.helm_command.as_str()) {
        (Some(program), _) => Command::new(program),
        (None, "") if settings.local => Command::new("helm"),
        (None, program) if settings.local => Command::new(program),
        _ => {
            return Err(hinted(
                Reason::Unsupported,
                "this server does not run helm",
                "start it with --helm-command helm",
            ));
        }
    };
    let scratch = Tree::temporary().map_err(from_scratch)?;
    if !settings.local {
        program::isolate(&mut command);
        command.env("HOME", &scratch.top);
    }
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
