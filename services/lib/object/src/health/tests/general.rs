use Health::{Current, Failed, InProgress, Unchecked};
use serde_json::{Value, json};

use super::samples::{conditions, health, object};
use crate::health::*;

fn widget(status: &Value) -> Health {
    health(&object("example.com/v1", "Widget", json!({"replicas": 2}), status.clone()), Facts::default())
}

#[test]
fn conditions_are_read_by_their_polarity() {
    for (written, expected) in [
        ("Ready=True BackupReady=False", Current),
        ("Ready=True Synced=False", InProgress),
        ("Ready=True Degraded=True", InProgress),
        ("Ready=False Ready=True", Current),
        ("Available=True Progressing=True/NewReplicaSetAvailable", Current),
        ("Available=True Progressing=True/ReplicaSetUpdated", InProgress),
        ("Available=True Progressing=False/ProgressDeadlineExceeded@2", Failed),
        ("Available=True Progressing=False/ProgressDeadlineExceeded", InProgress),
        ("DNSConfigured=True UpgradeAvailable=False HasErrors=False NoErrors=True", Current),
        ("Deployed=True example.com/pods-healthy=Unknown", InProgress),
        ("Deployed=True NotReady=True", InProgress),
        ("Deployed=True InvalidSpec=True", InProgress),
        ("Complete=True/JobFailed", InProgress),
        ("Ready=True ControlPlaneUpdating=True", InProgress),
        ("Deployed=True@1", InProgress),
        ("Deployed=True@2 Configured=True@1", Current),
        ("Ready=True@1 Deployed=True@2", InProgress),
        ("Paused=False Degraded=False", Unchecked),
    ] {
        assert_eq!(widget(&conditions(written)), expected, "{written}");
    }
}

#[test]
fn phases_flags_counts_and_generations_count() {
    for (status, expected) in [
        (json!({"phase": "RUNNING"}), Current),
        (json!({"state": "UpToDate"}), Current),
        (json!({"state": "NotReady"}), InProgress),
        (json!({"status": "UPDATE_FAILED"}), InProgress),
        (json!({"phase": "Waiting for its volume"}), InProgress),
        (json!({"phase": "Ready", "health": {"status": "Degraded"}}), InProgress),
        (json!({"phase": "Hibernated", "ready": true}), Unchecked),
        (json!({"ready": "False"}), InProgress),
        (json!({"readyReplicas": 1}), InProgress),
        (json!({"readyReplicas": 2}), Current),
        (json!({"phase": "Healthy", "observedGeneration": "1"}), InProgress),
        (json!({"phase": "Healthy", "observedGeneration": "2"}), Current),
        (json!({"phase": "Healthy", "observedGeneration": "7bcdbf7bd9"}), Current),
        (json!({"ancestors": [conditions("Accepted=True@1")]}), InProgress),
        (json!({"observedGeneration": 2, "url": "https://example.com"}), Unchecked),
        (json!("odd"), Unchecked),
    ] {
        assert_eq!(widget(&status), expected, "{status}");
    }
}
