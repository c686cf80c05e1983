"""A project with one release of a chart for each application."""

import json
from collections.abc import Iterator
from functools import cache

from bench.parts.chart import applications, write_chart
from bench.parts.fleet import parsed
from bench.parts.floor import Floor
from bench.parts.scenes.stage import Feature, Stage
from bench.parts.ways import Call
from rig import write_tree
from rig.objects import manifest


def features(stage: Stage) -> Iterator[Feature]:
    apps = applications(stage.apps, next(stage.seeds))
    chart = write_chart(stage.root / "chart", apps[:1])
    sources = {app["name"]: {"path": "chart", "chart": {"values": {"apps": [app]}}} for app in apps}
    sets = {name: {"set": f"{name}/{name}", "source": source} for name, source in sources.items()}
    text = json.dumps({"version": 1, "sets": sets})
    flag = f"--project={write_tree(stage.root, {'capstan.yaml': text})}"

    @cache
    def install() -> None:
        for name in sets:
            stage.plane.api.create(manifest("v1", "Namespace", name))
        stage.capstan("apply", flag)

    def lists(floor: Floor) -> None:
        kinds = {item["kind"] for item in parsed(stage.capstan("build", chart).stdout)}
        floor.members(kinds, [(name, name) for name in sets], at_home=True)

    for verb, title in {"plan": "plan, no change", "apply": "apply, no change", "status": "status"}.items():
        call = Call([verb, flag], None, "project/RunProject", {verb: {}, "file": {"text": text}})
        yield Feature(f"project: {title}", call, None, stage.floor(lists), install)
