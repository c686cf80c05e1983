"""The controller as `deploy/controller` installs it, and its tenants."""

import base64
import hashlib
import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.api import Object
from rig.capstan import Capstan
from rig.control_plane import ControlPlane
from rig.files import ROOT
from rig.hosting import Host, tar_gz
from rig.objects import crd, manifest
from rig.process import eventually
from rig.users import User

HOME = "capstan"
KIND = "ManifestSet"
BY_VALUE = [{"apiVersion": "v1", "kind": "ConfigMap", "failed": "data.key == 'bad'", "current": "data.key != 'crash'"}]
"""Health checks by which a ConfigMap fails with the value "bad", and never gets well with "crash"."""


def install(plane: ControlPlane) -> Path:
    """Apply `deploy/controller`. Returns a kubeconfig with the rights and the namespace that its Pod would have."""
    with Capstan(plane.folder, plane.kubeconfig) as capstan:
        capstan("apply", ROOT / "deploy/controller")
    account = plane.service_account("capstan-controller", HOME)
    eventually(lambda: account.kubectl("get", "manifestsets", "-A", code=None).code == 0, "the controller's rights")
    return account.write_kubeconfig(namespace=HOME)


def inline(*objects: Object) -> Object:
    return {"inline": "\n---\n".join(map(json.dumps, objects))}


def manifest_set(name: str, namespace: str, source: Object, labels: Object | None = None, **spec: Any) -> Object:
    body = {"spec": {"source": source, "interval": "1h"} | spec}
    return manifest("capstan.dev/v1alpha1", KIND, name, body, namespace=namespace, labels=labels or {})


def conditions(manifest_set: Object) -> dict[str, Object]:
    return {condition["type"]: condition for condition in manifest_set["status"].get("conditions", [])}


def install_flux_sources(plane: ControlPlane) -> None:
    """Define Flux's GitRepository."""
    definition = crd("source.toolkit.fluxcd.io", kind="GitRepository")
    definition["metadata"]["name"] = "gitrepositories.source.toolkit.fluxcd.io"
    definition["spec"]["names"]["plural"] = "gitrepositories"
    plane.api.apply(definition)


def artifact(host: Host, source: str, revision: str, files: Mapping[str, str]) -> Object:
    """Serve `files` as Flux would for the GitRepository NAMESPACE/NAME, and give the status that says so."""
    path = f"/gitrepository/{source}/{revision[-40:]}.tar.gz"
    host.routes[path] = archive = tar_gz(files)
    return {
        "artifact": {
            "url": host.url + path,
            "digest": f"sha256:{hashlib.sha256(archive).hexdigest()}",
            "revision": revision,
        }
    }


def workload_kubeconfig(user: User) -> Object:
    """A kubeconfig that brings all it needs, as Cluster API writes one."""
    config: Object = json.loads(user.kubeconfig.read_text())
    authority = base64.b64encode(user.ca.read_bytes()).decode()
    config["clusters"][0]["cluster"] = {
        "server": f"https://127.0.0.1:{user.port}",
        "certificate-authority-data": authority,
    }
    return config


@dataclass(frozen=True)
class Tenant:
    """A namespace, and its ManifestSets."""

    plane: ControlPlane
    namespace: str

    @property
    def account(self) -> str:
        return f"system:serviceaccount:{self.namespace}:capstan"

    def grant(self, rules: Sequence[Object] = ()) -> None:
        """Give the account these rights in the namespace, or all."""
        self.plane.grant(self.account, rules, self.namespace)

    def declare(self, source: Object, name: str = "shop", labels: Object | None = None, **spec: Any) -> Any:
        return self.plane.api.apply(manifest_set(name, self.namespace, source, labels, **spec))

    def get(self, kind: str = KIND, name: str = "shop") -> Any:
        return self.plane.api.get(kind, name, self.namespace)

    def patch(self, patch: Object, kind: str = KIND, name: str = "shop", manager: str = "kubectl-patch") -> Any:
        return self.plane.api.patch(kind, name, self.namespace, patch, manager)

    def delete(self, kind: str = KIND, name: str = "shop") -> None:
        self.plane.api.delete(kind, name, self.namespace)

    def put(self, kind: str, name: str, values: dict[str, str]) -> None:
        """Write a ConfigMap or Secret."""
        body = {"stringData" if kind == "Secret" else "data": values}
        self.plane.api.apply(manifest("v1", kind, name, body, namespace=self.namespace))

    def value(self, name: str) -> str | None:
        """What `rig.objects.config_map` put into a ConfigMap."""
        found = self.get("ConfigMap", name)
        return found["data"]["key"] if found else None

    def until(self, reason: str = "Applied", name: str = "shop", also: Callable[[Object], object] = bool) -> Any:
        """Wait until the status is of the current spec, has a condition with this reason, and passes `also`."""
        status: Object = {}

        def reached() -> Object | None:
            nonlocal status
            found = self.get(KIND, name)
            status = found["status"]
            current = status["observedGeneration"] == found["metadata"]["generation"]
            reasons = {condition["reason"] for condition in conditions(found).values()}
            return status if current and reason in reasons and also(status) else None

        try:
            return eventually(reached, f"the reason {reason}")
        except TimeoutError as error:
            raise TimeoutError(f"{error}: {status}") from None

    def approve(self, plan: Object) -> None:
        self.patch({"metadata": {"annotations": {"capstan.dev/approve": plan["id"]}}})

    def answer(self, name: str = "shop") -> Any:
        """Ask for a round, and give the status that it ends with."""
        token = secrets.token_hex(4)
        self.patch({"metadata": {"annotations": {"capstan.dev/request": token}}}, name=name)
        return eventually(lambda: (status := self.get(name=name)["status"]).get("handledRequest") == token and status)

    def events(self) -> list[Object]:
        return list(self.plane.api.list("Event", self.namespace))
