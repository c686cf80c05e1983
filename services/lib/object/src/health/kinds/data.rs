//! Databases, brokers, storage and backups.

use serde_json::Value;

use super::row::{Need::*, Row};
use crate::health::{
    status::{condition, describe, failure, find_condition, number, select, unmet},
    verdict::Verdict,
};

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row("acid.zalan.do", "postgresql", &[Is("status.PostgresClusterStatus", "Running")]),
    Row("postgresql.cnpg.io", "Cluster", &[Rule(cloud_native_pg)]),
    Row("postgresql.cnpg.io", "Backup", &[Is("status.phase", "completed"), FailsAt("status.phase", "failed")]),
    Row("postgresql.cnpg.io", "Database Publication Subscription", &[Is("status.applied", "true")]),
    Row("postgres-operator.crunchydata.com", "PostgresCluster", &[
        Exempt("spec.shutdown", "true"), Has("status.instances.*"),
        Reaches("status.instances.*.updatedReplicas", "spec.instances.*.replicas"),
        Reaches("status.instances.*.readyReplicas", "spec.instances.*.replicas"),
    ]),
    Row("*.percona.com", "PerconaPGCluster PerconaServerMongoDB PerconaServerMySQL PerconaXtraDBCluster",
        &[Is("status.state", "ready|paused")]),
    Row("mongodbcommunity.mongodb.com", "MongoDBCommunity", &[Is("status.phase", "Running")]),
    Row("k8s.mariadb.com mariadb.mmontes.io", "Connection Database Grant MariaDB MaxScale User", &[True("Ready")]),
    Row("k8s.mariadb.com mariadb.mmontes.io", "Backup Restore SqlJob", &[Rule(maria_db_job)]),
    Row("db.atlasgo.io", "AtlasMigration AtlasSchema", &[True("Ready")]),
    Row("*.altinity.com", "ClickHouseInstallation ClickHouseKeeperInstallation", &[Is("status.status", "Completed")]),
    Row("cassandra.rook.io", "Cluster",
        &[Has("status.racks.*"), Reaches("status.racks.*.readyMembers", "spec.datacenter.racks.*.members")]),
    Row("solr.apache.org", "SolrCloud",
        &[Reaches("status.readyReplicas", "spec.replicas"), Reaches("status.upToDateNodes", "spec.replicas"), Usual]),
    Row("zookeeper.pravega.io", "ZookeeperCluster", &[Usual]),
    Row("elasticsearch.k8s.elastic.co", "Elasticsearch", &[
        Is("status.phase", "Ready"), Reaches("status.availableNodes", "spec.nodeSets.*.count"), Rule(shards),
    ]),
    Row("*.k8s.elastic.co", "Agent ApmServer Beat ElasticMapsServer EnterpriseSearch Kibana Logstash",
        &[Is("status.health", "green")]),
    Row("core.humio.com", "HumioCluster", &[Is("status.state", "Running")]),
    Row("core.humio.com", "HumioAction HumioAlert HumioIngestToken HumioParser HumioRepository HumioView",
        &[Is("status.state", "Exists")]),

    Row("kafka.strimzi.io", "Kafka KafkaBridge KafkaConnect KafkaConnector KafkaMirrorMaker2 KafkaTopic KafkaUser",
        &[NotTrue("NotReady"), True("Ready")]),
    Row("kafka.banzaicloud.io", "KafkaCluster", &[
        Is("status.state", "ClusterRunning"), Is("status.brokersState.*.configurationState", "ConfigInSync"),
        Is("status.cruiseControlTopicStatus", "CruiseControlTopicReady|"),
    ]),
    Row("platform.confluent.io",
        "Connect ControlCenter KRaftController Kafka KafkaRestProxy KsqlDB SchemaRegistry Zookeeper",
        &[Is("status.phase", "RUNNING")]),
    Row("rabbitmq.com", "RabbitmqCluster",
        &[True("ReconcileSuccess"), True("AllReplicasReady"), True("ClusterAvailable")]),
    Row("rabbitmq.com", "*", &[True("Ready")]),

    Row("snapshot.storage.k8s.io", "VolumeSnapshot VolumeSnapshotContent",
        &[Is("status.error.message", ""), Is("status.readyToUse", "true")]),
    Row("snapshot.storage.k8s.io", "VolumeSnapshotClass", &[]),
    Row("ceph.rook.io", "CephCluster", &[Usual, Is("status.ceph.health", "HEALTH_OK|")]),
    Row("ceph.rook.io", "CephBlockPool CephFilesystem CephObjectStore CephObjectStoreUser",
        &[Is("status.phase", "Ready|Connected")]),
    Row("objectbucket.io", "ObjectBucketClaim", &[Is("status.phase", "Bound")]),
    Row("minio.min.io", "Tenant", &[Is("status.currentState", "Initialized"), IsNot("status.healthStatus", "red")]),
    Row("trident.netapp.io", "TridentBackendConfig",
        &[Is("status.phase", "Bound"), Is("status.lastOperationStatus", "Success")]),
    Row("trident.netapp.io", "TridentOrchestrator", &[Is("status.status", "Installed")]),
    Row("astra.netapp.io protect.trident.netapp.io", "Backup ExecHooksRun ResourceBackup ResticVolumeBackup Snapshot",
        &[Is("status.state", "Completed"), FailsAt("status.state", "Failed")]),
    Row("astra.netapp.io protect.trident.netapp.io", "AppVault", &[Is("status.state", "Available")]),
    Row("astra.netapp.io protect.trident.netapp.io", "ExecHook Schedule", &[NoFault]),
    Row("velero.io", "Backup Restore",
        &[Is("status.phase", "Completed"), FailsAt("status.phase", "Failed|FailedValidation|PartiallyFailed")]),
    Row("velero.io", "Schedule", &[IsNot("status.phase", "FailedValidation")]),
];

/// A cluster that was put to sleep on purpose has no instance to be ready.
fn cloud_native_pg(cluster: &Value) -> Option<Verdict> {
    match condition(cluster, "cnpg.io/hibernation", "True") {
        Some(_) => None,
        None => unmet(cluster, &cluster["status"], "Ready"),
    }
}

/// `Complete` is true of a failed job too, and false of a schedule until its first run.
fn maria_db_job(job: &Value) -> Option<Verdict> {
    let complete = find_condition(&job["status"], "Complete");
    match complete.and_then(|complete| Some((complete, complete["reason"].as_str()?))) {
        Some((complete, "JobFailed")) => Some(failure(job, complete, describe(complete))),
        Some((_, "CronJobScheduled")) => Some(Verdict::unchecked()),
        _ => unmet(job, &job["status"], "Complete"),
    }
}

/// One node has nowhere to put its replica shards, so yellow is the best that it can be.
fn shards(cluster: &Value) -> Option<Verdict> {
    let is_alone = select(cluster, "spec.nodeSets.*.count").into_iter().map(number).eq([Some(1)]);
    match cluster["status"]["health"].as_str().unwrap_or("unknown") {
        "green" => None,
        "yellow" if is_alone => None,
        health => Some(Verdict::in_progress(format!("status.health is {health}"))),
    }
}
