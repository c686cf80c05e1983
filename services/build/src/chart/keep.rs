//! Renders a source as often as it takes for the generated values of its charts to stay.

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{
    Error, Reason, Result,
    build::v1::{BuildResponse, Chart, Releases, Source},
    reply::BATCH_BYTES,
};
use capstan_helm::keep::{GeneratedValues, Installed, Memory, Wishes, World};
use capstan_object::redact;
use capstan_template::Lookup;
use capstan_yaml::Node;
use futures::{StreamExt, TryStreamExt, stream};

use super::{cluster, faults::from_chart, release};
use crate::{
    faults::{hinted, place},
    mask::secrets::{Secrets, mark_where},
    object::Object,
    read::{Loaded, Reader},
    session::Session,
};

/// The name under which the values of Secrets that were looked up are noted.
const LOOKED_UP: &str = "<lookup>";
const READS_AT_ONCE: usize = 16;

/// What `render` gives, with the values that the target has.
pub(crate) fn settle(reader: &Reader<'_>, render: &dyn Fn() -> Result<Loaded>) -> Result<Loaded> {
    let (charts, secrets) = (&reader.session.charts, reader.vault.secrets);
    if charts.target.is_none() {
        let loaded = render();
        let mut seen = charts.seen.lock();
        if charts.defers && seen.any {
            return Ok(Loaded::default());
        }
        let (mut loaded, is_blind) = (loaded?, std::mem::take(&mut seen.is_blind));
        loaded.objects.iter_mut().for_each(|object| object.provisional |= is_blind);
        return Ok(loaded);
    }
    let mut generated_values = charts.generated_values.lock();
    let generated_values = generated_values.get_or_insert_with(|| GeneratedValues::new(charts.draws.clone()));
    let mut source = Rendering { reader, render, rewind: &reader.session.rewinder(), last: Loaded::default() };
    let kept = generated_values
        .settle(&mut source)
        .inspect_err(|_| secrets.add_variables(generated_values.secrets.clone()))?;
    secrets.add_variables(generated_values.secrets.clone());

    let mut loaded = source.last;
    loaded.objects.iter_mut().zip(kept.objects).for_each(|(object, node)| object.node = node);
    for (index, pointer) in kept.sensitive {
        let object = &mut loaded.objects[index];
        // A Secret's own data is masked without a note.
        if !(object.is_secret() && (pointer.starts_with("/data/") || pointer.starts_with("/stringData/"))) {
            object.sensitive.insert(pointer);
        }
    }
    for (index, pointer) in kept.fresh {
        loaded.objects[index].fresh.insert(pointer);
    }
    for (index, digest) in kept.drafts {
        loaded.objects[index].draft_digest = digest;
    }
    mask_looked_up(reader, &mut loaded.objects);
    if !kept.notes.trim().is_empty() {
        // A chart may print a password that its user gave it.
        let data = loaded.objects.iter().filter(|object| object.is_secret()).map(|object| object.node.to_value());
        let notes = redact::Scrubber::of(&data.collect::<Vec<_>>()).scrub(kept.notes.trim());
        charts.seen.lock().masked_notes.push(secrets.scrubber().scrub(&notes));
    }
    Ok(loaded)
}

/// Masks the fields that hold a value of a Secret that was looked up.
///
/// A chart's own Secrets are only found from its second render on, and the masks must not change then. So what such
/// a Secret has from the chart's values is not looked for, and of the rest only whole values are.
fn mask_looked_up(reader: &Reader<'_>, objects: &mut [Object]) {
    let (seen, secrets) = (reader.session.charts.seen.lock(), reader.vault.secrets);
    let mut own = Vec::new();
    for (lookup, found) in seen.lookups.iter().filter(|(lookup, _)| lookup.kind == "Secret") {
        let values = found.iter().flat_map(|found| cluster::values_of(found));
        if objects.iter().any(|object| object.is_secret() && object.text(&["metadata", "name"]) == lookup.name) {
            let is_given = |value: &String| seen.given.iter().any(|given| given.contains(value.as_str()));
            own.extend(
                values.filter(|value| !is_given(value)).flat_map(|value| [BASE64_STANDARD.encode(&value), value]),
            );
        } else if found.is_some() {
            secrets.add_file(LOOKED_UP, &[], values.collect());
        }
    }
    for object in objects {
        secrets.mark(object, [LOOKED_UP]);
        if !own.is_empty() && object.text(&["kind"]) != "CustomResourceDefinition" {
            mark_where(object, &|text| own.iter().any(|value| text.contains(value.as_str())));
        }
    }
}

/// The whole reply, if the request defers charts and the source has one.
pub(crate) fn deferred(session: &Session) -> Option<Vec<BuildResponse>> {
    let seen = session.charts.seen.lock();
    let part =
        |bytes: &[u8]| BuildResponse { has_charts: true, chart_archive: bytes.into(), ..BuildResponse::default() };
    (session.charts.defers && seen.any).then(|| seen.archive.chunks(BATCH_BYTES).chain([&[][..]]).map(part).collect())
}

