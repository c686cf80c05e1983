//! Asking a remote and checking out, through the `git` program.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use capstan_api::{Error, Reason, Result};
use capstan_kustomize::GitUrl;
use tokio::process::Command;

use super::{access::Access, http, remote::Remote, ssh, tree::Tree};
use crate::{
    faults::{from_scratch, hinted, invalid},
    program,
    session::{
        Session,
        limits::{self, Budget},
    },
};

/// Bounds the timeout that a URL asks for.
const LONGEST_RUN: Duration = Duration::from_secs(3600);

/// Variables with which an outer git, such as one that runs a hook, would point ours at its own repository.
pub(crate) const REPOSITORY_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"];

/// A commit, as `git cat-file --batch` prints it.
pub(super) struct Commit(pub Arc<[u8]>);

impl Commit {
    pub fn id(&self) -> &str {
        self.0.split(|byte| *byte == b' ').next().and_then(|id| str::from_utf8(id).ok()).unwrap_or_default()
    }

    /// What hashes to its id.
    pub fn object(&self) -> &[u8] {
        self.0.splitn(2, |byte| *byte == b'\n').nth(1).and_then(|rest| rest.strip_suffix(b"\n")).unwrap_or_default()
    }
}

/// The hash by which a repository that has this commit names its objects.
pub(super) fn hash_name(commit: &str) -> &'static str {
    if commit.len() == 64 { "sha256" } else { "sha1" }
}

pub(super) struct Git<'a> {
    session: &'a Session,
    access: &'a Access,
    repository: &'a GitUrl,
    /// Holds the repositories that are fetched into, and the files of the credentials.
    scratch: Tree,
    /// Set once the SSH key in `scratch` needs no passphrase.
    unlocked: OnceLock<Result<()>>,
    bytes: Budget,
    files: Budget,
}

impl<'a> Git<'a> {
    pub fn new(session: &'a Session, access: &'a Access, repository: &'a GitUrl) -> Result<Self> {
        let scratch = Tree::temporary().map_err(from_scratch)?;
        let given = &access.credentials;
        for (name, text) in [
            ("identity", &given.ssh_key),
            ("known_hosts", &given.known_hosts),
            ("ca", &given.ca_certificates),
            ("certificate", &given.client_certificate),
            ("key", &given.client_key),
        ] {
            if !text.is_empty() {
                let file = fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(scratch.top.join(name));
                file.and_then(|mut file| writeln!(file, "{}", text.trim_end())).map_err(from_scratch)?;
            }
        }
        let (bytes, files) = (Budget::new(limits::REPOSITORY_BYTES), Budget::new(limits::TREE_FILES));
        Ok(Self { session, access, repository, scratch, unlocked: OnceLock::new(), bytes, files })
    }

    fn command(&self, store: &Path, arguments: &[&str]) -> Command {
        let mut command = program::within_memory("git", limits::GIT_MEMORY.most);
        if !self.access.ambient {
            program::isolate(&mut command);
            command.env("HOME", &self.scratch.top).env("GIT_CONFIG_NOSYSTEM", "1");
        }
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if !self.session.settings.local {
            command
                .env("GIT_TERMINAL_PROMPT", "0")
                .env("GIT_ALLOW_PROTOCOL", "http:https:ssh")
                .env("GIT_LFS_SKIP_SMUDGE", "1");
        }
        command.current_dir(&self.scratch.top).env("LC_ALL", "C").env("GIT_DIR", store);
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false", "-c", "fetch.unpackLimit=1"]);
        // Files above this size are streamed, and not held in memory.
        command.args(["-c", "core.bigFileThreshold=64m"]).args(arguments);
        command
    }

    async fn exchange(&self, command: Command, input: &[u8]) -> Result<Vec<u8>> {
        let timeout = self.repository.timeout.min(LONGEST_RUN);
        program::run_as(self.session, "git", command, input, timeout, Reason::Unavailable).await.map_err(classify)
    }

