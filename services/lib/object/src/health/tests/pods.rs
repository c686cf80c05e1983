use serde_json::{Value, json};

use super::samples::object;
use crate::health::*;

#[test]
fn only_pods_of_the_latest_revision_are_blamed() {
    let revision = |number: &str| json!({"deployment.kubernetes.io/revision": number});
    let mut deployment = object("apps/v1", "Deployment", json!({}), json!({"updatedReplicas": 1}));
    deployment["metadata"]["annotations"] = revision("2");
    let sets = ["1", "2"].map(|number| {
        json!({"metadata": {"uid": number, "annotations": revision(number), "ownerReferences": [{"uid": "u"}]}})
    });
    let pod = |set: &str, reason: &str, message: &str, restarts: i32| {
        let container = json!({"name": "main", "restartCount": restarts,
            "state": {"waiting": {"reason": reason, "message": message}}});
        json!({"kind": "Pod", "status": {"phase": "Pending", "containerStatuses": [container]},
            "metadata": {"name": format!("web-{set}"), "ownerReferences": [{"uid": set}]}})
    };
    let old = pod("1", "CrashLoopBackOff", "", 9);
    let blame = |new: Value| {
        let trouble = trouble(&deployment, &[&sets[0], &sets[1], &old, &new]).unwrap();
        (trouble.certain, trouble.message)
    };
    assert!(!blame(pod("2", "ContainerCreating", "", 0)).0);
    assert!(!blame(pod("2", "CrashLoopBackOff", "", 1)).0);
    assert!(!blame(pod("2", "ImagePullBackOff", "pulling \"web\": i/o timeout", 0)).0);
    assert!(!blame(pod("2", "ImagePullBackOff", "Back-off pulling image \"web:2\"", 0)).0);
    assert!(blame(pod("2", "ImagePullBackOff", "pulling \"gateway\": not found", 0)).0);
    assert_eq!(
        blame(pod("2", "CrashLoopBackOff", "", 3)),
        (true, "Pod web-2: container main is waiting: CrashLoopBackOff".into())
    );
}
