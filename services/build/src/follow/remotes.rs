//! Where a source that is named by its URL comes from, and whether it may be fetched.

use std::{path::Path, sync::Arc};

use capstan_api::{
    Error, Reason, Result,
    build::v1::{self, Source},
};
use capstan_kustomize::GitUrl;
use capstan_wire::Hosts;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::{
    address::{self, Address},
    limits,
    mirror::{self, Commits, Shelf, Slot},
    repository::{
        git::Git,
        locate::Located,
        snapshot::{Snapshot, Spot},
    },
    stand_in,
    wanted::{Content, DOWNLOADED, Reference, Wanted},
};
use crate::{
    faults::{hinted, in_file, invalid},
    fetch::{Fetched, Fetcher, repository::ChartRef},
    mask::urls::redact_urls,
    session::{Session, limits::Budget, settings::Settings},
};

/// One revision of the repository at hand.
#[derive(Clone)]
pub(crate) struct Revision {
    pub snapshot: Arc<Snapshot>,
    /// Whether it is the head of a change, which may be a stranger's.
    pub is_proposed: bool,
}

/// Where a mirror is.
enum Place {
    Url(String),
    /// In the repository at hand.
    Own(String),
    Disk(Located),
}

/// What serves a URL on this machine.
enum Local {
    Git(Commits),
    Files(Shelf),
}

/// The place of a mirror among the others, and a directory in it.
type Opening = (usize, String);

pub(super) struct Remotes {
    /// The repository at hand, and its URLs.
    own: Option<Commits>,
    own_urls: Vec<Address>,
    mirrors: Vec<(Address, String, Place)>,
    allowed: Vec<String>,
    /// What the base names.
    named: Mutex<HashSet<Address>>,
    opened: Mutex<HashMap<Opening, Slot<Arc<Local>>>>,
    fetched: Mutex<HashMap<Wanted, Slot<Spot>>>,
    fetches: Budget,
}

impl Remotes {
    /// `revisions` are those of `git`, whose top is `top`.
    pub fn new(
        session: &Session,
        (git, top): (Option<Git>, &Path),
        urls: &[String],
        revisions: &[&Snapshot],
        mirrors: &[v1::Mirror],
        allowed: &[String],
    ) -> Result<Self> {
        hosts(allowed).map_err(|error| Error::bad_request(error.to_string()))?;
        let mirror = |v1::Mirror { url, place }: &v1::Mirror| {
            if url.is_empty() || place.is_empty() {
                return Err(Error::bad_request("a mirror needs a URL and a place"));
            }
            let label = redact_urls(url).trim_end_matches('/').to_owned();
            if !place.starts_with("file://") && (place.contains("://") || place.starts_with("git@")) {
                return Ok((Address::of(url), label, Place::Url(place.trim_end_matches('/').into())));
            }
            let found = Located::of(session, place.trim_start_matches("file://"))?;
            let is_own = found.top == top && revisions.iter().any(|revision| revision.is_directory(&found.inside));
            if !is_own && found.directory().is_none() {
                return Err(in_file(place)(Error::new(Reason::NotFound, "the mirror is no directory")));
            }
            Ok((Address::of(url), label, if is_own { Place::Own(found.inside) } else { Place::Disk(found) }))
        };
        Ok(Self {
            own: git.map(|git| Commits::new(git, String::new())),
            own_urls: urls.iter().map(|url| Address::of(url)).collect(),
            mirrors: mirrors.iter().map(mirror).collect::<Result<_>>()?,
            allowed: allowed.into(),
            named: Mutex::default(),
            opened: Mutex::default(),
            fetched: Mutex::default(),
            fetches: Budget::new(limits::FETCHES),
        })
    }

    /// Notes that `revision` names these sources.
    pub fn note(&self, revision: &Revision, sources: impl IntoIterator<Item = Address>) {
        if !revision.is_proposed {
            self.named.lock().extend(sources);
        }
    }

