//! Which fields each built-in transformer writes: the defaults, and what `configurations` and `crds` add.

pub(crate) mod crds;
mod defaults;
pub(crate) mod merger;

use std::sync::Arc;

use super::{
    field_spec::{FieldSpec, merge_specs},
    gvk::{Gvk, default_rank},
};
use crate::{error::Result, tree::decode::record};

pub(crate) type Specs = Vec<Arc<FieldSpec>>;

record! {
    #[derive(PartialEq)]
    Config {
        "namePrefix" => prefix: Specs,
        "nameSuffix" => suffix: Specs,
        "namespace" => namespace: Specs,
        "commonLabels" => common_labels: Specs,
        "labels" => labels: Specs,
        "templateLabels" => template_labels: Specs,
        "commonAnnotations" => annotations: Specs,
        "varReference" => vars: Specs,
        "images" => images: Specs,
        "replicas" => replicas: Specs,
        "nameReference" => references: Vec<References>,
    }
    /// The fields that hold the name of an object of one kind.
    #[derive(PartialEq)]
    References { .. => target: Gvk, "fieldSpecs" => referrers: Specs }
}

impl Config {
    fn lists(&mut self) -> [&mut Specs; 10] {
        let Self {
            prefix,
            suffix,
            namespace,
            common_labels,
            labels,
            template_labels,
            annotations,
            vars,
            images,
            replicas,
            ..
        } = self;
        [prefix, suffix, namespace, common_labels, labels, template_labels, annotations, vars, images, replicas]
    }

    pub(crate) fn merge(&mut self, mut more: Self) -> Result {
        self.lists().into_iter().zip(more.lists()).try_for_each(|(specs, more)| merge_specs(specs, more))?;
        for more in more.references {
            match self.references.iter_mut().find(|known| known.target == more.target) {
                Some(known) => merge_specs(&mut known.referrers, &more.referrers)?,
                None => self.references.push(more),
            }
        }
        self.sort();
        Ok(())
    }

    /// The order decides which of two overlapping specs survives the next merge, and which reference is tried first.
    pub(crate) fn sort(&mut self) {
        for specs in self.lists() {
            specs.sort_by_cached_key(|spec| default_rank(&spec.gvk));
        }
        self.references.sort_by_cached_key(|references| default_rank(&references.target));
    }
}
