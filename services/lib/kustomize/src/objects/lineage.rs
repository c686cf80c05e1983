//! What the build has done to an object, so that patches and references can still find it.
//!
//! kustomize keeps this in annotations that it removes at the end. Here it is beside the tree, but those annotations are
//! honoured in the input, and a replacement can read them.

use capstan_yaml::{Node, Text};

use crate::tree::edit::text_of;

const INTERNAL: &str = "internal.config.kubernetes.io/";
const ID_PARTS: [&str; 3] = ["previousKinds", "previousNamespaces", "previousNames"];
#[rustfmt::skip]
const OTHERS: &[&str] = &[
    "prefixes", "suffixes", "allowNameChange", "allowKindChange", "refBy", "generatorBehavior", "needsHashSuffix",
    "helm-generated", "path", "index", "seqindent", "id", "annotations-migration-resource-id",
];

#[derive(Clone, Default)]
pub(crate) struct Lineage {
    /// Kind, scope and name before each step that could change them, oldest first.
    pub ids: Vec<[Text; 3]>,
    /// Innermost first.
    pub prefixes: Vec<Text>,
    pub suffixes: Vec<Text>,
    pub generated: bool,
    pub needs_hash: bool,
    pub from_helm: bool,
}

/// Whether an annotation is one that kustomize keeps for itself.
pub(crate) fn is_internal(key: &str) -> bool {
    matches!(key, "config.kubernetes.io/path" | "config.kubernetes.io/index" | "config.k8s.io/id")
        || key.strip_prefix(INTERNAL).is_some_and(|name| ID_PARTS.contains(&name) || OTHERS.contains(&name))
}

impl Lineage {
    /// The lineage that an object's annotations claim.
    pub(crate) fn of(object: &Node) -> Self {
        let annotations = object.at(&["metadata", "annotations"]).and_then(Node::as_map).unwrap_or_default();
        let list = |name: &str| {
            let found = annotations.iter().find(|entry| entry.key.strip_prefix(INTERNAL) == Some(name));
            found.into_iter().flat_map(|entry| text_of(&entry.value).split(',')).map(Text::from)
        };
        let [kinds, scopes, names] = ID_PARTS.map(list);
        Self {
            ids: kinds.zip(scopes).zip(names).map(|((kind, scope), name)| [kind, scope, name]).collect(),
            prefixes: list("prefixes").collect(),
            suffixes: list("suffixes").collect(),
            generated: false,
            needs_hash: list("needsHashSuffix").eq(["enabled"]),
            from_helm: list("helm-generated").eq(["true"]),
        }
    }

    /// Whether kustomize would have none of its annotations on the object.
    pub(crate) fn is_empty(&self) -> bool {
        self.ids.is_empty() && !self.generated && !self.from_helm
    }

    /// What kustomize would have in the annotation `key`, if that lists names or affixes.
    pub(crate) fn annotation(&self, key: &str) -> Option<Node> {
        let values: Vec<&str> = match key.strip_prefix(INTERNAL)? {
            "prefixes" => self.prefixes.iter().map(Text::as_str).collect(),
            "suffixes" => self.suffixes.iter().map(Text::as_str).collect(),
            name => {
                let part = ID_PARTS.iter().position(|known| *known == name)?;
                self.ids.iter().map(|id| id[part].as_str()).collect()
            }
        };
        (!values.is_empty()).then(|| Node::string(values.join(",")))
    }
}