/// What an apply is to remember, if the source has charts, and the remarks on them.
pub(crate) fn conclude(
    session: &Session,
    secrets: &Secrets,
    parts: &[Source],
    objects: &[Object],
) -> Result<(Option<Releases>, Vec<String>)> {
    let charts = &session.charts;
    let (seen, generated_values) = (charts.seen.lock(), charts.generated_values.lock());
    let is_for_source = |chart: &Chart| *chart != Chart { skip_schema: chart.skip_schema, ..Chart::default() };
    if !seen.any_source && parts.iter().filter_map(|part| part.chart.as_ref()).any(is_for_source) {
        let hint = "a chart is a directory with a Chart.yaml; one of helmCharts has its values in the kustomization";
        return Err(hinted(
            Reason::InvalidRequest,
            "a release or values are given, and the source is not a chart",
            hint,
        ));
    }
    let mut warnings: Vec<_> = seen.warnings.iter().cloned().collect();
    let Some(target) = &charts.target else { return Ok((None, warnings)) };
    if let Some(object) = objects.iter().find(|object| object.provisional) {
        let message = "comes from a chart that was rendered without the cluster, so its passwords would be made anew";
        let hint = "give plan or apply the source itself; with --endpoint, as a URL, an archive or server:PATH";
        return Err(object.fault(Reason::InvalidSource, message).with_hint(hint).into());
    }
    let names = |object: &Object, wanted: &str| {
        wanted.split_once('/').is_some_and(|(kind, name)| {
            kind.eq_ignore_ascii_case(object.text(&["kind"])) && name == object.text(&["metadata", "name"])
        })
    };
    let is_known = |wanted: &&String| {
        seen.any
            && (objects.iter().any(|object| names(object, wanted))
                || generated_values.as_ref().is_some_and(|generated_values| generated_values.has_renamed))
    };
    if let Some(unknown) = target.regenerate.iter().find(|wanted| !is_known(wanted)) {
        return Err(hinted(
            Reason::InvalidRequest,
            format!("no chart has the object {unknown} to regenerate"),
            "name it as KIND/NAME",
        ));
    }
    let (Some(Ok(place)), Some(generated_values)) = (charts.place.get(), &*generated_values) else {
        return Ok((None, warnings));
    };
    warnings.extend(secrets.scrubber().scrub_all(&generated_values.warnings));
    let memory = |is_over: bool| {
        let mut memory = generated_values.remembered();
        memory.releases = seen
            .releases
            .iter()
            .map(|release| Installed { settled: release.settled || is_over, ..release.clone() })
            .collect();
        memory.to_bytes()
    };
    let releases = Releases {
        previous: place.stored.clone(),
        pending: memory(false),
        settled: memory(true),
        bound: generated_values.bound.clone().into_iter().chain(seen.versions.clone()).collect(),
        notes: seen.masked_notes.join("\n\n"),
    };
    Ok((Some(releases), warnings))
}

struct Rendering<'a, 'b> {
    reader: &'a Reader<'b>,
    render: &'a dyn Fn() -> Result<Loaded>,
    rewind: &'a dyn Fn(),
    last: Loaded,
}

impl World for Rendering<'_, '_> {
    type Error = Error;

    fn render(&mut self) -> Result<(Vec<Node>, String)> {
        (self.rewind)();
        self.last = (self.render)()?;
        let notes = std::mem::take(&mut self.reader.session.charts.seen.lock().notes);
        let nodes = self.last.objects.iter_mut().map(|object| std::mem::replace(&mut object.node, Node::null()));
        Ok((nodes.collect(), notes.into_values().collect::<Vec<_>>().join("\n")))
    }

    fn past(&mut self) -> Result<Option<(Memory, Wishes)>> {
        let charts = &self.reader.session.charts;
        let (Some(Ok(place)), Some(target)) = (charts.place.get(), &charts.target) else { return Ok(None) };
        let wishes = Wishes {
            namespace: place.namespace.clone(),
            bound: target.bound.clone().into_iter().collect(),
            is_adoption: charts.seen.lock().releases.iter().any(|release| release.adopted),
            ..release::to_regenerate(self.reader)?
        };
        Ok(Some((place.memory.clone(), wishes)))
    }

    #[tracing::instrument(name = "read generated", skip_all)]
    fn live(&mut self, objects: &[&Node]) -> Result<Vec<Option<Node>>> {
        let Some(place) = cluster::place(self.reader.session)? else { return Ok(Vec::new()) };
        let read = async |object: &&Node| {
            let text = |path: &[&str]| object.at(path).and_then(Node::as_str).unwrap_or_default().to_owned();
            let namespace = Some(text(&["metadata", "namespace"]))
                .filter(|own| !own.is_empty())
                .unwrap_or_else(|| place.namespace.clone());
            let lookup = Lookup {
                api_version: text(&["apiVersion"]),
                kind: text(&["kind"]),
                namespace,
                name: text(&["metadata", "name"]),
            };
            if lookup.name.is_empty() {
                Ok(None)
            } else {
                Ok(cluster::fetch(place, &lookup).await?.as_ref().map(Node::from))
            }
        };
        self.reader.session.wait(stream::iter(objects).map(read).buffered(READS_AT_ONCE).try_collect())
    }

    fn refusal(&self, error: capstan_helm::Error, object: Option<&Node>) -> Error {
        let Some(object) = object.map(|node| Object::new(node.clone(), place("", 0)).reference()) else {
            return from_chart(error);
        };
        let hint = format!(
            "give the value in the chart's values, or have a new one made with --regenerate {}/{}",
            object.kind, object.name
        );
        from_chart(error).map(|fault| fault.about(object.clone()).with_hint(&hint))
    }
}
