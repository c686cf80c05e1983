//! Cuts what templates have printed into documents, and puts those in Helm's order.

use std::{
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use bstr::ByteSlice;
use capstan_template::Str;
use capstan_threads::Threads;
use capstan_yaml::{Dialect, Limits, Node, decode, parse};

use crate::{
    Error, Result,
    fields::{self, Fields},
};

/// Other kinds come after these, by name.
const ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration \
    ValidatingWebhookConfiguration";

/// A hook for any other event is left out.
const EVENTS: &str = "pre-install post-install pre-delete post-delete pre-upgrade post-upgrade pre-rollback post-rollback test test-success";

/// Less than this is parsed sooner than threads start.
const WORTH_THREADS_BYTES: usize = 256 << 10;
/// Parsing never blocks, so all renders share them.
static THREADS: LazyLock<Threads> = LazyLock::new(|| Threads::after(Duration::ZERO));

/// What a chart's templates have made.
#[derive(Default)]
pub struct Rendered {
    /// The documents that are not hooks.
    pub manifests: Vec<Document>,
    /// The others.
    pub hooks: Vec<Document>,
    /// What the top chart's `NOTES.txt` says.
    pub notes: String,
}

/// One document, which may be no more than a comment.
pub struct Document {
    /// The file that it comes from, such as `web/charts/database/templates/service.yaml`.
    pub source: String,
    /// As it was printed.
    pub text: Str,
    /// Whether it is a hook that tests the release.
    pub is_test: bool,
    /// Whether it is a hook that runs when the release is deleted.
    pub is_for_delete: bool,
    /// Whether it is a hook for nothing else.
    pub is_only_test: bool,
    kind: String,
    trees: Arc<OnceLock<Vec<Node>>>,
}

impl Document {
    /// `trees` is filled in when it is first needed.
    pub(super) fn new(source: String, text: Str, trees: Arc<OnceLock<Vec<Node>>>) -> Self {
        Self { source, text, trees, is_test: false, is_for_delete: false, is_only_test: false, kind: String::new() }
    }

    /// As kubectl would read it: one tree or none, or any number for a file in `crds/`.
    pub fn trees(&self) -> Result<&[Node]> {
        if let Some(known) = self.trees.get() {
            return Ok(known);
        }
        let parsed = decode(&self.text).and_then(|text| parse(&text, Dialect::Kubectl, &Limits::default()));
        let parsed = parsed.map_err(|error| Error::from(error).within(&self.source))?;
        Ok(self.trees.get_or_init(|| parsed))
    }

    /// The document, and the events for which it is a hook if it is one.
    fn parse(source: &str, text: &[u8], keeps_tree: bool) -> Result<(Self, Option<String>)> {
        let tree = fields::parse(text)?;
        let top = Fields::of(&tree, "a manifest")?;
        let metadata = top.inner("metadata")?;
        top.text("apiVersion").and(metadata.text("name"))?;
        let hook = metadata.pairs("annotations")?.into_iter().flatten().find(|(key, _)| key == "helm.sh/hook");
        let kind = top.text("kind")?;
        let trees = Vec::from_iter(Some(tree).filter(|tree| !tree.is_null()));
        let trees = Arc::new(if keeps_tree { trees.into() } else { OnceLock::new() });
        let document = Self { kind, ..Self::new(source.into(), text.into(), trees) };
        Ok((document, hook.map(|(_, events)| events.to_lowercase())))
    }

    /// Helm passes over a hook with an event that it does not know.
    fn into_hook(self, events: &str) -> Option<Self> {
        let events = || events.split(',').map(str::trim);
        events().all(|event| EVENTS.split(' ').any(|known| known == event)).then(|| Self {
            is_test: events().any(|event| event.starts_with("test")),
            is_only_test: events().all(|event| event.starts_with("test")),
            is_for_delete: events().any(|event| event.ends_with("delete")),
            ..self
        })
    }
}

impl Rendered {
    /// What `helm template` prints, with `definitions` first.
    pub fn print(&self, definitions: &[Document]) -> Vec<u8> {
        let all = || definitions.iter().chain(&self.manifests).chain(&self.hooks);
        let mut out = Vec::with_capacity(
            all().map(|document| document.source.len() + document.text.len() + 16).sum::<usize>() + 1,
        );
        let write = |out: &mut Vec<u8>, document: &Document| {
            let parts: [&[u8]; 5] = [b"---\n# Source: ", document.source.as_bytes(), b"\n", &document.text, b"\n"];
            parts.iter().for_each(|part| out.extend_from_slice(part));
        };
        definitions.iter().chain(&self.manifests).for_each(|document| write(&mut out, document));
        out.truncate(out.trim_end().len());
        out.push(b'\n');
        self.hooks.iter().for_each(|document| write(&mut out, document));
        out
    }

    /// Takes the output of each file.
    pub(super) fn sort(mut outputs: Vec<(String, Str)>, notes: &str, keeps_trees: bool) -> Result<Self> {
        outputs.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let notes = outputs.iter().find(|(source, _)| source == notes);
        let mut rendered =
            Self { notes: notes.map(|(_, text)| text.lossy().into()).unwrap_or_default(), ..Self::default() };
        let manifests = outputs.iter().filter(|(source, _)| !source.ends_with("NOTES.txt"));
        let texts: Vec<_> =
            manifests.flat_map(|(source, output)| split(output).map(move |text| (source, output, text))).collect();
        let parse = |&(source, output, text): &(&String, &Str, &[u8])| {
            Document::parse(source, text, keeps_trees).map_err(|error| in_output(error, source, output, text))
        };
        let is_large = texts.iter().map(|(.., text)| text.len()).sum::<usize>() > WORTH_THREADS_BYTES;
        let parsed: Vec<_> =
            if is_large { THREADS.map_uneven(&texts, parse) } else { texts.iter().map(parse).collect() };
        for parsed in parsed {
            match parsed? {
                (document, None) => rendered.manifests.push(document),
                (document, Some(events)) => rendered.hooks.extend(document.into_hook(&events)),
            }
        }
        for documents in [&mut rendered.manifests, &mut rendered.hooks] {
            let rank = |kind: &str| ORDER.split(' ').position(|known| known == kind).unwrap_or(usize::MAX);
            documents.sort_by_cached_key(|document| (rank(&document.kind), document.kind.clone()));
        }
        Ok(rendered)
    }
}

/// The line of an error in a document is one of the template's output, not of the template.
fn in_output(mut error: Error, source: &str, output: &[u8], document: &[u8]) -> Error {
    let start = document.as_ptr().addr() - output.as_ptr().addr();
    let line = std::mem::take(&mut error.place.line) as usize + output[..start].find_iter("\n").count();
    error.message = format!("line {line} of what the template prints: {}", error.message);
    error.within(source)
}

/// Any line that starts with `---` ends a document, and takes the white space on both its sides along.
fn split(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let output = output.trim_start();
    let mut rest = Some(output.strip_prefix(b"---").map_or(output, <[u8]>::trim_ascii_start));
    let pieces = std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some((before, after)) = text.split_once_str("\n---") else { return Some(text) };
        rest = Some(after.trim_ascii_start());
        Some(before.trim_ascii_end())
    });
    pieces.map(ByteSlice::trim_start).filter(|piece| !piece.is_empty())
}