    /// The place of the mirror that has `address`, and the rest of that.
    fn mirror<'a>(&self, address: &'a Address) -> Option<(usize, &'a str)> {
        let matching = self.mirrors.iter().enumerate().filter_map(|(place, it)| Some((place, address.below(&it.0)?)));
        matching.min_by_key(|(_, rest)| rest.len())
    }

    pub fn is_mirrored(&self, url: &str) -> bool {
        self.mirror(&Address::of(url)).is_some()
    }

    /// The directory of the repository at hand that is the mirror of `wanted`, if one is.
    pub fn in_repository(&self, wanted: &Wanted) -> Option<&str> {
        if let Place::Own(inside) = &self.mirrors[self.mirror(&wanted.address())?.0].2 { Some(inside) } else { None }
    }

    /// Whether `url` is that of the repository at hand.
    pub fn is_own(&self, url: &str) -> bool {
        let address = Address::of(url);
        match self.mirror(&address) {
            Some((place, "")) => matches!(&self.mirrors[place].2, Place::Own(inside) if inside.is_empty()),
            _ => self.own_urls.iter().any(|own| address.below(own) == Some("")),
        }
    }

    /// The repository at hand. A branch means `revision`, and a tag or a commit means itself.
    pub fn own(&self, session: &Session, revision: &Revision, reference: &Reference) -> Result<Spot> {
        let at_hand = || Ok(Spot { snapshot: revision.snapshot.clone(), path: String::new() });
        match (reference, &self.own) {
            (Reference::Branch(_), _) | (_, None) => at_hand(),
            (Reference::Named(name), Some(own)) => {
                match own.at(session, &Reference::Pinned(format!("refs/tags/{name}"))) {
                    Err(error) if error.reason() == Reason::NotFound => at_hand(),
                    tagged => Ok(tagged?.spot.clone()),
                }
            }
            (_, Some(own)) => Ok(own.at(session, reference)?.spot.clone()),
        }
    }

    /// The files of `wanted`, which `revision` names. For a chart, that is its directory.
    pub fn get(&self, session: &Session, revision: &Revision, wanted: &Wanted) -> Result<Spot> {
        self.find(session, revision, wanted).map_err(in_file(&redact_urls(&wanted.url)))
    }

    fn find(&self, session: &Session, revision: &Revision, wanted: &Wanted) -> Result<Spot> {
        let Wanted { url, content, .. } = wanted;
        if let Content::Git { reference, .. } = content
            && self.is_own(url)
            && (self.own.is_some() || matches!(reference, Reference::Branch(_) | Reference::Named(_)))
        {
            return self.own(session, revision, reference);
        } else if format!("{url} {content:?}").contains(stand_in::PREFIX) {
            return Err(invalid("its URL or version is made of a value that is encrypted, or not in the repository"));
        } else if wanted.chart_name().split('/').any(|step| step == ".." || step.contains(['%', '?', '#', '\\'])) {
            return Err(invalid(format!("{:?} is not the name of a chart", wanted.chart_name())));
        }
        self.note(revision, [wanted.named()]);
        let (name, address) = (wanted.chart_name(), wanted.address());
        let Some((place, rest)) = self.mirror(&address) else {
            return self.fetch(session, wanted, self.reach(session, revision, wanted)?);
        };
        let files = match &self.mirrors[place].2 {
            Place::Url(other) => {
                let url = [other.as_str(), rest].join("/");
                let url = url.trim_end_matches('/');
                let url = url.strip_suffix(name).filter(|start| start.ends_with('/')).unwrap_or(url);
                return self.fetch(session, &Wanted { url: url.trim_end_matches('/').into(), ..wanted.clone() }, None);
            }
            Place::Own(inside) => {
                let spot = Spot { snapshot: revision.snapshot.clone(), path: inside.clone() };
                Arc::new(Local::Files(Shelf::new(spot)))
            }
            Place::Disk(found) => {
                // A directory may hold several repositories.
                let inner = if matches!(content, Content::Git { .. }) { rest } else { "" };
                let slot = self.opened.lock().entry((place, inner.into())).or_default().clone();
                let local = slot.get_or_init(|| open(found, inner, &self.mirrors[place].1).map(Arc::new)).clone()?;
                return take(session, &local, content, if inner.is_empty() { rest } else { "" });
            }
        };
        take(session, &files, content, rest)
    }

    /// The hosts that a fetch of `wanted` may reach, if they are fewer than usual. It fails if it may not be fetched.
    fn reach(&self, session: &Session, revision: &Revision, wanted: &Wanted) -> Result<Option<Hosts>> {
        if !revision.is_proposed {
            return Ok(None);
        }
        let (host, port, _) = address::parts(&wanted.url).ok_or_else(|| invalid("this is not a URL"))?;
        let mut allowed = self.allowed.clone();
        let is_named = [Address::of(&wanted.url), wanted.address()].iter().any(|it| self.named.lock().contains(it));
        match (is_named, &wanted.content) {
            // Anyone can have a commit in a repository of a forge, by way of a fork, and submodules with it.
            (true, Content::Git { .. }) => allowed.push(format!("{host}:{port}")),
            (true, _) => return Ok(None),
            (false, _) => hosts(&allowed)?.check(&host, port).map_err(|_| {
                let hint = format!("to fetch it, give --allow-host {host}, or a --mirror for it");
                hinted(Reason::Forbidden, "the base does not name this source, so it is not fetched", hint)
            })?,
        }
        // A request cannot widen what a server allows.
        session.settings.hosts.allow_any().then(|| hosts(&allowed)).transpose()
    }

    fn fetch(&self, session: &Session, wanted: &Wanted, hosts: Option<Hosts>) -> Result<Spot> {
        let slot = self.fetched.lock().entry(wanted.clone()).or_default().clone();
        let fetch = || {
            self.fetches.spend(1)?;
            let narrowed = |hosts| {
                let mut settings = Settings::clone(&session.settings);
                settings.hosts = hosts;
                Arc::new(settings)
            };
            download(&session.sibling(hosts.map_or_else(|| session.settings.clone(), narrowed)), wanted)
        };
        slot.get_or_init(fetch).clone()
    }
}

