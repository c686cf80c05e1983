//! What a build gives.

use std::{path::Path, sync::Arc};

use capstan_yaml::Node;

use crate::{
    error::{Location, Warning},
    objects::taint::Taint,
};

/// The result of a build.
#[derive(Debug)]
pub struct Output {
    /// The objects, in kustomize's order. Printed and joined by `---\n`, they are its output.
    pub objects: Vec<Object>,
    /// Deprecated fields and unused vars.
    pub warnings: Vec<Warning>,
    /// The names in the top kustomization's `images` that matched an image.
    pub matched_images: Vec<String>,
}

/// One rendered object.
#[derive(Debug)]
pub struct Object {
    /// Its settled tree.
    pub node: Node,
    /// Where it was written, or the generator that made it.
    pub location: Location,
    /// The name without its hash suffix, if it was given one.
    pub unhashed_name: Option<String>,
    /// The other files whose content went into it: generator inputs, helm values, patches, and the sources of
    /// replacements and vars.
    pub inputs: Vec<Arc<Path>>,
    /// What replacements, vars and patches have put into it from the data of Secrets.
    pub taint: Taint,
}
