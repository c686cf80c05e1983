//! Argo CD's Application.

use std::path::Path;

use capstan_api::{
    Error, Reason, Result,
    build::v1::{Chart, LoadRestrictor, Overrides, Source, Values, values::From},
};
use capstan_helm::Glob;
use capstan_kustomize::KUSTOMIZATION_FILES;
use capstan_object::meta::items;
use foldhash::HashSet;
use serde_json::{Value, json};

use super::flux_source::changes;
use crate::{
    faults::{gather, in_file, invalid},
    follow::{
        repository::snapshot::{Item, Spot, split},
        run::{Run, place, unsupported},
        trees::{self, first, pairs, spec, text, typed},
        wanted::{Content, Reference, Wanted},
    },
    object::Object,
    read::plain,
    render::overrides,
};

pub(super) const GROUP: &str = "argoproj.io";
const TOOLS: [&str; 4] = ["plugin", "helm", "kustomize", "directory"];

/// The one source of a spec, or its several.
pub(super) fn sources(spec: &Value) -> &[Value] {
    match items(&spec["sources"]) {
        [] if spec["source"].is_object() => std::slice::from_ref(&spec["source"]),
        several => several,
    }
}

/// In Argo CD's patterns of files, a star matches slashes too.
pub(super) fn deep_glob(pattern: &str) -> Result<Glob> {
    Glob::extended(&pattern.replace("**", "*").replace('*', "**"))
        .ok_or_else(|| invalid(format!("{pattern:?} is not a pattern of files")))
}

pub(super) fn render(run: &mut Run<'_>) -> Result<Vec<Object>> {
    let spec = spec(run.declaration);
    if sources(&spec).is_empty() {
        return Err(unsupported("it has no `source` and no `sources`"));
    }
    let mut objects = Vec::new();
    // One that has only a `ref` is there for its files.
    for source in
        sources(&spec).iter().filter(|it| it["ref"].is_null() || !it["path"].is_null() || !it["chart"].is_null())
    {
        let rendered = Part { spec: &spec, source: source.clone() }.render(run);
        objects.extend(run.attempt(rendered).into_iter().flatten());
    }
    // Of an object that is there twice, the last wins.
    let mut seen = HashSet::default();
    objects.reverse();
    objects.retain(|it| {
        trees::name(it).is_empty() || seen.insert((trees::group(it).to_owned(), it.reference().to_string()))
    });
    objects.reverse();
    Ok(objects)
}

/// The top of the repository of a source.
fn repository(run: &Run<'_>, source: &Value) -> Result<Spot> {
    let (url, revision) = (text(&source["repoURL"]), typed(&source["targetRevision"]));
    if !url.starts_with("oci://") {
        return run.view.remote(&Wanted::git(url, Reference::guess(&revision), true));
    }
    let version = format!("{}{}", if revision.contains(':') { '@' } else { ':' }, first([&revision, "latest"]));
    Ok(run.view.remote(&Wanted::new(url, Content::Artifact { version, range: String::new() }))?.unwrapped())
}

/// One source of an Application.
struct Part<'a> {
    spec: &'a Value,
    source: Value,
}

