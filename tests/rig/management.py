"""A management cluster with the real controllers of Cluster API, and its in-memory provider."""

import base64
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

import yaml

from rig.api import Object
from rig.control_plane import ControlPlane
from rig.go_tools import go_tool
from rig.network import private_network
from rig.process import Process, free_port
from rig.tools import tool

CONTRACTS = {f"cluster.x-k8s.io/{version}": version for version in ("v1beta1", "v1beta2")}
TOPOLOGY = "--feature-gates=ClusterTopology=true"
CONTROLLERS = {
    "capi-core": [TOPOLOGY],
    "capi-bootstrap": [],
    "capi-control-plane": [TOPOLOGY],
    "capi-provider": [TOPOLOGY],
}


class Management:
    """Runs for the time of a `with` block, during which the thread is on a network of its own.

    The controllers listen on every interface, and no flag changes that. Nothing can be installed inside the block.
    """

    def __init__(self, folder: Path, etcd: Path | None = None) -> None:
        self._folder, self._etcd = folder, etcd
        self._stack = ExitStack()
        self.controllers: dict[str, Process] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            programs = {name: go_tool(name) for name in CONTROLLERS}
            for name in ("etcd", "kube-apiserver", "kubectl"):
                tool(name)
            stack.enter_context(private_network())
            self.plane = stack.enter_context(ControlPlane(self._folder, controllers=True, audit=False, etcd=self._etcd))
            ports = {name: free_port() for name in programs}
            for name, program in programs.items():
                for manifest in self._manifests(name, program.parents[1] / "config", ports[name]):
                    self.plane.api.create(manifest)
            # A controller gives up if one of its kinds is not served yet.
            for crd in self.plane.api.list("CustomResourceDefinition"):
                self.plane.api.path(crd["spec"]["names"]["kind"])
            for name, program in programs.items():
                self.controllers[name] = stack.enter_context(self._start(program, ports[name]))
            for name, process in self.controllers.items():
                process.until(partial(self._serves, ports[name]), "serving its webhooks")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def retire(self) -> None:
        """End the controllers, and leave their objects readable and writable in the stored version."""
        for name, process in self.controllers.items():
            process.kill()
            for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
                self.plane.api.delete(kind, name)
        for crd in self.plane.api.list("CustomResourceDefinition"):
            unconverted = {"spec": {"conversion": {"strategy": "None", "webhook": None}}}
            self.plane.api.patch("CustomResourceDefinition", crd["metadata"]["name"], None, unconverted)

    def _manifests(self, name: str, config: Path, port: int) -> Iterator[Object]:
        """A controller's CRDs and webhooks, which reach it by URL."""
        authority = base64.b64encode(self.plane.authority.cert.read_bytes()).decode()

        def client(path: str) -> Object:
            return {"url": f"https://127.0.0.1:{port}{path}", "caBundle": authority}

        for file in sorted(config.glob("crd/bases/*.yaml")):
            crd = yaml.load(file.read_text(), yaml.CSafeLoader)
            crd["metadata"]["labels"] = CONTRACTS
            webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client("/convert")}
            crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
            yield crd
        for configuration in yaml.safe_load_all((config / "webhook/manifests.yaml").read_text()):
            configuration["metadata"]["name"] = name
            for webhook in configuration["webhooks"]:
                webhook |= {"clientConfig": client(webhook["clientConfig"]["service"]["path"]), "timeoutSeconds": 30}
            yield configuration

    def _start(self, program: Path, port: int) -> Process:
        serving = self.plane.serving
        flags = [
            f"--kubeconfig={self.plane.kubeconfig}",
            f"--webhook-port={port}",
            f"--webhook-cert-dir={serving.cert.parent}",
            f"--webhook-cert-name={serving.cert.name}",
            f"--webhook-key-name={serving.key.name}",
            f"--health-addr=127.0.0.1:{free_port()}",
            "--diagnostics-address=0",
            "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
            *CONTROLLERS[program.name],
        ]
        # The provider calls Docker even for machines in memory.
        env = {"POD_IP": "127.0.0.1", "DOCKER_HOST": f"unix://{self._folder}/no-docker.sock"}
        return Process([program, *flags], self._folder, env=env, cwd=self._folder)

    def _serves(self, port: int) -> bool:
        trusting = ssl.create_default_context(cafile=self.plane.authority.cert)
        try:
            trusting.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname="127.0.0.1").close()
        except OSError:
            return False
        return True
