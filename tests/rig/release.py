"""The files of a release, made as its workflow makes them, and its installation on a node."""

import json
import os
from pathlib import Path

from rig import image
from rig.capstan import BINARY, Capstan
from rig.files import ROOT, write_tree
from rig.manual import Reader
from rig.node import Node
from rig.process import run
from rig.tools import tool

_MANUALS_FLAG = "--allow-host=git.example.com"
SCRIPT = ROOT / "scripts/release"


def make_release(folder: Path, reference: str) -> None:
    """Write the archive, install.yaml and SHA256SUMS."""
    env = {"PATH": os.environ["PATH"], "KUBECONFIG": str(folder / "no-kubeconfig")}
    run(SCRIPT, "archive", BINARY, folder, env=env)
    run(SCRIPT, "finish", reference, folder, env=env)


def install(capstan: Capstan, node: Node, folder: Path, *flags: str) -> None:
    """Install or upgrade to a release of the binary under test, by the manual's commands.

    `flags` are for the controller. They take the place of the manual's host.
    """
    name = "registry.example/capstan:release"
    image.load(node, name, BINARY)
    folder.mkdir()
    make_release(folder, name)
    reader = Reader("docs/deployment.md", capstan, folder, {"capstan apply": "capstan apply --yes"})
    overlay = reader.take("yaml")
    [line] = [line for line in overlay.splitlines(keepends=True) if _MANUALS_FLAG in line]
    overlay = overlay.replace(line, "".join(line.replace(_MANUALS_FLAG, json.dumps(flag)) for flag in flags))
    write_tree(folder, {"install/kustomization.yaml": overlay})
    reader.run(2)
    capstan("apply", folder / "install", "--set=capstan/capstan", "--wait")


def prepare() -> None:
    """Get what `install` needs from outside, which cannot be reached from a node's network."""
    image.base()
    for name in ("kubectl", "kustomize", "helm", "grpcurl"):
        tool(name)
