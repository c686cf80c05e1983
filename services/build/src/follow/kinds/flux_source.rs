//! Flux's source objects, and what its Kustomizations and HelmReleases have in common.

use std::sync::Arc;

use capstan_api::{
    Error, Reason, Result,
    build::v1::{Overrides, Patch},
};
use capstan_helm::Glob;
use capstan_object::meta::items;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    faults::invalid,
    follow::{
        index::BOOTSTRAP,
        repository::snapshot::{Item, Snapshot, Spot, join, split},
        run::{Run, unsupported},
        trees::{self, first, pairs, put, spec, text, typed},
        wanted::{Content, Reference, Wanted},
    },
    object::Object,
};

/// The name and the namespace of the GitRepository that `flux bootstrap` makes.
const BOOTSTRAPPED: &str = "flux-system";

/// A `sourceRef` or a `chartRef`.
#[derive(Clone, Copy)]
pub(super) struct SourceRef<'a> {
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> SourceRef<'a> {
    /// `namespace` is that of the object that has it.
    pub fn of(reference: &'a Value, namespace: &'a str) -> Self {
        let namespace = first([text(&reference["namespace"]), namespace]);
        Self { kind: text(&reference["kind"]), namespace, name: text(&reference["name"]) }
    }

    fn missing(self) -> Error {
        let Self { kind, namespace, name } = self;
        Error::new(Reason::NotFound, format!("it names {kind} {namespace}/{name}, which is not in the tree"))
    }

    pub fn object(self, run: &mut Run<'_>) -> Result<Arc<Object>> {
        run.look_up(self.kind, self.namespace, self.name)?.ok_or_else(|| self.missing())
    }

    /// The files of the source's artifact.
    pub fn files(self, run: &mut Run<'_>) -> Result<Spot> {
        match self.kind {
            "GitRepository" => self.git(run),
            "OCIRepository" => {
                let wanted = artifact(&spec(&*self.object(run)?));
                run.view.remote(&wanted)
            }
            "ExternalArtifact" => {
                let generator = self.object(run)?;
                generated(run, &generator, self.name)
            }
            kind => Err(unsupported(format!("its source is a {kind}, which only the cluster can read"))),
        }
    }

    fn git(self, run: &mut Run<'_>) -> Result<Spot> {
        let is_bootstrapped = self.name == BOOTSTRAPPED && self.namespace == BOOTSTRAPPED;
        let Some(object) = run.look_up(self.kind, self.namespace, self.name)? else {
            // What the entry point is read from cannot come out of it.
            let is_own = is_bootstrapped || run.look_up(BOOTSTRAP, self.namespace, self.name)?.is_some();
            return if is_own { Ok(run.view.own()) } else { Err(self.missing()) };
        };
        let spec = spec(&object);
        let named = |field: &str| Some(typed(&spec["ref"][field])).filter(|name| !name.is_empty());
        let full = |name: String| match name.strip_prefix("refs/heads/") {
            Some(branch) => Reference::Branch(branch.into()),
            None if name.starts_with("refs/tags/") => Reference::Pinned(name),
            None => Reference::Branch(name),
        };
        let reference = (named("commit").map(Reference::Pinned))
            .or_else(|| named("name").map(full))
            .or_else(|| named("semver").map(Reference::Range))
            .or_else(|| named("tag").map(Reference::Pinned))
            .unwrap_or_else(|| Reference::Branch(named("branch").unwrap_or("master".into())));
        if !items(&spec["include"]).is_empty() {
            run.found.notes.insert(format!("what GitRepository {} includes of others is left out", self.name));
        }
        let (url, world) = (text(&spec["url"]), run.view.world);
        let top = if is_bootstrapped && !world.remotes.is_mirrored(url) {
            world.remotes.own(world.session, run.view.revision, &reference)?
        } else {
            run.view.remote(&Wanted::git(url, reference, spec["recurseSubmodules"] == true))?
        };
        if let Some(patterns) = spec["ignore"].as_str() {
            run.view.ignore(&top, patterns);
        }
        Ok(top)
    }
}

/// What the spec of an OCIRepository names.
pub(super) fn artifact(spec: &Value) -> Wanted {
    let [digest, range, tag] = ["digest", "semver", "tag"].map(|field| typed(&spec["ref"][field]));
    let content = match () {
        () if !digest.is_empty() => Content::Artifact { version: format!("@{digest}"), range: String::new() },
        () if !range.is_empty() => Content::Artifact { version: String::new(), range },
        () => Content::Artifact { version: format!(":{}", first([&tag, "latest"])), range },
    };
    Wanted { plain_http: spec["insecure"] == true, ..Wanted::new(text(&spec["url"]), content) }
}

