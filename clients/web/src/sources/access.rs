//! The person's rights. RBAC cannot be watched by everyone, so they are asked for again now and then.

use std::{sync::Arc, time::Duration};

use capstan_api::{Result, access::v1::*};
use futures::future::join_all;

use crate::{
    parts::Gap,
    session::{Api, Feed, Source},
    visit::{Reading, Visit},
};

const RIGHTS_LAST: Option<Duration> = Some(Duration::from_secs(30));
/// For someone who may not watch the whole cluster, each namespace takes watches of its own.
const MOST_NAMESPACES: usize = 40;

impl Source for CheckAccessRequest {
    type Value = CheckAccessResponse;
    const AGAIN: Option<Duration> = RIGHTS_LAST;

    async fn fill(&self, api: &Api, feed: &Feed<Self::Value>) -> Result<()> {
        feed.publish(api.access().check_access(api.briefly().request(self.clone())).await?.into_inner());
        Ok(())
    }
}

impl Source for FindNamespacesRequest {
    type Value = FindNamespacesResponse;
    const AGAIN: Option<Duration> = RIGHTS_LAST;

    async fn fill(&self, api: &Api, feed: &Feed<Self::Value>) -> Result<()> {
        feed.publish(api.access().find_namespaces(api.briefly().request(self.clone())).await?.into_inner());
        Ok(())
    }
}

/// Where the person may watch `subject`. The namespace in the page's address is tried too, and remembered.
pub async fn scope(visit: &Visit, subject: Subject) -> Reading<FindNamespacesResponse> {
    let ask = |candidates| visit.read(FindNamespacesRequest { subject: subject.into(), candidates });
    let known: Vec<_> = visit.session.namespaces.lock().iter().cloned().collect();
    let (found, named) = (ask(known.clone()).await?, visit.here.get("namespace").trim().to_owned());
    if found.everywhere || named.is_empty() || found.namespaces.contains(&named) {
        return Ok(found);
    }
    let found = ask(known.into_iter().chain([named.clone()]).collect()).await?;
    visit.session.namespaces.lock().extend(found.namespaces.contains(&named).then_some(named));
    Ok(found)
}

/// What `read` gives in each namespace of `scope`, and what could not be read. It gets no name for the whole cluster.
pub async fn everywhere<T, F: Future<Output = Reading<T>>>(
    visit: &Visit,
    scope: &Reading<FindNamespacesResponse>,
    read: impl Fn(String) -> F,
) -> (Vec<Arc<T>>, Vec<Gap>) {
    let named = visit.here.get("namespace").trim();
    let mut namespaces = match scope {
        Err(gap) => return (Vec::new(), vec![gap.clone()]),
        Ok(scope) if scope.everywhere => vec![String::new()],
        Ok(scope) => scope.namespaces.clone(),
    };
    namespaces.sort_by_key(|namespace| namespace != named);
    let mut gaps = Vec::from_iter((namespaces.len() > MOST_NAMESPACES).then_some(Gap::Namespaces(MOST_NAMESPACES)));
    let readings = join_all(namespaces.into_iter().take(MOST_NAMESPACES).map(read).collect::<Vec<_>>()).await;
    let found = readings.into_iter().filter_map(|reading| reading.map_err(|gap| gaps.push(gap)).ok()).collect();
    gaps.dedup();
    (found, gaps)
}