fn hosts(patterns: &[String]) -> Result<Hosts> {
    Hosts::parse(patterns, "fetch from", "--allow-host")
}

fn open(found: &Located, inner: &str, url: &str) -> Result<Local> {
    let top = found.top.join(&found.inside);
    let names = [inner.to_owned(), format!("{inner}.git")];
    let real = |name: &String| top.join(name).canonicalize().ok().filter(|real| real.starts_with(&top));
    let directory = names.iter().find_map(real).ok_or_else(|| Error::new(Reason::NotFound, "the mirror lacks it"))?;
    let label = format!("{}//", [url, inner].join("/").trim_end_matches('/'));
    let is_inner = found.git.as_ref().is_some_and(|git| git.top != directory);
    Ok(match Git::at(&directory, !is_inner) {
        Some(git) => Local::Git(Commits::new(git, label)),
        None => {
            let mut snapshot = Snapshot::of_directory(&directory)?;
            snapshot.label = label;
            Local::Files(Shelf::new(snapshot.into()))
        }
    })
}

/// What a mirror has for `content` at the path `rest`.
fn take(session: &Session, local: &Local, content: &Content, rest: &str) -> Result<Spot> {
    let at = |reference: &Reference| match local {
        Local::Git(commits) => Ok::<_, Error>(commits.at(session, reference)?.spot.join(rest)),
        Local::Files(shelf) => Ok(shelf.spot.join(rest)),
    };
    let head = Reference::Branch(String::new());
    match (content, local) {
        (Content::Chart { name, range }, Local::Git(commits)) => commits.chart(session, name, range),
        (Content::Chart { name, range }, Local::Files(shelf)) => shelf.chart(name, range),
        (Content::Git { reference, .. }, _) => at(reference),
        (Content::Artifact { version, .. }, _) => {
            let tag = version.trim_start_matches([':', '@']);
            let whole = at(&Reference::Pinned(format!("refs/tags/{tag}"))).or_else(|_| at(&head))?;
            Ok(Some(whole.join(tag)).filter(|tagged| tagged.snapshot.is_directory(&tagged.path)).unwrap_or(whole))
        }
        (Content::File | Content::Download { .. }, _) => at(&head),
    }
}

fn download(session: &Session, Wanted { url, content, plain_http, .. }: &Wanted) -> Result<Spot> {
    // With a boundary, no repository of this machine is cloned, and no file of Helm's is read.
    let mut source = Source { url: url.clone(), plain_http: *plain_http, boundary: "/".into(), ..Source::default() };
    let file = |bytes: Vec<u8>| {
        let snapshot = Snapshot::of_files(&format!("{}//", redact_urls(url)), [(DOWNLOADED.into(), bytes)]);
        Spot::from(snapshot).join(DOWNLOADED)
    };
    match content {
        Content::Git { reference: Reference::Range(range), .. } => source.tag_range = range.clone(),
        Content::Git {
            reference: Reference::Branch(name) | Reference::Pinned(name) | Reference::Named(name),
            submodules,
        } => {
            let reference = Some(name.clone()).filter(|name| !name.is_empty());
            let repository = GitUrl { reference, submodules: *submodules, ..GitUrl::whole(url) };
            return Ok(Snapshot::of_tree(Fetcher::new(session, &source)?.checkout(&repository)?)?.into());
        }
        Content::Chart { name, range } => {
            let pulled = Fetcher::new(session, &source)?.chart(&ChartRef { repository: url, name, range })?;
            return mirror::unpack(&pulled.archive, name);
        }
        Content::File => return Ok(file(Fetcher::new(session, &source)?.download(url)?)),
        Content::Artifact { version, range } => {
            (source.url, source.tag_range) = (format!("{url}{version}"), range.clone())
        }
        Content::Download { digest } => source.digest = digest.clone(),
    }
    Ok(match Fetcher::new(session, &source)?.source(&source)? {
        Fetched::Stream(bytes) => file(bytes),
        Fetched::Tree(tree, directory) => Spot::from(Snapshot::of_tree(tree)?).join(&directory),
    })
}
