//! Moves objects into a namespace.

use std::sync::{Arc, LazyLock};

use capstan_yaml::{Node, Tag};

use crate::{
    error::{Errors, Result},
    kinds::{
        field_spec::{FieldSpec, Make},
        gvk::Gvk,
    },
    objects::{resource::Resource, set::Set},
    session::Session,
    tree::edit::{Editor, expect_scalar, mismatch, text_at, untyped},
};

static OWN_NAMESPACE: LazyLock<Arc<FieldSpec>> =
    LazyLock::new(|| FieldSpec::new(Gvk::default(), "metadata/namespace", true));

pub(super) struct Mover<'a> {
    namespace: &'a str,
    specs: &'a [Arc<FieldSpec>],
    /// Whether a namespace that is set stays.
    pub unset_only: bool,
    /// The field and the value that mark the subjects of a binding that move too.
    pub subjects: Option<(&'static str, &'static str)>,
}

impl<'a> Mover<'a> {
    pub(super) fn new(namespace: &'a str, specs: &'a [Arc<FieldSpec>]) -> Self {
        Self { namespace, specs, unset_only: false, subjects: Some(("name", "default")) }
    }

    pub(super) fn apply(&self, set: &mut Set, session: &Session<'_>) -> Result<(), Errors> {
        set.edit_all(session, |resource| {
            // helm was given the namespace, and the chart has the last word.
            if resource.lineage.from_helm {
                return Ok(());
            }
            resource.remember();
            self.move_one(resource, session)
        })?;
        set.check_unique()
    }

    pub(super) fn move_one(&self, resource: &mut Resource, session: &Session<'_>) -> Result {
        let write = |resource: &mut Resource, spec: &FieldSpec, tag| {
            resource
                .write(spec, Make::Scalar(tag), self.namespace.len(), session, |node, editor| self.set(node, editor))
        };
        if !resource.id.cluster_scoped {
            write(resource, &OWN_NAMESPACE, Tag::Unset)?;
        }
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        if is_binding(&resource.id.gvk.kind) {
            Editor::on(&mut resource.node, |node, editor| self.move_subjects(node, editor))
                .map_err(|error| error.during("at subjects"))?;
        }
        for spec in self.specs {
            let applies = match spec.path.as_str() {
                "metadata/namespace" => false,
                "metadata/name" => resource.id.gvk.api_version() == "v1",
                "subjects/namespace" => !is_binding(&spec.gvk.kind),
                _ => true,
            };
            if applies && spec.gvk.selects(&resource.id.gvk) {
                write(resource, spec, Tag::Str)?;
            }
        }
        Ok(())
    }

    fn set(&self, node: &mut Node, editor: &mut Editor) -> Result {
        if self.unset_only && !text_at(node, &[]).is_empty() {
            return Ok(());
        }
        editor.set_scalar(node, Node::string(self.namespace))
    }

    fn move_subjects(&self, binding: &mut Node, editor: &mut Editor) -> Result {
        let (Some((key, value)), Some(subjects)) = (self.subjects, binding.get_mut("subjects")) else { return Ok(()) };
        if !subjects.is_null() && subjects.as_seq().is_none() {
            return Err(mismatch("a list", subjects));
        }
        for subject in subjects.as_seq_mut().into_iter().flatten().filter(|subject| !subject.is_null()) {
            subject.as_map().ok_or_else(|| mismatch("a mapping", subject))?;
            if subject.get(key).map(expect_scalar).transpose()? == Some(value)
                && let Some(namespace) = subject.get_or_insert("namespace", || untyped(""))
            {
                self.set(namespace, editor)?;
            }
        }
        Ok(())
    }
}
