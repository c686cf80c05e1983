//! Patches: how the three fields that hold them are read, and which objects they go to.

mod json;
pub(crate) mod merge;
mod merge_list;

use std::{borrow::Cow, path::Path, sync::Arc};

use capstan_yaml::Text;

use crate::{
    error::{Error, Errors, Location, Result},
    kinds::schema::hints::Hints,
    load::{
        args::{Allowed, PatchArgs},
        loader::Loader,
        plugin::looks_inline,
    },
    objects::{
        id::Id,
        resource::{Resource, set_identity},
        selector::Selector,
        set::Set,
    },
    parse::{
        files::File,
        manifests::{self, Manifest, inline_errors},
    },
    session::Session,
    tree::edit::{Editor, flatten, move_to_line, text_at, untyped},
};

pub(crate) struct Patch {
    body: Body,
    target: Option<Selector>,
    allowed: Allowed,
    /// Whether it is in one of the two deprecated fields, which differ in small ways.
    old: bool,
    file: Arc<Path>,
}

enum Body {
    Merge(Vec<Manifest>),
    Json(Vec<json::Operation>),
}

/// The text of a patch, in a file or at a line of a kustomization.
enum Source<'a> {
    File(Arc<File>),
    Inline(&'a str, &'a Location),
}

impl<'a> Source<'a> {
    fn new(loader: &Loader<'_>, location: &'a Location, path: &str, inline: &'a str) -> Result<Self> {
        match (path.is_empty(), inline.is_empty()) {
            (false, true) => loader.load(path).map(Self::File),
            (true, false) => Ok(Self::Inline(inline, location)),
            _ => Err(Error::invalid("a patch needs either a path or its text, and not both")),
        }
    }

    fn text(&self) -> Result<Cow<'_, str>> {
        match self {
            Self::File(file) => file.text(),
            Self::Inline(text, _) => Ok(Cow::Borrowed(text)),
        }
    }

    fn file(&self) -> &Arc<Path> {
        match self {
            Self::File(file) => &file.path,
            Self::Inline(_, location) => &location.file,
        }
    }

    fn place(&self, errors: Errors) -> Errors {
        if let Self::Inline(_, location) = self { inline_errors(errors, location) } else { errors }
    }

    fn merges(&self, session: &Session<'_>) -> Result<Body, Errors> {
        let mut patches = manifests::read(&self.text()?, self.file(), &session.options.limits.yaml)
            .map_err(|errors| self.place(errors))?;
        for patch in &mut patches {
            move_to_line(&mut patch.node, 0);
            if let Self::Inline(_, location) = self {
                patch.location.line = location.line;
            }
        }
        Ok(Body::Merge(patches))
    }

    fn operations(&self, session: &Session<'_>) -> Result<Vec<json::Operation>, Errors> {
        json::read(&self.text()?, self.file(), &session.options.limits.yaml).map_err(|error| self.place(error.into()))
    }
}

impl Patch {
    /// An entry of `patches`, of either sort.
    pub(crate) fn new(loader: &Loader<'_>, location: &Location, args: &PatchArgs) -> Result<Self, Errors> {
        let session = loader.session;
        let source = Source::new(loader, location, &args.path, args.patch.trim())?;
        let first = source
            .text()?
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#') && *line != "---")
            .map(|line| line.starts_with(['-', '[']));
        let operations = || source.operations(session).map(Body::Json);
        let body = match first {
            Some(true) => operations().or_else(|errors| source.merges(session).map_err(|_| errors))?,
            _ => source.merges(session).or_else(|errors| operations().map_err(|_| errors))?,
        };
        let body = match (body, &args.target) {
            (Body::Json(operations), _) if operations.is_empty() => Body::Merge(Vec::new()),
            (Body::Json(_), None) => return Err(Error::invalid("a JSON patch needs a target").into()),
            (Body::Merge(patches), Some(_)) if patches.len() > 1 => {
                return Err(Error::invalid("a patch with a target must be one document").into());
            }
            (body, _) => body,
        };
        let target = args.target.as_ref().map(|target| Selector::new(target, session)).transpose()?;
        Ok(Self { body, target, allowed: args.options.clone(), old: false, file: source.file().clone() })
    }

    /// An entry of `patchesStrategicMerge`: a patch's text, or a path.
    pub(crate) fn old_merge(loader: &Loader<'_>, location: &Location, entry: &str) -> Result<Self, Errors> {
        let (body, file) = match Source::Inline(entry, location).merges(loader.session) {
            Err(_) if !looks_inline(entry) => {
                let source = Source::File(loader.load(entry)?);
                (source.merges(loader.session)?, source.file().clone())
            }
            body => (body?, location.file.clone()),
        };
        Ok(Self { body, target: None, allowed: Allowed::default(), old: true, file })
    }

