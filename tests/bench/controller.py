"""How soon 1,000 ManifestSets are ready, in how much memory, and how soon a commit and drift are acted on. Needs Linux.

CAPSTAN_BENCH_SETS gives another number of sets, and CAPSTAN_BENCH_WAYS some of the ways, with commas.
"""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import yaml

from bench.parts.measure import Bench, table
from rig import ControlPlane, Process, free_port
from rig.api import Object
from rig.charts import below, chart
from rig.controller import KIND, Tenant, artifact, conditions, install, install_flux_sources, manifest_set
from rig.hosting import Host
from rig.loopback import post
from rig.objects import config_map, deployment, manifest, service

SETS = int(os.environ.get("CAPSTAN_BENCH_SETS", 1000))
PATIENCE_S = 900
TOKEN = "the token of the receiver"


@dataclass(frozen=True)
class Way:
    title: str
    flux: bool = False
    charts: bool = False
    namespaces: int = 10


WAYS = {
    "git": Way("git URL"),
    "flux": Way("Flux source", flux=True),
    "charts": Way("git URL, charts", charts=True),
    "tenants": Way("git URL, a namespace each", namespaces=SETS),
}


def main(bench: Bench) -> None:
    chosen = os.environ.get("CAPSTAN_BENCH_WAYS", ",".join(WAYS)).split(",")
    rows = [_measure(bench, bench.folder / name, WAYS[name]) for name in chosen]
    header = ["Source", "All ready", "Controller's CPU", "Control plane's CPU", "Peak memory"]
    header += ["A commit applied", "Its CPU", "Fetches", "Drift mended"]
    table(f"{SETS:,} ManifestSets of four objects from one repository, from the controller's start", header, rows)


def _measure(bench: Bench, folder: Path, way: Way) -> list[object]:
    with ControlPlane(folder, audit=False) as plane, Host(folder / "host") as host, ThreadPoolExecutor(8) as pool:
        kubeconfig, repository = install(plane), Repository(plane, host, way)
        tenants = list(pool.map(lambda _: _tenant(plane), range(way.namespaces)))
        homes = [tenants[number % len(tenants)] for number in range(SETS)]
        list(pool.map(plane.api.create, [repository.set(number, home) for number, home in enumerate(homes)]))

        flags = ["--allow-host", host.address, "--flux-host", host.address, "--receiver-listen", repository.receiver]
        start, before = time.perf_counter(), plane.cpu_seconds
        with bench.capstan.using(kubeconfig).start("controller", *flags, f"--cache-dir={folder}/cache") as controller:
            # The log costs the API server nothing, and the statuses then confirm it.
            ready = _until(controller, lambda: controller.stderr.count('"Objects applied: 4, from') >= SETS, 0.1)
            cpu = [f"{seconds:.1f} s" for seconds in (controller.cpu_seconds, plane.cpu_seconds - before)]
            assert [conditions(one)["Ready"]["status"] for one in plane.api.list(KIND)] == ["True"] * SETS

            numbers = [next(bench.seeds) * 7919 % SETS for _ in range(bench.runs)]
            commits = [_commit(controller, repository, number, homes[number]) for number in numbers]
            slowest, cost, fetches = map(max, zip(*commits, strict=True))

            drifted, value = time.perf_counter(), homes[0].value("app-0")
            homes[0].patch({"data": {"key": "by hand"}}, "ConfigMap", "app-0")
            mended = _until(controller, lambda: homes[0].value("app-0") == value, 0.02) - drifted
            figures = [f"{_peak(controller):.0f} MB", f"{slowest:.2f} s", f"{cost:.2f} s", fetches, f"{mended:.2f} s"]
            return [way.title, f"{ready - start:.1f} s", *cpu, *figures]


