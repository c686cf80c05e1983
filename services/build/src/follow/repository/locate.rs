//! Which repository a path of a request is in.

use std::{
    env,
    path::{Component, Path, PathBuf},
};

use capstan_api::{Error, Reason, Result};

use super::{git::Git, snapshot::join};
use crate::{
    faults::{from_io, hinted, in_file},
    read::disk::{Disk, Home},
    session::Session,
};

/// A path, cut in two.
pub(crate) struct Located {
    /// The real directory that nothing may lead out of.
    pub top: PathBuf,
    /// The repository that has this top, if there is one.
    pub git: Option<Git>,
    /// The rest of the path, which need not exist.
    pub inside: String,
}

impl Located {
    /// The innermost repository around `path`. Without one, the top is the working directory if that is around it, or
    /// on a server the entry of its root.
    ///
    /// What is in a repository may be a stranger's. So no link in one is followed, and no bare repository in one is used.
    pub fn of(session: &Session, path: &str) -> Result<Self> {
        let (start, rest) = start(session, Path::new(path)).map_err(in_file(path))?;
        let own = session.settings.local;
        let around = start.ancestors().take(if own { usize::MAX } else { 1 }).find_map(|above| Git::at(above, false));
        let (mut git, mut at, mut rest) = (around.or_else(|| Git::at(&start, true)), start.clone(), rest.components());
        while let Some(step) = rest.clone().next() {
            let next = at.join(step);
            let is_real = next.symlink_metadata().is_ok_and(|found| found.is_dir());
            match next.canonicalize() {
                Ok(real) if real.is_dir() && (is_real || (own && git.is_none())) => at = real,
                _ => break,
            }
            git = git.filter(|git| at.starts_with(&git.top));
            git = match git {
                Some(outer) => Git::at(&at, false).or(Some(outer)),
                None => Git::at(&at, true).or_else(|| at.ancestors().filter(|_| own).find_map(|it| Git::at(it, false))),
            };
            rest.next();
        }
        let is_below = at.starts_with(&start) && start.parent().is_some();
        let top = git.as_ref().map_or(if is_below { &start } else { &at }, |git| &git.top).clone();
        let reached = at.strip_prefix(&top).unwrap_or(&at).to_string_lossy();
        Ok(Self { inside: join(&reached, &rest.as_path().to_string_lossy()), top, git })
    }

    /// On a server, files that are in no repository may name any others of its root.
    pub fn widened(self, session: &Session) -> Result<Self> {
        let Some(root) = session.settings.root.as_ref().filter(|_| self.git.is_none()) else { return Ok(self) };
        session.rights.may_read("")?;
        let inside = join(&self.top.strip_prefix(root).unwrap_or(&self.top).to_string_lossy(), &self.inside);
        Ok(Self { top: root.clone(), git: None, inside })
    }

    /// The real directory that the path is, unless a link of a repository is on the way.
    pub fn directory(&self) -> Option<PathBuf> {
        let path = self.top.join(&self.inside);
        path.canonicalize().ok().filter(|real| *real == path && real.is_dir() && real.starts_with(&self.top))
    }
}

/// The real directory that `path` starts from, and the way from there.
fn start<'a>(session: &Session, path: &'a Path) -> Result<(PathBuf, &'a Path)> {
    if session.settings.local {
        let here = env::current_dir().map_err(from_io)?;
        return Ok(match (path.strip_prefix(&here), path.strip_prefix("/")) {
            (Err(_), Ok(rest)) => ("/".into(), rest),
            (rest, _) => (here, rest.unwrap_or(path)),
        });
    }
    let hint = "start it with --root DIR, or give the URL of a repository";
    let root =
        session.settings.root.clone().ok_or_else(|| hinted(Reason::Forbidden, "this server reads no files", hint))?;
    let path = path.strip_prefix(".").unwrap_or(path);
    if !path.components().all(|step| matches!(step, Component::Normal(_))) {
        return Err(Error::new(Reason::Forbidden, "the path leads outside the server's root"));
    }
    // A repository is read as a whole, so the caller needs the right to all of it.
    let first = path.iter().next().filter(|_| Git::at(&root, true).is_none()).map_or(Path::new(""), Path::new);
    let found = Disk::new(session, Home::Root(root.clone())).find(&root, first)?;
    if !found.is_directory {
        return Err(Error::bad_request("on a server, an entry point is in a directory of the root"));
    }
    Ok((found.path, path.strip_prefix(first).unwrap_or(path)))
}