    /// An entry of `patchesJson6902`.
    pub(crate) fn old_json(loader: &Loader<'_>, location: &Location, args: &PatchArgs) -> Result<Self, Errors> {
        let target = args.target.as_ref().filter(|target| !target.id.name.is_empty());
        let target = Selector::new(
            target.ok_or_else(|| Error::invalid("the patch needs a target with a name"))?,
            loader.session,
        )?;
        let source = Source::new(loader, location, &args.path, &args.patch)?;
        let operations = source.operations(loader.session)?;
        if operations.is_empty() {
            return Err(Error::invalid("the patch is empty").into());
        }
        Ok(Self {
            body: Body::Json(operations),
            target: Some(target),
            allowed: Allowed::default(),
            old: true,
            file: source.file().clone(),
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(&self.body, Body::Merge(patches) if patches.is_empty())
    }

    pub(crate) fn apply(&self, set: &mut Set, session: &Session<'_>) -> Result<(), Errors> {
        let mut errors = Errors::default();
        match &self.body {
            Body::Json(operations) => {
                for place in self.target.as_ref().map_or(Ok(Vec::new()), |target| target.select(set))? {
                    errors.keep(set.edit(place, session, |resource| self.apply_json(operations, resource, session)));
                }
            }
            Body::Merge(patches) => {
                for patch in patches {
                    let places = self.target.as_ref().map_or_else(|| None, |target| Some(target.select(set)));
                    let places = places.unwrap_or_else(|| named_target(patch, set, session));
                    for place in errors.keep(places).into_iter().flatten() {
                        let merged = set.edit(place, session, |resource| self.apply_merge(patch, resource, session));
                        errors.keep(merged.map_err(|error| error.at(&patch.location)));
                    }
                }
                if self.target.is_some() && (self.allowed.name || self.allowed.kind) {
                    errors.keep(set.check_unique());
                }
            }
        }
        errors.or(())
    }

    fn apply_json(&self, operations: &[json::Operation], resource: &mut Resource, session: &Session<'_>) -> Result {
        session.checkpoint()?;
        if !self.old {
            resource.remember();
        }
        resource.add_inputs([&self.file]);
        if !resource.lineage.is_empty() {
            resource.annotations_mut();
        }
        json::apply(operations, resource, session)?;
        resource.hints = Hints::default();
        flatten(&mut resource.node, "annotations");
        Ok(())
    }

    fn apply_merge(&self, patch: &Manifest, resource: &mut Resource, session: &Session<'_>) -> Result {
        session.checkpoint()?;
        resource.grow(patch.weight, session)?;
        resource.add_inputs([&self.file]);
        let schema = session.schemas.for_merge();
        let shape = schema.hinted(&resource.node, [&patch.hints, &resource.hints]);
        let mut patch = patch.node.clone();
        let renames = self.allowed.name || self.allowed.kind;
        if self.target.is_some() || self.old {
            // Such a patch is first made to fit its target, which turns its labels and annotations into text.
            flatten(&mut patch, "labels");
            flatten(&mut patch, "annotations");
            let namespace = Text::from(text_at(&patch, &["metadata", "namespace"]));
            set_identity(&mut patch, None, &namespace)?;
            Editor::default().set_field(&mut patch, "apiVersion", untyped(resource.id.gvk.api_version()))?;
        } else if renames {
            flatten(&mut patch, "annotations");
        }
        if renames {
            resource.remember();
        }

        if text_at(&patch, &[merge::DIRECTIVE]) == "replace" {
            // kustomize works out the replacement of a whole object, and then keeps the old one.
            return merge::merge(&mut resource.node.clone(), &patch, schema, shape.as_ref());
        }
        resource.edit_with_annotations(|resource| merge::merge(&mut resource.node, &patch, schema, shape.as_ref()))?;
        if resource.is_deleted() {
            return Ok(());
        }
        let Id { gvk, name, namespace, .. } = &resource.id;
        if !self.allowed.kind {
            Editor::default().set_field(&mut resource.node, "kind", untyped(gvk.kind.clone()))?;
        }
        set_identity(&mut resource.node, (!self.allowed.name).then_some(name), namespace)
    }
}

/// The one object that a patch without a target names.
fn named_target(patch: &Manifest, set: &mut Set, session: &Session<'_>) -> Result<Vec<usize>> {
    let id = Id::of(&patch.node, &session.schemas);
    let places = set.find_id(&id);
    let message = match places[..] {
        [_] => return Ok(places),
        [] => {
            let alike = set.find(Some(&id.name), |other| {
                other.id.gvk.kind == id.gvk.kind && other.aliases().any(|alias| alias.name == id.name)
            });
            let hint =
                alike.first().map_or_else(String::new, |&place| format!(", though there is {}", set.items()[place].id));
            format!("the patch is for {id}, which is not among the resources{hint}")
        }
        _ => format!("the patch is for {id}, and several objects have or had that name"),
    };
    Err(Error::transform(message).at(&patch.location).about(&id))
}
