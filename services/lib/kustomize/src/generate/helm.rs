//! `helmCharts`: works out the chart, the values and the flags, and lets the host render it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use capstan_yaml::{Dialect, Node, Text};

use super::absorb::{Behavior, Generated};
use crate::{
    error::{Error, ErrorKind, Errors, Location, Result},
    host::{HelmPull, HelmTemplate},
    load::{
        args::{HelmChart, HelmGlobals},
        loader::Loader,
    },
    objects::resource::Resource,
    parse::{
        files::{File, Found, clean, resolve},
        manifests::{read_inline, settle_unstyled},
    },
    transform::patch::merge::merge,
    tree::edit::is_blank,
};

pub(super) fn generate(
    loader: &Loader<'_>,
    location: &Location,
    chart: &HelmChart,
    globals: &HelmGlobals,
) -> Result<Generated, Errors> {
    let session = loader.session;
    session.checkpoint()?;
    check(loader, chart)?;
    let config_home = (!globals.config_home.is_empty()).then(|| clean(&loader.directory.join(&globals.config_home)));
    let (directory, pulled) = find_chart(loader, chart, globals, &config_home)?;
    let mut files = vec![match resolve(session.host, &directory, "values.yaml".as_ref())? {
        _ if !chart.values_file.is_empty() => loader.load(&chart.values_file)?,
        Some(Found::File(path)) if pulled && path.starts_with(&directory) => session.files.read(session.host, &path)?,
        Some(Found::File(path)) => loader.read(&path, "the chart's values.yaml")?,
        _ => {
            return Err(
                Error::new(ErrorKind::NotFound, format!("the chart {:?} has no values.yaml", chart.name)).into()
            );
        }
    }];
    let mut values = vec![combine_values(loader, chart, &files[0]).map_err(|error| error.at(location))?];
    for path in &chart.more_values_files {
        let file = loader.load(path)?;
        values.push(file.bytes.clone());
        files.push(file);
    }
    let template = order(loader, chart, directory, values, config_home);
    let output = File::new(&location.file, session.host.helm_template(&template).map_err(Error::host)?);
    let inputs: Vec<Arc<Path>> = files.iter().map(|file| file.path.clone()).collect();
    let manifests = read_inline(&output.text()?, location, &session.options.limits.yaml)?;
    let resource = |manifest| {
        let mut resource = Resource::new(manifest, &session.schemas);
        resource.lineage.from_helm = true;
        resource.add_inputs(&inputs);
        (resource, Behavior::Create)
    };
    Ok(manifests.into_iter().map(resource).collect())
}

fn check(loader: &Loader<'_>, chart: &HelmChart) -> Result {
    if !loader.session.options.enable_helm {
        Err(Error::new(ErrorKind::Unsupported, "helm charts are rendered only with --enable-helm"))
    } else if chart.name.is_empty() {
        Err(Error::invalid("a helm chart needs a name"))
    } else if chart.name.starts_with('-') || chart.release.starts_with('-') {
        // helm would read it as a flag, and one of its flags runs a program.
        Err(Error::invalid("the name of a chart or a release cannot start with `-`"))
    } else if !matches!(chart.values_merge.as_str(), "" | "override" | "merge" | "replace") {
        Err(Error::invalid("valuesMerge must be override, merge or replace"))
    } else {
        Ok(())
    }
}

/// The chart's directory, and whether it had to be pulled.
fn find_chart(
    loader: &Loader<'_>,
    chart: &HelmChart,
    globals: &HelmGlobals,
    config_home: &Option<PathBuf>,
) -> Result<(PathBuf, bool)> {
    let HelmChart { name, version, repository, .. } = chart;
    let home = if globals.chart_home.is_empty() { "charts" } else { &globals.chart_home };
    let versioned = !version.is_empty() && !repository.is_empty();
    let path = if versioned { format!("{home}/{name}-{version}/{name}") } else { format!("{home}/{name}") };
    if let Some(Found::Directory(directory)) = loader.find(&path)? {
        return Ok((directory, false));
    }
    if repository.is_empty() {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("there is no chart at {path:?}, and no repo to pull it from"),
        ));
    }
    let [repository, name, version] = [repository, name, version].map(Text::to_string);
    let pull = HelmPull { repository, name, version, devel: chart.devel, config_home: config_home.clone() };
    let unpacked = loader.session.host.helm_pull(&pull).map_err(Error::host)?;
    match resolve(loader.session.host, &unpacked, pull.name.as_ref())? {
        Some(Found::Directory(directory)) if directory.starts_with(&unpacked) => Ok((directory, true)),
        _ => Err(Error::new(ErrorKind::NotFound, format!("helm pulled no chart called {:?}", pull.name))),
    }
}

/// The values file with `valuesInline` merged in.
fn combine_values(loader: &Loader<'_>, chart: &HelmChart, file: &File) -> Result<Vec<u8>> {
    let Some(inline) = chart.values.0.clone().filter(|values| !is_blank(values)) else { return Ok(file.bytes.clone()) };
    let in_file = |error| Error::yaml(error, &file.path);
    let written = || {
        capstan_yaml::parse_first(&file.text()?, Dialect::Kustomize, &loader.session.options.limits.yaml)
            .map_err(in_file)
    };
    let (mut values, stronger) = match chart.values_merge.as_str() {
        "replace" => return Ok(inline.to_yaml().into()),
        "merge" => (inline, written()?),
        _ => (written()?, inline),
    };
    if !stronger.is_null() {
        merge(&mut values, &stronger, loader.session.schemas.for_merge(), None)?;
    }
    settle_unstyled(&mut values).map_err(in_file)?;
    Ok(Node::to_yaml(&values).into())
}

fn order(
    loader: &Loader<'_>,
    chart: &HelmChart,
    directory: PathBuf,
    values: Vec<Vec<u8>>,
    config_home: Option<PathBuf>,
) -> HelmTemplate {
    let options = loader.session.options;
    let kube_version =
        options.helm_kube_version.as_deref().filter(|_| chart.kube_version.is_empty()).unwrap_or(&chart.kube_version);
    let own: Vec<_> = chart.api_versions.iter().map(Text::to_string).collect();
    HelmTemplate {
        chart: directory,
        values,
        release: (!chart.release.is_empty()).then(|| chart.release.to_string()),
        name_template: chart.name_template.to_string(),
        namespace: chart.namespace.to_string(),
        kube_version: kube_version.into(),
        api_versions: if own.is_empty() { options.helm_api_versions.clone() } else { own },
        include_crds: chart.include_crds,
        skip_tests: chart.skip_tests,
        skip_hooks: chart.skip_hooks,
        debug: chart.debug,
        devel: chart.devel,
        config_home,
    }
}
