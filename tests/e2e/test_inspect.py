"""Getting, listing, watching and waiting, on a real API server."""

import json
import re
from contextlib import suppress

import pytest

from rig import Capstan, Proxy, eventually
from rig.capi import GROUPS, LABEL, Workload, crd, install, load, reference, set_conditions, write_status
from rig.process import json_stream
from rig.proxy import Refuse
from rig.tunnel import Tunnel

SERVICE = "capstan.inspect.v1.InspectService"


@pytest.fixture(scope="module")
def without_cluster_api(private_plane, tmp_path_factory):
    """This module's control plane, and what `inspect` said before Cluster API was installed there."""
    plane = private_plane()
    return plane, Capstan(tmp_path_factory.mktemp("home"), plane.kubeconfig)("inspect", code=None)


@pytest.fixture(scope="module")
def plane(without_cluster_api):
    plane, _ = without_cluster_api
    install(plane.api, [kind for kind in GROUPS if kind != "HostedControlPlane"])
    return plane


@pytest.fixture
def prod(namespace):
    return Workload(namespace=namespace)


def presences(status, kind):
    return {ref["presence"] for obj in status["objects"] for ref in obj["references"] if ref["kind"] == kind}


def printed(process):
    """The statuses that a watch has printed in full."""
    with suppress(json.JSONDecodeError):
        return json_stream(process.stdout)
    return []


def until_cause(process, name):
    def causes():
        return [status.get("rootCause", {}).get("name") for status in printed(process)[-1:]]

    process.until(lambda: causes() == [name], f"the root cause {name}")


def set_ready(api, machine, ready):
    set_conditions(machine, Ready=str(ready))
    write_status(api, machine)


def test_without_cluster_api_the_error_says_so(without_cluster_api):
    error = without_cluster_api[1].expect(2).stderr
    assert error == "error: Cluster API is not installed: the server has no cluster.x-k8s.io\n"


@pytest.mark.parametrize("name", ["nothing", "a,b=c", "../x"])
@pytest.mark.parametrize("flags", [(), ("--watch",), ("--wait",)])
def test_without_the_cluster_the_error_says_so(capstan, name, flags):
    error = capstan("inspect", name, *flags, code=2).stderr
    assert error == f'error: there is no Cluster "{name}" in namespace "default"\n'


def test_requests_depend_on_kinds_and_not_on_machines(capstan, plane, api, namespace):
    load(api, Workload("small", namespace, 1, 1).objects + Workload("large", namespace, 40).objects)

    def requests(*arguments):
        audit = plane.audit()
        capstan("inspect", *arguments, "-n", namespace)
        return sorted(
            event.uri.partition("?")[0].removesuffix("/small").removesuffix("/large") for event in audit.requests
        )

    assert requests("small") == requests("large") == requests()
    assert len(requests()) == 12


def test_providers_are_shown_as_found_absent_or_forbidden(capstan, plane, api, prod, namespace):
    del prod.get("MetalMachine", "md-0")["metadata"]["labels"]
    prod.remove("MetalCluster")
    load(api, prod.objects)
    status = capstan("inspect", "prod", "-n", namespace, "-o", "json").json
    assert presences(status, "MetalMachine") == {"PRESENCE_FOUND"}
    assert presences(status, "MetalCluster") == {"PRESENCE_ABSENT"}

    user = plane.user()
    groups = [group for group in set(GROUPS.values()) if not group.startswith("infrastructure")]
    plane.grant(user, [{"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list"]}], namespace)
    result = capstan.using(user.kubeconfig)("inspect", "prod", "-n", namespace, "-o", "json")
    assert presences(result.json, "MetalMachine") == {"PRESENCE_FORBIDDEN"}
    assert "no MetalMachine could be read" in result.stderr
    assert "forbidden" in capstan.using(user.kubeconfig)("inspect", "prod", code=2).stderr


def test_a_provider_is_read_in_the_version_of_its_contract(capstan, api, prod, namespace):
    prod.cluster["spec"]["controlPlaneRef"] = reference("HostedControlPlane", "hosted")
    load(api, prod.objects)
    inspect = ("inspect", "prod", "-n", namespace, "-o", "json")
    assert presences(capstan(*inspect).json, "HostedControlPlane") == {"PRESENCE_NOT_INSTALLED"}

    api.create(
        crd("HostedControlPlane", ["v1beta2", "v1", "v1alpha1"], {"cluster.x-k8s.io/v1beta1": "v1alpha1_v1beta2"})
    )
    load(api, [prod.add("HostedControlPlane", "hosted", None, {}, {"ready": True})])
    hosted = [obj for obj in capstan(*inspect).json["objects"] if obj["name"] == "hosted"]
    assert [obj["apiVersion"] for obj in hosted] == ["controlplane.cluster.x-k8s.io/v1beta2"]


