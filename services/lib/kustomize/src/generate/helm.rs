//! `helmCharts`: works out the chart, the values and the flags, and lets the host run helm.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use capstan_yaml::{Dialect, Node, Text};

use super::{Behavior, Generated};
use crate::{
    Error, ErrorKind, HelmPull, HelmTemplate, Location,
    decode::{Lined, Mapping, record},
    edit::is_blank,
    error::{Errors, Result},
    files::{File, Found, clean, resolve},
    manifests::{read_inline, settle_unstyled},
    patch::merge,
    resource::Resource,
    site::Site,
};

record! {
    HelmGlobals { "chartHome" => chart_home: Text, "configHome" => config_home: Text }
    HelmChart {
        "name" => name: Text,
        "version" => version: Text,
        "repo" => repository: Text,
        "releaseName" => release: Text,
        "namespace" => namespace: Text,
        "valuesFile" => values_file: Text,
        "additionalValuesFiles" => more_values_files: Vec<Text>,
        "valuesInline" => values: Mapping,
        "valuesMerge" => values_merge: Text,
        "includeCRDs" => include_crds: bool,
        "skipHooks" => skip_hooks: bool,
        "skipTests" => skip_tests: bool,
        "apiVersions" => api_versions: Vec<Text>,
        "kubeVersion" => kube_version: Text,
        "nameTemplate" => name_template: Text,
        "debug" => debug: bool,
        "devel" => devel: bool,
    }
    /// An entry of `helmChartInflationGenerator`. kustomize accepts its last four fields and ignores them.
    OldHelmChart {
        "chartName" => name: Text,
        "chartVersion" => version: Text,
        "chartRepoUrl" => repository: Text,
        "chartHome" => chart_home: Text,
        "helmHome" => config_home: Text,
        "values" => values_file: Text,
        "valuesLocal" => values: Mapping,
        "valuesMerge" => values_merge: Text,
        "releaseName" => release: Text,
        "chartRepoName" => _repository_name: Text,
        "helmBin" => _program: Text,
        "releaseNamespace" => _namespace: Text,
        "extraArgs" => _arguments: Vec<Text>,
    }
}

impl OldHelmChart {
    pub(crate) fn globals(charts: &[Lined<Self>]) -> HelmGlobals {
        let last = |field: fn(&Self) -> &Text| {
            charts.iter().map(|chart| field(chart)).rfind(|text| !text.is_empty()).cloned().unwrap_or_default()
        };
        HelmGlobals { chart_home: last(|chart| &chart.chart_home), config_home: last(|chart| &chart.config_home) }
    }
}

impl From<OldHelmChart> for HelmChart {
    fn from(
        OldHelmChart { name, version, repository, values_file, values, values_merge, release, .. }: OldHelmChart,
    ) -> Self {
        Self { name, version, repository, values_file, values, values_merge, release, ..Self::default() }
    }
}

pub(super) fn generate(
    site: &Site<'_>,
    location: &Location,
    chart: &HelmChart,
    globals: &HelmGlobals,
) -> Result<Generated, Errors> {
    let session = site.session;
    session.checkpoint()?;
    check(site, chart)?;
    let config_home = (!globals.config_home.is_empty()).then(|| clean(&site.directory.join(&globals.config_home)));
    let (directory, pulled) = find_chart(site, chart, globals, &config_home)?;
    let mut files = vec![match resolve(session.host, &directory, "values.yaml".as_ref())? {
        _ if !chart.values_file.is_empty() => site.load(&chart.values_file)?,
        Some(Found::File(path)) if pulled && path.starts_with(&directory) => session.files.read(session.host, &path)?,
        Some(Found::File(path)) => site.read(&path, "the chart's values.yaml")?,
        _ => {
            return Err(
                Error::new(ErrorKind::NotFound, format!("the chart {:?} has no values.yaml", chart.name)).into()
            );
        }
    }];
    let mut values = vec![combine_values(site, chart, &files[0]).map_err(|error| error.at(location))?];
    for path in &chart.more_values_files {
        let file = site.load(path)?;
        values.push(file.bytes.clone());
        files.push(file);
    }
    let release = (!chart.release.is_empty()).then(|| chart.release.to_string());
    let template = HelmTemplate { chart: directory, values, release, flags: flags(site, chart), config_home };
    let output = File::new(&location.file, session.host.helm_template(&template).map_err(Error::host)?);
    let inputs: Vec<Arc<Path>> = files.iter().map(|file| file.path.clone()).collect();
    let manifests = read_inline(&output.text()?, location, &session.options.limits.yaml)?;
    let resource = |manifest| {
        let mut resource = Resource::new(manifest, &session.schemas);
        resource.past.from_helm = true;
        resource.add_inputs(&inputs);
        (resource, Behavior::Create)
    };
    Ok(manifests.into_iter().map(resource).collect())
}

