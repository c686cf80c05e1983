//! The targets of patches and replacements.

use capstan_yaml::Text;

use super::{
    index::{Clue, Facet},
    resource::Resource,
    set::Set,
};
use crate::{
    error::{Error, Result},
    kinds::gvk::Gvk,
    session::Session,
    syntax::{
        label_selector::{LabelSelector, SelectorError},
        pattern::Pattern,
    },
    tree::{decode::record, edit::text_of},
};

record! {
    IdArgs { .. => gvk: Gvk, "name" => name: Text, "namespace" => namespace: Text }
    SelectorArgs { .. => id: IdArgs, "labelSelector" => labels: Text, "annotationSelector" => annotations: Text }
}

impl IdArgs {
    fn parts(&self) -> [(&str, &Text); 5] {
        let Self { gvk: Gvk { group, version, kind }, name, namespace } = self;
        [("group", group), ("version", version), ("kind", kind), ("name", name), ("namespace", namespace)]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.parts().iter().all(|(_, value)| value.is_empty())
    }

    /// The parts that are set, for a message.
    pub(crate) fn describe(&self) -> String {
        let parts = self.parts().into_iter().filter(|(_, value)| !value.is_empty());
        format!("{{{}}}", parts.map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", "))
    }
}

pub(crate) struct Selector {
    group: Pattern,
    version: Pattern,
    pub kind: Pattern,
    pub name: Pattern,
    pub namespace: Pattern,
    /// A malformed one is an error only once an object gets that far.
    metadata: [(&'static str, Result<LabelSelector, SelectorError>); 2],
}

impl Selector {
    pub(crate) fn new(args: &SelectorArgs, session: &Session<'_>) -> Result<Self> {
        let [group, version, kind, name, namespace] = args.id.parts().map(|(_, value)| session.patterns.whole(value));
        let metadata = [("labels", args.labels.parse()), ("annotations", args.annotations.parse())];
        Ok(Self { group: group?, version: version?, kind: kind?, name: name?, namespace: namespace?, metadata })
    }

    pub(crate) fn matches_api(&self, gvk: &Gvk) -> bool {
        self.group.matches(&gvk.group) && self.version.matches(&gvk.version)
    }

    pub(crate) fn matches_metadata(&self, resource: &Resource) -> Result<bool> {
        for (field, selector) in &self.metadata {
            let selector = selector.as_ref().map_err(|error| Error::invalid(error.to_string()))?;
            if !selector.matches(|key| resource.node.at(&["metadata", field, key]).map(text_of)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The places of the objects that pass `test`, which passes none whose names or metadata this selector rules out.
    pub(crate) fn find(&self, set: &mut Set, test: impl FnMut(&Resource) -> bool) -> Vec<usize> {
        set.search(self.name.literal(), || self.clues(), test)
    }

    fn clues(&self) -> Vec<Clue> {
        let mut clues = Vec::new();
        for (field, selector) in &self.metadata {
            // A malformed selector must meet the objects that it would meet without an index.
            let Ok(selector) = selector else { return Vec::new() };
            clues.extend(selector.required().map(|(key, values)| Clue::entry(field, key, values)));
        }
        for (facet, pattern) in
            [(Facet::Name, &self.name), (Facet::Namespace, &self.namespace), (Facet::Kind, &self.kind)]
        {
            clues.extend(pattern.required().iter().flat_map(|texts| Clue::containing(facet, texts)));
        }
        clues
    }

    /// The places of a patch's targets. The name and the namespace may each be the first or the present one.
    pub(crate) fn select(&self, set: &mut Set) -> Result<Vec<usize>> {
        let mut failure = None;
        let places = self.find(set, |resource| {
            let (first, now) = (resource.original(), resource.id.alias());
            self.kind.matches(now.kind)
                && self.matches_api(&resource.id.gvk)
                && (self.name.matches(now.name) || self.name.matches(first.name))
                && (self.namespace.matches(now.scope) || self.namespace.matches(first.scope))
                && self.matches_metadata(resource).map_err(|error| failure = Some(error)) == Ok(true)
        });
        failure.map_or(Ok(places), Err)
    }
}
