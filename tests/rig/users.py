"""Users of a control plane, and their kubeconfigs."""

import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rig.api import Api
from rig.process import Argument, Result, run
from rig.tools import tool


@dataclass
class User:
    """Someone whom the API server on `port` knows by `token`."""

    name: str
    token: str
    port: int
    ca: Path

    @cached_property
    def api(self) -> Api:
        return Api(self.port, self.ca, self.token)

    @cached_property
    def kubeconfig(self) -> Path:
        return self.write_kubeconfig()

    def write_kubeconfig(
        self, port: int | None = None, namespace: str | None = None, credentials: dict[str, Any] | None = None
    ) -> Path:
        """A new kubeconfig, perhaps with a proxy's port, a default namespace, or another `user` entry."""
        cluster = {"server": f"https://127.0.0.1:{port or self.port}", "certificate-authority": str(self.ca)}
        context = {"cluster": "local", "user": "local"} | ({"namespace": namespace} if namespace else {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": self.token} if credentials is None else credentials}],
            "contexts": [{"name": "local", "context": context}],
        }
        with tempfile.NamedTemporaryFile("w", suffix=".kubeconfig", dir=self.ca.parent, delete=False) as file:
            json.dump(config, file, indent=2)
        return Path(file.name)

    def kubectl(self, *arguments: Argument, code: int | None = 0, stdin: str = "") -> Result:
        env = {"KUBECONFIG": str(self.kubeconfig), "HOME": str(self.ca.parent), "PATH": "/usr/bin:/bin"}
        return run(tool("kubectl"), *arguments, code=code, stdin=stdin, env=env)
