"""The pinned Go and Node, and the plugins that generate the clients. Each is installed when first asked for."""

import hashlib
import os
from functools import cache
from pathlib import Path

from rig.files import ROOT
from rig.process import run
from rig.tools import provide, tool

GO_PLUGINS = {
    "protoc-gen-go": ("google.golang.org/protobuf", "v1.36.12"),
    "protoc-gen-go-grpc": ("google.golang.org/grpc", "v1.6.2"),
}
TYPESCRIPT = ROOT / "clients/typescript"
BUILD_TIMEOUT_S = 1200


def environment(program: str) -> dict[str, str]:
    """The environment in which `go` or `node` is the pinned one."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("GOROOT", "PYTHONPATH")}
    return inherited | {"PATH": f"{tool(program).parent}:{os.environ['PATH']}", "CGO_ENABLED": "0"}


@cache
def node_modules() -> Path:
    """The packages of the TypeScript client's lock file."""
    folder = TYPESCRIPT / "node_modules"
    stamp = folder / f".{hashlib.sha256((TYPESCRIPT / 'package-lock.json').read_bytes()).hexdigest()}"
    if not stamp.exists():
        run("npm", "ci", "--no-audit", "--no-fund", env=environment("node"), cwd=TYPESCRIPT, timeout=BUILD_TIMEOUT_S)
        stamp.touch()
    return folder


def path() -> str:
    """The folders of all these programs, as in PATH."""
    programs = [*map(_go_plugin, GO_PLUGINS), tool("go"), tool("node")]
    return os.pathsep.join([*(str(program.parent) for program in programs), str(node_modules() / ".bin")])


def _go_plugin(name: str) -> Path:
    module, version = GO_PLUGINS[name]

    def install(prefix: Path) -> None:
        env = environment("go") | {"GOBIN": str(prefix / "bin")}
        run("go", "install", f"{module}/cmd/{name}@{version}", env=env, cwd=prefix, timeout=BUILD_TIMEOUT_S)

    return provide(name, f"{name}-{version}", install)
