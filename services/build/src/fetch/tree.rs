//! A directory of files that were fetched, or that came with the request.

use std::{
    env, fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use tempfile::TempDir;

/// A directory that nothing leads out of.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    /// Its real path.
    pub top: PathBuf,
    /// Stands before the paths of its files in errors.
    pub label: String,
    /// What was fetched, as Flux writes it.
    pub revision: String,
    /// Whether it was packed, so that what its maker meant to leave out is gone already.
    pub is_artifact: bool,
    /// Removes the directory when the last build that uses it is over.
    pub _scratch: Option<Arc<TempDir>>,
}

impl Tree {
    /// The tree at a real path.
    pub fn lasting(top: PathBuf) -> Self {
        Self { top, label: String::new(), revision: String::new(), is_artifact: false, _scratch: None }
    }

    /// An empty tree that lasts for this build.
    pub fn temporary() -> io::Result<Self> {
        Self::temporary_in(&env::temp_dir())
    }

    pub fn temporary_in(parent: &Path) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("capstan-").permissions(private).tempdir_in(parent)?;
        let top = scratch.path().canonicalize()?.join("tree");
        fs::create_dir(&top)?;
        Ok(Self { _scratch: Some(scratch.into()), ..Self::lasting(top) })
    }
}
