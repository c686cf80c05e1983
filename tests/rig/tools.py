"""The pinned programs, installed from conda-forge into `.tools/` when first asked for.

A program in `$CAPSTAN_TOOLS/bin` is taken from there.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from rig.files import ROOT
from rig.process import run

PACKAGES = {
    "actionlint": ("actionlint", "1.7.12"),
    "age": ("age", "1.3.1"),
    "age-keygen": ("age", "1.3.1"),
    "buf": ("buf", "1.66.0"),
    "cargo-clippy": ("rust", "1.95.0"),
    "cargo-deny": ("cargo-deny", "0.19.0"),
    "coredns": ("coredns", "1.8.4"),
    "cosign": ("cosign", "3.0.4"),
    "etcd": ("etcd", "3.4.16"),
    "flux": ("flux", "2.8.8"),
    "go": ("go-nocgo", "1.26.3"),
    "grpcurl": ("grpcurl", "1.9.3"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "helmfile": ("helmfile", "1.5.2"),
    "kube-apiserver": ("kubernetes-server", "1.34.3"),
    "kube-controller-manager": ("kubernetes-server", "1.34.3"),
    "kube-scheduler": ("kubernetes-server", "1.34.3"),
    "kubectl": ("kubernetes-client", "1.34.3"),
    "kubelet": ("kubernetes-server", "1.34.3"),
    "kustomize": ("kustomize", "5.8.1"),
    "node": ("nodejs", "24.16.0"),
    "sops": ("go-sops", "3.13.1"),
}


def tool(name: str) -> Path:
    """The path of a program of PACKAGES."""
    package, version = PACKAGES[name]
    install = [sys.executable, "-P", str(Path(__file__).with_name("conda_install.py")), f"{package}=={version}"]
    return provide(name, f"{package}-{version}", lambda prefix: subprocess.run([*install, str(prefix)], check=True))


def debian_tool(name: str, package: str) -> Path | None:
    """A program that conda-forge lacks, from Debian's package if it is not installed. None where there is neither."""

    def unpack(prefix: Path) -> None:
        run("apt-get", "download", package, cwd=prefix)
        run("dpkg-deb", "--extract", *prefix.glob("*.deb"), prefix)
        (prefix / "bin").symlink_to("usr/bin")

    if installed := shutil.which(name):
        return Path(installed)
    offered = shutil.which("apt-cache") and run("apt-cache", "show", package, code=None).stdout
    return provide(name, package, unpack) if offered else None


def provide(name: str, release: str, install: Callable[[Path], object]) -> Path:
    """The program `name`, once `install` has put it in the `bin` of a folder named `release`."""
    if (given := os.environ.get("CAPSTAN_TOOLS")) and (program := Path(given, "bin", name)).exists():
        return program
    prefix = ROOT / ".tools" / release
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{release}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            print(f"Installing {release} into {prefix.parent}", file=sys.stderr)
            install(prefix)
            (prefix / "installed").touch()
    return prefix / "bin" / name
