"""Life cycles and breaks, with the real controllers of Cluster API.

CAPSTAN_LIFE_CYCLES=N runs the long life cycles N times, and stages the breaks.
"""

import base64
import json
import os
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from rig import eventually, run, tool
from rig.in_memory import InMemory
from rig.management import Management
from rig.network import private_network
from rig.process import json_stream
from rig.sets import Set

ROUNDS = int(os.environ.get("CAPSTAN_LIFE_CYCLES", "0"))
PATIENCE_S = 900
WAIT = ("--wait", f"--timeout={PATIENCE_S}s")
JUDGED = ("Cluster", "ClusterClass", "KubeadmControlPlane", "MachineDeployment", "MachineSet", "Machine")
PARTS = (*JUDGED, "MachineHealthCheck", "KubeadmConfig", "KubeadmConfigTemplate", "KubeadmControlPlaneTemplate")
PARTS += ("DevCluster", "DevClusterTemplate", "DevMachine", "DevMachineTemplate", "Secret")

pytestmark = pytest.mark.timeout(4 * PATIENCE_S)
long = pytest.mark.skipif(not ROUNDS, reason="CAPSTAN_LIFE_CYCLES is not set")


@pytest.fixture(scope="module")
def management(tmp_path_factory):
    try:
        with private_network():
            pass
    except OSError as error:
        pytest.skip(f"no network namespace can be made: {error}")
    with Management(tmp_path_factory.mktemp("management")) as management:
        yield management


@pytest.fixture
def plane(management):
    return management.plane


@pytest.fixture
def new_cluster(capstan, plane, tmp_path):
    return lambda **settings: Life(capstan, plane, tmp_path, **settings)


class Life:
    """A cluster in a set and a namespace of its own. Each step checks the plan, the wait and every verdict."""

    def __init__(self, capstan, plane, folder, **settings):
        namespace = plane.namespace()
        self.api, self.spec = plane.api, InMemory("prod", namespace, **settings)
        self.set = Set(capstan, plane, namespace, folder / namespace)
        self.watch = capstan.start("inspect", "-n", namespace, "--watch", "-o", "json")

    @property
    def machines(self):
        return set(self.spec.machines(self.api))

    def run(self, *arguments, code=0):
        command = [self.set.capstan.binary, *arguments, *self.set.flags]
        return run(*command, env=self.set.capstan.environment(), code=code, timeout=2 * PATIENCE_S)

    def apply(self, *flags, code=0, **changes):
        self.spec = replace(self.spec, **changes)
        return self.run("apply", self.set.source(self.spec.objects), *flags, code=code)

    def foretell(self, **changes):
        plan = self.set.plan(replace(self.spec, **changes).objects, "-o", "json", code=1).json
        return [effect for change in plan["changes"] for effect in change.get("machines", [])]

    def step(self, **changes):
        """Returns the Machines that were replaced."""
        before, effects = self.machines, self.foretell(**changes)
        self.apply(*WAIT, **changes)
        self.spec.check(self.api)
        after = self.machines
        foretold = {name for effect in effects for name in effect.get("replaced", {}).get("names", [])}
        assert not [effect for effect in effects if "perhapsReplaced" in effect or "hold" in effect]
        growth = [effect.get("replicasAfter", 0) - effect.get("replicasBefore", 0) for effect in effects]
        assert len(after) - len(before) == sum(growth)
        assert foretold <= before - after
        assert len(before - after - foretold) == -sum(number for number in growth if number < 0)
        for member in self.run("status", "-o", "json").json["members"]:
            # Templates and the provider's objects count through the trees that use them.
            unchecked = member["health"] == "HEALTH_UNCHECKED" and member["object"]["kind"] not in JUDGED
            assert unchecked or member["health"] == "HEALTH_CURRENT", member
        self.set.plan(self.spec.objects)
        self.assert_never_unwell()
        return foretold

    def remediate(self):
        worker = min(name for name in self.machines if "-md-" in name)
        self.set.patch("Machine", worker, {"metadata": {"annotations": {"cluster.x-k8s.io/remediate-machine": ""}}})
        eventually(lambda: worker not in self.machines, "the remediation", PATIENCE_S)
        self.apply(*WAIT)
        self.spec.check(self.api)
        self.assert_never_unwell()

    def pause(self):
        """A change that is made during a pause is foretold as held, and happens when the pause is lifted."""
        before, change = self.machines, {"workers": self.spec.workers + 1}
        self.apply(paused=True)
        self.until("PAUSED", "Cluster/prod")
        assert [effect["hold"] for effect in self.foretell(**change)] == ["not before its Cluster's pause is lifted"]
        assert "spec.paused" in self.apply("--wait", "--timeout=20s", code=2, **change).stderr
        assert self.machines == before
        self.step(paused=False)

    def destroy(self):
        before = self.machines
        self.run("destroy", "--yes", code=None)
        assert self.machines == before
        self.spec.check(self.api)
        assert not [it for it in self.parts() if "deletionTimestamp" in it["metadata"]]
        self.apply(*WAIT)
        self.run("destroy", "--yes", "--allow-data-loss", f"--timeout={PATIENCE_S}s")
        assert not self.machines
        eventually(lambda: not self.parts(), "the garbage collector")
        self.assert_never_unwell()

    def parts(self):
        return [it for kind in PARTS for it in self.api.list(kind, self.spec.namespace)]

    def verdicts(self):
        """Each verdict so far, with its root cause and the explanation."""
        text = self.watch.stdout
        for status in json_stream(text[: text.rfind("\n}") + 2]):
            cause = status.get("rootCause", {})
            yield (
                status["verdict"].removeprefix("VERDICT_"),
                f"{cause.get('kind')}/{cause.get('name')}",
                cause.get("why"),
            )

    def assert_never_unwell(self):
        assert self.watch.running
        assert [it for it in self.verdicts() if it[0] in ("DEGRADED", "FAILED")] == []

    def until(self, verdict, cause, why=""):
        def is_so():
            last = list(self.verdicts())[-1:]
            return any(it[0] == verdict and cause in it[1] and why in (it[2] or "") for it in last)

        try:
            eventually(is_so, timeout=PATIENCE_S / 3)
        except TimeoutError:
            pytest.fail(f"not {verdict} at {cause} for {why!r}, but {list(self.verdicts())[-3:]}")


