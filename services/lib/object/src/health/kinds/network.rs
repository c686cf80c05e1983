//! Gateways, meshes, certificates and DNS.

use serde_json::Value;

use super::row::{Need::*, Row};
use crate::{
    health::{
        general::{of_attachments, of_conditions, weigh},
        status::{explain, scalar, select, unmet},
        verdict::Verdict,
    },
    meta::items,
};

const GATEWAY_API: &str = "gateway.networking.k8s.io gateway.networking.x-k8s.io";

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row(GATEWAY_API, "GatewayClass", &[True("Accepted")]),
    Row(GATEWAY_API, "Gateway ListenerSet XListenerSet", &[True("Programmed"), NoFault, Rule(listeners)]),
    Row(GATEWAY_API, "GRPCRoute HTTPRoute TCPRoute TLSRoute UDPRoute", &[Rule(route)]),
    Row(GATEWAY_API, "ReferenceGrant", &[]),
    Row("gateway.solo.io gloo.solo.io", "*", &[Rule(gloo)]),
    Row("projectcontour.io", "HTTPProxy ExtensionService", &[True("Valid")]),
    Row("route.openshift.io", "Route", &[Has("status.ingress.*"), Rule(admitted)]),
    Row("operator.openshift.io", "IngressController", &[True("Available"), NoFault]),
    Row("k8s.nginx.org", "VirtualServer TransportServer", &[Is("status.state", "Valid|Warning")]),
    Row("install.istio.io", "IstioOperator", &[Is("status.status", "HEALTHY")]),
    // Configuration that a proxy reads. It gets a status only by an option, or never.
    Row("networking.istio.io security.istio.io telemetry.istio.io extensions.istio.io", "*", &[NoFault]),
    Row("traefik.io traefik.containo.us", "*", &[]),
    Row("cilium.io", "CiliumNetworkPolicy CiliumClusterwideNetworkPolicy", &[NoFault]),
    Row("metallb.io", "BFDProfile BGPAdvertisement BGPPeer Community IPAddressPool L2Advertisement", &[]),
    Row("k8s.cni.cncf.io", "NetworkAttachmentDefinition", &[]),
    Row("nmstate.io", "NodeNetworkConfigurationPolicy", &[True("Available"), NoFault]),
    Row("kiali.io", "*", &[True("Successful"), NotTrue("Failure")]),

    Row("cert-manager.io certmanager.k8s.io", "Certificate Issuer ClusterIssuer", &[True("Ready"), NotTrue("Issuing")]),
    Row("cert-manager.io", "CertificateRequest", &[True("Ready"), FailsOn("Denied"), FailsOn("InvalidRequest")]),
    Row("trust.cert-manager.io", "Bundle", &[True("Synced")]),
    Row("networking.gke.io", "ManagedCertificate", &[Is("status.certificateStatus", "Active")]),
    Row("proclaim.dogmatiq.io", "DNSSDServiceInstance", &[True("Discoverable")]),
];

fn listeners(gateway: &Value) -> Option<Verdict> {
    weigh(items(&gateway["status"]["listeners"]).iter().map(|listener| {
        let verdict = of_conditions(gateway, listener, None).filter(|verdict| *verdict != Verdict::CURRENT)?;
        Some(Verdict { message: format!("listener {}: {}", scalar(&listener["name"]), verdict.message), ..verdict })
    }))
}

fn route(route: &Value) -> Option<Verdict> {
    of_attachments(route, items(&route["status"]["parents"])).or_else(|| match items(&route["spec"]["parentRefs"]) {
        // Another route may delegate to it, and no controller need say so.
        [] => Some(Verdict::unchecked()),
        _ => Some(Verdict::in_progress("no parent has accepted it yet")),
    })
}

fn admitted(route: &Value) -> Option<Verdict> {
    items(&route["status"]["ingress"]).iter().find_map(|router| unmet(route, router, "Admitted"))
}

/// Gloo Edge has a state for each of its installations, or in old releases one in all, as a name or as its number.
fn gloo(object: &Value) -> Option<Verdict> {
    let mut reports = select(object, "status.statuses.*");
    reports.extend(Some(&object["status"]).filter(|status| !status["state"].is_null()));
    if reports.is_empty() {
        // Options get a status only once something uses them.
        let is_routed = ["Gateway", "Proxy", "Upstream", "VirtualService"].iter().any(|kind| object["kind"] == *kind);
        return Some(if is_routed {
            Verdict::in_progress("Gloo has not accepted it yet")
        } else {
            Verdict::unchecked()
        });
    }
    reports.into_iter().find_map(|report| {
        let state = match &*scalar(&report["state"]) {
            "Accepted" | "1" => return None,
            "Rejected" | "2" => "Rejected",
            "Warning" | "3" => "Warning",
            _ => "Pending",
        };
        Some(Verdict::in_progress(explain(format!("its state is {state}"), report)))
    })
}