impl Part<'_> {
    fn namespace(&self) -> &str {
        text(&self.spec["destination"]["namespace"])
    }

    fn render(mut self, run: &mut Run<'_>) -> Result<Vec<Object>> {
        if let Some(wanted) = self.chart() {
            let chart = run.view.remote_if_needed(&wanted);
            return self.helm(run, chart.clone(), chart);
        }
        let top = repository(run, &self.source)?;
        let spot = top.join(text(&self.source["path"]));
        for name in [".argocd-source.yaml".into(), format!(".argocd-source-{}.yaml", trees::name(run.declaration))] {
            if let Some(bytes) = run.file(&spot.join(&name))? {
                let mut fields = overrides::parse(&spot.join(&name).name(), &bytes)?;
                fields.retain(|key, _| TOOLS.contains(&key.as_str()));
                json_patch::merge(&mut self.source, &fields.into());
            }
        }
        let has = |name: &&str| matches!(run.file(&spot.join(name)), Ok(Some(_)));
        let kustomization = KUSTOMIZATION_FILES.into_iter().find(has);
        match (TOOLS.into_iter().find(|tool| self.source[tool].is_object()), kustomization) {
            (Some("plugin"), _) => {
                run.view.watch(&spot);
                let name = first([text(&self.source["plugin"]["name"]), "that finds it"]);
                Err(unsupported(format!("it is rendered by the plugin {name}, which only Argo CD can run")))
            }
            (Some("helm"), _) => self.helm(run, Ok(top), Ok(spot)),
            (Some("kustomize") | None, Some(name)) => self.kustomize(run, &spot, name),
            (Some("kustomize"), None) => {
                Err(in_file(&spot.name())(Error::new(Reason::NotFound, "there is no kustomization")))
            }
            (None, None) if has(&"Chart.yaml") => self.helm(run, Ok(top), Ok(spot)),
            _ => self.directory(run, &spot),
        }
    }

    /// The chart of a repository or a registry, if the source is one.
    fn chart(&self) -> Option<Wanted> {
        let (url, range) = (text(&self.source["repoURL"]), typed(&self.source["targetRevision"]));
        let range = if range == "HEAD" { "" } else { &range };
        match self.source["chart"].as_str().filter(|name| !name.is_empty()) {
            Some(name) if url.contains("://") => Some(Wanted::chart(url, name, range)),
            Some(name) => Some(Wanted::chart(&format!("oci://{url}"), name, range)),
            None => {
                (url.starts_with("oci://") && self.source["helm"].is_object()).then(|| Wanted::chart_at(url, range))
            }
        }
    }

    /// `text` with the variables of Argo CD's build environment that do not depend on the commit.
    fn expand(&self, run: &Run<'_>, text: &str) -> String {
        let variables = [
            ("NAMESPACE", self.namespace()),
            ("NAME", trees::name(run.declaration)),
            ("PROJECT_NAME", trees::text(&self.spec["project"])),
            ("SOURCE_PATH", trees::text(&self.source["path"])),
            ("SOURCE_REPO_URL", trees::text(&self.source["repoURL"])),
            ("SOURCE_TARGET_REVISION", trees::text(&self.source["targetRevision"])),
        ];
        variables.iter().filter(|_| text.contains('$')).fold(text.to_owned(), |text, (name, value)| {
            text.replace(&format!("${{ARGOCD_APP_{name}}}"), value).replace(&format!("$ARGOCD_APP_{name}"), value)
        })
    }

    /// A file that the source names. `None` if it is of a chart that is not at hand.
    fn locate(&self, run: &Run<'_>, name: &str, [top, chart]: [Option<&Spot>; 2]) -> Result<Option<Spot>> {
        let name = self.expand(run, name);
        Ok(match name.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((reference, path)) => {
                let source = sources(self.spec).iter().find(|source| source["ref"] == reference);
                let source = source.ok_or_else(|| invalid(format!("no source has `ref: {reference}`")))?;
                Some(repository(run, source)?.join(path))
            }
            None if name.starts_with("https://") || name.starts_with("http://") => {
                Some(run.view.remote_if_needed(&Wanted::new(&name, Content::File))?)
            }
            None if name.contains("://") => return Err(unsupported("a file of values needs a plugin of Helm's")),
            None => if name.starts_with('/') { top } else { chart }.map(|start| start.join(&name)),
        })
    }

    /// The values are read even if the chart is not at hand, since the change may touch them.
    fn helm(&self, run: &mut Run<'_>, top: Result<Spot>, chart: Result<Spot>) -> Result<Vec<Object>> {
        let (helm, starts) = (&self.source["helm"], [top.as_ref().ok(), chart.as_ref().ok()]);
        chart.iter().for_each(|chart| run.view.watch(chart));
        let files = items(&helm["valueFiles"]).iter().map(|name| {
            let is_taken = |file: &Spot| helm["ignoreMissingValueFiles"] != true || !matches!(run.file(file), Ok(None));
            let file = self.locate(run, text(name), starts)?.filter(is_taken);
            file.map(|file| Ok(run.values(&file.name(), run.text(&file)?))).transpose()
        });
        let inline =
            if helm["valuesObject"].is_object() { helm["valuesObject"].to_string() } else { typed(&helm["values"]) };
        let parameters = items(&helm["parameters"]).iter().map(|parameter| {
            let value = self.expand(run, &typed(&parameter["value"]));
            let is_list = value.starts_with('{') && value.ends_with('}');
            let value = if is_list { value } else { value.replace("\\,", ",").replace(',', "\\,") };
            let assignment = format!("{}={value}", text(&parameter["name"]));
            let from =
                if parameter["forceString"] == true { From::SetString(assignment) } else { From::Set(assignment) };
            Ok(Some(Values { from: Some(from), ..Values::default() }))
        });
        let contents = items(&helm["fileParameters"]).iter().map(|parameter| {
            let Some(file) = self.locate(run, text(&parameter["path"]), starts)? else { return Ok(None) };
            let (from, key) = (Some(From::Content(run.text(&file)?.into())), text(&parameter["name"]).into());
            Ok(Some(Values { from, key, ..Values::default() }))
        });
        let inline = (!inline.is_empty()).then(|| run.values("helm.values", inline));
        let values = gather(files.chain([Ok(inline)]).chain(parameters).chain(contents));
        let (chart, values) = (chart?, values?.into_iter().flatten().collect());
        if run.file(&chart.join("Chart.yaml"))?.is_none() {
            return Err(in_file(&chart.name())(Error::new(Reason::NotFound, "there is no chart")));
        }
        let asked = Chart {
            release: first([text(&helm["releaseName"]), trees::name(run.declaration)]).into(),
            values,
            skip_crds: helm["skipCrds"] == true,
            skip_schema: helm["skipSchemaValidation"] == true,
            ..Chart::default()
        };
        let source = Source { chart: Some(asked), ..capabilities(helm) };
        let mut objects = run.build(&chart, source, first([text(&helm["namespace"]), self.namespace()]), false)?;
        let is_test = |object: &Object| object.text(&["metadata", "annotations", "helm.sh/hook"]).starts_with("test");
        objects.retain(|object| helm["skipTests"] != true || !is_test(object));
        Ok(objects)
    }

    fn kustomize(&self, run: &mut Run<'_>, spot: &Spot, name: &str) -> Result<Vec<Object>> {
        let asked = &self.source["kustomize"];
        let expanded = |map| pairs(map).map(|(key, value)| (key, self.expand(run, &value)));
        let mut components: Vec<_> = items(&asked["components"]).iter().map(typed).collect();
        components
            .retain(|it| asked["ignoreMissingComponents"] != true || !matches!(run.file(&spot.join(it)), Ok(None)));
        let overrides = Overrides {
            namespace: typed(&asked["namespace"]),
            name_prefix: typed(&asked["namePrefix"]),
            name_suffix: typed(&asked["nameSuffix"]),
            images: items(&asked["images"]).iter().map(|image| self.expand(run, text(image))).collect(),
            annotations: expanded(&asked["commonAnnotations"]).collect(),
            components,
            patches: changes(&json!({"patches": asked["patches"]}))?.patches,
            ..Overrides::default()
        };
        let labels: serde_json::Map<_, _> =
            expanded(&asked["commonLabels"]).map(|(key, it)| (key, it.into())).collect();
        if !labels.is_empty() || !items(&asked["replicas"]).is_empty() {
            let file = spot.join(name);
            let mut fields = overrides::parse(&file.name(), run.text(&file)?.as_bytes())?;
            let mut add = |field: &str, entry: Value| {
                let known = items(fields.get(field).unwrap_or(&Value::Null)).iter();
                let others = known.filter(|known| entry["name"].is_null() || known["name"] != entry["name"]);
                let all = others.chain([&entry]).cloned().collect();
                fields.insert(field.into(), all);
            };
            for replicas in items(&asked["replicas"]) {
                add(
                    "replicas",
                    json!({"name": replicas["name"], "count": typed(&replicas["count"]).parse::<u32>().ok()}),
                );
            }
            if !labels.is_empty() {
                let [bare, templates] = ["labelWithoutSelector", "labelIncludeTemplates"].map(|it| asked[it] == true);
                add("labels", json!({"pairs": labels, "includeSelectors": !bare, "includeTemplates": templates}));
            }
            run.view.replace(file, Value::from(fields).to_string().into());
        }
        // These are settings of the installation. A repository that needs them has them.
        let source = Source {
            enable_helm: true,
            load_restrictor: LoadRestrictor::None.into(),
            overrides: Some(overrides).filter(|given| *given != Overrides::default()),
            ..capabilities(asked)
        };
        run.build(spot, source, self.namespace(), false)
    }

    fn directory(&self, run: &mut Run<'_>, spot: &Spot) -> Result<Vec<Object>> {
        let asked = &self.source["directory"];
        let glob = |field: &str| asked[field].as_str().filter(|it| !it.is_empty()).map(deep_glob).transpose();
        let (include, exclude) = (glob("include")?, glob("exclude")?);
        let real = run.reading(spot, (&Source::default(), ""), |reader| {
            let found = reader.disk.find(reader.disk.base(), Path::new(&spot.path)).map_err(in_file(&spot.name()))?;
            Ok(found.path.strip_prefix(reader.disk.base()).unwrap_or(&found.path).to_string_lossy().into_owned())
        })?;
        let spot = Spot { snapshot: spot.snapshot.clone(), path: real };
        let is_taken = |path: &str| {
            let Some(inner) = Path::new(path).strip_prefix(&spot.path).ok().and_then(Path::to_str) else {
                return false;
            };
            [".yaml", ".yml", ".json", ".jsonnet"].iter().any(|end| inner.ends_with(end))
                && (asked["recurse"] == true || split(inner).0.is_empty())
                && include.as_ref().is_none_or(|glob| glob.matches(inner))
                && !exclude.as_ref().is_some_and(|glob| glob.matches(inner))
        };
        run.view.touch_matching(&spot, &is_taken);
        let files = spot
            .snapshot
            .below(&spot.path)
            .filter(|(path, item)| !matches!(item, Item::Directory(_)) && is_taken(path));
        let read = files.map(|(path, _)| {
            let file = Spot { snapshot: spot.snapshot.clone(), path: path.into() };
            if path.ends_with(".jsonnet") {
                run.view.watch(&spot);
                items(&asked["jsonnet"]["libs"]).iter().for_each(|it| run.view.watch(&run.view.own().join(text(it))));
                return Err(in_file(&file.name())(unsupported("Jsonnet is not evaluated")));
            }
            manifests(run, &file)
        });
        let read: Vec<_> = read.collect();
        let mut objects = read.into_iter().filter_map(|objects| run.attempt(objects)).flatten().collect();
        place(&mut objects, self.namespace()).map(|()| objects)
    }
}

