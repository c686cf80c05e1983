//! Flux's HelmRelease.

use capstan_api::{
    Error, Reason, Result,
    build::v1::{Chart, Source, Values, ValuesObject, values::From},
};
use capstan_object::{delivery::is_in_crds, meta::items};
use capstan_template::semver::Version;
use ring::digest::{SHA256, digest};
use serde_json::Value;

use super::flux_source::{SourceRef, add_common_metadata, artifact, changes};
use crate::{
    faults::{gather, in_file},
    follow::{
        mirror,
        repository::snapshot::Spot,
        run::{Run, place},
        trees::{self, first, spec, text, typed},
        wanted::{Content, Wanted},
    },
    object::Object,
    render::overrides,
};

/// Helm's limit.
const LONGEST_NAME: usize = 53;

/// A release, but for its chart.
struct Release<'a> {
    spec: &'a Value,
    name: String,
    namespace: &'a str,
    values: Vec<Values>,
}

/// A chart, and how source-controller packs it.
struct Located {
    chart: Spot,
    /// What takes the place of its own values.
    values_files: Vec<Spot>,
    /// It is packed anew only for a new version.
    goes_by_version: bool,
}

pub(super) fn render(run: &mut Run<'_>) -> Result<Vec<Object>> {
    let spec = spec(run.declaration);
    let (own, target) = (trees::name(run.declaration), text(&spec["targetNamespace"]));
    let usual = if target.is_empty() { own.into() } else { format!("{target}-{own}") };
    let (name, namespace) = (shorten(first([text(&spec["releaseName"]), &usual])), first([target, run.namespace()]));
    run.found.release = format!("{namespace}/{name}");
    // Both are asked for even if one fails, since the change may touch either.
    let (values, located) = (values(run, &spec), locate(run, &spec));
    let (release, located) = (Release { spec: &spec, name, namespace, values: values? }, located?);
    if let Some(old) = stale(run, &spec, &located) {
        run.found.with_old_chart = release.render(run, &old).ok();
    }
    release.render(run, &located)
}

impl Release<'_> {
    fn render(&self, run: &mut Run<'_>, Located { chart, values_files, .. }: &Located) -> Result<Vec<Object>> {
        let spec = self.spec;
        let mut values = gather(values_files.iter().map(|file| Ok(run.values(&file.name(), run.text(file)?))))?;
        run.view.postpone()?;
        if run.file(&chart.join("Chart.yaml"))?.is_none() {
            return Err(in_file(&chart.name())(Error::new(Reason::NotFound, "there is no chart")));
        } else if !values.is_empty() {
            run.view.replace(chart.join("values.yaml"), Vec::new());
        }
        values.extend(self.values.iter().cloned());
        let never_installs = spec["install"]["crds"] == "Skip" || spec["install"]["skipCRDs"] == true;
        let asked = Chart {
            release: self.name.clone(),
            values,
            skip_crds: never_installs && matches!(text(&spec["upgrade"]["crds"]), "" | "Skip"),
            skip_schema: ["install", "upgrade"].iter().any(|step| spec[step]["disableSchemaValidation"] == true),
            ..Chart::default()
        };
        let mut objects =
            run.build(chart, Source { chart: Some(asked), ..Source::default() }, self.namespace, false)?;
        let renderers = items(&spec["postRenderers"]);
        if !renderers.is_empty() {
            let is_hook = |object: &Object| !object.text(&["metadata", "annotations", "helm.sh/hook"]).is_empty();
            let is_spared = |object: &Object| {
                is_in_crds(&object.origin.file) || (spec["postRenderStrategy"] == "nohooks" && is_hook(object))
            };
            let (spared, mut patched): (Vec<_>, _) = objects.into_iter().partition(is_spared);
            for renderer in renderers {
                patched = run.patch(patched, &changes(&renderer["kustomize"])?)?;
            }
            objects = spared.into_iter().chain(patched).collect();
            place(&mut objects, self.namespace)?;
        }
        add_common_metadata(spec, &mut objects);
        Ok(objects)
    }
}

/// As helm-controller makes a name fit.
fn shorten(name: &str) -> String {
    if name.len() <= LONGEST_NAME {
        return name.into();
    }
    let sum = hex::encode(&digest(&SHA256, name.as_bytes()).as_ref()[..6]);
    format!("{}-{sum}", &name[..name.floor_char_boundary(LONGEST_NAME - 1 - sum.len())])
}