    async fn output(&self, command: Command) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.exchange(command, &[]).await?).into_owned())
    }

    fn run(&self, store: &Path, arguments: &[&str]) -> Result<String> {
        self.session.wait(self.output(self.command(store, arguments)))
    }

    /// Runs `git VERB... -- REMOTE REFS...`. If the repository has moved to an allowed host, `remote` follows it.
    fn contact(&self, store: &Path, verb: &[&str], remote: &mut Remote, refs: &[&str]) -> Result<String> {
        let result = self.contact_once(store, verb, remote, refs);
        let Remote::Http { url, authorization } = &*remote else { return result };
        if !result.as_ref().is_err_and(|error| error.to_string().contains("returned error: 30")) {
            return result;
        }
        let probe = http::parse(&format!("{}/info/refs?service=git-upload-pack", url.as_str().trim_end_matches('/')))?;
        let http = self.access.client(self.session)?;
        let landed = http.get(&probe, authorization.as_deref(), "*/*")?.url;
        let Some((address, _)) = landed.as_str().rsplit_once("/info/refs") else { return result };
        let mut moved = Remote::new(self.session, address)?;
        remote.lend(&mut moved);
        *remote = moved;
        self.contact_once(store, verb, remote, refs)
    }

    fn contact_once(&self, store: &Path, verb: &[&str], remote: &Remote, refs: &[&str]) -> Result<String> {
        let given = &self.access.credentials;
        let mut options = Vec::new();
        let header = match remote {
            Remote::Http { authorization, .. } => authorization.as_ref().map(|value| format!("Authorization: {value}")),
            Remote::Ssh(_) if given.ssh_key.is_empty() && !self.access.ambient => {
                return Err(hinted(
                    Reason::Forbidden,
                    "git over SSH needs a key",
                    "give credentials with an SSH key and known hosts",
                ));
            }
            _ => None,
        };
        if let Some(header) = &header {
            if header.contains(char::is_control) {
                return Err(Error::bad_request("the credentials hold a line break or control character"));
            }
            options.push("--config-env=http.extraHeader=CAPSTAN_HEADER");
        }
        // git would follow a redirect to any host, and take the header and the certificate along.
        let identified = matches!(remote, Remote::Http { url, .. } if self.access.identifies_to(url));
        if header.is_some() || identified || !self.session.settings.hosts.allow_any() {
            options.extend(["-c", "http.followRedirects=false"]);
        }
        let mut command = self.command(store, &[&options, verb, &["--", remote.as_str()], refs].concat());
        command.envs(header.map(|header| ("CAPSTAN_HEADER", header)));
        if !given.ca_certificates.is_empty() {
            command.env("GIT_SSL_CAINFO", self.scratch.top.join("ca"));
        }
        if identified {
            command
                .env("GIT_SSL_CERT", self.scratch.top.join("certificate"))
                .env("GIT_SSL_KEY", self.scratch.top.join("key"));
        }
        if !given.ssh_key.is_empty() && matches!(remote, Remote::Ssh(_)) {
            self.unlocked.get_or_init(|| ssh::unlock(self.session, &self.scratch.top, &given.password)).clone()?;
            command.env("GIT_SSH_COMMAND", ssh::WITH_KEY).env("CAPSTAN_SSH", &self.scratch.top);
        }
        self.session.wait(async {
            tokio::select! {
                output = self.output(command) => output,
                () = overflow(store.join("objects/pack")) => Err(limits::REPOSITORY_BYTES.exceeded()),
            }
        })
    }

    /// The commit that `git fetch` would take `reference` to mean.
    pub fn resolve(&self, remote: &mut Remote, reference: &str) -> Result<String> {
        let peeled = format!("{reference}^{{}}");
        let listing = self.contact(&self.scratch.top.join("none"), &["ls-remote"], remote, &[reference, &peeled])?;
        let commits: HashMap<_, _> =
            listing.lines().filter_map(|line| line.split_once('\t')).map(|(id, name)| (name, id)).collect();
        let names = ["", "refs/", "refs/tags/", "refs/heads/"]
            .into_iter()
            .flat_map(|start| [format!("{start}{peeled}"), format!("{start}{reference}")]);
        let commit = names.filter_map(|name| commits.get(name.as_str())).next();
        let missing = || {
            hinted(
                Reason::NotFound,
                format!("the repository has no ref {reference:?}"),
                "give a branch, a tag or a whole commit hash",
            )
        };
        commit.map(|commit| commit.to_string()).ok_or_else(missing)
    }

    /// The tags by their names, each with its commit.
    pub fn tags(&self, remote: &mut Remote) -> Result<Vec<(String, String)>> {
        let listing = self.contact(&self.scratch.top.join("none"), &["ls-remote", "--tags"], remote, &[])?;
        // The line with the commit of an annotated tag comes after that of the tag.
        let lines = listing.lines().filter_map(|line| line.split_once("\trefs/tags/"));
        let tags: BTreeMap<_, _> = lines.map(|(id, name)| (name.trim_end_matches("^{}").into(), id.into())).collect();
        Ok(tags.into_iter().collect())
    }

    fn fetch(&self, store: &Path, remote: &mut Remote, reference: &str) -> Result<Commit> {
        self.contact(store, &["fetch", "--quiet", "--depth=1", "--no-tags"], remote, &[reference])?;
        let printed = self.exchange(self.command(store, &["cat-file", "--batch"]), b"FETCH_HEAD^{commit}\n");
        let commit = Commit(self.session.wait(printed)?.into());
        if commit.object().is_empty() { Err(invalid(format!("{reference:?} is not a commit"))) } else { Ok(commit) }
    }

    /// Writes the files of `id` and of its submodules into `directory`. `reference` was at `id` a moment ago, or is it.
    pub fn fill(&self, directory: &Path, remote: &mut Remote, reference: &str, id: &str, depth: u64) -> Result<Commit> {
        limits::SUBMODULE_DEPTH.check(depth)?;
        let store = tempfile::tempdir_in(&self.scratch.top).map_err(from_scratch)?;
        let store = store.path();
        self.run(store, &["init", "--quiet", "--bare", "--template=", "--object-format", hash_name(id)])?;
        // Every server gives a ref, and not every one a commit.
        let mut fetched = self.fetch(store, remote, reference)?;
        if reference != id && fetched.id() != id {
            fetched = self.fetch(store, remote, id)?;
        }
        let commit = fetched.id().to_owned();

        let listing = self.run(store, &["ls-tree", "-r", "-l", "-z", &commit])?;
        let mut submodules = Vec::new();
        for (about, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
            self.files.spend(1)?;
            match about.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "commit", id, _] => submodules.push((path, id)),
                [.., size] => self.bytes.spend(size.parse().unwrap_or_default())?,
                [] => {}
            }
        }
        let mut command = self.command(store, &["read-tree", "--reset", "-u", "--no-recurse-submodules", &commit]);
        command.env("GIT_WORK_TREE", directory);
        self.session.wait(self.output(command))?;

        if !self.repository.submodules || submodules.is_empty() {
            return Ok(fetched);
        }
        let config =
            self.run(store, &["config", "--no-includes", "-z", "--list", "--blob", &format!("{commit}:.gitmodules")])?;
        let config: HashMap<_, _> = config.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
        for (path, id) in submodules {
            let section = config.iter().find_map(|(key, value)| key.strip_suffix(".path").filter(|_| *value == path));
            let setting = |name| config.get(format!("{}.{name}", section?).as_str()).copied();
            if setting("update") == Some("none") {
                continue;
            }
            let inner = directory.join(path);
            let address = setting("url").filter(|_| inner.canonicalize().is_ok_and(|real| real == inner));
            let filled = address.ok_or_else(|| invalid(".gitmodules does not give its URL")).and_then(|address| {
                self.session.fetches.spend(1)?;
                self.fill(&inner, &mut remote.submodule(self.session, address)?, id, id, depth + 1)
            });
            filled.map_err(|error| {
                error.map(|fault| capstan_api::Fault {
                    message: format!("submodule {path}: {}", fault.message),
                    ..fault
                })
            })?;
        }
        Ok(fetched)
    }
}

