"""The container image, made without a container engine from what the Dockerfile makes it from. It needs root."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

from rig.files import ROOT
from rig.node import Node
from rig.process import Argument, run
from rig.tools import provide

PARTS = ROOT / "deploy/image"
TIMEOUT_S = 1200


def _instruction(pattern: str) -> str:
    """What the pattern's group matches in the last line of the Dockerfile that has it."""
    return str(re.findall(f"^{pattern}$", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)[-1])


def base() -> Path:
    """All of the image but Capstan, as a tar file. It is kept until its list changes."""
    suite, listed = _instruction(r"FROM debian:(\w+)-slim"), (PARTS / "packages.txt").read_text()
    packages = [line for line in listed.splitlines() if line and not line.startswith("#")]

    def bootstrap(prefix: Path) -> None:
        (prefix / "bin").mkdir(exist_ok=True)
        # Debian's slim image is the variant minbase, without these.
        slim = [f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")]
        users = f'--customize-hook=chroot "$1" sh < "{PARTS}/users.sh"'
        command: list[Argument] = ["mmdebstrap", "--variant=minbase", f"--include={','.join(packages)}", *slim, users]
        run(*command, suite, prefix / "bin/image.tar", env=os.environ, timeout=TIMEOUT_S)

    digest = hashlib.sha256((listed + (PARTS / "users.sh").read_text()).encode()).hexdigest()
    return provide("image.tar", f"image-{suite}-{digest[:12]}", bootstrap)


def load(node: Node, name: str, binary: Path) -> None:
    """Give the node the image NAME:TAG, with this binary in it."""
    (root := node.folder / "image").mkdir()
    run("tar", "--extract", "--file", base(), "--numeric-owner", "--exclude=./dev/*", "--directory", root)
    shutil.copy(binary, root / _instruction(r"COPY --from=build /capstan /(.+)"))
    node.load(name, root, json.loads(_instruction("ENTRYPOINT (.+)")), _instruction("USER (.+)"))
    shutil.rmtree(root)
