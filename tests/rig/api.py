"""A small client of the Kubernetes API.

A kind is named alone ("Deployment"), or with its version ("cluster.x-k8s.io/v1beta1/Cluster").
"""

import http.client
import json
import ssl
import time
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import quote, urlencode

from rig.process import PATIENCE_S, eventually

Object = dict[str, Any]

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
}
DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
RETRIES = 10


class ApiError(Exception):
    """An answer that is no success."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


class Api:
    """Calls the API server on a loopback port with a bearer token. Threads may share it."""

    def __init__(self, port: int, ca: Path, token: str) -> None:
        self._port, self._token = port, token
        self._tls = ssl.create_default_context(cafile=ca)
        self._idle: SimpleQueue[http.client.HTTPSConnection] = SimpleQueue()
        self._kinds: dict[str, tuple[str, str, bool]] = {}

    def request(
        self, method: str, path: str, body: object = None, content_type: str = "application/json", **query: str
    ) -> Any:
        """Send any request. Returns the answer's JSON, or its text."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        if path in ("/api", "/apis"):
            headers["Accept"] = DISCOVERY
        target = f"{path}?{urlencode(query)}" if query else path
        for _ in range(RETRIES):
            response, data = self._exchange(method, target, None if body is None else json.dumps(body), headers)
            # A kind's cache is being filled, as after a change of its CRD.
            if response.status != 429 or not (pause := response.getheader("Retry-After")):
                break
            time.sleep(int(pause))
        if response.status >= 300:
            raise ApiError(response.status, data)
        return json.loads(data) if "json" in response.getheader("Content-Type", "") else data

    def path(self, kind: str, name: str = "", namespace: str | None = None) -> str:
        """The URL path of an object, or of a collection. It waits for a kind that is not served yet."""
        version, plural, namespaced = self._kinds.get(kind) or eventually(lambda: self._discover().get(kind), kind, 30)
        scope = f"/namespaces/{namespace}" if namespaced and namespace else ""
        return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}/{quote(name, safe='')}".rstrip("/")

    def get(self, kind: str, name: str, namespace: str | None = None) -> Any:
        """The object, or None."""
        return self._unless_absent("GET", self.path(kind, name, namespace))

    def list(self, kind: str, namespace: str | None = None, selector: str = "") -> Any:
        return self.request("GET", self.path(kind, "", namespace), labelSelector=selector)["items"]

    def create(self, manifest: Object, manager: str = "rig", **query: str) -> Any:
        return self.request("POST", self._path_of(manifest, ""), manifest, fieldManager=manager, **query)

    def replace(self, manifest: Object, manager: str = "rig") -> Any:
        return self.request(
            "PUT", self._path_of(manifest, manifest["metadata"]["name"]), manifest, fieldManager=manager
        )

    def apply(self, manifest: Object, manager: str = "rig", force: bool = True, subresource: str = "") -> Any:
        """Server-side apply."""
        path = f"{self._path_of(manifest, manifest['metadata']['name'])}/{subresource}".rstrip("/")
        query = {"fieldManager": manager, "force": str(force).lower()}
        return self.request("PATCH", path, manifest, "application/apply-patch+yaml", **query)

    def patch(
        self,
        kind: str,
        name: str,
        namespace: str | None,
        patch: object,
        manager: str = "rig",
        style: str = "merge",
        subresource: str = "",
    ) -> Any:
        path = f"{self.path(kind, name, namespace)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, patch, PATCH_TYPES[style], fieldManager=manager)

    def set_status(self, kind: str, name: str, namespace: str | None, status: Object, manager: str = "rig") -> Any:
        """Merge `status` into the object's, as its controller would."""
        return self.patch(kind, name, namespace, {"status": status}, manager, subresource="status")

    def delete(self, kind: str, name: str, namespace: str | None = None) -> None:
        """Delete the object, if it exists. Dependents are left to the garbage collector, so that none is needed."""
        self._unless_absent("DELETE", self.path(kind, name, namespace), {"propagationPolicy": "Background"})

    def _path_of(self, manifest: Object, name: str) -> str:
        namespace = manifest["metadata"].get("namespace", "default")
        return self.path(f"{manifest['apiVersion']}/{manifest['kind']}", name, namespace)

    def _unless_absent(self, method: str, path: str, body: object = None) -> Any:
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def _discover(self) -> dict[str, tuple[str, str, bool]]:
        kinds: dict[str, tuple[str, str, bool]] = {}
        for group in self.request("GET", "/api")["items"] + self.request("GET", "/apis")["items"]:
            for served in group["versions"]:
                version = f"{group['metadata'].get('name', '')}/{served['version']}".lstrip("/")
                for resource in served.get("resources", []):
                    kind = resource["responseKind"]["kind"]
                    kinds[f"{version}/{kind}"] = (version, resource["resource"], resource["scope"] == "Namespaced")
                    kinds.setdefault(kind, kinds[f"{version}/{kind}"])
        self._kinds = kinds
        return kinds

    def _exchange(
        self, method: str, target: str, body: str | None, headers: dict[str, str]
    ) -> tuple[http.client.HTTPResponse, str]:
        while True:
            try:
                connection, reused = self._idle.get_nowait(), True
            except Empty:
                connection = http.client.HTTPSConnection("127.0.0.1", self._port, timeout=PATIENCE_S, context=self._tls)
                reused = False
            try:
                connection.request(method, target, body, headers)
                response = connection.getresponse()
                data = response.read().decode()
            except (ConnectionError, ssl.SSLError):
                connection.close()
                if not reused:  # an idle connection may have been closed by the server
                    raise
            else:
                self._idle.put(connection)
                return response, data
