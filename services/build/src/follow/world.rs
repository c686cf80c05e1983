//! What all the renders of one call share.

use std::sync::{Arc, OnceLock};

use capstan_api::{
    Error, Reason, Result,
    build::v1::{Entry, Extent, FollowRequest, Source},
};
use capstan_kustomize::GitUrl;
use foldhash::HashMap;
use futures::future::OptionFuture;
use parking_lot::Mutex;

use super::{
    address::Address,
    limits,
    remotes::{Remotes, Revision},
    repository::{
        changes::Changes,
        locate::Located,
        snapshot::{Snapshot, Spot, join},
    },
    survey::Survey,
};
use crate::{
    faults::{hinted, in_file},
    fetch::Fetcher,
    mask::urls::redact_urls,
    read::mount::SharedChart,
    session::{Session, limits::Budget},
};

/// A path in a snapshot, which is told from the others by its address.
type Key = (usize, String);

fn key(spot: &Spot) -> Key {
    (Arc::as_ptr(&spot.snapshot).addr(), spot.path.clone())
}

/// A survey, and whether the change is within it.
pub(super) struct Surveyed {
    pub survey: Survey,
    pub is_touched: bool,
}

type SurveySlot = Arc<OnceLock<Arc<Surveyed>>>;

pub(super) struct World<'a> {
    pub session: &'a Session,
    pub entry: &'a Entry,
    pub extent: Extent,
    /// The entry's path and its files of values, in the repository.
    pub path: String,
    pub values_files: Vec<String>,
    pub base: Option<Revision>,
    pub head: Revision,
    /// The commits of the base and of the head.
    pub commits: [String; 2],
    pub changes: Changes,
    pub remotes: Remotes,
    pub renders: Budget,
    pub objects: Budget,
    pub bytes: Budget,
    // Each entry keeps its snapshot, so that no other gets that address.
    charts: Mutex<HashMap<Key, (Spot, SharedChart)>>,
    surveys: Mutex<HashMap<Key, (Spot, SurveySlot)>>,
}

/// A revision's commit and its files.
type Listed = (String, Snapshot);
/// The base, if one is asked for, and the head.
type Sides = (Option<Listed>, Listed);

impl<'a> World<'a> {
    #[tracing::instrument(name = "list revisions", skip_all)]
    pub fn new(session: &'a Session, request: &'a FollowRequest) -> Result<Self> {
        let hint = r#"for example {"entry": {"path": "clusters/prod"}}"#;
        let entry =
            request.entry.as_ref().ok_or_else(|| hinted(Reason::InvalidRequest, "the request has no entry", hint))?;
        let revisions = request.revisions.clone().unwrap_or_default();
        let base = (request.extent() != Extent::Unspecified).then_some(revisions.base.as_str());
        let (place, urls, (base, head)) = if entry.url.is_empty() {
            let place = Located::of(session, &entry.path)?.widened(session)?;
            let (urls, listed) = list(session, &place, base, &revisions.head)?;
            (place, urls, listed)
        } else {
            let listed = fetch(session, entry, base, &revisions.head).map_err(in_file(&redact_urls(&entry.url)))?;
            (Located { top: "".into(), git: None, inside: join("", &entry.path) }, vec![entry.url.clone()], listed)
        };
        let inside = |file: &String| match entry.url.is_empty().then(|| Located::of(session, file)).transpose()? {
            None => Ok(join("", file)),
            Some(found) => match found.top.join(&found.inside).strip_prefix(&place.top) {
                Ok(inside) => Ok(inside.to_string_lossy().into()),
                Err(_) => Err(in_file(file)(Error::bad_request("a file of values must be in the repository"))),
            },
        };
        let values_files = entry.values_files.iter().map(inside).collect::<Result<_>>()?;
        let snapshots: Vec<_> = base.iter().chain([&head]).map(|(_, snapshot)| snapshot).collect();
        let own = (place.git, &*place.top);
        let remotes = Remotes::new(session, own, &urls, &snapshots, &entry.mirrors, &revisions.allowed_hosts)?;
        let changes = base.as_ref().map(|(_, base)| Changes::between(base, &head.1)).unwrap_or_default();
        let revision = |mut snapshot: Snapshot, is_proposed| {
            (snapshot.is_own, snapshot.label) = (true, String::new());
            Revision { snapshot: snapshot.into(), is_proposed }
        };
        let (commit, base) = base.unzip();
        Ok(Self {
            session,
            entry,
            extent: request.extent(),
            path: place.inside,
            values_files,
            head: revision(head.1, base.is_some()),
            base: base.map(|base| revision(base, false)),
            commits: [commit.unwrap_or_default(), head.0],
            changes,
            remotes,
            renders: Budget::new(limits::RENDERS),
            objects: Budget::new(limits::OBJECTS),
            bytes: Budget::new(limits::BYTES),
            charts: Mutex::default(),
            surveys: Mutex::default(),
        })
    }