def test_a_malformed_status_leaves_other_clusters_alone(capstan, api, prod, namespace):
    prod.get("Machine", "md-1")["status"]["conditions"] = "half"
    load(api, prod.objects + Workload("other", namespace, 1, 1).objects)
    rows = [line.split() for line in capstan("inspect", "-n", namespace, code=1).stdout.splitlines()[1:]]
    assert [row[:5] for row in rows] == [
        ["other", "well", "v1.34.1", "1/1", "1/1"],
        ["prod", "degraded", "v1.34.1", "3/3", "2/2"],
    ]
    assert rows[1][6:] == ["Machine/prod-md-1:", "malformed:", "status.conditions"]


def test_lists_are_filtered_and_paged(capstan, api, namespace):
    workloads = [Workload(name, namespace, 0, 1) for name in "abcde"]
    workloads[1].cluster["spec"]["paused"] = True
    workloads[3].cluster["metadata"]["labels"]["tier"] = "gold"
    load(api, [obj for workload in workloads for obj in workload.objects])

    def names(*flags, code):
        return [
            it["cluster"]
            for it in capstan("inspect", "-n", namespace, *flags, "-o", "json", code=code).json["clusters"]
        ]

    assert names("--verdict", "paused,failed", code=1) == ["b"]
    assert names("-l", "tier=gold", code=0) == ["d"]
    assert "unable to parse" in capstan("inspect", "-l", "a b c", code=2).stderr

    grpcurl, pages, token = capstan.serve("inspect").grpcurl, [], ""
    while token is not None:
        page = grpcurl(f"{SERVICE}/ListClusters", {"namespace": namespace, "pageSize": 2, "pageToken": token}).json
        pages.append("".join(status["cluster"] for status in page["clusters"]))
        token = page.get("nextPageToken")
    assert pages == ["ab", "cd", "e"]


def test_a_list_is_read_in_pages_and_starts_over_when_they_expire(capstan, plane, api, prod, namespace):
    class SmallPages(Proxy):
        def _relay(self, exchange):
            exchange.path = re.sub(r"limit=\d+", "limit=2", exchange.path)
            super()._relay(exchange)

    load(api, prod.objects)
    inspect, faults = ("inspect", "prod", "-n", namespace, "-o", "json"), [None, Refuse(410, reason="Expired"), None]
    with SmallPages(plane) as proxy:
        later_page = re.compile(r"/machines\?.*continue=")
        proxy.intercept = lambda request: faults.pop() if faults and later_page.search(request.path) else None
        assert capstan.using(proxy.kubeconfig)(*inspect).json == capstan(*inspect).json
    assert not faults


def test_beyond_loopback_lists_are_compressed_on_one_connection(capstan, plane, api, prod, namespace, tree):
    set_conditions(prod.get("Machine", "md-0"), Ready=f"True/Ready/{'x' * 1_000_000}")
    load(api, prod.objects)
    inspect, config = ("inspect", "prod", "-n", namespace, "-o", "json"), json.loads(plane.kubeconfig.read_text())
    with Tunnel(plane.port) as tunnel:
        config["clusters"][0]["cluster"]["proxy-url"] = f"http://127.0.0.1:{tunnel.port}"
        assert capstan.using(tree({"config": config}) / "config")(*inspect).json == capstan(*inspect).json
    assert len(tunnel.opened) == 1
    assert tunnel.received < 500_000


def test_a_large_cluster_comes_in_chunks(capstan, api, namespace):
    prod = Workload(namespace=namespace, workers=12)
    for machine in (obj for obj in prod.objects if obj["kind"] == "Machine"):
        set_conditions(machine, Ready=f"True/Ready/{'x' * 400_000}")
    load(api, prod.objects)
    whole = capstan("inspect", "prod", "-n", namespace, "-o", "json").json
    assert (len(whole["objects"]), "continues" in whole) == (len(prod.objects), False)
    messages = (
        capstan.serve("inspect").grpcurl(f"{SERVICE}/GetCluster", {"namespace": namespace, "name": "prod"}).messages
    )
    assert [message["cluster"].get("continues") for message in messages[-2:]] == [True, None]


def test_a_watch_follows_changes_until_the_cluster_is_gone(capstan, api, prod, namespace):
    load(api, prod.objects)
    watch = capstan.start("inspect", "prod", "-n", namespace, "--watch", "-o", "json")
    until_cause(watch, None)
    set_ready(api, prod.get("Machine", "md-1"), False)
    until_cause(watch, "prod-md-1")
    api.patch("Machine", "prod-md-1", namespace, {"metadata": {"labels": {LABEL: "another"}}})
    until_cause(watch, None)
    api.delete("Cluster", "prod", namespace)
    assert watch.wait().messages[-1]["deleted"]


def test_a_watch_of_a_namespace_sees_new_clusters(capstan, api, prod, namespace):
    watch = capstan.start("inspect", "-n", namespace, "--watch")
    load(api, prod.objects)
    watch.until(lambda: watch.stdout.endswith("\n\n") and "well" in watch.stdout.splitlines()[-2])


