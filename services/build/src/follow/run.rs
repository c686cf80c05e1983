//! The render of one owner: the ordinary build, on the files and the objects of a revision.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use capstan_api::{
    Error, Fault, Reason, Result,
    build::v1::{Overrides, Source, Values, ValuesObject, VariableSource, values::From},
};
use capstan_object::redact;
use capstan_yaml::Node;

use super::{
    index::{Key, Known, Lookup, MAKER},
    repository::snapshot::{Snapshot, Spot},
    stand_in,
    survey::may_declare,
    trees::{self, first, scalars},
    view::View,
};
use crate::{
    chart::values::leaves_of,
    decrypt::Vault,
    faults::{from_yaml, in_file},
    fetch::Fetcher,
    mask::secrets::Secrets,
    object::Object,
    read::{
        Reader,
        disk::{Disk, Home},
    },
    render::{narrow::Narrowing, post, render, variables::Variables},
};

/// The name under which the secret values that an owner has been given are noted.
const GIVEN: &str = "<given>";

/// What a ConfigMap or Secret holds, as text. `None` if only the cluster has it.
type Data = Option<BTreeMap<String, String>>;

/// What a render has to say beside its objects.
#[derive(Default)]
pub(super) struct Findings {
    pub faults: Vec<Fault>,
    pub notes: BTreeSet<String>,
    pub lookups: Vec<Lookup>,
    /// The namespaces in which a ConfigMap or Secret was not found.
    pub lacking: Vec<String>,
    /// Declarations that are no objects: the sets of a project.
    pub declares: Vec<Arc<Object>>,
    /// Fingerprints of the values that are encrypted as a whole.
    pub sealed: String,
    /// For a release whose chart has changed and has kept its version: the objects with the chart as it was.
    pub with_old_chart: Option<Vec<Object>>,
    pub release: String,
}

pub(super) struct Run<'a> {
    pub view: View<'a>,
    pub declaration: &'a Object,
    /// For the head, the same declaration in the base.
    pub earlier: Option<&'a Object>,
    /// The cluster that the declaration is in.
    home: &'a str,
    known: Known<'a>,
    pub secrets: Secrets,
    pub found: Findings,
}

impl<'a> Run<'a> {
    pub fn new(
        view: View<'a>,
        declaration: &'a Object,
        earlier: Option<&'a Object>,
        home: &'a str,
        known: Known<'a>,
    ) -> Self {
        let (secrets, mut given) = (Secrets::default(), Vec::new());
        if !declaration.sensitive.is_empty() {
            scalars(&declaration.node, &mut |pointer, text| {
                let steps = || pointer.split('/');
                let covers = |field: &String| {
                    field.split('/').count() <= steps().count()
                        && field.split('/').zip(steps()).all(|(a, b)| a == b || a == "*")
                };
                given.extend(declaration.sensitive.iter().any(covers).then(|| text.to_owned()));
            });
            secrets.add_file(GIVEN, &[], given);
        }
        Self { view, declaration, earlier, home, known, secrets, found: Findings::default() }
    }

