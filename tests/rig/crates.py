"""The workspace's crates, as a registry would hand them out."""

import os
from collections.abc import Sequence
from pathlib import Path

from rig.files import ROOT, write_tree
from rig.process import run

TARGET = Path(ROOT, os.environ.get("CARGO_TARGET_DIR", "target"))


def published() -> list[str]:
    packages = run("cargo", "metadata", "--no-deps", "--format-version=1", cwd=ROOT).json["packages"]
    return [package["name"] for package in packages if package["publish"] is None]


def unpack(names: Sequence[str], folder: Path) -> dict[str, Path]:
    """Packs the crates with `cargo package`, and unpacks them under `folder`."""
    only_pack = ["--allow-dirty", "--no-verify", "--exclude-lockfile", "--target-dir", str(folder)]
    run("cargo", "package", *only_pack, *(f"--package={name}" for name in names), cwd=ROOT)
    for package in folder.glob("package/*.crate"):
        run("tar", "-xzf", package, cwd=write_tree(folder / "crates", {}))
    return {crate.name.rpartition("-")[0]: crate for crate in (folder / "crates").iterdir()}
