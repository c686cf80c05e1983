//! Sessions, from the first request of a credential to its end.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use capstan_api::{
    Error, Reason, Result,
    access::v1::{GetCallerRequest, GetCallerResponse},
};
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Api, Channels, feeds::Feeds};
use crate::door::Credential;

/// How often the API server is asked whether it is there, and still knows the credential.
const HEARTBEAT: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(5);
/// The first call may have to wait for a person at an exec plugin.
const FIRST_PATIENCE: Duration = Duration::from_secs(60);
const MOST_SESSIONS: usize = 500;

pub struct Sessions {
    channels: Channels,
    namespace: String,
    open: Arc<Mutex<HashMap<Vec<u8>, Arc<Session>>>>,
}

pub struct Session {
    pub api: Api,
    pub caller: GetCallerResponse,
    pub feeds: Feeds,
    /// Namespaces that the person has named, and may look in.
    pub namespaces: Mutex<BTreeSet<String>>,
    /// Why the cluster is out of touch, if it is.
    pub trouble: Mutex<Option<String>>,
    pub ended: CancellationToken,
}

impl Sessions {
    pub fn new(channels: Channels, namespace: String) -> Self {
        Self { channels, namespace, open: Arc::default() }
    }

    /// The session of a credential. One begins only once the API server has vouched for it.
    pub async fn of(&self, Credential { key, call, is_token }: Credential) -> Result<Arc<Session>> {
        let find = |open: &HashMap<_, Arc<Session>>| open.get(&key).filter(|it| !it.ended.is_cancelled()).cloned();
        if let Some(session) = find(&self.open.lock()) {
            return Ok(session);
        }
        let api = Api { channels: self.channels.clone(), call };
        let caller = identify(&api, if is_token { PATIENCE } else { FIRST_PATIENCE }).await?;
        let mut open = self.open.lock();
        if let Some(session) = find(&open) {
            return Ok(session);
        }
        if open.len() >= MOST_SESSIONS {
            return Err(Error::new(
                Reason::LimitExceeded,
                format!("{MOST_SESSIONS} credentials are signed in already"),
            ));
        }
        let namespaces = Mutex::new([self.namespace.clone()].into_iter().filter(|name| !name.is_empty()).collect());
        let (feeds, trouble, ended) = Default::default();
        let session = Arc::new(Session { api, caller, feeds, namespaces, trouble, ended });
        open.insert(key, session.clone());
        let (all, living) = (self.open.clone(), session.clone());
        tokio::spawn(async move {
            living.ended.run_until_cancelled(living.live()).await;
            living.end();
            all.lock().retain(|_, session| !Arc::ptr_eq(session, &living));
        });
        Ok(session)
    }

    /// The session of a credential, if it has one.
    pub fn find(&self, credential: &Credential) -> Option<Arc<Session>> {
        self.open.lock().get(&credential.key).cloned()
    }
}

impl Session {
    /// Whether a browser listens for its changes.
    pub fn is_in_view(&self) -> bool {
        self.feeds.pulse.receiver_count() > 0
    }

    pub fn end(&self) {
        self.ended.cancel();
        self.feeds.stop();
    }

    /// Returns once the credential is refused, or nobody looks any more.
    async fn live(&self) {
        loop {
            sleep(HEARTBEAT).await;
            if !self.feeds.sweep() && !self.is_in_view() {
                return;
            }
            let trouble = match identify(&self.api, PATIENCE).await {
                Ok(caller) if caller == self.caller => None,
                Err(error) if error.reason() != Reason::Unauthenticated => Some(error.to_string()),
                _ => return,
            };
            let before = std::mem::replace(&mut *self.trouble.lock(), trouble.clone());
            if before.is_some() && trouble.is_none() {
                // The watches are in long pauses by now, and what they hold is old.
                self.feeds.stop();
            } else if before != trouble {
                self.feeds.pulse.send_replace(());
            }
        }
    }
}

async fn identify(api: &Api, patience: Duration) -> Result<GetCallerResponse> {
    Ok(api.access().get_caller(api.within(patience).request(GetCallerRequest {})).await?.into_inner())
}