fn check(site: &Site<'_>, chart: &HelmChart) -> Result {
    if !site.session.options.enable_helm {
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
    site: &Site<'_>,
    chart: &HelmChart,
    globals: &HelmGlobals,
    config_home: &Option<PathBuf>,
) -> Result<(PathBuf, bool)> {
    let HelmChart { name, version, repository, .. } = chart;
    let home = if globals.chart_home.is_empty() { "charts" } else { &globals.chart_home };
    let versioned = !version.is_empty() && !repository.is_empty();
    let path = if versioned { format!("{home}/{name}-{version}/{name}") } else { format!("{home}/{name}") };
    if let Some(Found::Directory(directory)) = site.find(&path)? {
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
    let unpacked = site.session.host.helm_pull(&pull).map_err(Error::host)?;
    match resolve(site.session.host, &unpacked, pull.name.as_ref())? {
        Some(Found::Directory(directory)) if directory.starts_with(&unpacked) => Ok((directory, true)),
        _ => Err(Error::new(ErrorKind::NotFound, format!("helm pulled no chart called {:?}", pull.name))),
    }
}

/// The values file with `valuesInline` merged in.
fn combine_values(site: &Site<'_>, chart: &HelmChart, file: &File) -> Result<Vec<u8>> {
    let Some(inline) = chart.values.0.clone().filter(|values| !is_blank(values)) else { return Ok(file.bytes.clone()) };
    let in_file = |error| Error::yaml(error, &file.path);
    let written = || {
        capstan_yaml::parse_first(&file.text()?, Dialect::Kustomize, &site.session.options.limits.yaml).map_err(in_file)
    };
    let (mut values, stronger) = match chart.values_merge.as_str() {
        "replace" => return Ok(inline.to_yaml().into()),
        "merge" => (inline, written()?),
        _ => (written()?, inline),
    };
    if !stronger.is_null() {
        merge(&mut values, &stronger, site.session.schemas.for_merge(), None)?;
    }
    settle_unstyled(&mut values).map_err(in_file)?;
    Ok(Node::to_yaml(&values).into())
}

fn flags(site: &Site<'_>, chart: &HelmChart) -> Vec<String> {
    let options = site.session.options;
    let kube_version =
        options.helm_kube_version.as_deref().filter(|_| chart.kube_version.is_empty()).unwrap_or(&chart.kube_version);
    let mut valued = vec![
        ("--namespace", &*chart.namespace),
        ("--name-template", &chart.name_template),
        ("--kube-version", kube_version),
    ];
    valued.extend(chart.api_versions.iter().map(|version| ("--api-versions", version.as_str())));
    if chart.api_versions.is_empty() {
        valued.extend(options.helm_api_versions.iter().map(|version| ("--api-versions", version.as_str())));
    }
    let switches = [
        ("--include-crds", chart.include_crds),
        ("--skip-tests", chart.skip_tests),
        ("--no-hooks", chart.skip_hooks),
        ("--debug", chart.debug),
        ("--devel", chart.devel),
    ];
    let valued = valued.into_iter().filter(|(_, value)| !value.is_empty()).flat_map(<[&str; 2]>::from);
    valued.chain(switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag)).map(String::from).collect()
}
