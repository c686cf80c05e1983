"""How the time of a build grows where each of many objects has a patch, a replacement or a secret of its own."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.parts.measure import Bench, Command, table
from rig import write_tree
from rig.objects import config_map, manifest
from rig.sops import ONLY_DATA, Sops

SIZES = (1000, 4000)
PATCH = json.dumps([{"op": "add", "path": "/data/patched", "value": "yes"}])


def _selecting(field: str, entry: Callable[[int], Any]) -> Callable[[Path, int], Path]:
    def write(folder: Path, size: int) -> Path:
        objects = [config_map(f"app-{n}-settings", labels={"tier": "web", "app": f"app-{n}"}) for n in range(size)]
        kustomization = {"resources": ["all.yaml"], field: [entry(n) for n in range(size)]}
        return write_tree(folder, {"all.yaml": objects, "kustomization.yaml": kustomization})

    return write


def _encrypted(folder: Path, size: int) -> Path:
    secrets = [
        manifest("v1", "Secret", f"app-{n}", {"stringData": {"word": f"password-{n}"}}, labels={"app": f"app-{n}"})
        for n in range(size)
    ]
    sealed = Sops(folder.parent).encrypt("secrets.yaml", secrets, ONLY_DATA)
    return write_tree(folder, {"secrets.yaml": sealed, "kustomization.yaml": {"resources": ["secrets.yaml"]}})


def _target(n: int) -> Any:
    return {"kind": "ConfigMap", "labelSelector": f"tier=web,app=app-{n}"}


SHAPES = {
    "patches by label": _selecting("patches", lambda n: {"target": _target(n), "patch": PATCH}),
    "patches by pattern": _selecting("patches", lambda n: {"target": {"name": f".*-{n}-.*"}, "patch": PATCH}),
    "replacements by label": _selecting(
        "replacements",
        lambda n: {
            "source": {"name": f"app-{n}-settings"},
            "targets": [{"select": _target(n), "fieldPaths": ["data.key"]}],
        },
    ),
    "documents of a SOPS file": _encrypted,
}


def main(bench: Bench) -> None:
    rows, flags = [], ["--age-key-file", str(Sops(bench.folder).key_file)]
    for name, write in SHAPES.items():
        folders = {str(size): write(bench.folder / f"{name}-{size}", size) for size in SIZES}
        commands = {size: Command([bench.capstan.binary, "build", at, *flags]) for size, at in folders.items()}
        small, large = bench.compare(commands).values()
        rows.append([name, small.time, large.time, f"{large.seconds / small.seconds:.1f}"])
    table("A build at four times the size", ["Of", *(f"{size:,}" for size in SIZES), "Growth"], rows)
