"""The programs that `go/go.mod` pins, each compiled into `.tools/` when first asked for."""

import re
from pathlib import Path

from rig.process import run
from rig.toolchains import environment
from rig.tools import provide

FOLDER = Path(__file__).with_name("go")
CLUSTER_API = "sigs.k8s.io/cluster-api"
PACKAGES = {
    "capi-core": (CLUSTER_API, "core"),
    "capi-bootstrap": (CLUSTER_API, "bootstrap/kubeadm"),
    "capi-control-plane": (CLUSTER_API, "controlplane/kubeadm"),
    "capi-provider": (f"{CLUSTER_API}/test", "infrastructure/docker"),
    "clusterctl": (CLUSTER_API, "cmd/clusterctl"),
    "recent-etcd": ("go.etcd.io/etcd/server/v3", "."),
}
BUILD_TIMEOUT_S = 3600


def go_tool(name: str) -> Path:
    """The path of a program of PACKAGES. The `config` folder of its package, if there is one, is beside its `bin`."""
    module, folder = PACKAGES[name]
    package = str(Path(module, folder))

    def install(prefix: Path) -> None:
        env, quickly = environment("go"), ["-gcflags=all=-dwarf=false", "-ldflags=-s -w"]
        build = ["build", *quickly, "-o", str(prefix / "bin" / name), package]
        run("nice", "go", *build, env=env, cwd=FOLDER, timeout=BUILD_TIMEOUT_S)
        source = Path(run("go", "list", "-f", "{{.Dir}}", package, env=env, cwd=FOLDER).stdout.strip())
        for file in source.glob("config/**/*.yaml"):
            copy = prefix / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())

    version = re.findall(rf"{re.escape(module)} (v\S+)", (FOLDER / "go.mod").read_text())[0]
    return provide(name, f"{name}-{version}", install)
