//! A git repository of this machine. Nothing here writes to it, not even to its index.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::Duration,
};

use capstan_api::{Error, Reason, Result};

use super::{
    blobs::Blobs,
    snapshot::{Body, Item, Snapshot, is_yaml},
};
use crate::{faults::hinted, fetch::git::REPOSITORY_VARIABLES, program, session::Session};

const PATIENCE: Duration = Duration::from_secs(300);

/// The default branch is the first of these that there is.
const DEFAULT_BRANCHES: [&str; 6] = [
    "refs/remotes/upstream/HEAD",
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];

const DEEPEN: &str = "fetch more of it with `git fetch --unshallow`, or in a pipeline with a greater fetch depth";

pub(crate) struct Git {
    /// The top of the work tree, or the directory of a bare repository.
    pub top: PathBuf,
    pub is_bare: bool,
    blobs: Arc<Blobs>,
}

fn command(top: &Path) -> Command {
    let mut command = Command::new("git");
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command.current_dir(top).env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
    command.env("GIT_CEILING_DIRECTORIES", top.parent().unwrap_or(top)).args(["-c", "core.fsmonitor=false"]);
    command
}

fn item(mode: &str, id: &str, body: Body) -> Option<Item> {
    match mode {
        "000000" | "040000" => None,
        "120000" => Some(Item::Link(body)),
        "160000" => Some(Item::Submodule(id.into())),
        _ => Some(Item::File(body)),
    }
}

impl Git {
    /// The repository whose top is `directory`, if it is one.
    pub fn at(directory: &Path, may_be_bare: bool) -> Option<Self> {
        let has = |name| directory.join(name).exists();
        let is_bare = !has(".git");
        (!is_bare || (may_be_bare && ["HEAD", "objects", "refs"].into_iter().all(has))).then(|| Self {
            top: directory.into(),
            is_bare,
            blobs: Blobs::new(command(directory)).into(),
        })
    }

    async fn run(&self, session: &Session, arguments: &[&str]) -> Result<String> {
        let mut command = command(&self.top);
        command.args(arguments);
        let output = program::run(session, command.into(), &[], PATIENCE, Reason::InvalidRequest).await?;
        Ok(String::from_utf8(output).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }

    /// For a command whose exit status 1 says that there is nothing.
    async fn ask(&self, session: &Session, arguments: &[&str]) -> Result<Option<String>> {
        match self.run(session, arguments).await {
            Err(error) if error.to_string().contains("(exit status: 1)") => Ok(None),
            output => Ok(Some(output?.trim().into())),
        }
    }

    /// The URLs of its remotes.
    pub async fn urls(&self, session: &Session) -> Result<Vec<String>> {
        let lines = self.ask(session, &["config", "--get-regexp", r"^remote\..*\.url$"]).await?.unwrap_or_default();
        Ok(lines.lines().filter_map(|line| Some(line.split_once(' ')?.1.into())).collect())
    }

    pub async fn tags(&self, session: &Session) -> Result<Vec<String>> {
        let names = self.run(session, &["for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags"]).await?;
        Ok(names.lines().map(String::from).collect())
    }

    /// The commit that `name` means.
    pub async fn find(&self, session: &Session, name: &str) -> Result<Option<String>> {
        if name.starts_with('-') || name.contains(char::is_control) {
            return Ok(None);
        }
        self.ask(session, &["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).await
    }

    /// Likewise, for the `role` of a diff. It fails if there is none.
    pub async fn commit(&self, session: &Session, role: &str, name: &str) -> Result<String> {
        match self.find(session, name).await? {
            Some(commit) => Ok(commit),
            None => Err(self.lacks(session, format!("the {role} {name:?}"), "give a branch, a tag or a commit").await),
        }
    }

    /// The last commit that `head` shares with the default branch.
    pub async fn merge_base(&self, session: &Session, head: &str) -> Result<String> {
        let hint = "name the base with --base";
        let known =
            self.run(session, &[&["for-each-ref", "--format=%(refname)"], &DEFAULT_BRANCHES[..]].concat()).await?;
        let Some(branch) = DEFAULT_BRANCHES.into_iter().find(|name| known.lines().any(|line| line == *name)) else {
            return Err(self.lacks(session, "a default branch".into(), hint).await);
        };
        let head = self.commit(session, "head", head).await?;
        match self.ask(session, &["merge-base", branch, &head]).await? {
            Some(commit) => Ok(commit),
            None => Err(self.lacks(session, format!("a merge base with {branch}"), hint).await),
        }
    }

    async fn lacks(&self, session: &Session, what: String, hint: &str) -> Error {
        match self.ask(session, &["rev-parse", "--is-shallow-repository"]).await {
            Ok(Some(answer)) if answer == "true" => {
                hinted(Reason::NotFound, format!("this is a shallow clone, and it lacks {what}"), DEEPEN)
            }
            _ => hinted(Reason::NotFound, format!("the repository lacks {what}"), hint),
        }
    }

    /// The files of a commit.
    pub async fn snapshot(&self, session: &Session, commit: &str) -> Result<Snapshot> {
        let listing = self.run(session, &["ls-tree", "-r", "-z", "--full-tree", commit]).await?;
        let entries = listing.split('\0').filter_map(|entry| {
            let (about, path) = entry.split_once('\t')?;
            Some((about.get(..6)?, about.rsplit(' ').next()?, path))
        });
        self.blobs.expect(entries.clone().filter(|(.., path)| is_yaml(path)).map(|(_, id, _)| id));
        let files = entries.filter_map(|(mode, id, path)| Some((path.into(), item(mode, id, Body::Blob(id.into()))?)));
        Ok(self.listing(files))
    }

    /// The files of the work tree that a commit could have: none that git ignores, and none of git's own.
    pub async fn work_tree(&self, session: &Session) -> Result<Snapshot> {
        let (index, changed, new) = tokio::try_join!(
            self.run(session, &["ls-files", "-z", "--stage", "-v"]),
            self.run(session, &["diff-files", "-z", "--raw", "--ignore-submodules"]),
            self.run(session, &["ls-files", "-z", "--others", "--exclude-standard"]),
        )?;
        let indexed = index.split('\0').filter_map(|entry| {
            let (about, path) = entry.split_once('\t')?;
            let mut about = about.split(' ');
            let (tag, mode, id) = (about.next()?, about.next()?, about.next()?);
            // With another tag, git does not say whether the file is there.
            let body = if tag == "H" { Body::Disk(Some(id.into())) } else { Body::Blob(id.into()) };
            Some((path, item(mode, id, body)?))
        });
        let mut files: foldhash::HashMap<_, _> = indexed.collect();
        let mut fields = changed.split('\0');
        while let Some((about, path)) = fields.next().zip(fields.next()) {
            match item(about.split(' ').nth(1).unwrap_or_default(), "", Body::Disk(None)) {
                Some(item) => files.insert(path, item),
                None => files.remove(path),
            };
        }
        let look = |path| Some((path, Item::on_disk(self.top.join(path).symlink_metadata().ok()?.file_type())?));
        files.extend(new.split('\0').filter_map(look));
        Ok(self.listing(files.into_iter().map(|(path, item)| (path.into(), item))))
    }

    fn listing(&self, files: impl Iterator<Item = (Box<str>, Item)>) -> Snapshot {
        let mut snapshot = Snapshot::new(files);
        (snapshot.directory, snapshot.blobs) = (self.top.clone(), Some(self.blobs.clone()));
        snapshot
    }
}
