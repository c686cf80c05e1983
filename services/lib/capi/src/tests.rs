//! Properties that hold for any objects at all. The rules themselves are tested through `capstan inspect -f`.

use capstan_api::inspect::v1::{ClusterStatus, Presence, Verdict};
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{CLUSTER_LABEL, Fleet, Kind, Record, VERSIONS};

const KEYS: [&str; 14] = [
    "conditions",
    "deprecated",
    "failureReason",
    "initialization",
    "lastRemediation",
    "observedGeneration",
    "paused",
    "phase",
    "readyReplicas",
    "replicas",
    "topology",
    "v1beta1",
    "v1beta2",
    "nodeDrainTimeout",
];

fn junk() -> impl Strategy<Value = Value> {
    let condition = (select(&["Ready", "Available", "Deleting", "UpToDate"][..]), select(&["True", "False", "?"][..]));
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        prop_oneof![0..3i64, any::<i64>()].prop_map(Value::from),
        "Failed|[0-9.hms-]{0,40}".prop_map(Value::from),
        condition.prop_map(|(name, status)| json!([{"type": name, "status": status}])),
    ];
    let object = |inner| prop::collection::vec((select(&KEYS[..]), inner), 0..6).prop_map(Value::from_iter);
    object(leaf.prop_recursive(2, 12, 4, object).boxed())
}

/// One object of each kind, with any owner, references, spec and status.
fn objects() -> impl Strategy<Value = Vec<Value>> {
    let any_kind = || select(Kind::all().collect::<Vec<_>>());
    let object = |kind: Kind| {
        (select(&VERSIONS[..]), any_kind(), any_kind(), junk(), junk()).prop_map(
            move |(version, owner, referred, mut spec, status)| {
                let reference = json!({"apiGroup": referred.group(), "kind": referred.name(), "name": "a"});
                spec["controlPlaneRef"] = reference.clone();
                spec["bootstrap"] = json!({"configRef": reference});
                let owners = json!([{"kind": owner.name(), "name": "a"}]);
                json!({
                    "apiVersion": format!("{}/{version}", kind.group()), "kind": kind.name(), "spec": spec, "status": status,
                    "metadata": {"name": "a", "generation": 1, "labels": {CLUSTER_LABEL: "a"}, "ownerReferences": owners},
                })
            },
        )
    };
    Kind::all().map(object).collect::<Vec<_>>()
}

fn status<'a>(objects: impl Iterator<Item = &'a Value>) -> ClusterStatus {
    let records: Vec<_> = objects.map(|object| Record::deserialize(object).unwrap()).collect();
    let fleet = Fleet::new(&records, &|_| Presence::Absent, Default::default());
    fleet.status(fleet.clusters().next().unwrap())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_objects_give_one_sound_answer(objects in objects()) {
        let status = status(objects.iter());
        prop_assert_eq!(&status, &self::status(objects.iter().rev()));
        prop_assert!(serde_json::to_string(&status).is_ok());
        prop_assert_eq!(status.objects.iter().filter(|object| object.kind != "ClusterClass").count(), 8);
        prop_assert_eq!(status.verdict() == Verdict::Well, status.root_cause.is_none());
        if let Some(cause) = &status.root_cause {
            prop_assert_eq!(&cause.path[0].kind, "Cluster");
            prop_assert_eq!(&cause.path[cause.path.len() - 1].kind, &cause.kind);
        } else {
            prop_assert!(status.objects.iter().all(|object| object.verdict() == Verdict::Well));
        }
    }
}