fn values(run: &mut Run<'_>, spec: &Value) -> Result<Vec<Values>> {
    let stored = gather(items(&spec["valuesFrom"]).iter().map(|from| {
        let [kind, name, key] = ["kind", "name", "valuesKey"].map(|field| text(&from[field]).into());
        let object = ValuesObject { kind, name, key, optional: from["optional"] == true, ..ValuesObject::default() };
        let target = text(&from["targetPath"]);
        run.values_from(&object, target, |value| {
            let is_quoted = ['"', '\''].iter().any(|quote| value.starts_with(*quote) && value.ends_with(*quote));
            let from = match () {
                () if from["literal"] == true => From::Content(value.into()),
                () if is_quoted => From::SetString(format!("{target}={}", value.trim_matches(['"', '\'']))),
                () => From::Set(format!("{target}={value}")),
            };
            Values { from: Some(from), key: target.into(), ..Values::default() }
        })
    }));
    let inline = spec["values"].is_object().then(|| run.values("spec.values", spec["values"].to_string()));
    Ok(stored?.into_iter().flatten().chain(inline).collect())
}

fn locate(run: &mut Run<'_>, spec: &Value) -> Result<Located> {
    if !spec["chartRef"].is_object() {
        return of_template(run, &spec["chart"]["spec"], run.namespace());
    }
    let source = SourceRef::of(&spec["chartRef"], run.namespace());
    let chart = match source.kind {
        "HelmChart" => {
            let template = trees::spec(&*source.object(run)?);
            return of_template(run, &template, source.namespace);
        }
        "OCIRepository" => {
            let wanted = as_chart(artifact(&trees::spec(&*source.object(run)?)));
            run.view.remote_if_needed(&wanted)?.unwrapped()
        }
        _ => source.files(run)?.unwrapped(),
    };
    Ok(Located { chart, values_files: Vec::new(), goes_by_version: false })
}

/// An artifact that is named by a version, as the chart that it is. A mirror knows it by that.
fn as_chart(wanted: Wanted) -> Wanted {
    let Content::Artifact { version, range } = &wanted.content else { return wanted };
    let tag = version.strip_prefix(':').map(|tag| tag.replace('_', "+"));
    let tag = tag.filter(|tag| tag.matches('.').count() > 1 && Version::parse(tag).is_some());
    match first([range, tag.as_deref().unwrap_or_default()]) {
        "" => wanted,
        range => Wanted { plain_http: wanted.plain_http, ..Wanted::chart_at(&wanted.url, range) },
    }
}

/// The chart that the spec of a HelmChart in `namespace` names.
fn of_template(run: &mut Run<'_>, template: &Value, namespace: &str) -> Result<Located> {
    let (source, name) = (SourceRef::of(&template["sourceRef"], namespace), text(&template["chart"]));
    let (top, chart) = if source.kind == "HelmRepository" {
        let repository = spec(&*source.object(run)?);
        let wanted = Wanted::chart(text(&repository["url"]), name, &typed(&template["version"]));
        let chart = run.view.remote_if_needed(&Wanted { plain_http: repository["insecure"] == true, ..wanted })?;
        (chart.clone(), chart)
    } else {
        let top = source.files(run)?;
        let chart = top.join(name);
        match name.ends_with(".tgz").then(|| run.file(&chart)).transpose()?.flatten() {
            Some(archive) => (top, mirror::unpack(&archive, name)?),
            None => {
                run.view.watch(&chart);
                (top, chart)
            }
        }
    };
    let mut values_files: Vec<_> = items(&template["valuesFiles"]).iter().map(|file| top.join(text(file))).collect();
    if template["ignoreMissingValuesFiles"] == true {
        values_files.retain(|file| !matches!(run.file(file), Ok(None)));
    }
    Ok(Located { chart, values_files, goes_by_version: template["reconcileStrategy"] != "Revision" })
}

/// The chart that Flux goes on using, if the change edits the chart and leaves its version.
fn stale(run: &Run<'_>, spec: &Value, located: &Located) -> Option<Located> {
    let (world, Located { chart, values_files, goes_by_version }) = (run.view.world, located);
    let is_changed = |spot: &Spot| world.survey(run.view.revision, spot).is_touched;
    let is_edited = || run.view.postpone().is_ok() && values_files.iter().chain([chart]).any(is_changed);
    let earlier = run.earlier.filter(|_| *goes_by_version && chart.snapshot.is_own && is_edited())?;
    let in_base = |spot: &Spot| Some(Spot { snapshot: world.base.as_ref()?.snapshot.clone(), path: spot.path.clone() });
    let version =
        |chart: &Spot| overrides::parse("", &run.file(&chart.join("Chart.yaml")).ok()??).ok()?.remove("version");
    let (old, earlier) = (in_base(chart)?, trees::spec(earlier));
    let is_kept = ["chart", "chartRef"].iter().all(|field| earlier[field] == spec[field]);
    let values_files = values_files.iter().filter_map(in_base).collect();
    (is_kept && version(&old)? == version(chart)?).then_some(Located { chart: old, values_files, ..*located })
}
