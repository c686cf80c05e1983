//! What the controller tells Prometheus.

use std::{sync::LazyLock, time::Duration};

use capstan_spec::manifest_set::{
    Metadata,
    status::{READY, STALLED, SUSPENDED, Status},
};
use jiff::Timestamp;
use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, register_histogram_vec, register_int_counter_vec,
    register_int_gauge, register_int_gauge_vec,
};

const VALID: &str = "a valid metric";

pub static ROUNDS: LazyLock<HistogramVec> = LazyLock::new(|| {
    let help = "Rounds of ManifestSets, by whether they ended with the set ready.";
    register_histogram_vec!("capstan_controller_round_seconds", help, &["ready"]).expect(VALID)
});

pub static LEADER: LazyLock<IntGauge> = LazyLock::new(|| {
    register_int_gauge!("capstan_controller_leader", "1 while this process holds its shard's Lease.").expect(VALID)
});

pub static PUSHES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Requests to the receiver, by the status of the answer.";
    register_int_counter_vec!("capstan_controller_pushes_total", help, &["code"]).expect(VALID)
});

pub static NOTIFICATIONS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Messages and commit statuses that were delivered or given up.";
    register_int_counter_vec!("capstan_controller_notifications_total", help, &["type", "outcome"]).expect(VALID)
});

#[derive(Clone, Copy)]
enum Gauge {
    Ready,
    Failing,
    Stalled,
    Suspended,
    AwaitingApproval,
    LastSuccess,
    Interval,
}

/// In the order of `Gauge`.
static GAUGES: LazyLock<[IntGaugeVec; 7]> = LazyLock::new(|| {
    let rows = [
        ("ready", "1 if the set is ready."),
        ("failing", "1 if the set's last round failed."),
        ("stalled", "1 if the set's failure needs a person."),
        ("suspended", "1 if the set is suspended."),
        ("awaiting_approval", "1 if a plan of the set awaits approval."),
        ("last_success_timestamp_seconds", "When a round last left the set ready, or 0."),
        ("interval_seconds", "The longest time between two rounds of the set."),
    ];
    // Prometheus gives the label `namespace` to the controller's own.
    let labels = ["set_namespace", "set"];
    rows.map(|(name, help)| register_int_gauge_vec!(format!("capstan_manifestset_{name}"), help, &labels).expect(VALID))
});

/// The series of one ManifestSet, which end when this is dropped.
pub struct Gauges([String; 2]);

impl Gauges {
    pub fn new(metadata: &Metadata, status: &Status) -> Self {
        let gauges = Self([metadata.namespace.clone(), metadata.name.clone()]);
        gauges.show(status);
        // A round that changes nothing writes no status, so of an earlier process's rounds only this much is known.
        let ready = status.condition(READY).filter(|_| !status.applied_revision.is_empty() || status.is_ready());
        let time = ready.and_then(|ready| ready.last_transition_time.parse::<Timestamp>().ok());
        gauges.set(Gauge::LastSuccess, time.map_or(0, Timestamp::as_second));
        gauges
    }

    pub fn show(&self, status: &Status) {
        self.set(Gauge::Ready, status.is_ready());
        self.set(Gauge::Failing, status.has_errors());
        self.set(Gauge::Stalled, status.is(STALLED));
        self.set(Gauge::Suspended, status.is(SUSPENDED));
        self.set(Gauge::AwaitingApproval, status.plan.is_some());
    }

    pub fn show_interval(&self, interval: Duration) {
        self.set(Gauge::Interval, interval.as_secs().cast_signed());
    }

    pub fn succeed(&self) {
        self.set(Gauge::LastSuccess, Timestamp::now().as_second());
    }

    fn set(&self, gauge: Gauge, value: impl Into<i64>) {
        GAUGES[gauge as usize].with_label_values(&self.0).set(value.into());
    }
}

impl Drop for Gauges {
    fn drop(&mut self) {
        GAUGES.iter().for_each(|gauge| _ = gauge.remove_label_values(&self.0));
    }
}