    /// The chart at `spot`, which is parsed once for all its releases. Threads that race may each load it.
    pub fn chart(&self, spot: &Spot, load: &dyn Fn() -> Result<SharedChart>) -> Result<SharedChart> {
        if let Some((_, known)) = self.charts.lock().get(&key(spot)) {
            return Ok(known.clone());
        }
        let loaded = load()?;
        Ok(self.charts.lock().entry(key(spot)).or_insert((spot.clone(), loaded)).1.clone())
    }

    /// Of a place that `revision` has, or names.
    pub fn survey(&self, revision: &Revision, spot: &Spot) -> Arc<Surveyed> {
        let slot = self.surveys.lock().entry(key(spot)).or_insert_with(|| (spot.clone(), Arc::default())).1.clone();
        let survey = || {
            let survey = Survey::of(&spot.snapshot, &spot.path);
            self.remotes.note(revision, survey.urls.iter().flat_map(|url| Address::all_of(url)));
            let is_changed = |path: &String| self.changes.above.contains(path.as_str());
            Arc::new(Surveyed { is_touched: spot.snapshot.is_own && survey.paths.iter().any(is_changed), survey })
        };
        slot.get_or_init(survey).clone()
    }
}

/// The URLs of a repository of this machine, and its revisions.
fn list(session: &Session, place: &Located, base: Option<&str>, head: &str) -> Result<(Vec<String>, Sides)> {
    let Some(git) = &place.git else {
        if base.is_some() || !head.is_empty() {
            let error = hinted(Reason::InvalidRequest, "this is in no git repository", "revisions are git's");
            return Err(in_file(&place.top.join(&place.inside).to_string_lossy())(error));
        }
        return Ok((Vec::new(), (None, (String::new(), Snapshot::of_directory(&place.top)?))));
    };
    let name = if head.is_empty() { "HEAD" } else { head };
    let at = async |commit: String| git.snapshot(session, &commit).await.map(|snapshot| (commit, snapshot));
    let earlier = OptionFuture::from(base.map(async |base| match base {
        "" => at(git.merge_base(session, name).await?).await,
        _ => at(git.commit(session, "base", base).await?).await,
    }));
    let later = async {
        match head.is_empty() && !git.is_bare {
            true => Ok((String::new(), git.work_tree(session).await?)),
            false => at(git.commit(session, "head", name).await?).await,
        }
    };
    let all = async { tokio::try_join!(git.urls(session), async { earlier.await.transpose() }, later) };
    session.wait(all).map(|(urls, base, head)| (urls, (base, head)))
}

/// The revisions of a remote repository.
fn fetch(session: &Session, entry: &Entry, base: Option<&str>, head: &str) -> Result<Sides> {
    if base == Some("") {
        return Err(Error::bad_request(
            "a repository that is fetched has no history to find a merge base in: name the base",
        ));
    }
    let source = Source { url: entry.url.clone(), credentials: entry.credentials.clone(), ..Source::default() };
    let fetcher = Fetcher::new(session, &source)?;
    let at = |name: &str| {
        let reference = Some(name.to_owned()).filter(|name| !name.is_empty());
        let tree = fetcher.checkout(&GitUrl { reference, submodules: false, ..GitUrl::whole(&entry.url) })?;
        Ok::<_, Error>((tree.revision.rsplit(':').next().unwrap_or_default().to_owned(), Snapshot::of_tree(tree)?))
    };
    Ok((base.map(at).transpose()?, at(head)?))
}
