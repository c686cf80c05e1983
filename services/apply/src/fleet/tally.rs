//! What the clusters' replies add up to.

use capstan_api::{
    Fault,
    apply::v1::{ClusterResult, Outcome, RolloutSummary, event::Kind, rollout_response::News},
};

use super::saved::Plans;

/// What one cluster's reply has said.
#[derive(Default)]
pub struct Seen {
    pub has_changes: bool,
    /// An apply or a destroy got as far as being carried out.
    carried_out: bool,
    saved_plan: String,
}

impl Seen {
    pub fn take(&mut self, news: &News) {
        match news {
            News::Plan(plan) => {
                self.has_changes |= plan.summary.as_ref().is_some_and(|summary| summary.has_changes);
                self.saved_plan += &plan.saved_plan;
            }
            News::Progress(progress) => {
                for kind in progress.events.iter().filter_map(|event| event.kind.as_ref()) {
                    self.has_changes |= matches!(kind, Kind::Plan(summary) if summary.has_changes);
                    self.carried_out |= matches!(kind, Kind::Totals(_));
                }
            }
            News::Status(_) | News::Result(_) => {}
        }
    }
}

/// The clusters that have ended so far.
#[derive(Default)]
pub struct Tally {
    pub summary: RolloutSummary,
    pub plans: Plans,
    /// The first fault of each cluster that has failed.
    pub failures: Vec<(String, Fault)>,
}

impl Tally {
    /// `first` are the clusters that halted the last rollout.
    pub fn add(&mut self, cluster: &str, result: &ClusterResult, seen: Seen, first: &[String]) {
        let summary = &mut self.summary;
        *match result.outcome() {
            Outcome::Done => &mut summary.done,
            Outcome::Skipped => &mut summary.skipped,
            Outcome::Failed | Outcome::Unspecified => &mut summary.failed,
        } += 1;
        summary.has_changes |= seen.has_changes;
        let halts = match result.outcome() {
            Outcome::Failed if seen.carried_out && seen.has_changes => true,
            Outcome::Done if seen.carried_out => false,
            _ => first.iter().any(|name| name == cluster),
        };
        if halts {
            summary.halted_by.insert(summary.halted_by.partition_point(|name| name.as_str() < cluster), cluster.into());
        }
        self.failures.extend(result.faults.first().map(|fault| (cluster.into(), fault.clone())));
        if !seen.saved_plan.is_empty() {
            self.plans.insert(cluster.into(), seen.saved_plan);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_halts_rollouts_from_a_failed_write_until_a_change_succeeds_there() {
        use Outcome::{Done, Failed, Skipped};
        for (outcome, carried_out, halted_before, halts) in [
            (Failed, true, false, true),
            (Failed, false, false, false),
            (Failed, false, true, true),
            (Skipped, false, true, true),
            (Done, false, true, true),
            (Done, true, true, false),
        ] {
            let (mut tally, first) = (Tally::default(), Vec::from_iter(halted_before.then(|| "a".to_owned())));
            let result = ClusterResult { outcome: outcome.into(), ..ClusterResult::default() };
            tally.add("a", &result, Seen { has_changes: true, carried_out, ..Seen::default() }, &first);
            assert_eq!(tally.summary.halted_by == ["a"], halts, "{outcome:?} {carried_out} {halted_before}");
        }
    }
}
