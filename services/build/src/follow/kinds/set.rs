//! Capstan's own: a ManifestSet, and a set of a project file.

use capstan_api::{
    Result,
    build::v1::{Source, Values, values::From},
};
use capstan_kustomize::GitUrl;
use capstan_object::delivery;
use capstan_spec::{Spec, project::Project};
use capstan_yaml::{Dialect, Entry, Limits, Node};

use super::flux_source::{SourceRef, artifact};
use crate::{
    faults::{from_yaml, gather, invalid},
    fetch::is_surely_git,
    follow::{
        repository::snapshot::{Snapshot, Spot},
        run::{Run, place},
        trees::{self, first, spec},
        wanted::{Content, Reference, Wanted},
    },
    object::Object,
    render::narrow::Narrowing,
};

/// What stands for each set of the project in `file`.
pub(super) fn of_project(run: &Run<'_>, file: &Spot) -> Result<Vec<Object>> {
    let text = run.text(file)?;
    let sets = Project::parse(&file.path, &text)?.sets;
    let root = capstan_yaml::parse_first(&text, Dialect::Kubectl, &Limits::default()).map_err(from_yaml(&file.path))?;
    let declare = |set: capstan_spec::project::Set| {
        let fields = [
            ("kind", Node::string(delivery::SET)),
            ("metadata", Node::map(vec![Entry::new("name", Node::string(&set.name))])),
            ("spec", root.at(&["sets", &set.name]).cloned().unwrap_or_else(Node::null)),
        ];
        Object::new(Node::map(fields.map(|(key, value)| Entry::new(key, value)).into()), set.origin)
    };
    Ok(sets.into_iter().map(declare).collect())
}

pub(super) fn render_of_project(run: &mut Run<'_>) -> Result<Vec<Object>> {
    // The declaration has all that the file says of this set, so a change to another set does not touch it.
    let (own, file) = (run.view.own(), &run.declaration.origin.file);
    let real = own.snapshot.resolve(file, &mut |_| ()).unwrap_or_default();
    let sets = Project::parse(file, &capstan_yaml::decode(&own.snapshot.read(&real)?).map_err(from_yaml(file))?)?.sets;
    let set = sets.iter().find(|set| set.name == trees::name(run.declaration)).ok_or_else(|| invalid("no such set"))?;
    let source = set.source(&mut |path| run.text(&own.join(path)))?;
    build(run, &set.entry.spec, source, set.namespace(), set.entry.set.rsplit('/').next().unwrap_or_default())
}

pub(super) fn render(run: &mut Run<'_>) -> Result<Vec<Object>> {
    // The parser's message can quote a value.
    let spec: Spec = serde_json::from_value(spec(run.declaration)).map_err(|_| invalid("its spec cannot be read"))?;
    build(run, &spec, spec.source(run.namespace())?, run.namespace(), trees::name(run.declaration))
}

fn build(run: &mut Run<'_>, spec: &Spec, mut source: Source, namespace: &str, name: &str) -> Result<Vec<Object>> {
    let home = first([spec.home(namespace), &run.view.world.entry.namespace]);
    run.found.release = format!("{home}/{name}").trim_start_matches('/').into();
    let values = gather(source.chart.iter().flat_map(|chart| &chart.values).map(|given| match &given.from {
        Some(From::Text(text)) => Ok(Some(run.values(&given.name, text.clone()))),
        Some(From::Object(object)) => run.values_from(object, &given.key, |value| Values {
            from: Some(From::Content(value.into())),
            ..given.clone()
        }),
        _ => Ok(Some(given.clone())),
    }));
    let spot = locate(run, spec, &source, namespace)?;
    let values = values.inspect_err(|_| run.view.watch(&spot))?;
    let is_chart = !source.flux && matches!(run.file(&spot.join("Chart.yaml")), Ok(Some(_)));
    if let Some(chart) = if is_chart { Some(source.chart.get_or_insert_default()) } else { source.chart.as_mut() } {
        (chart.release, chart.values) = (first([&chart.release, name]).into(), values.into_iter().flatten().collect());
    }
    let namespace = first([&spec.namespace, home]);
    let mut objects = run.build(&spot, source, if is_chart { namespace } else { "" }, false)?;
    Narrowing::new(&spec.namespace, &spec.selector)?.apply(&mut objects)?;
    place(&mut objects, namespace).map(|()| objects)
}

fn locate(run: &mut Run<'_>, spec: &Spec, source: &Source, namespace: &str) -> Result<Spot> {
    let Source { url, path, text, files, tag_range, .. } = source;
    let (name, range) = source.chart.as_ref().map_or(("", ""), |chart| (&chart.name, &chart.version));
    let remote = |wanted| Wanted { plain_http: source.plain_http, ..wanted };
    let (repository, last) = url.rsplit_once('/').unwrap_or_default();
    let top = match (&spec.source.flux, GitUrl::parse(url).filter(|_| is_surely_git(url) || !path.is_empty())) {
        (Some(flux), _) => {
            SourceRef { kind: flux.kind.name(), namespace: first([&flux.namespace, namespace]), name: &flux.name }
                .files(run)?
        }
        _ if !text.is_empty() => Snapshot::of_files("", [(path.clone(), text)]).into(),
        _ if !files.is_empty() => Snapshot::of_files("", files.clone()).into(),
        _ if url.is_empty() => run.view.own(),
        _ if !name.is_empty() => run.view.remote_if_needed(&remote(Wanted::chart(url, name, range)))?,
        _ if !range.is_empty() => run.view.remote_if_needed(&remote(Wanted::chart_at(url, range)))?,
        _ if url.starts_with("oci://") => {
            let (bare, version) = url.split_at(repository.len() + 1 + last.find([':', '@']).unwrap_or(last.len()));
            let named = match version.split_at_checked(1) {
                Some(("@", digest)) => serde_json::json!({"digest": digest}),
                tag => serde_json::json!({"tag": tag.unwrap_or_default().1, "semver": tag_range}),
            };
            run.view.remote(&remote(artifact(&serde_json::json!({"url": bare, "ref": named}))))?.unwrapped()
        }
        (None, Some(git)) if source.digest.is_empty() && !last.contains("gz") => {
            let named = Reference::guess(git.reference.as_deref().unwrap_or_default());
            let reference = if tag_range.is_empty() { named } else { Reference::Range(tag_range.clone()) };
            run.view.remote(&Wanted::git(&git.repository, reference, git.submodules))?.join(&git.subdirectory)
        }
        _ => run.view.remote(&Wanted::new(url, Content::Download { digest: source.digest.clone() }))?.unwrapped(),
    };
    Ok(top.join(path))
}

pub(super) fn cluster(declaration: &Object) -> String {
    let target = |field| declaration.text(&["spec", "target", field]);
    let names = [declaration.text(&["spec", "context"]), first([target("cluster"), target("clusterSelector")])];
    names.join("/").trim_matches('/').into()
}
