"""A chart's render, first install and unchanged upgrade, beside helm.

`BENCH_CHART` is the chart's directory, by default the demo's, and `BENCH_VALUES` is values in the syntax of `--value`.
"""

import os
from pathlib import Path

from bench.parts.measure import Bench, Command, table
from rig import ROOT, ControlPlane, run, tool
from rig.go_tools import go_tool
from rig.process import Argument

CHART = Path(os.environ.get("BENCH_CHART", ROOT / "deploy/demo/chart"))
VALUES = os.environ.get("BENCH_VALUES", "")


def main(bench: Bench) -> None:
    ours: list[Argument] = [bench.capstan.binary, "apply", CHART, "--set=bench", f"--value={VALUES}"]
    theirs: list[Argument] = [tool("helm"), "upgrade", "--install", "bench", CHART, "--no-hooks", f"--set={VALUES}"]
    render = {
        "capstan": Command([bench.capstan.binary, "build", CHART, f"--value={VALUES}"]),
        "helm": Command([tool("helm"), "template", CHART, "--include-crds", f"--set={VALUES}"]),
    }
    seconds = {"render": {name: [timing.seconds] for name, timing in bench.compare(render).items()}}
    # Cluster-wide objects have the same names in every install, so each has a new cluster.
    for turn in range(bench.runs):
        for name, arguments in {"capstan": ours, "helm": theirs}.items():
            with ControlPlane(bench.folder / f"{name}-{turn}", etcd=go_tool("recent-etcd")) as plane:
                env = bench.capstan.using(plane.kubeconfig).environment()
                run(tool("kubectl"), "get", "--raw=/openapi/v3", env=env)
                for work in ("first install", "unchanged upgrade"):
                    seconds.setdefault(work, {}).setdefault(name, []).append(bench.time(Command(arguments, env)))
    rows = []
    for work, timed in seconds.items():
        own, peer = (sorted(timed[name])[len(timed[name]) // 2] for name in ("capstan", "helm"))
        rows.append([work, f"{own * 1000:.0f} ms", f"{peer * 1000:.0f} ms", f"{peer / own:.1f}"])
    table(CHART.name, ["Work", "Capstan", "helm", "Times as fast"], rows)
