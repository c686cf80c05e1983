//! What a round came to.

use capstan_api::{Error, Fault, Reason, apply::v1::Outcome};
use capstan_spec::manifest_set::status::{Plan, RolledBack};

use super::{
    approval::Offer,
    calls::{self, Report, Reports},
};

/// How often a hook that fails is run for one source.
pub const HOOK_TRIES: u32 = 3;

/// It holds no Secret value.
#[derive(Default)]
pub struct Findings {
    pub suspended: bool,
    /// The round was cut off, since the source has changed.
    pub outdated: bool,
    /// Nothing was planned, since the source gives what is applied already.
    pub untouched: bool,
    /// Nothing was tried, since a hook has failed too often for this source.
    pub given_up: bool,
    /// What the set waits for of its dependencies.
    pub blocked: Option<String>,
    /// The revision that is not tried again, since this round or an earlier one has rolled it back.
    pub rolled_back: Option<RolledBack>,
    /// How many rounds in a row a hook has failed in, if the round has got as far as the source.
    pub hook_failures: Option<u32>,
    /// The source's, once it is fetched.
    pub revision: Option<String>,
    pub signer: String,
    pub reports: Reports,
    /// Of the apply of the present revision, in place of a source that cannot or may not be applied. With its cluster.
    pub mended: Option<(String, Report)>,
    /// The clusters that go first in the next rollout, if the round has got as far as learning them.
    pub halted_by: Option<Vec<String>>,
    /// The faults that are not of one cluster.
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
    /// What awaits approval, if the round has planned that and not carried it out.
    pub offer: Option<Offer>,
}

impl Findings {
    /// The plan that waits for approval.
    pub fn plan(&self) -> Option<&Plan> {
        self.offer.as_ref()?.plan.as_ref()
    }

    /// Whether the source is kept from being applied.
    pub fn is_held(&self) -> bool {
        self.given_up || self.blocked.is_some() || self.rolled_back.is_some()
    }

    /// Every fault, with its cluster.
    pub fn all_faults(&self) -> impl Iterator<Item = (&str, &Fault)> {
        let reports = self.reports.iter().map(|(cluster, report)| (cluster.as_str(), &report.result.faults));
        [("", &self.faults)]
            .into_iter()
            .chain(reports)
            .flat_map(|(cluster, faults)| faults.iter().map(move |fault| (cluster, fault)))
    }

    pub fn has_failed(&self) -> bool {
        self.all_faults().next().is_some()
    }

    pub fn is_locked(&self) -> bool {
        self.all_faults().any(|(_, fault)| fault.reason() == Reason::Locked)
    }

    /// Whether a hook has ended badly. One that has only outlasted the timeout is resumed, and not run again.
    pub fn has_hook_failed(&self) -> bool {
        let is_unhealthy = |fault: &Fault| fault.reason() == Reason::Unhealthy;
        self.reports.values().any(|report| report.hook_failed && report.result.faults.iter().any(is_unhealthy))
    }

    pub fn has_skipped(&self) -> bool {
        calls::any(&self.reports, Outcome::Skipped)
    }

    /// Whether all that was asked for is done, everywhere.
    pub fn is_complete(&self) -> bool {
        !(self.suspended || self.has_failed() || self.has_skipped() || self.is_held() || self.plan().is_some())
    }
}

impl From<Error> for Findings {
    fn from(error: Error) -> Self {
        Self { faults: error.into_faults(), ..Self::default() }
    }
}
