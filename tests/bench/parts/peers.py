"""The peers' commands."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from bench.parts.measure import Command
from rig import tool


def kubectl_diff(source: Path, out: Path, env: Mapping[str, str], code: int) -> Command:
    """kubectl diff at its best: a file an object, 64 at once."""

    def empty() -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    script = '"$1" build "$3" -o "$4" && "$2" diff --server-side --force-conflicts --concurrency 64 -f "$4"'
    return Command(["sh", "-c", script, "sh", tool("kustomize"), tool("kubectl"), source, out], env, code, empty)
