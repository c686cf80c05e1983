"""A control plane with one node whose Pods really run, sealed in namespaces of its own. It needs root.

Its network has no way out, so no image can be pulled. It changes no cgroup and no kernel setting of the machine, so
resource limits are not enforced. Nor are NetworkPolicies.
"""

import hashlib
import json
import os
import platform
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from rig.api import Object
from rig.control_plane import ControlPlane
from rig.files import write_tree
from rig.network import private_network
from rig.process import Argument, Process, Result, run
from rig.tools import tool

HOST = "10.200.0.1"
"""The node's address. Pods reach a server of the test there."""
BUSYBOX = "busybox:local"

_PLUGINS = Path("/usr/lib/cni")
_SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_NAMESPACES = ["--mount", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"]
_DEBIAN = {
    "busybox": "busybox-static",
    "conntrack": "conntrack",
    "containerd": "containerd",
    "ip": "iproute2",
    "nft": "nftables",
    "runc": "runc",
    "bridge": "containernetworking-plugins",
}


def why_no_node() -> str | None:
    """Why a node cannot start on this machine, if it cannot."""
    if platform.system() != "Linux" or os.geteuid() != 0:
        return "a node needs Linux and root"
    places = {name: str(_PLUGINS) if name == "bridge" else _SYSTEM_PATH for name in _DEBIAN}
    if missing := [package for name, package in _DEBIAN.items() if not shutil.which(name, path=places[name])]:
        return f"a node needs Debian's {', '.join(missing)}"
    trial = _system("unshare", "--net", *_NAMESPACES, "ip", "link", "add", "trial", "type", "bridge", code=None)
    return f"a node needs namespaces of its own: {trial.stderr.strip()}" if trial.code else None


class Node(ControlPlane):
    """For the time of a `with` block, this thread and all that it starts are on the node's network.

    The addresses of Pods and Services can be reached from there, and no other control plane can. Cluster DNS works in
    Pods, though busybox's `wget` takes only addresses.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, controllers=True)
        served = self.authority.issue("node", ["system:masters"], ["kubernetes.default.svc", HOST, "10.96.0.1"])
        self._flags += [
            "--bind-address=0.0.0.0",
            f"--advertise-address={HOST}",
            "--endpoint-reconciler-type=lease",
            f"--tls-cert-file={served.cert}",
            f"--tls-private-key-file={served.key}",
            f"--kubelet-client-certificate={served.cert}",
            f"--kubelet-client-key={served.key}",
            "--kubelet-preferred-address-types=InternalIP",
        ]

    def __enter__(self) -> Self:
        # What is not installed yet cannot be fetched from the node's network.
        programs = [tool(name) for name in ("kubelet", "coredns", "etcd", "kubectl")]
        try:
            self._processes.enter_context(private_network())
            _system("ip", "link", "add", "cni0", "type", "bridge")
            _system("ip", "address", "add", f"{HOST}/24", "dev", "cni0")
            _system("ip", "link", "set", "cni0", "up")
            _system("ip", "route", "add", "10.96.0.0/16", "dev", "cni0")
            super().__enter__()
            self._start_node(":".join([_SYSTEM_PATH, *(str(program.parent) for program in programs)]))
        except BaseException:
            self._processes.close()
            raise
        return self

    def namespace(self) -> str:
        """Make a namespace with a new name, in which Pods can be made at once."""
        name = super().namespace()
        self._sealed.until(lambda: self.api.get("ServiceAccount", "default", name), "making an account")
        return name

    def load(self, name: str, root: Path, entrypoint: Sequence[str] = (), user: str = "") -> None:
        """Make the image NAME:TAG from the files in `root`, and give it to the node."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            layer = Path(scratch, "layer.tar")
            with tarfile.open(layer, "w") as files:
                files.add(root, ".")
            with layer.open("rb") as packed:
                digest = hashlib.file_digest(packed, "sha256").hexdigest()
            config = {
                "os": "linux",
                "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
                "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Entrypoint": list(entrypoint), "User": user},
                "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
            }
            manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": [layer.name]}]
            write_tree(Path(scratch), {"config.json": json.dumps(config), "manifest.json": json.dumps(manifest)})
            with tarfile.open(Path(scratch, "image.tar"), "w") as image:
                for part in (layer.name, "config.json", "manifest.json"):
                    image.add(Path(scratch, part), part)
            self.load_archive(Path(scratch, "image.tar"))

    def load_archive(self, archive: Path) -> None:
        """Give the node the images of an OCI or Docker archive."""
        self._ctr("--namespace", "k8s.io", "images", "import", archive)

    def _ctr(self, *arguments: Argument, code: int | None = 0) -> Result:
        return _system("nsenter", f"--mount=/proc/{self._sealed.pid}/ns/mnt", "ctr", *arguments, code=code)

    def _start_node(self, path: str) -> None:
        home = write_tree(self.folder / "node", self._settings(self.folder / "node"))
        (home / "runc").chmod(0o755)
        self._start("kube-scheduler", f"--kubeconfig={home}/kubeconfig", "--leader-elect=false", "--secure-port=0")
        # When the script ends, the kernel ends every process of the node.
        command: list[Argument] = ["unshare", *_NAMESPACES, Path(__file__).with_name("node.sh"), HOST]
        self._sealed = self._processes.enter_context(Process(command, self.folder, env={"PATH": path}, cwd=home))
        self._sealed.until((home / "containerd.log").exists, "sealing itself")
        self._sealed.until(lambda: self._ctr("version", code=None).code == 0, "starting containerd")

        root = home / "busybox"
        (root / "bin").mkdir(parents=True)
        (root / "tmp").mkdir()
        (root / "tmp").chmod(0o1777)
        shutil.copy("/bin/busybox", root / "bin")
        _system("chroot", root, "/bin/busybox", "--install", "-s", "/bin")
        self.load(BUSYBOX, root)
        self.load("pause:local", root, ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"])
        (home / "images-loaded").touch()
        self._sealed.until(self._takes_pods, "taking Pods")

    def _takes_pods(self) -> bool:
        node = self.api.get("Node", "node")
        return bool(node) and not node["spec"].get("taints") and _is_ready(node)

    def _settings(self, home: Path) -> dict[str, str]:
        addresses = {"type": "host-local", "ranges": [[{"subnet": "10.200.0.0/24", "gateway": HOST}]]}
        bridge = {"type": "bridge", "bridge": "cni0", "hairpinMode": True}
        plugins = [bridge | {"ipam": addresses | {"routes": [{"dst": "0.0.0.0/0"}]}}]
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": str(self.authority.cert)}},
            "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "localStorageCapacityIsolation": False,
            "evictionHard": {"memory.available": "0%"},
            "imageGCHighThresholdPercent": 100,
            "oomScoreAdj": 0,
            "failSwapOn": False,
            "makeIPTablesUtilChains": False,
            "clusterDomain": "cluster.local",
            "clusterDNS": [HOST],
            "resolvConf": "",
            # A crash loop shows in seconds, and not in minutes.
            "featureGates": {"KubeletCrashLoopBackOffMax": True},
            "crashLoopBackOff": {"maxContainerRestartPeriod": "4s"},
        }
        containerd = f"""
            version = 2
            root = "{home}/containerd"
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "pause:local"
            disable_cgroup = true
            disable_apparmor = true
            restrict_oom_score_adj = true
            cni = {{ bin_dir = "{_PLUGINS}", conf_dir = "{home}/cni" }}
            [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
            runtime_type = "io.containerd.runc.v2"
            options = {{ BinaryName = "{home}/runc" }}
        """
        return {
            "kubeconfig": self._manager.kubeconfig.read_text(),
            "cni/pods.conflist": json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": plugins}),
            "runc": '#!/bin/sh\nexec runc --rootless=true "$@"\n',
            "containerd.toml": containerd,
            "kubelet.json": json.dumps(kubelet),
            "Corefile": f".:53 {{\n kubernetes cluster.local {{\n  kubeconfig {home}/kubeconfig local\n }}\n}}\n",
        }


def _is_ready(node: Object) -> bool:
    return any(one["type"] == "Ready" and one["status"] == "True" for one in node["status"].get("conditions", []))


def _system(*command: Argument, code: int | None = 0) -> Result:
    return run(*command, code=code, env={"PATH": _SYSTEM_PATH})
