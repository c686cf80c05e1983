//! Reads the sets and the fleet before they are asked for, since the API server is slow to list thousands.
//!
//! This is only for a laptop. With many people, each would hold a whole cluster that they may never look at.

use std::{convert::Infallible, time::Duration};

use tokio::time::sleep;

use crate::{
    door::Link,
    pages::{fleet::Fleet, sets},
    parts::Address,
    session::Sessions,
    visit::Visit,
};

/// Well within the time for which a feed lingers.
const PAUSE: Duration = Duration::from_secs(10);
/// The sets go first, since a link leads to them.
const HEAD_START: Duration = Duration::from_secs(10);

/// Does so at once, and then for as long as a page is in view.
pub async fn read(sessions: &Sessions, link: &Link) -> Infallible {
    let mut session = sessions.of(link.credential()).await.ok();
    loop {
        if let Some(session) = session {
            let mut visit = Visit::new(session, Address::top("/"), true);
            visit.wait_again(Some(HEAD_START));
            _ = tokio::join!(sets::inventories(&visit), sets::manifest_sets(&visit));
            Fleet::read(&visit).await;
        }
        sleep(PAUSE).await;
        session = sessions.find(&link.credential()).filter(|session| session.is_in_view());
    }
}
