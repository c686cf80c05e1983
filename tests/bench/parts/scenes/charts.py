"""One large chart beside helm: its render, its upgrade, its history and its rollback."""

import itertools
from collections.abc import Iterator
from functools import cache, partial

from bench.parts.chart import applications, write_chart
from bench.parts.fleet import parsed
from bench.parts.floor import Floor
from bench.parts.scenes.stage import Feature, Stage, reading
from bench.parts.ways import Call
from rig.api import Object
from rig.charts import helm
from rig.objects import manifest

SET = {"set": "ours/web"}
FLAG = "--set=ours/web"
PLACE = "--namespace=ours"


def features(stage: Stage) -> Iterator[Feature]:
    apps, turns = applications(stage.apps, next(stage.seeds)), itertools.count(1)
    source = write_chart(stage.root / "chart", apps)
    upgrade = ["upgrade", "--install", "web", str(source), "--namespace=theirs"]

    def objects() -> list[Object]:
        rendered = parsed(stage.capstan("build", source).stdout)
        return [item | {"metadata": item["metadata"] | {"namespace": "bare"}} for item in rendered]

    def lists(floor: Floor) -> None:
        floor.members({item["kind"] for item in objects()}, [("ours", "web")], at_home=True)

    def dry_runs(floor: Floor) -> None:
        floor.applies(objects(), "fieldManager=floor&dryRun=All")

    def writes(floor: Floor) -> None:
        floor.applies(objects())

    def change() -> None:
        write_chart(source, apps, next(turns))

    def upgrade_ours() -> None:
        change()
        stage.capstan("apply", source, FLAG, PLACE)

    def upgrade_theirs() -> None:
        change()
        helm(stage.capstan, *upgrade)

    @cache
    def install() -> None:
        for name in ("ours", "theirs", "bare"):
            stage.plane.api.create(manifest("v1", "Namespace", name))
        stage.capstan("apply", source, FLAG, PLACE)
        helm(stage.capstan, *upgrade)
        stage.make(writes)

    @cache
    def with_history() -> None:
        install()
        upgrade_ours()

    def stored(floor: Floor, parts: bool = True) -> None:
        names = [item["metadata"]["name"] for item in stage.plane.api.list("Secret", "ours")]
        own = [name for name in names if name.startswith("capstan" if parts else "capstan.")]
        floor.gets([manifest("v1", "Secret", name, namespace="ours") for name in own])

    build = Call(["build"], source, "build/Build", {})
    yield Feature("chart: build", build, stage.peer("helm", "template", source), reading(source))
    apply = Call(["apply", FLAG, PLACE], source, "apply/Apply", SET)
    yield Feature("chart: apply, no change", apply, stage.peer("helm", *upgrade), stage.floor(lists), install)

    feature = partial(Feature, setup=with_history)
    history = Call(["history", FLAG], None, "history/ListRevisions", SET)
    peer = stage.peer("helm", "history", "web", "--namespace=theirs")
    yield feature("history", history, peer, stage.floor(partial(stored, parts=False)))
    compare = Call(["history", FLAG, "--to=2"], None, "history/CompareRevisions", SET | {"toRevision": 2})
    yield feature("history --to", compare, None, stage.floor(stored))
    plan = Call(["rollback", FLAG, "--dry-run"], None, "history/PlanRollback", SET, code=1)
    yield feature("rollback --dry-run", plan, None, stage.floor(lists, dry_runs, before=change))
    rollback = Call(["rollback", FLAG, "--yes"], None, "history/Rollback", SET, prepare=upgrade_ours)
    peer = stage.peer("helm", "rollback", "web", "--namespace=theirs", prepare=upgrade_theirs)
    yield feature("rollback", rollback, peer, stage.floor(lists, dry_runs, writes, before=change))