def both(new_cluster, life_cycle):
    """A plain cluster and one from a class, side by side, since each mostly waits."""
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(life_cycle, new_cluster(from_class=from_class)) for from_class in (False, True)]
    if errors := [run.exception() for run in runs if run.exception()]:
        raise BaseExceptionGroup("life cycles", errors)


def test_a_short_life_cycle(new_cluster):
    def life_cycle(cluster):
        cluster.step()
        assert len(cluster.step(version="v1.34.0")) == 2
        assert len(cluster.step(worker_image=2)) == 1
        cluster.destroy()

    both(new_cluster, life_cycle)


@long
@pytest.mark.parametrize("_", range(max(ROUNDS, 1)))
def test_a_long_life_cycle(new_cluster, _):
    def life_cycle(cluster):
        cluster.step()
        assert not cluster.step(planes=3, workers=2)
        assert len(cluster.step(version="v1.34.0")) == 5
        assert not cluster.step(planes=1)
        assert len(cluster.step(worker_command="sync")) == 2
        assert not cluster.step(workers=1)
        assert len(cluster.step(plane_image=2, worker_image=2)) == 2
        cluster.remediate()
        cluster.pause()
        cluster.destroy()

    both(new_cluster, life_cycle)


@long
def test_a_missing_template_is_named(new_cluster):
    def stage(cluster):
        objects = [it for it in cluster.spec.objects if it["metadata"]["name"] != "prod-md-1"]
        waiting = cluster.set.start_apply(objects, *WAIT)
        cause = "ClusterClass/prod" if cluster.spec.from_class else "MachineDeployment/prod-md"
        cluster.until("DEGRADED", cause, "its template DevMachineTemplate prod-md-1 does not exist")
        waiting.until_printed("DevMachineTemplate prod-md-1 does not exist")

    both(new_cluster, stage)


@long
def test_a_version_that_the_control_plane_does_not_allow_is_named(new_cluster):
    cluster = new_cluster()
    cluster.step()
    cluster.set.patch("MachineDeployment", "prod-md", {"spec": {"template": {"spec": {"version": "v1.35.0"}}}})
    cluster.until("PROGRESSING", "MachineSet/prod-md-", "1.35.0")


@long
def test_a_node_that_is_not_ready_is_named(new_cluster):
    cluster = new_cluster()
    cluster.step()
    worker = min(name for name in cluster.machines if "-md-" in name)
    with tempfile.TemporaryDirectory() as folder:
        kubeconfig = Path(folder, "kubeconfig")
        kubeconfig.write_bytes(base64.b64decode(cluster.set.get("Secret", "prod-kubeconfig")["data"]["value"]))
        unready = {"status": {"conditions": [{"type": "Ready", "status": "False", "message": "out of luck"}]}}
        patch = ["patch", "node", worker, "--type=merge", "--patch", json.dumps(unready)]
        run(tool("kubectl"), *patch, env={"KUBECONFIG": str(kubeconfig), "HOME": folder})
    cluster.until("DEGRADED", f"Machine/{worker}", "out of luck")
    assert worker in cluster.run("status").stdout


@long
def test_a_stopped_provider_and_then_the_lost_connection_are_named(new_cluster, management):
    """The provider also serves the workload cluster's API."""
    cluster, provider = new_cluster(), management.controllers["capi-provider"]
    cluster.step()
    before = cluster.machines
    cluster.set.patch("MachineDeployment", "prod-md", {"spec": {"replicas": 2}})
    (new,) = eventually(lambda: cluster.machines - before, "a new Machine")
    provider.signal(signal.SIGSTOP)
    try:
        cluster.until("PROGRESSING", f"/{new}")  # its bootstrap or its infrastructure, whichever was not done yet
        cluster.until("DEGRADED", "Cluster/prod", "RemoteConnectionProbe is False")
    finally:
        provider.signal(signal.SIGCONT)

    # The provider may come back without the Nodes that it had, so the cluster need not be well again.
    def is_in_reach():
        # A probe that succeeds again does not wake the Cluster's controller.
        cluster.set.patch("Cluster", "prod", {"metadata": {"annotations": {"woken": str(time.time() // 10)}}})
        return "RemoteConnectionProbe" not in (list(cluster.verdicts())[-1][2] or "")

    eventually(is_in_reach, "the connection", PATIENCE_S)
