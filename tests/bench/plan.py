"""Plan, from source to verdict, beside kubectl diff at its best and flux diff."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

import yaml

from bench.parts.measure import Bench, Command, table
from bench.parts.peers import kubectl_diff
from rig import ControlPlane, SlowLink, run, tool, write_fleet
from rig.objects import crd, manifest

APPS, CHANGED = 100, 10
FLUX_GROUP = "kustomize.toolkit.fluxcd.io"


def main(bench: Bench) -> None:
    with ControlPlane(bench.folder / "plane", audit=False) as plane, SlowLink(plane.admin) as slow:
        links = {"loopback": plane.kubeconfig, "20 ms": slow.kubeconfig}
        source = write_fleet(bench.folder / "fleet", APPS, next(bench.seeds))
        bench.capstan.using(plane.kubeconfig)("apply", source, "--set", "fleet")
        cases: dict[str, tuple[Path, list[str], int]] = {
            "no change": (source, [], 0),
            f"{CHANGED} changes": (_changed(source), [], 1),
            "--thorough": (source, ["--thorough"], 0),
        }
        rows = []
        for link, kubeconfig in links.items():
            env = bench.capstan.using(kubeconfig).environment()
            for case, (tree, flags, code) in cases.items():
                ours = Command([bench.capstan.binary, "plan", tree, "--set", "fleet", *flags], env, code)
                timed = bench.compare({"capstan": ours, "kubectl": kubectl_diff(tree, bench.folder / "out", env, code)})
                capstan, kubectl = timed["capstan"], timed["kubectl"]
                ratio = f"{kubectl.seconds / capstan.seconds:.1f}"
                rows.append([case, link, capstan.time, kubectl.time, ratio, capstan.memory])
        table(f"Plan, {APPS} applications", ["Case", "Link", "Capstan", "kubectl", "Times as fast", "Memory"], rows)
        table("flux diff, no change", ["Link", "Time"], _flux(bench, plane, links))
    table("Plan with no change, by size", ["Applications", "Requests", "Time", "Memory"], _sizes(bench))


def _changed(source: Path) -> Path:
    """A copy of the fleet in which some applications have a new image."""
    copy = Path(shutil.copytree(source, source.with_name("changed")))
    for file in sorted(copy.glob("teams/*/app*/kustomization.yaml"))[:: APPS // CHANGED]:
        file.write_text(re.sub(r'newTag: "\d+"', 'newTag: "100"', file.read_text()))
    return copy


def _flux(bench: Bench, plane: ControlPlane, links: Mapping[str, Path]) -> list[list[str]]:
    """Times a fleet of its own, applied as Flux's controller would have."""
    source = write_fleet(bench.folder / "flux", APPS, next(bench.seeds))
    for item in yaml.safe_load_all(run(tool("kustomize"), "build", source).stdout):
        owner = {f"{FLUX_GROUP}/name": "fleet", f"{FLUX_GROUP}/namespace": "default"}
        item["metadata"]["labels"] = item["metadata"].get("labels", {}) | owner
        plane.api.apply(item, "kustomize-controller")
    spec = {"interval": "1h", "path": "./", "prune": False, "sourceRef": {"kind": "GitRepository", "name": "fleet"}}
    plane.api.create(crd(FLUX_GROUP, kind="Kustomization"))
    plane.api.create(manifest(f"{FLUX_GROUP}/v1", "Kustomization", "fleet", {"spec": spec}))
    diff = [
        str(tool("flux")),
        "diff",
        "kustomization",
        "fleet",
        "-n",
        "default",
        "--path",
        str(source),
        "--timeout",
        "10m",
    ]
    commands = {link: Command(diff, bench.capstan.using(config).environment()) for link, config in links.items()}
    return [[link, timing.time] for link, timing in bench.compare(commands, runs=1).items()]


def _sizes(bench: Bench) -> list[list[object]]:
    rows: list[list[object]] = []
    with ControlPlane(bench.folder / "sizes") as plane:
        capstan = bench.capstan.using(plane.kubeconfig)
        for apps in (1, APPS, 10 * APPS):
            arguments = [
                str(write_fleet(bench.folder / f"fleet-{apps}", apps, next(bench.seeds))),
                "--set",
                f"fleet-{apps}",
            ]
            capstan("apply", *arguments)
            plan = Command([capstan.binary, "plan", *arguments], capstan.environment())
            (timing,) = bench.compare({"": plan}, plane=plane).values()
            rows.append([apps, timing.requests, timing.time, timing.memory])
    return rows
