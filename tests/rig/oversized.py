"""A source past each stated limit."""

import gzip
import tarfile
from collections.abc import Callable, Mapping
from pathlib import Path

from rig.builds import text
from rig.files import Content, write_tree

CAPPED = ["prlimit", f"--data={1536 << 20}"]
"""Runs a program under a memory cap."""


def _only(name: str, content: Callable[[], Content]) -> Callable[[Path], Path]:
    return lambda folder: write_tree(folder, {name: content()}) / name


def _top(files: Callable[[], Mapping[str, Content]]) -> Callable[[Path], Path]:
    return lambda folder: write_tree(folder, files()) / "0"


def _header(size: int) -> bytes:
    entry = tarfile.TarInfo("a.yaml")
    entry.size = size
    return entry.tobuf()


def _aliases(levels: int, width: int) -> str:
    lines = [f"  l{n}: &l{n} [{', '.join([f'*l{n - 1}' if n else 'x' * 40] * width)}]\n" for n in range(levels)]
    return text("a") + "spec:\n" + "".join(lines)


def _sparse(folder: Path, count: int, size: int) -> Path:
    names = [f"{n}.txt" for n in range(count)]
    write_tree(folder, {"kustomization.yaml": {"configMapGenerator": [{"name": "a", "files": names}]}})
    for name in names:
        with (folder / name).open("wb") as file:
            file.truncate(size)
    return folder


def _chain(length: int, end: int) -> dict[str, Content]:
    return {f"{n}/kustomization.yaml": f"resources: [../{n + 1 if n < length else end}]" for n in range(length + 1)}


def _doubling(levels: int, leaf: Content) -> dict[str, Content]:
    files: dict[str, Content] = {f"{levels}/kustomization.yaml": "resources: [a.yaml]", f"{levels}/a.yaml": leaf}
    for n in range(levels):
        files[f"{n}/kustomization.yaml"] = f"resources: [../{n}a, ../{n}b]"
        files |= {f"{n}{side}/kustomization.yaml": f"{{namePrefix: {side}, resources: [../{n + 1}]}}" for side in "ab"}
    return files


OVERSIZED: dict[str, Callable[[Path], Path]] = {
    "file size": lambda folder: _sparse(folder, 1, 8 << 30),
    "bytes read": lambda folder: _sparse(folder, 20, 60 << 20),
    "nesting": _only("a.yaml", lambda: text("a") + "spec: " + "[" * 100_000),
    "aliases": _only("a.yaml", lambda: _aliases(12, 9)),
    "object size": _only("a.yaml", lambda: text("a") + "spec: " + "x" * 4_100_000),
    "objects": _only("a.yaml", lambda: "kind: List\nitems: [&a {apiVersion: v1, kind: A}" + ", *a" * 100_000 + "]"),
    "archive size": _only("a.tgz", lambda: gzip.compress(_header(4 << 30) + bytes(1 << 20))),
    "archive entries": _only("a.tgz", lambda: gzip.compress(_header(0) * 100_001, 1)),
    "output size": _top(lambda: {f"0/{n}.yaml": _aliases(5, 8) for n in range(1000)}),
    "nested kustomizations": _top(lambda: _chain(100, 0)),
    "cycle": _top(lambda: _chain(2, 0)),
    "doubling overlays": _top(lambda: _doubling(30, text("a"))),
}
"""Each writes its source into a folder, and gives the path to build."""
