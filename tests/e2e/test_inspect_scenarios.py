"""The shared Cluster API scenarios, on servers with the real CRDs of each version."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig import SHARED, run, tool

CAPI = SHARED / "capi"
VERSIONS = ["v1beta2", "v1beta1"]
CASES = [
    (version, path.parent.name) for version in VERSIONS for path in sorted(CAPI.glob(f"scenarios/*/{version}.yaml"))
]
VERDICTS = {
    "healthy": "WELL",
    "provisioning": "PROGRESSING",
    "rolling-upgrade": "PROGRESSING",
    "in-place-update": "PROGRESSING",
    "failed-machine": "FAILED",
    "stuck-drain": "DEGRADED",
    "paused": "PAUSED",
    "legacy": "FAILED",
}
# What real controllers wrote: the verdict, the root cause, and a part of its explanation.
OBSERVED = {
    "well-before-topology-acts": ("PROGRESSING", "Cluster/topo", "TopologyReconciled is about an earlier spec"),
    "cluster-row-well-all-generations-current": ("PROGRESSING", "MachineSet/topo-md-0-5wxsf-mmd55", "latest spec"),
    "md-well-before-rollout": ("PROGRESSING", "MachineSet/plain-md-czff6", "no controller has seen it yet"),
    "missing-template-md": ("DEGRADED", "MachineDeployment/miss-md", "DevMachineTemplate typo does not exist"),
    "missing-template-class": ("DEGRADED", "ClusterClass/bad-class", "DevMachineTemplate bad-w-1 does not exist"),
    "pruned-template-in-use": ("DEGRADED", "MachineSet/miss-md-hz2fd", "miss-boot-1 does not exist"),
    "degraded-class-edit": ("PROGRESSING", "ClusterClass/topo-class", "latest spec"),
    "degraded-first-control-plane": ("PROGRESSING", "Machine/plain-cp-f9xkv", "Waiting for a Node"),
    "degraded-mhc-count-lags": ("WELL", None, ""),
    "node-relapse-progressing": ("DEGRADED", "Machine/plain-md-rg84t-8kps4", "NodeHealthy is False"),
    "unreachable-blames-etcd": ("DEGRADED", "Cluster/topo", "RemoteConnectionProbe is False"),
}


@pytest.fixture(scope="module")
def planes(shared, private_plane):
    """For each version, a control plane with every scenario."""
    planes = {version: private_plane() for version in VERSIONS}
    for version, plane in planes.items():
        plane.kubectl("create", "-f", CAPI / f"crds/{version}.yaml")
        plane.kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=120s")
        plane.api.list("KubeadmConfig")

    def load(case):
        version, scenario = case
        plane = planes[version]
        env = {"KUBECONFIG": str(plane.kubeconfig), "HOME": str(plane.folder), "PATH": str(tool("kubectl").parent)}
        run(sys.executable, shared / "bin/load-objects", CAPI / f"scenarios/{scenario}/{version}.yaml", env=env)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(load, CASES))
    return planes


def expected(scenario):
    facts = json.loads((CAPI / f"scenarios/{scenario}/expected.json").read_text())
    if facts["rootCause"]:
        del facts["rootCause"]["why"]
    return facts


def project(actual, shape):
    """`actual` with only the fields that `shape` has. Protobuf JSON leaves out what is null there."""
    if isinstance(actual, dict) and isinstance(shape, dict):
        return {key: project(actual.get(key), value) for key, value in shape.items()}
    if isinstance(actual, list) and isinstance(shape, list) and len(actual) == len(shape):
        return [project(*pair) for pair in zip(actual, shape, strict=True)]
    return actual


def assert_facts(status, scenario):
    facts = expected(scenario)
    assert json.dumps(project(status, facts), indent=1) == json.dumps(facts, indent=1)
    assert status["verdict"] == f"VERDICT_{VERDICTS[scenario]}"


@pytest.mark.parametrize(("version", "scenario"), CASES)
def test_a_server_gives_the_expected_facts(offline, planes, version, scenario):
    facts = expected(scenario)
    capstan = offline.using(planes[version].kubeconfig)
    code = 1 if facts["rootCause"] else 0
    assert_facts(capstan("inspect", facts["cluster"], "-n", scenario, "-o", "json", code=code).json, scenario)


@pytest.mark.parametrize(("version", "scenario"), CASES)
def test_a_file_gives_the_expected_facts(offline, version, scenario):
    file = CAPI / f"scenarios/{scenario}/{version}.yaml"
    assert_facts(offline("inspect", expected(scenario)["cluster"], "-f", file, "-o", "json", code=None).json, scenario)


@pytest.mark.parametrize("snapshot", OBSERVED)
def test_what_real_controllers_wrote_is_judged_rightly(offline, shared, snapshot):
    verdict, cause, why = OBSERVED[snapshot]
    file = shared / f"capi/observed/{snapshot}.yaml"
    (status,) = offline("inspect", "-f", file, "-o", "json", code=int(bool(cause))).json["clusters"]
    found = status.get("rootCause")
    assert (status["verdict"], found and f"{found['kind']}/{found['name']}") == (f"VERDICT_{verdict}", cause)
    assert not found or why in found["why"]
    if verdict != "DEGRADED":
        assert "VERDICT_DEGRADED" not in {obj["verdict"] for obj in status["objects"]}


@pytest.mark.parametrize("scenario", [scenario for version, scenario in CASES if version == "v1beta2"])
def test_both_versions_give_one_answer(offline, scenario):
    """Also for the fields that the expected facts leave out."""
    files = [CAPI / f"scenarios/{scenario}/{version}.yaml" for version in VERSIONS]
    new, old = (offline("inspect", "-f", file, "-o", "json", code=None).stdout for file in files)
    assert old.replace("/v1beta1", "/v1beta2") == new


@pytest.mark.parametrize("version", VERSIONS)
def test_the_fleet_has_each_clusters_own_status(offline, planes, version):
    listed = offline.using(planes[version].kubeconfig)("inspect", "-A", "--objects", "-o", "json", code=1).json
    assert [status["namespace"] for status in listed["clusters"]] == [name for v, name in CASES if v == version]
    for status in listed["clusters"]:
        assert_facts(status, status["namespace"])


def test_grpcurl_keeps_false_and_zero(offline, planes):
    server = offline.using(planes["v1beta2"].kubeconfig).serve("inspect")
    request = {"namespace": "failed-machine", "name": "payments"}
    status = server.grpcurl("capstan.inspect.v1.InspectService/GetCluster", request).json["cluster"]
    assert_facts(status, "failed-machine")


def test_a_health_check_and_its_unhealthy_target_are_both_shown(offline, planes):
    text = offline.using(planes["v1beta2"].kubeconfig)("inspect", "payments", "-n", "failed-machine", code=1).stdout
    rows = {line.split("  ")[0]: line for line in (line.lstrip("│├└─ ") for line in text.splitlines())}
    assert "2/3" in rows["MachineHealthCheck/payments-cp"]
    assert "failed" in rows["Machine/payments-cp-4x88k"]
    assert "Root cause: Machine/payments-cp-4x88k, since 2026-09-01T11:20:00Z" in text