    /// The namespace of the declaration.
    pub fn namespace(&self) -> &'a str {
        trees::namespace(self.declaration)
    }

    /// Keeps the faults of `result`, for a render that goes on with what it has.
    pub fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.found.faults.extend(error.into_faults())).ok()
    }

    /// Masks the fields that hold a secret value which the owner was given.
    pub fn mask(&self, objects: &mut [Object]) {
        if self.secrets.is_decrypted(GIVEN) {
            objects.iter_mut().for_each(|object| self.secrets.mark(object, [GIVEN]));
        }
    }

    /// An object of the tree. It fails if the base has it and the head has not.
    pub fn look_up(&mut self, kind: &str, namespace: &str, name: &str) -> Result<Option<Arc<Object>>> {
        let key = Key::new(self.home, kind, namespace, name);
        let found = self.known.get(&key).cloned();
        let is_gone = found.is_none() && self.known.base.is_some_and(|base| base.get(&key).is_some());
        self.found.lookups.push((key, found.clone()));
        if is_gone {
            let message =
                format!("it names {kind} {namespace}/{name}, which the base has and the head does not render");
            return Err(Error::new(Reason::NotFound, message));
        }
        Ok(found)
    }

    /// A ConfigMap or Secret of the tree. The fault is `NotFound` if it is `optional` and nothing makes it.
    fn data(&mut self, kind: &str, namespace: &str, name: &str, optional: bool) -> Result<Data> {
        let namespace = first([namespace, self.namespace()]);
        let found = self.look_up(kind, namespace, name);
        let Ok(Some(object)) = found else {
            let is_made = kind == "Secret" && matches!(self.look_up(MAKER, namespace, name), Ok(Some(_)));
            if !is_made {
                self.found.lacking.push(namespace.into());
                found?;
            }
            if optional && !is_made {
                return Err(Error::new(Reason::NotFound, "it is not in the tree"));
            }
            let why = if is_made { "is made in the cluster" } else { "is not in the tree" };
            self.found.notes.insert(format!("{kind} {namespace}/{name} {why}, so its values are not known"));
            return Ok(None);
        };
        let entries = |field| object.node.get(field).and_then(Node::as_map).unwrap_or_default().iter();
        let texts =
            |field| entries(field).map(|entry| (entry.key.to_string(), entry.value.as_text().unwrap_or_default()));
        let decoded = |text: &str| redact::decode(text).filter(|_| object.is_secret());
        let data = texts("data").map(|(key, text)| {
            (key, decoded(text).map_or_else(|| text.to_owned(), |bytes| String::from_utf8_lossy(&bytes).into()))
        });
        let data: BTreeMap<_, _> = data.chain(texts("stringData").map(|(key, text)| (key, text.into()))).collect();
        // A ConfigMap may have been given a Secret's value.
        if !object.is_secret() && !object.sensitive.is_empty() {
            let is_marked = |key: &str| object.sensitive.contains(&format!("/data/{key}"));
            let marked = data.iter().filter(|(key, _)| is_marked(key)).flat_map(|(_, text)| leaves_of(text, true));
            self.secrets.add_file(GIVEN, &[], marked.collect());
        }
        Ok(Some(data))
    }

    /// Reads with the files of `top`.
    pub fn reading<T>(
        &self,
        top: &Spot,
        (source, namespace): (&Source, &str),
        read: impl FnOnce(&Reader<'_>) -> Result<T>,
    ) -> Result<T> {
        let shared = self.view.world.session;
        let (mut session, none) = (shared.sibling(shared.settings.clone()), Source::default());
        session.charts.namespace = namespace.into();
        let (fetcher, vault) = (Fetcher::new(&session, &none)?, Vault::new(&session, None, &self.secrets));
        let tree = self.view.mount(&Spot { snapshot: top.snapshot.clone(), path: String::new() });
        let disk = Disk::new(&session, Home::Tree(tree)).through(&self.view);
        read(&Reader::new(&session, source, disk, &fetcher, &vault))
    }

    /// The content of a file. `None` if there is none.
    pub fn file(&self, file: &Spot) -> Result<Option<Vec<u8>>> {
        let read = self.reading(file, (&Source::default(), ""), |Reader { disk, .. }| {
            disk.find(disk.base(), Path::new(&file.path)).and_then(|found| match found.is_directory {
                true => Ok(Vec::new()),
                false => disk.read(&found.path),
            })
        });
        match read {
            Err(error) if error.reason() == Reason::NotFound => Ok(None),
            read => read.map(Some).map_err(in_file(&file.name())),
        }
    }

    /// The text of a file that must exist.
    pub fn text(&self, file: &Spot) -> Result<String> {
        let name = file.name();
        let bytes = self.file(file)?.ok_or_else(|| in_file(&name)(Error::new(Reason::NotFound, "no such file")))?;
        Ok(capstan_yaml::decode(&bytes).map_err(from_yaml(&name))?.into())
    }

    /// Values for a chart, with stand-ins for those that are encrypted.
    pub fn values(&self, name: &str, text: String) -> Values {
        self.view.facts.may_declare.fetch_or(may_declare(text.as_bytes()), Relaxed);
        let text = stand_in::in_values(&text).unwrap_or(text);
        Values { from: Some(From::Text(text)), name: name.into(), ..Values::default() }
    }

    /// The values in a ConfigMap or Secret. With a `target`, the key holds that one value, which `assign` sets.
    pub fn values_from(
        &mut self,
        ValuesObject { kind, namespace, name, key, optional }: &ValuesObject,
        target: &str,
        assign: impl FnOnce(String) -> Values,
    ) -> Result<Option<Values>> {
        let key = first([key, "values.yaml"]);
        let text = match self.data(kind, namespace, name, *optional) {
            Err(error) if *optional && error.reason() == Reason::NotFound => return Ok(None),
            Ok(None) if !target.is_empty() => return Ok(Some(assign(stand_in::unknown(key)))),
            // Without the values that a ConfigMap has for it, a chart says little about its release.
            Ok(None) if kind != "Secret" => {
                return Err(Error::new(Reason::NotFound, format!("it names {kind} {name}, which is not in the tree")));
            }
            data => match data?.map(|mut data| data.remove(key)) {
                Some(Some(text)) => text,
                Some(None) if !optional => {
                    return Err(Error::new(Reason::NotFound, format!("{kind} {name} has no key {key:?}")));
                }
                _ => return Ok(None),
            },
        };
        let is_whole = stand_in::is_ciphertext(&text);
        if is_whole && target.is_empty() {
            self.found.sealed += &stand_in::fingerprint(&text);
            self.found.notes.insert(format!("{kind} {name} is encrypted as a whole, so its values are not known"));
            return Ok(None);
        } else if is_whole {
            return Ok(Some(assign(stand_in::encrypted(key, &text))));
        } else if kind == "Secret" && stand_in::in_values(&text).is_none() {
            self.secrets.add_file(GIVEN, &[], leaves_of(&text, target.is_empty()));
        }
        Ok(Some(if target.is_empty() { self.values(&format!("{kind} {name}:{key}"), text) } else { assign(text) }))
    }

    /// Builds `source`, whose variables and values come from the tree, at `spot`. Objects that name no namespace are put
    /// into `namespace`. With `always`, even a source that has no variables is substituted.
    pub fn build(&mut self, spot: &Spot, source: Source, namespace: &str, always: bool) -> Result<Vec<Object>> {
        let components = source.overrides.iter().flat_map(|overrides| &overrides.components);
        let reach: Vec<_> = components.map(|component| spot.join(component)).collect();
        // A render that has stopped has not read all that it depends on.
        self.build_at(spot, source, namespace, always)
            .inspect_err(|_| reach.iter().chain([spot]).for_each(|spot| self.view.watch(spot)))
    }

    fn build_at(&mut self, spot: &Spot, mut source: Source, namespace: &str, always: bool) -> Result<Vec<Object>> {
        let (mut variables, mut is_open) = (Vec::new(), false);
        for VariableSource { kind, namespace, name, optional } in &source.variables_from {
            let data = match self.data(kind, namespace, name, *optional) {
                Err(error) if *optional && error.reason() == Reason::NotFound => continue,
                data => data?,
            };
            is_open |= data.is_none();
            // An encrypted file of variables has SOPS's own among them.
            let data = data.into_iter().flatten().filter(|(name, _)| !name.starts_with("sops_"));
            variables.extend(data.map(|(name, value)| match stand_in::is_ciphertext(&value) {
                true => (name.clone(), stand_in::encrypted(&name, &value), false),
                false => (name, value, kind == "Secret"),
            }));
        }
        variables.extend(source.variables.iter().map(|(name, value)| (name.clone(), value.clone(), false)));
        let entry = self.view.world.entry;
        if source.helm_kube_version.is_empty() {
            source.helm_kube_version.clone_from(&entry.helm_kube_version);
        }
        source.helm_api_versions.extend(entry.helm_api_versions.iter().cloned());
        let mut objects = self.reading(spot, (&source, namespace), |reader| {
            let mut objects = render(reader, Path::new(&spot.path))?.objects;
            let unknown = if is_open { without_default(&objects) } else { BTreeSet::new() };
            if always || is_open || !variables.is_empty() {
                let unknown = unknown.into_iter().map(|name| (name.clone(), stand_in::unknown(&name), false));
                let variables = Variables::new(unknown.chain(variables), source.lenient_variables, &self.secrets)?;
                variables.substitute(reader.session, &self.secrets, &mut objects)?;
            }
            Ok(objects)
        })?;
        place(&mut objects, namespace).map(|()| objects)
    }

    /// The objects after kustomize has made `changes` to them.
    pub fn patch(&self, objects: Vec<Object>, changes: &Overrides) -> Result<Vec<Object>> {
        let source = Source { flux: true, ..Source::default() };
        let patch = |reader: &Reader<'_>| post::apply(reader, reader.disk.base(), objects, changes);
        Ok(self.reading(&Snapshot::new([]).into(), (&source, ""), patch)?.objects)
    }
}

/// Puts the objects that name no namespace into `namespace`, unless that is empty.
pub(super) fn place(objects: &mut Vec<Object>, namespace: &str) -> Result<()> {
    if namespace.is_empty() {
        return Ok(());
    }
    objects.iter_mut().for_each(|object| object.free_namespace = true);
    Narrowing::new(namespace, "")?.apply(objects)
}

/// The variables that the objects use with no default.
fn without_default(objects: &[Object]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for object in objects {
        scalars(&object.node, &mut |_, text| {
            for after in text.split("${").skip(1) {
                let (name, rest) =
                    after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(0));
                let has_default = ["=", ":=", ":-"].iter().any(|sign| rest.starts_with(sign));
                let is_name = name.starts_with(|c: char| !c.is_ascii_digit());
                names.extend((is_name && !has_default).then(|| name.to_owned()));
            }
        });
    }
    names
}

/// The fault for what only a cluster, or another program, can render.
pub(super) fn unsupported(message: impl Into<String>) -> Error {
    Error::new(Reason::Unsupported, message)
}