/// The artifact `name` that an ArtifactGenerator puts together.
fn generated(run: &mut Run<'_>, generator: &Object, name: &str) -> Result<Spot> {
    let (spec, mut files) = (spec(generator), Vec::new());
    let artifact = items(&spec["artifacts"]).iter().find(|artifact| artifact["name"] == name);
    let artifact = artifact.ok_or_else(|| unsupported("its source is an artifact that a controller makes"))?;
    for copy in items(&artifact["copy"]) {
        let (alias, pattern) = text(&copy["from"]).trim_start_matches('@').split_once('/').unwrap_or_default();
        let source = items(&spec["sources"]).iter().find(|source| source["alias"] == alias);
        let source = source.map(|source| SourceRef::of(source, trees::namespace(generator)));
        let source = source.filter(|source| source.kind != "ExternalArtifact");
        let top =
            source.ok_or_else(|| invalid(format!("the generator has no source {alias:?} to copy from")))?.files(run)?;
        // What comes before the first pattern is left out of the names, and so is the way to a file or directory.
        let start =
            split(&pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.trim_end_matches('/').len())]).0;
        let is_literal = !pattern.contains(['*', '?', '[', '{']);
        let (from, to) = (top.join(start), text(&copy["to"]).trim_start_matches("@artifact"));
        run.view.touch_below(&if is_literal { top.join(pattern) } else { from.clone() });
        if !matches!(text(&copy["strategy"]), "" | "Overwrite") {
            return Err(unsupported("its source is an artifact whose files are merged or unpacked"));
        }
        let glob = |pattern: &str| {
            let forms =
                [pattern.to_owned(), pattern.replace("**/", ""), format!("{}/**", pattern.trim_end_matches('/'))];
            forms.iter().take(if pattern.contains('*') { 2 } else { 3 }).filter_map(|it| Glob::extended(it)).collect()
        };
        let included: Vec<_> = glob(pattern);
        let excluded: Vec<_> = items(&copy["exclude"]).iter().flat_map(|pattern| glob(text(pattern))).collect();
        for (path, _) in top.snapshot.below(&from.path).filter(|(_, item)| matches!(item, Item::File(_))) {
            let [whole, inner] = [&top, &from].map(|spot| path[spot.path.len()..].trim_start_matches('/'));
            let is_excluded = |glob: &Glob| [whole, inner, split(path).1].iter().any(|path| glob.matches(path));
            if included.iter().any(|glob| glob.matches(whole)) && !excluded.iter().any(is_excluded) {
                let is_renamed = whole == pattern && !to.ends_with('/');
                files.push((join(to, if is_renamed { "" } else { inner }), top.snapshot.read(path)?));
            }
        }
    }
    Ok(Snapshot::of_files(&format!("{name}//"), files).into())
}

/// The cluster that a `kubeConfig` leads to.
pub(super) fn cluster(declaration: &Object) -> String {
    let named = |field| declaration.text(&["spec", "kubeConfig", field, "name"]);
    match first([named("secretRef"), named("configMapRef")]) {
        "" => String::new(),
        name => format!("{}/{name}", trees::namespace(declaration)),
    }
}

/// The patches and the images of a Kustomization, or of a post-renderer.
pub(super) fn changes(spec: &Value) -> Result<Overrides> {
    let of_old = items(&spec["patchesStrategicMerge"]).iter().map(|patch| (patch.to_string(), &Value::Null));
    let of_json = items(&spec["patchesJson6902"]).iter().map(|entry| (entry["patch"].to_string(), &entry["target"]));
    let patches = items(&spec["patches"]).iter().map(|entry| (typed(&entry["patch"]), &entry["target"]));
    let patch = |(patch, target): (String, &Value)| {
        let wrong = |_| invalid("the target of a patch has a field that is not known");
        Ok(Patch { patch, target: Option::deserialize(target).map_err(wrong)? })
    };
    let image = |image: &Value| {
        let [name, new, tag, digest] = ["name", "newName", "newTag", "digest"].map(|field| typed(&image[field]));
        let is_change = !(new.is_empty() && tag.is_empty() && digest.is_empty());
        is_change.then(|| format!("{name}={}:{tag}@{digest}", first([&new, "*"])))
    };
    Ok(Overrides {
        patches: of_old.chain(patches).chain(of_json).map(patch).collect::<Result<_>>()?,
        images: items(&spec["images"]).iter().filter_map(image).collect(),
        ..Overrides::default()
    })
}

/// Sets the `commonMetadata` of `spec`, which reaches no template and no selector.
pub(super) fn add_common_metadata(spec: &Value, objects: &mut [Object]) {
    for section in ["labels", "annotations"].into_iter().filter(|_| !spec["commonMetadata"].is_null()) {
        objects.iter_mut().for_each(|object| put(object, section, pairs(&spec["commonMetadata"][section])));
    }
}
