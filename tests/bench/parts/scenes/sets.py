"""A kustomize tree as a set: build, plan, apply and destroy."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial

from bench.parts.fleet import Fleet
from bench.parts.floor import Floor
from bench.parts.measure import Command
from bench.parts.peers import kubectl_diff
from bench.parts.scenes.stage import Feature, Stage, reading
from bench.parts.ways import Call


def features(stage: Stage) -> Iterator[Feature]:
    scene = Scene(stage)
    for part in (scene.without_a_set, scene.unchanged, scene.changed, scene.destroy, scene.from_new):
        yield from part()


class Scene:
    """One fleet each for Capstan, the peers and the floor."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.source, self.peers_source = stage, stage.root / "a", stage.root / "b"
        self.applied = cache(self._apply_all)

    @cached_property
    def ours(self) -> Fleet:
        return self._fleet("a")

    @cached_property
    def theirs(self) -> Fleet:
        return self._fleet("b")

    @cached_property
    def bare(self) -> Fleet:
        return self._fleet("c")

    def without_a_set(self) -> Iterator[Feature]:
        feature = partial(Feature, floor=reading(self.source), setup=lambda: self.ours)
        kustomize = self.stage.peer("kustomize", "build", self.source)
        yield feature("build", Call(["build"], self.source, "build/Build", {}), kustomize)
        yield feature("graph", Call(["graph"], self.source, "plan/Graph", {}), None)
        yield feature("plan, first", self._plan(code=1), None)

    def unchanged(self) -> Iterator[Feature]:
        feature, diff = partial(Feature, floor=self.stage.floor(self._lists), setup=self.applied), self._diff(0)
        get = self.stage.peer("kubectl", "get", "-k", self.peers_source)
        thorough = self._plan("--thorough", options={"thorough": True})
        yield feature("plan, no change", self._plan(), diff)
        yield feature("plan --thorough", thorough, diff, floor=self.stage.floor(self._lists, self._dry_runs))
        yield feature("apply, no change", self._apply(), self._kubectl_apply())
        yield feature("get", Call(["get"], self.source, "plan/Get", {}), get)
        yield feature("status", Call(["status", "--set=a"], None, "apply/Status", {"set": "a"}), get)

    def changed(self) -> Iterator[Feature]:
        def change() -> None:
            self.applied()
            for fleet in (self.ours, self.theirs, self.bare):
                fleet.change_all()

        feature, floor, diff = partial(Feature, setup=change), self.stage.floor, self._diff(1)
        review = self._plan("-o=markdown", f"--save={self.stage.folder}/plan.json", code=1, markdown=True, save=True)
        yield feature("plan, all changed", review, diff, floor(self._lists, self._dry_runs))
        read_only = self._plan("--read-only", code=1, readOnly=True)
        yield feature("plan --read-only, all changed", read_only, diff, floor(self._lists))
        yield feature(
            "apply, all changed",
            self._apply(lambda: self.ours.change_all()),
            self._kubectl_apply(prepare=lambda: self.theirs.change_all()),
            floor(self._lists, self._dry_runs, self._writes, before=lambda: self.bare.change_all()),
        )

    def destroy(self) -> Iterator[Feature]:
        def census(floor: Floor) -> None:
            floor.census([item["metadata"]["name"] for item in self.bare.objects()[0]])

        def deletes(floor: Floor) -> None:
            floor.deletes(self.bare.objects()[1])

        def fill_theirs() -> None:
            self.theirs.renew()
            self._apply_by_floor(self.theirs)

        def fill_ours() -> None:
            self.stage.capstan("apply", self.source, "--set=a")

        def fill_bare() -> None:
            fill_ours()
            self._apply_by_floor(self.bare)

        destroy = Call(["destroy", "--set=a", "--yes"], None, "apply/Destroy", {"set": "a"}, prepare=fill_ours)
        peer = self.stage.peer("kubectl", "delete", "--wait=false", "-k", self.peers_source, prepare=fill_theirs)
        # What is to go, and all that may hang on it, is read for the plan and again just before the deletes.
        floor = self.stage.floor(self._lists, census, self._lists, census, deletes, before=fill_bare)
        yield Feature("destroy", destroy, peer, floor, lambda: self.ours)

    def from_new(self) -> Iterator[Feature]:
        def renew_bare() -> None:
            self.bare.renew()
            self.stage.make(lambda floor: floor.applies(self.bare.objects()[0]))

        def left_by_kubectl(fleet: Fleet) -> None:
            fleet.renew()
            for part in fleet.objects():
                self.stage.make(partial(Floor.creates_as_kubectl, objects=part))
            fleet.change_all()

        def lists(floor: Floor) -> None:
            floor.lists_in(self._kinds() - {"Namespace"}, [it["metadata"]["name"] for it in self.bare.objects()[0]])

        def owners(floor: Floor) -> None:
            floor.takes_over(self.bare.objects()[1])

        peer = self._kubectl_apply(prepare=lambda: self.theirs.renew())
        floor = self.stage.floor(self._writes, before=renew_bare)
        yield Feature("apply, first", self._apply(lambda: self.ours.renew()), peer, floor)
        peer = self._kubectl_apply("--force-conflicts", prepare=lambda: left_by_kubectl(self.theirs))
        floor = self.stage.floor(lists, self._dry_runs, owners, self._writes, before=lambda: left_by_kubectl(self.bare))
        yield Feature("apply, taking over", self._apply(lambda: left_by_kubectl(self.ours)), peer, floor)

    def _fleet(self, name: str) -> Fleet:
        stage = self.stage
        return Fleet(stage.capstan, stage.plane, stage.root / name, stage.apps, stage.seeds)

    def _plan(self, *flags: str, code: int = 0, **fields: object) -> Call:
        return Call(["plan", "--set=a", *flags], self.source, "plan/Plan", {"set": "a", **fields}, code)

    def _apply(self, prepare: Callable[[], object] = lambda: None) -> Call:
        return Call(["apply", "--set=a"], self.source, "apply/Apply", {"set": "a"}, prepare=prepare)

    def _kubectl_apply(self, *flags: str, prepare: Callable[[], object] = lambda: None) -> Command:
        return self.stage.peer("kubectl", "apply", "--server-side", *flags, "-k", self.peers_source, prepare=prepare)

    def _diff(self, code: int) -> Command:
        return kubectl_diff(self.peers_source, self.stage.folder / "out", self.stage.env, code)

    def _kinds(self) -> set[str]:
        return {item["kind"] for part in self.ours.objects() for item in part}

    def _lists(self, floor: Floor) -> None:
        floor.members(self._kinds(), [("default", "a")])

    def _dry_runs(self, floor: Floor) -> None:
        floor.applies(self.bare.objects()[1], "fieldManager=floor&dryRun=All")

    def _writes(self, floor: Floor) -> None:
        floor.applies(self.bare.objects()[1])

    def _apply_all(self) -> None:
        self.stage.capstan("apply", self.ours.folder, "--set=a")
        self._apply_by_floor(self.theirs, "fieldManager=kubectl")
        self._apply_by_floor(self.bare)

    def _apply_by_floor(self, fleet: Fleet, query: str = "fieldManager=floor") -> None:
        for part in fleet.objects():
            self.stage.make(partial(Floor.applies, objects=part, query=query))
