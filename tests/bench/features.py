"""Every feature through the command line, grpcurl and a generated client, beside its peer and its floor."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.parts.fleet import Fleet
from bench.parts.floor import Floor
from bench.parts.measure import Bench, Command, Timing, table
from bench.parts.peers import kubectl_diff
from bench.parts.ways import WAYS, Call
from rig import ControlPlane, capi, run, tool
from rig.process import Argument

SIZES = {"small": (10, 2), "large": (100, 50)}
"""Applications of ten objects each, and Cluster API clusters."""
PEER, FLOOR = "Peer", "Floor"


@dataclass(frozen=True)
class Feature:
    title: str
    call: Call
    peer: Command | None
    floor: Command


def main(bench: Bench) -> None:
    for size, (apps, clusters) in SIZES.items():
        with ControlPlane(bench.folder / size) as plane:
            scene = Scene(bench, plane, apps, clusters)
            server = scene.capstan.serve("all", "--root", scene.ours.folder.parent)
            timings = {}
            for feature in scene.features():
                others = {name: it for name, it in {PEER: feature.peer, FLOOR: feature.floor}.items() if it}
                timings[feature.title] = bench.compare(
                    feature.call.commands(scene.capstan, server) | others, plane=plane
                )
        header = ["Work", *WAYS, PEER, "Times as fast", FLOOR, "Memory", "Requests", "Peer's requests"]
        rows = [[title, *_cells(timed)] for title, timed in timings.items()]
        table(f"{apps * 10:,} objects and {clusters} clusters", header, rows)
    _chart({title: _gain(timed) for title, timed in timings.items() if PEER in timed})


def _gain(timed: dict[str, Timing]) -> float:
    return timed[PEER].seconds / timed["capstan"].seconds


def _cells(timed: dict[str, Timing]) -> list[object]:
    ours, peer = timed["capstan"], timed.get(PEER)
    beside = [peer.time, f"{_gain(timed):.1f}"] if peer else ["", ""]
    requests = [ours.requests, peer.requests if peer else ""]
    return [*(timed[way].time for way in WAYS), *beside, timed[FLOOR].time, ours.memory, *requests]


def _chart(gains: dict[str, float]) -> None:
    titles = sorted(gains, key=lambda title: -gains[title])
    axes = [f"x-axis {json.dumps(titles)}", 'y-axis "Times as fast as the peer"']
    lines = ["xychart-beta horizontal", *axes, f"bar {[round(gains[title], 1) for title in titles]}"]
    print("\n```mermaid", "\n  ".join(lines), "```", sep="\n", flush=True)


class Scene:
    """A cluster, with one fleet each for Capstan, the peers and the floor."""

    def __init__(self, bench: Bench, plane: ControlPlane, apps: int, clusters: int) -> None:
        self.plane, self.capstan = plane, bench.capstan.using(plane.kubeconfig)
        self.ours, self.theirs, self.bare = (
            Fleet(self.capstan, plane, plane.folder / "root" / name, apps, bench.seeds) for name in ("a", "b", "c")
        )
        self.floor, self.env = Floor(plane, plane.folder / "curl.conf"), self.capstan.environment()
        capi.install(plane.api)
        self.workloads = [capi.Workload(f"c{number}", "default") for number in range(clusters)]
        capi.load(plane.api, [item for workload in self.workloads for item in workload.objects])

    def features(self) -> Iterator[Feature]:
        """Each step leaves the cluster as the next needs it."""
        yield from self._without_a_set()
        self.capstan("apply", self.ours.folder, "--set=a")
        self._apply_by_floor(self.theirs, "fieldManager=kubectl")
        self._apply_by_floor(self.bare)
        yield from self._unchanged()
        yield from self._clusters()
        yield from self._changed()
        yield from self._from_new()
        yield from self._destroy()

    def _without_a_set(self) -> Iterator[Feature]:
        source = self.ours.folder
        read = Command(["find", source, "-type", "f", "-exec", "cat", "{}", "+"])
        kustomize = Command([tool("kustomize"), "build", source])
        yield Feature("build", Call(["build"], source, "build/Build", {}), kustomize, read)
        yield Feature("graph", Call(["graph"], source, "plan/Graph", {}), None, read)
        yield Feature("plan, first", self._plan(code=1), None, read)

    def _unchanged(self) -> Iterator[Feature]:
        source, diff, lists = self.ours.folder, self._diff(0), self._lists()
        get = self._kubectl("get", "-k", self.theirs.folder)
        thorough = self._plan("--thorough", options={"thorough": True})
        yield Feature("plan, no change", self._plan(), diff, lists)
        yield Feature("plan --thorough", thorough, diff, self._writes(dry_run=True))
        yield Feature("apply, no change", self._apply(), self._kubectl_apply(), lists)
        yield Feature("get", Call(["get"], source, "plan/Get", {}), get, lists)
        yield Feature("status", Call(["status", "--set=a"], None, "apply/Status", {"set": "a"}), get, lists)

    def _clusters(self) -> Iterator[Feature]:
        kinds, deployment = sorted({it["kind"] for it in self.workloads[0].objects}), self.workloads[0].deployment
        get, lists = self._kubectl("get", ",".join(kinds), "-A"), self._floor(lambda: self.floor.lists(kinds))
        every = Call(["inspect", "-A"], None, "inspect/ListClusters", {"allNamespaces": True})
        yield Feature("inspect -A", every, get, lists)
        yield Feature("inspect NAME", Call(["inspect", "c0"], None, "inspect/GetCluster", {"name": "c0"}), get, lists)
        request = {"kind": "md", "name": "c0-md", "replicas": 3, "dryRun": True}
        scale = Call(["scale", "md/c0-md", "--replicas=3", "--dry-run"], None, "apply/Scale", request)
        peer = self._kubectl("scale", "machinedeployment/c0-md", "--replicas=3", "--dry-run=server")
        patch = partial(self.floor.patch, deployment, {"spec": {"replicas": 3}}, "?dryRun=All")
        yield Feature("scale", scale, peer, self._floor(patch))

    def _changed(self) -> Iterator[Feature]:
        for fleet in (self.ours, self.theirs, self.bare):
            fleet.change_all()
        saved, diff = f"--save={self.plane.folder / 'plan.json'}", self._diff(1)
        review = self._plan("-o=markdown", saved, code=1, markdown=True, save=True)
        yield Feature("plan, all changed", review, diff, self._writes(dry_run=True))
        yield Feature(
            "plan --read-only, all changed", self._plan("--read-only", code=1, readOnly=True), diff, self._lists()
        )
        peer = replace(self._kubectl_apply(), prepare=self.theirs.change_all)
        yield Feature("apply, all changed", self._apply(self.ours.change_all), peer, self._writes(self.bare.change_all))

    def _from_new(self) -> Iterator[Feature]:
        peer = replace(self._kubectl_apply(), prepare=self.theirs.renew)
        yield Feature("apply, first", self._apply(self.ours.renew), peer, self._writes(lambda: self._renew(self.bare)))

        def left_by_kubectl(fleet: Fleet) -> None:
            fleet.renew()
            for part in fleet.objects():
                self.floor.creates_as_kubectl(part)
                run(*self.floor.command)
            fleet.change_all()

        peer = replace(self._kubectl_apply("--force-conflicts"), prepare=lambda: left_by_kubectl(self.theirs))
        floor = self._writes(lambda: left_by_kubectl(self.bare))
        yield Feature("apply, taking over", self._apply(lambda: left_by_kubectl(self.ours)), peer, floor)

    def _destroy(self) -> Iterator[Feature]:
        # A set of its own, since the objects of every earlier fleet still have the label of the other.
        self.ours.renew()

        def fill_ours() -> None:
            self.capstan("apply", self.ours.folder, "--set=d")

        def deletes() -> None:
            self._apply_by_floor(self.bare)
            self.floor.deletes(self.bare.objects()[1])

        def fill_theirs() -> None:
            self.theirs.renew()
            self._apply_by_floor(self.theirs)

        destroy = Call(["destroy", "--set=d", "--yes"], None, "apply/Destroy", {"set": "d"}, prepare=fill_ours)
        peer = replace(self._kubectl("delete", "--wait=false", "-k", self.theirs.folder), prepare=fill_theirs)
        yield Feature("destroy", destroy, peer, self._floor(deletes))

    def _plan(self, *flags: str, code: int = 0, **fields: object) -> Call:
        return Call(["plan", "--set=a", *flags], self.ours.folder, "plan/Plan", {"set": "a", **fields}, code)

    def _apply(self, prepare: Callable[[], object] = lambda: None) -> Call:
        return Call(["apply", "--set=a"], self.ours.folder, "apply/Apply", {"set": "a"}, prepare=prepare)

    def _kubectl(self, *words: Argument) -> Command:
        return Command([tool("kubectl"), *words], self.env)

    def _kubectl_apply(self, *flags: str) -> Command:
        return self._kubectl("apply", "--server-side", *flags, "-k", self.theirs.folder)

    def _diff(self, code: int) -> Command:
        return kubectl_diff(self.theirs.folder, Path(self.plane.folder, "out"), self.env, code)

    def _floor(self, prepare: Callable[[], object]) -> Command:
        return Command(self.floor.command, prepare=prepare)

    def _lists(self) -> Command:
        kinds = {item["kind"] for part in self.ours.objects() for item in part}
        parent = self.plane.api.get("Secret", "capstan.a", "default")["metadata"]["labels"]["applyset.kubernetes.io/id"]
        return self._floor(lambda: self.floor.lists(kinds, f"labelSelector=applyset.kubernetes.io/part-of={parent}"))

    def _writes(self, before: Callable[[], object] = lambda: None, dry_run: bool = False) -> Command:
        def prepare() -> None:
            before()
            self.floor.applies(self.bare.objects()[1], "fieldManager=floor" + "&dryRun=All" * dry_run)

        return self._floor(prepare)

    def _renew(self, fleet: Fleet) -> None:
        fleet.renew()
        self.floor.applies(fleet.objects()[0])
        run(*self.floor.command)

    def _apply_by_floor(self, fleet: Fleet, query: str = "fieldManager=floor") -> None:
        for part in fleet.objects():
            self.floor.applies(part, query)
            run(*self.floor.command)
