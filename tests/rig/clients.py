"""Each client, packed as its ecosystem packs it, and installed into a project that holds only its example."""

import hashlib
import shutil
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

from rig.crates import TARGET, unpack
from rig.files import ROOT, write_tree
from rig.process import Argument, run
from rig.toolchains import BUILD_TIMEOUT_S, TYPESCRIPT, environment, node_modules
from rig.tools import tool

Command = list[Argument]


def python(project: Path) -> Command:
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", project, ROOT / "clients/python")
    run(*pip, "install", "--no-compile", "--target", project, *project.glob("*.whl"))
    # Isolated from this Python's own packages, the example finds only what lies beside it.
    return [sys.executable, "-E", "-S", shutil.copy(ROOT / "clients/python/example.py", project)]


def typescript(project: Path) -> Command:
    env = environment("node")
    node_modules()
    run("npm", "pack", "--pack-destination", project, env=env, cwd=TYPESCRIPT)
    write_tree(project, {"package.json": '{"type": "module"}'})
    run("npm", "install", "--no-audit", "--no-fund", "--prefer-offline", *project.glob("*.tgz"), env=env, cwd=project)
    return [tool("node"), shutil.copy(TYPESCRIPT / "example/main.ts", project)]


def go(project: Path) -> Command:
    module, source, env = "capstan.dev/client", ROOT / "clients/go", environment("go")
    files = {str(path.relative_to(source)): path.read_bytes() for path in sorted(source.rglob("*")) if path.is_file()}
    # Go keeps a version for ever, so other contents need another one.
    version = f"v0.1.0-test.g{hashlib.sha256(repr(files).encode()).hexdigest()[:12]}"
    served = write_tree(project / "proxy" / module / "@v", {f"{version}.mod": files["go.mod"]})
    write_tree(served, {f"{version}.info": f'{{"Version": "{version}"}}'})
    with zipfile.ZipFile(served / f"{version}.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{module}@{version}/{name}", content)

    usual = run("go", "env", "GOPROXY", env=env).stdout.strip()
    env |= {"GOPROXY": f"file://{project}/proxy,{usual}", "GONOSUMDB": module}
    needs = f"module example\n\nrequire {module} {version}\n"
    write_tree(project, {"go.mod": needs, "go.sum": files["go.sum"], "main.go": files["example/main.go"]})
    run("go", "build", "-mod=mod", "-o", "example", ".", env=env, cwd=project, timeout=BUILD_TIMEOUT_S)
    return [project / "example"]


def rust(project: Path) -> Command:
    crates = unpack(["capstan-api", "capstan-client", "capstan-wire", "capstan-yaml"], project)
    manifest = (
        'package = { name = "client-example", edition = "2024" }\n'
        'dependencies = { capstan-client = "*", tokio = { version = "1", features = ["full"] } }\n'
        "profile.dev = { debug = false, incremental = false }\n[patch.crates-io]\n"
    )
    manifest += "".join(f'{name}.path = "{path}"\n' for name, path in crates.items())
    example, lock = (ROOT / "clients/rust/examples/deploy.rs").read_text(), (ROOT / "Cargo.lock").read_text()
    write_tree(project, {"Cargo.toml": manifest, "Cargo.lock": lock, "src/main.rs": example})
    run("cargo", "build", "--target-dir", TARGET, cwd=project, timeout=BUILD_TIMEOUT_S)
    return [shutil.copy(TARGET / "debug/client-example", project)]


INSTALLERS: dict[str, Callable[[Path], Command]] = {"python": python, "typescript": typescript, "go": go, "rust": rust}
