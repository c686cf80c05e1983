//! One request of a person who is signed in: what it reads, and the page that answers it.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
    response::Response,
};
use capstan_api::{Error, Reason};
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::{
    app::App,
    parts::{
        Address, Gap,
        frame::{Frame, Page, Viewer},
        sign_in,
    },
    session::{Api, Feed, Session, Source},
};

/// A page is sent after this long with what is known by then. The rest follows as any change does.
const PATIENCE: Duration = Duration::from_millis(800);

pub type Reading<T> = Result<Arc<T>, Gap>;

pub struct Visit {
    pub session: Arc<Session>,
    pub here: Address,
    by_link: bool,
    deadline: Instant,
    /// The id and version of each feed that was read.
    follows: Mutex<Vec<(i64, i64)>>,
}

impl FromRequestParts<Arc<App>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let by_link = app.keeper.link().is_some();
        let outside = |page| Frame { by_link, viewer: None }.around(page);
        let credential = app.keeper.admit(&parts.headers).ok_or_else(|| outside(sign_in::page(by_link, false)))?;
        let session = app.sessions.of(credential).await.map_err(|error| match error.reason() {
            Reason::Unauthenticated if !by_link => outside(sign_in::page(by_link, true)),
            _ => outside(sign_in::no_cluster(error)),
        })?;
        Ok(Self::new(session, Address::of(&parts.uri), by_link))
    }
}

impl Visit {
    pub fn new(session: Arc<Session>, here: Address, by_link: bool) -> Self {
        Self { session, here, by_link, deadline: Instant::now() + PATIENCE, follows: Mutex::default() }
    }

    pub fn api(&self) -> &Api {
        &self.session.api
    }

    /// The latest state of `source`. The page then follows it.
    pub async fn read<S: Source>(&self, source: S) -> Reading<S::Value> {
        self.read_until(source, |_| true).await
    }

    /// Likewise, after a short wait for a state that `is_ripe`.
    pub async fn read_until<S: Source>(&self, source: S, is_ripe: impl Fn(&S::Value) -> bool) -> Reading<S::Value> {
        self.follow(&self.session.feeds.open(source, self.api()), is_ripe).await
    }

    pub async fn follow<T>(&self, feed: &Feed<T>, is_ripe: impl Fn(&T) -> bool) -> Reading<T> {
        let mut states = feed.state.subscribe();
        let is_due =
            |state: &Option<Result<Arc<T>, Error>>| state.iter().any(|it| it.as_deref().ok().is_none_or(&is_ripe));
        timeout_at(self.deadline, states.wait_for(is_due)).await.ok();
        self.follows.lock().push((feed.id, feed.version.load(SeqCst)));
        states.borrow().clone().ok_or(Gap::Pending)?.map_err(Gap::Failed)
    }

    /// Starts the short wait anew, or allows one of `time`.
    pub fn wait_again(&mut self, time: Option<Duration>) {
        self.deadline = Instant::now() + time.unwrap_or(PATIENCE);
    }

    pub fn show(&self, page: Page) -> Response {
        let follows = self.follows.lock().iter().map(|(id, version)| format!("{id}:{version}")).join(" ");
        Frame { by_link: self.by_link, viewer: Some(Viewer { caller: &self.session.caller, follows }) }.around(page)
    }

    /// The answer to an action that has failed.
    pub fn refuse(&self, error: Error, back: &Address) -> Response {
        let status = if error.reason() == Reason::Forbidden { StatusCode::FORBIDDEN } else { StatusCode::CONFLICT };
        self.follows.lock().clear();
        self.show(Page { status, ..Page::refusal(&error, back) })
    }
}
