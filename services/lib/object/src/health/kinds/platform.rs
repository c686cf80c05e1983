//! Cloud resources, nodes, fleets, secrets, policy and monitoring.

use serde_json::Value;

use super::row::{Need::*, Row};
use crate::{
    health::{
        facts::Promise,
        general,
        status::{number, unmet},
        verdict::{Health, Verdict},
    },
    references::text,
};

const OPEN_CLUSTER_MANAGEMENT: &str = "policy.open-cluster-management.io";

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row("pkg.crossplane.io", "Configuration Function Provider", &[True("Installed"), True("Healthy")]),
    Row("apiextensions.crossplane.io", "CompositeResourceDefinition", &[True("Established")]),
    Row("*.crossplane.io *.upbound.io", "ClusterProviderConfig Composition CompositionRevision ControllerConfig \
        DeploymentRuntimeConfig EnvironmentConfig ImageConfig ProviderConfig ProviderConfigUsage StoreConfig",
        &[NoFault]),
    Row("*.services.k8s.aws", "*", &[FailsOn("ACK.Terminal"), NotTrue("ACK.Recoverable"), True("ACK.ResourceSynced")]),
    Row("iammanager.keikoproj.io", "Iamrole", &[Is("status.state", "Ready")]),
    Row("services.cloud.sap.com", "ServiceBinding ServiceInstance",
        &[NotTrue("Failed"), True("Succeeded"), True("Ready")]),
    Row("karpenter.sh karpenter.k8s.aws karpenter.azure.com", "AKSNodeClass EC2NodeClass NodeClaim NodePool",
        &[True("Ready")]),
    Row("core.gardener.cloud", "Shoot",
        &[Is("status.lastOperation.state", "Succeeded"), FailsAt("status.lastOperation.state", "Failed"), NoFault]),
    // The health of a kind that Karmada cannot interpret is unknown for good.
    Row("work.karmada.io", "ClusterResourceBinding ResourceBinding", &[
        True("Scheduled"), True("FullyApplied"),
        Is("status.aggregatedStatus.*.applied", "true"), IsNot("status.aggregatedStatus.*.health", "Unhealthy"),
    ]),

    Row("bitnami.com", "SealedSecret", &[True("Synced")]),
    Row("external-secrets.io", "ClusterExternalSecret ClusterSecretStore ExternalSecret PushSecret SecretStore",
        &[Usual]),
    Row("kubernetes-client.io", "ExternalSecret", &[Is("status.status", "SUCCESS")]),
    Row("onepassword.com", "OnePasswordItem", &[True("Ready")]),
    Row("secrets-store.csi.x-k8s.io", "SecretProviderClass", &[]),
    Row("k8s.keycloak.org", "Keycloak", &[NotTrue("HasErrors"), True("Ready"), NotTrue("RollingUpdate")]),
    Row("k8s.keycloak.org", "KeycloakRealmImport", &[NotTrue("HasErrors"), True("Done")]),

    Row("kyverno.io", "ClusterPolicy Policy", &[Usual]),
    Row("templates.gatekeeper.sh", "ConstraintTemplate",
        &[Is("status.byPod.*.errors.*.message", ""), Is("status.created", "true")]),
    Row(OPEN_CLUSTER_MANAGEMENT, "CertificatePolicy ConfigurationPolicy Policy",
        &[Exempt("spec.disabled", "true"), Is("status.compliant", "Compliant"), Rule(evaluated)]),
    Row(OPEN_CLUSTER_MANAGEMENT, "OperatorPolicy", &[True("Compliant")]),
    // An ActiveDoc and most others end in Ready, a Product and a Backend in Synced.
    Row("capabilities.3scale.net", "*", &[NotTrue("Orphan"), Usual]),

    Row("monitoring.coreos.com", "Alertmanager Prometheus PrometheusAgent ThanosRuler", &[True("Available"), NoFault]),
    Row("monitoring.coreos.com", "*", &[NoFault]),
    Row("operator.victoriametrics.com", "VLogs VLSingle VMAgent VMAlert VMAlertmanager VMAuth VMCluster VMSingle",
        &[Rule(victoria_metrics)]),
    Row("grafana.integreatly.org", "Grafana", &[Is("status.stage", "complete"), Is("status.stageStatus", "success")]),
    Row("grafana.integreatly.org", "GrafanaDashboard GrafanaDatasource GrafanaFolder",
        &[IsNot("status.NoMatchingInstances", "true"), Is("status.lastMessage", ""), Rule(in_grafana)]),
    Row("opentelemetry.io", "OpenTelemetryCollector", &[Exempt("spec.mode", "sidecar"), Rule(collector)]),
    Row("opentelemetry.io", "Instrumentation", &[]),
    Row("jaegertracing.io", "Jaeger", &[Is("status.phase", "Running")]),
];

fn evaluated(policy: &Value) -> Option<Verdict> {
    let is_behind = number(&policy["status"]["lastEvaluatedGeneration"])? < number(&policy["metadata"]["generation"])?;
    is_behind.then(|| Verdict::in_progress("the latest change has not been evaluated"))
}

/// The field has had three names.
fn victoria_metrics(object: &Value) -> Option<Verdict> {
    let state =
        ["updateStatus", "clusterStatus", "status"].into_iter().find_map(|name| object["status"][name].as_str());
    match state {
        Some("operational" | "paused") => None,
        state => Some(Verdict::in_progress(format!("its update is {}", state.unwrap_or("not reported yet")))),
    }
}

/// Releases without conditions show only the digest of what they have sent.
fn in_grafana(object: &Value) -> Option<Verdict> {
    let verdict = general::judge(object, &Promise::Nothing);
    if verdict.health != Health::Unchecked {
        return Some(verdict);
    }
    let synchronized = format!("{}Synchronized", text(&object["kind"]).trim_start_matches("Grafana"));
    unmet(object, &object["status"], &synchronized).filter(|_| object["status"]["hash"].is_null())
}

/// The count is text, as in `1/3`.
fn collector(collector: &Value) -> Option<Verdict> {
    match text(&collector["status"]["scale"]["statusReplicas"]).split_once('/') {
        Some((ready, wanted)) if ready == wanted => None,
        Some((ready, wanted)) => Some(Verdict::in_progress(format!("{ready} of {wanted} replicas are ready"))),
        None => Some(Verdict::in_progress(general::NO_STATUS)),
    }
}