def test_a_watch_survives_a_restart_of_the_api_server(capstan, plane, api, prod, namespace):
    load(api, prod.objects)
    watch = capstan.start("inspect", "prod", "-n", namespace, "--watch", "-o", "json")
    until_cause(watch, None)
    plane.stop_api_server()
    plane.start_api_server()
    set_ready(api, prod.get("Machine", "md-0"), False)
    until_cause(watch, "prod-md-0")


def test_a_watch_survives_an_expired_resource_version(capstan, api, proxy, prod, namespace):
    load(api, prod.objects)
    expired = []

    def expire(request):
        if "/machines?" in request.path and "watch=true" in request.path and not expired:
            expired.append(set_ready(api, prod.get("Machine", "md-0"), False))
            return Refuse(410, "too old resource version", "Expired")
        return None

    proxy.intercept = expire
    until_cause(
        capstan.using(proxy.kubeconfig).start("inspect", "prod", "-n", namespace, "-w", "-o", "json"), "prod-md-0"
    )
    assert sum("/machines?" in request.path and "limit=" in request.path for request in proxy.requests) == 2


def test_a_template_is_looked_for_only_while_it_is_needed(capstan, plane, api, prod, namespace):
    for workers in (prod.deployment, prod.machine_set):
        workers["spec"]["template"]["spec"]["infrastructureRef"] = reference("MetalMachineTemplate", "small")
    load(api, prod.objects)
    audit = plane.audit()
    capstan("inspect", "prod", "-n", namespace)
    assert not [event for event in audit.requests if "templates" in event.uri]

    watch = capstan.start("inspect", "prod", "-n", namespace, "--watch", "-o", "json")
    set_conditions(prod.deployment, ScalingUp="True")
    write_status(api, prod.deployment)
    watch.until_printed("its template MetalMachineTemplate small does not exist")
    api.create(Workload("other", namespace).add("MetalMachineTemplate", "small", None, {}, {}))
    watch.until(lambda: [it["verdict"] for it in printed(watch)[-1:]] == ["VERDICT_PROGRESSING"])


def test_trees_are_judged_apart_and_a_class_with_its_clusters_of_any_namespace(capstan, plane, api, prod, namespace):
    home = plane.namespace()
    prod.cluster["spec"]["topology"] = {"classRef": {"name": "standard", "namespace": home}}
    set_conditions(prod.get("Machine", "md-1"), Ready="False")
    classes = [Workload(namespace=home).add("ClusterClass", name, None, {}, {}) for name in ("standard", "unused")]
    load(api, prod.objects + classes)
    grpcurl = capstan.serve("inspect").grpcurl

    def causes(**request):
        trees = grpcurl(f"{SERVICE}/ListTrees", request).json["trees"]
        return {tree["kind"]: tree.get("rootCause", {}).get("name") for tree in trees}

    blamed = dict.fromkeys(("Cluster", "MachineDeployment", "MachineSet"), "prod-md-1")
    assert causes(namespace=namespace, cluster="prod") == blamed | {"KubeadmControlPlane": None}
    assert causes(namespace=home, clusterClass="standard") == {"ClusterClass": "prod-md-1"}
    assert causes(namespace=home, clusterClass="unused") == {"ClusterClass": None}


def test_a_wait_ends_when_the_cluster_is_well(capstan, api, prod, namespace):
    machine = prod.get("Machine", "md-0")
    set_conditions(machine, Ready="False")
    load(api, prod.objects)
    waiting = capstan.start("inspect", "prod", "-n", namespace, "--wait", "-o", "json")
    waiting.until_printed("prod is degraded: Machine/prod-md-0")
    set_ready(api, machine, True)
    assert waiting.wait().json["verdict"] == "VERDICT_WELL"


def test_a_wait_ends_at_a_terminal_failure(capstan, api, prod, namespace):
    machine = prod.get("Machine", "md-0")
    set_conditions(machine, Ready="False")
    load(api, prod.objects)
    waiting = capstan.start("inspect", "prod", "-n", namespace, "--wait")
    waiting.until_printed("prod is degraded")
    machine["status"]["deprecated"] = {"v1beta1": {"failureMessage": "no capacity"}}
    write_status(api, machine)
    assert "Cluster " + namespace + "/prod is failed" in waiting.wait(1).stdout

    request = {"namespace": namespace, "name": "prod", "untilWell": True}
    assert (
        "no capacity"
        in capstan.serve("inspect").grpcurl(f"{SERVICE}/WatchCluster", request, "FAILED_PRECONDITION").stderr
    )


def test_a_wait_that_times_out_shows_what_it_waited_for(capstan, api, prod, namespace):
    del prod.cluster["status"]
    load(api, prod.objects)

    def timed_out():
        result = capstan("inspect", "prod", "-n", namespace, "--wait", "--timeout", "1s", code=None)
        return result if "no answer" not in result.stderr else None  # a busy machine

    result = eventually(timed_out).expect(1)
    assert "no controller has seen it yet" in result.stdout and "--timeout has passed" in result.stderr
