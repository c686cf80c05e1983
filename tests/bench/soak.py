"""Two replicas of each service over TLS, 64 callers for a minute, and one replica of each killed half way."""

import json
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from bench.parts.measure import Bench, table
from rig import ControlPlane, Process, capi, eventually, run, write_tree
from rig.objects import config_map, deployment, service
from rig.services import Services
from rig.stubs import call

CALLERS = 64
SECONDS = 60
SAMPLES = 6
IDLE_S = 20
RETRYABLE = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.ABORTED}
Reply = list[dict[str, Any]]


@dataclass
class Load:
    """The callers' shared channels, and what came of their calls."""

    channels: dict[str, grpc.Channel]
    token: str
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    retried: list[str] = field(default_factory=list)

    def call(self, method: str, request: object, is_right: Callable[[Reply], bool]) -> bool:
        """Whether the call succeeded. A wrong reply, or a failure that may not be retried, ends the benchmark."""
        name, start = method.partition("/")[2], time.monotonic()
        try:
            reply = call(self.channels[method.split(".")[1]], method, request, self.token)
        except grpc.RpcError as error:
            if error.code() not in RETRYABLE:
                raise
            self.retried.append(name)
            return False
        if not is_right(reply):
            raise AssertionError(f"{name} gave a wrong reply: {reply}")
        self.seconds[name].append(time.monotonic() - start)
        return True


@dataclass
class Caller:
    """Keeps a set of its own, and changes it in each round: one object is edited, one comes and one goes."""

    load: Load
    namespace: str
    round: int = 0

    def request(self) -> dict[str, Any]:
        changing = [config_map("edited", str(self.round)), config_map(f"round-{self.round}")]
        text = "\n".join(map(json.dumps, [*changing, deployment("web"), service("web", clusterIP="None")]))
        return {"source": {"text": text}, "set": f"{self.namespace}/app", "options": {"namespace": self.namespace}}

    def apply(self) -> bool:
        return self.load.call(
            "capstan.apply.v1.ApplyService/Apply", self.request(), lambda reply: "totals" in _all(reply, "events")[-1]
        )

    def plan(self) -> bool:
        def is_settled(reply: Reply) -> bool:
            return [change["action"] for change in _all(reply, "changes")] == ["ACTION_UNCHANGED"] * 4

        return self.load.call("capstan.plan.v1.PlanService/Plan", self.request(), is_settled)

    def work(self, until: float) -> None:
        while time.monotonic() < until:
            self.round += 1
            build = {"source": {"path": "app"}}
            self.load.call("capstan.build.v1.BuildService/Build", build, lambda r: len(_all(r, "manifests")) == 2)
            if self.apply():
                self.plan()
            listing = "capstan.inspect.v1.InspectService/ListClusters"
            self.load.call(listing, {"namespace": "default"}, lambda reply: len(_all(reply, "clusters")) == 1)

    def converge(self, plane: ControlPlane) -> None:
        eventually(lambda: self.apply() and self.plan(), "the set to converge")
        live = {item["metadata"]["name"]: item["data"]["key"] for item in plane.api.list("ConfigMap", self.namespace)}
        if live != {"edited": str(self.round), f"round-{self.round}": "1"}:
            raise AssertionError(f"{self.namespace} holds {live} after round {self.round}")


def main(bench: Bench) -> None:
    with ControlPlane(bench.folder / "plane", audit=False) as plane:
        capi.install(plane.api)
        capi.load(plane.api, capi.Workload("prod", "default").objects)
        files = {"kustomization.yaml": "namePrefix: a-\nresources: [a.yaml]"}
        write_tree(bench.folder / "root/app", {**files, "a.yaml": [deployment("web"), service("web")]})
        services = Services(bench.capstan.using(plane.kubeconfig), bench.folder / "root", replicas=2)
        load = Load({name: _channel(services, name) for name in services.servers}, plane.admin.token)
        callers = [Caller(load, plane.namespace()) for _ in range(CALLERS)]
        memory: dict[str, list[str]] = {name: [] for name in services.servers}

        def sample() -> None:
            for name, (survivor, _) in services.servers.items():
                memory[name].append(_megabytes(survivor.process))

        sample()
        # The first call compiles the contracts, which 64 callers must not all do at once.
        call(load.channels["build"], "capstan.build.v1.BuildService/Build", {"source": {"path": "app"}}, load.token)
        with ThreadPoolExecutor(CALLERS) as pool:
            start = time.monotonic()
            working = pool.map(lambda caller: caller.work(start + SECONDS), callers)
            for step in range(1, SAMPLES + 1):
                time.sleep(max(0, start + SECONDS * step / SAMPLES - time.monotonic()))
                sample()
                if step == SAMPLES // 2:
                    for _, victim in services.servers.values():
                        victim.process.kill()
            list(working)
            _report_calls(load, time.monotonic() - start)
            list(pool.map(lambda caller: caller.converge(plane), callers))
        time.sleep(IDLE_S)
        sample()
    moments = ["Fresh", *(f"{SECONDS * step // SAMPLES} s" for step in range(1, SAMPLES + 1)), "Idle again"]
    rows = [[name, *samples] for name, samples in memory.items()]
    title = f"All {CALLERS} sets converged. Resident MB of the replicas that lived (without the pages of the binary)"
    table(title, ["Service", *moments], rows)


def _report_calls(load: Load, elapsed: float) -> None:
    retried, rows = Counter(load.retried), []
    for name, seconds in sorted(load.seconds.items()):
        cuts = statistics.quantiles(seconds, n=100)
        times = [f"{cuts[percentile - 1] * 1000:.0f} ms" for percentile in (50, 99)]
        rows.append([name, len(seconds), f"{len(seconds) / elapsed:.1f}", *times, retried[name]])
    table(f"{CALLERS} callers for {elapsed:.0f} s", ["RPC", "Right", "A second", "p50", "p99", "Retryable"], rows)


def _channel(services: Services, name: str) -> grpc.Channel:
    credentials = grpc.ssl_channel_credentials(services.authority.cert.read_bytes())
    options = [("grpc.lb_policy_name", "round_robin"), ("grpc.ssl_target_name_override", "localhost")]
    return grpc.secure_channel(f"ipv4:{services.endpoint(name)}", credentials, options)


def _all(reply: Reply, name: str) -> list[Any]:
    return [item for message in reply for item in message.get(name, [])]


def _megabytes(process: Process) -> str:
    """What is resident and, where the system tells, how much of that is the process's own and no page of a file."""
    resident, status = int(run("ps", "-o", "rss=", "-p", process.pid).stdout), Path(f"/proc/{process.pid}/status")
    own = re.findall(r"RssAnon:\s+(\d+)", status.read_text()) if status.exists() else []
    return f"{resident / 1024:.0f}" + "".join(f" ({int(size) / 1024:.0f})" for size in own)
