//! A kustomization's `helmCharts`.

use std::path::PathBuf;

use capstan_api::Result;
use capstan_helm::{LIBRARY, Values};
use capstan_kustomize::{HelmPull, HelmTemplate};
use capstan_template::{Fresh, Machine, Templates, Value};

use super::{
    faults::from_chart,
    load,
    release::{self, Order},
    source::UNNAMED,
};
use crate::{
    faults::invalid,
    fetch::{archive, repository::ChartRef, tree::Tree},
    read::Reader,
};

/// Downloads a chart, and returns the directory that holds it.
pub(crate) fn pull(reader: &Reader<'_>, pull: &HelmPull) -> Result<PathBuf> {
    release::announce(reader)?;
    let range = if pull.version.is_empty() && pull.devel { ">0.0.0-0" } else { &pull.version };
    let key = [&pull.repository, &pull.name, range].map(String::from);
    if let Some(known) = reader.session.charts.seen.lock().pulled.get(&key) {
        return Ok(known.clone());
    }
    let home = pull.config_home.as_deref().filter(|home| !reader.disk.is_confined() && !reader.disk.is_fetched(home));
    let wanted = ChartRef { repository: &pull.repository, name: &pull.name, range };
    if let Some(directory) = load::mounted(reader, &wanted)? {
        return Ok(directory);
    }
    let pulled = reader.fetcher.chart_with(&wanted, home)?;
    let directory =
        reader.disk.add(Tree { label: "charts/".into(), ..archive::unpack(reader.session, &pulled.archive)? });
    Ok(reader.session.charts.seen.lock().pulled.entry(key).or_insert(directory).clone())
}

/// What `helm template` would print.
pub(crate) fn template(reader: &Reader<'_>, template: &HelmTemplate) -> Result<Vec<u8>> {
    release::announce(reader)?;
    let mut values = Values::default();
    template.values.iter().try_for_each(|bytes| values.merge_yaml("<values>", bytes)).map_err(from_chart)?;
    let named = match (&template.release, template.name_template.as_str()) {
        (release, "") => release.clone().unwrap_or_else(|| UNNAMED.into()),
        (None, text) => name_from(reader, text)?,
        _ => return Err(invalid("give releaseName or nameTemplate, not both")),
    };
    let order = Order {
        release: &named,
        namespace: &template.namespace,
        values,
        has_secrets: reader.vault.secrets.any_decrypted(),
        kube_version: &template.kube_version,
        api_versions: template.api_versions.iter().map(String::as_str).collect(),
        with_definitions: template.include_crds,
        skip_schema: reader.source.chart.as_ref().is_some_and(|chart| chart.skip_schema),
        is_only_printed: false,
    };
    let mut output = release::render(reader, &template.chart, &order)?;
    output.rendered.hooks.retain(|hook| !(template.skip_hooks || (template.skip_tests && hook.is_test)));
    let text = output.rendered.print(&output.definitions);
    reader.session.admit(text.len() as u64).map(|()| text)
}

fn name_from(reader: &Reader<'_>, text: &str) -> Result<String> {
    let render = || {
        let name =
            Machine::new(&Templates::default(), &LIBRARY, &mut Fresh::default()).render_text(&text.into(), &Value::Nil);
        name.map(|name| name.lossy().into_owned())
            .map_err(|error| invalid(format!("nameTemplate: {}", error.message())))
    };
    let name = render()?;
    if reader.session.charts.target.is_some() && name != render()? {
        return Err(invalid("nameTemplate gives another name each time: set releaseName"));
    }
    Ok(name)
}