/// The objects in a file. Argo CD passes over a file that does not look like manifests.
fn manifests(run: &Run<'_>, file: &Spot) -> Result<Vec<Object>> {
    let bytes = run.file(file)?.unwrap_or_default();
    let text = capstan_yaml::decode(&bytes).unwrap_or_default();
    let has = |word: &&str| text.contains(*word);
    if has(&"+argocd:skip-file-rendering") || !["apiVersion", "kind", "metadata"].iter().all(has) {
        return Ok(Vec::new());
    }
    run.reading(file, (&Source::default(), ""), |reader| {
        let mut objects = plain::objects(reader.session, &file.name(), &reader.open(&file.name(), bytes.clone())?)?;
        objects.iter_mut().for_each(|object| run.secrets.mark(object, [file.name().as_str()]));
        Ok(objects)
    })
}

fn capabilities(tool: &Value) -> Source {
    let helm_api_versions = items(&tool["apiVersions"]).iter().map(typed).collect();
    Source { helm_kube_version: typed(&tool["kubeVersion"]), helm_api_versions, ..Source::default() }
}

pub(super) fn cluster(declaration: &Object) -> String {
    let named = |field| declaration.text(&["spec", "destination", field]);
    let cluster = first([named("server"), named("name")]).trim_end_matches('/');
    if cluster == "in-cluster" || cluster.starts_with("https://kubernetes.default") { "" } else { cluster }.into()
}