class Repository:
    """A directory for each set, served by git, or as the artifact of one GitRepository that all accounts may read."""

    def __init__(self, plane: ControlPlane, host: Host, way: Way) -> None:
        self.plane, self.host, self.way, self.receiver = plane, host, way, f"127.0.0.1:{free_port()}"
        self.files = {path: text for number in range(SETS) for path, text in self.application(number, "1").items()}
        self.revision = host.commit("all.git", self.files)
        host.git("all.git", "gc", "--quiet")
        if way.flux:
            install_flux_sources(plane)
            plane.api.create(manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "all", namespace="default"))
            _bind(plane, "default", {"kind": "Group", "name": "system:serviceaccounts"})
            self.prepare()()

    def application(self, number: int, value: str) -> dict[str, str]:
        name = "NAME" if self.way.charts else f"app-{number}"
        objects = [manifest("v1", "ServiceAccount", name), config_map(name, value), service(name), deployment(name)]
        files = {f"{one['kind'].lower()}.yaml": yaml.safe_dump(one) for one in objects}
        if self.way.charts:
            files["configmap.yaml"] = yaml.safe_dump(config_map(name, "VALUE")).replace(
                "VALUE", "{{ quote .Values.key }}"
            )
            whole = chart(
                {file: text.replace(name, "{{ .Release.Name }}") for file, text in files.items()}, {"key": value}
            )
        else:
            whole = {**files, "kustomization.yaml": json.dumps({"resources": list(files)})}
        return {path: str(text) for path, text in below(f"apps/app-{number}", whole).items()}

    def set(self, number: int, home: Tenant) -> Object:
        source: Object = {"url": f"{self.host.url}/all.git//apps/app-{number}?ref=main"}
        if self.way.flux:
            flux = {"kind": "GitRepository", "namespace": "default", "name": "all"}
            source = {"flux": flux, "path": f"apps/app-{number}"}
        return manifest_set(f"app-{number}", home.namespace, source, receiver={"secretRef": {"name": "push"}})

    def change(self, number: int, value: str) -> None:
        self.files |= (files := self.application(number, value))
        self.revision = self.host.commit("all.git", files)

    def prepare(self) -> Callable[[], object]:
        """Gives what makes the last commit known: a push, or the new status of the Flux source."""
        if not self.way.flux:
            return lambda: post(f"http://{self.receiver}/push/push", b"{}", {"Authorization": f"Bearer {TOKEN}"})
        status = artifact(self.host, "default/all", f"main@sha1:{self.revision}", self.files)
        return lambda: self.plane.api.set_status("GitRepository", "all", "default", status)

    @property
    def downloads(self) -> int:
        """How many times the content has been fetched. git's other requests only ask where the branch is."""
        return self.host.packs + sum(path.endswith(".tar.gz") for path in self.host.paths)


def _commit(controller: Process, repository: Repository, number: int, home: Tenant) -> tuple[float, float, int]:
    """The seconds until a commit to one set is applied, and the CPU time and fetches until every status has it."""
    repository.change(number, value := f"after {repository.revision}")
    announce = repository.prepare()
    _await_rest(controller)
    start, cpu, downloads = time.perf_counter(), controller.cpu_seconds, repository.downloads
    announce()
    seconds = _until(controller, lambda: home.value(f"app-{number}") == value, 0.02) - start

    def is_everywhere() -> bool:
        return all(repository.revision in one["status"]["appliedRevision"] for one in home.plane.api.list(KIND))

    _until(controller, is_everywhere, 3)
    return seconds, controller.cpu_seconds - cpu, repository.downloads - downloads


def _tenant(plane: ControlPlane) -> Tenant:
    tenant = Tenant(plane, plane.namespace())
    _bind(plane, tenant.namespace, {"kind": "ServiceAccount", "name": "capstan", "namespace": tenant.namespace})
    tenant.put("Secret", "push", {"token": TOKEN})
    return tenant


def _bind(plane: ControlPlane, namespace: str, subject: Object) -> None:
    binding = {"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [subject]}
    plane.api.create(manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "capstan", binding, namespace=namespace))


def _until(controller: Process, condition: Callable[[], bool], pause: float) -> float:
    """The time at which `condition` is seen to hold."""
    start = time.perf_counter()
    while not condition():
        assert controller.running and time.perf_counter() - start < PATIENCE_S, controller.stderr[-2000:]
        time.sleep(pause)
    return time.perf_counter()


def _await_rest(controller: Process) -> None:
    """Wait until the rounds that follow the start of a watch are over."""
    before = -1.0
    while (now := controller.cpu_seconds) - before > 0.02:
        before = now
        time.sleep(2)


def _peak(process: Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