/// Completes when the packs being received in `directory` have passed the limit.
async fn overflow(directory: PathBuf) {
    let size = || {
        fs::read_dir(&directory)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|file| file.metadata().ok())
            .map(|file| file.len())
            .sum()
    };
    while limits::REPOSITORY_BYTES.check(size()).is_ok() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// Tells the failures that another try will not mend from those of the network.
fn classify(error: capstan_api::Error) -> capstan_api::Error {
    const SIGNS: &[(&str, Reason)] = &[
        ("exit status: 127", Reason::Misconfigured),
        ("Authentication failed", Reason::Forbidden),
        ("could not read Username", Reason::Forbidden),
        ("could not read Password", Reason::Forbidden),
        ("returned error: 403", Reason::Forbidden),
        ("Permission denied", Reason::Forbidden),
        ("Host key verification failed", Reason::Forbidden),
        ("not found", Reason::NotFound),
        ("not our ref", Reason::NotFound),
        ("couldn't find remote ref", Reason::NotFound),
        ("does not appear to be a git repository", Reason::NotFound),
    ];
    if error.to_string().to_lowercase().contains("out of memory") {
        return limits::GIT_MEMORY.exceeded();
    }
    error.map(|mut fault| {
        if let Some((_, reason)) = SIGNS.iter().find(|(sign, _)| fault.message.contains(sign)) {
            fault.set_reason(*reason);
        }
        fault
    })
}
