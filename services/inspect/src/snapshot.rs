//! What a mirror holds at one moment, and the judging of it.

use std::{collections::HashMap, sync::Arc};

use capstan_api::{
    Result, blocking,
    inspect::v1::{ClusterStatus, Presence, Reference},
};
use capstan_capi::{Fleet, Kind, Record};

use crate::scope::Scope;

/// By namespace and name.
pub(crate) type Records = HashMap<(String, String), Record>;
pub(crate) type GroupKind = (String, String);

pub(crate) struct Snapshot {
    pub scope: Scope,
    pub records: Vec<Arc<Records>>,
    /// For each kind that was looked for, why one of its objects would be missing.
    pub coverage: HashMap<GroupKind, Presence>,
    pub warnings: Vec<String>,
}

impl Snapshot {
    /// Asks `question` of the clusters, off the threads that serve other calls.
    pub async fn judge<T: Send + 'static>(
        self,
        question: impl FnOnce(&Fleet, &Self) -> T + Send + 'static,
    ) -> Result<T> {
        blocking(move || {
            let coverage = |reference: &Reference| {
                self.coverage.get(&(reference.group.clone(), reference.kind.clone())).copied().unwrap_or_default()
            };
            let records = self.records.iter().flat_map(|records| records.values());
            let records = records.filter(|it| it.kind() != Some(Kind::Cluster) || self.scope.includes(it));
            question(&Fleet::new(records, &coverage, jiff::Timestamp::now().into()), &self)
        })
        .await
    }

    /// A cluster's status, with what could not be read.
    pub fn status<'a>(&self, fleet: &Fleet<'a>, cluster: &'a Record, with_objects: bool) -> ClusterStatus {
        let status = if with_objects { fleet.status(cluster) } else { fleet.summary(cluster) };
        ClusterStatus { warnings: self.warnings.clone(), ..status }
    }

    /// Each cluster's status, by namespace and name.
    pub async fn statuses(self, with_objects: bool) -> Result<Vec<ClusterStatus>> {
        self.judge(move |fleet, this| fleet.clusters().map(|it| this.status(fleet, it, with_objects)).collect()).await
    }
}
