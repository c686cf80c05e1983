//! Files and remote sources that a caller supplies, in place of the disk's and the network's.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use capstan_api::Result;
use capstan_helm::Chart;
use capstan_kustomize::{FileKind, GitUrl};
use capstan_template::{Recipe, Str};

use crate::fetch::{repository::ChartRef, tree::Tree};

/// The directory under which a mount's trees are. Nothing there is read from the disk.
pub(crate) const MOUNTED: &str = "/mounted";

/// A chart, and a place for its digest.
pub(crate) type SharedChart = Arc<(Arc<Chart>, OnceLock<String>)>;

/// All that a render asks of the world. Each path is under [`MOUNTED`], and its parent is real.
pub(crate) trait Mount: Sync {
    /// What is at `path`.
    fn probe(&self, path: &Path) -> Result<Option<FileKind>>;

    /// The content of a file.
    fn read(&self, path: &Path) -> Result<Vec<u8>>;

    /// The names in a directory, sorted, each with what it is. A link's target is left empty.
    fn list(&self, directory: &Path) -> Result<Vec<(String, FileKind)>>;

    /// A file that a kustomization names by its URL.
    fn download(&self, url: &str) -> Result<Vec<u8>>;

    /// The files of a git repository.
    fn checkout(&self, repository: &GitUrl) -> Result<Tree>;

    /// A tree, and the directory in it that has the chart under its name.
    fn pull(&self, wanted: &ChartRef<'_>) -> Result<(Tree, PathBuf)>;

    /// The chart in `directory`, which `load` reads unless that has been done.
    fn chart(&self, directory: &Path, load: &dyn Fn() -> Result<SharedChart>) -> Result<SharedChart>;

    /// What stands in for a generated value, if it is not to be a real one.
    fn stand_in(&self, recipe: &Recipe) -> Option<capstan_template::Result<Str>>;

    /// Hears that a chart has called `lookup`.
    fn note_lookup(&self);
}

/// Where the tree with this number is mounted.
pub(crate) fn mount_point(number: usize) -> PathBuf {
    format!("{MOUNTED}/{number}").into()
}
