"""An admission webhook on loopback."""

import base64
import json
from collections.abc import Callable, Sequence
from contextlib import suppress

from rig.api import ApiError, Object
from rig.control_plane import ControlPlane
from rig.loopback import Exchange, LoopbackServer
from rig.process import eventually

PROBE = "rig.test/probe"


def allow(patch: Sequence[Object] = (), warnings: Sequence[str] = ()) -> Object:
    """Admit the request, perhaps with a JSON patch."""
    change = {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
    return {"allowed": True, "warnings": warnings} | (change if patch else {})


def deny(message: str, code: int = 403) -> Object:
    return {"allowed": False, "status": {"code": code, "message": message}}


class Webhook(LoopbackServer):
    """`review` answers each AdmissionRequest with `allow()`, `deny()`, or None to drop the connection.

    `install` registers it. A configuration of the test's own takes `client_config`.
    """

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(self._admit, plane.serving)
        self.review: Callable[[Object], Object | None] = lambda _: allow()
        self.requests: list[Object] = []
        self.client_config = {"url": self.url, "caBundle": base64.b64encode(plane.authority.cert.read_bytes()).decode()}
        self._api, self._name = plane.api, f"webhook-{self.port}"
        self._probed: set[str] = set()

    def __exit__(self, *_: object) -> None:
        for kind in ("Mutating", "Validating"):
            self._api.delete(f"{kind}WebhookConfiguration", self._name)
        super().__exit__()

    def install(
        self,
        namespace: str,
        resources: Sequence[str] = ("configmaps",),
        operations: Sequence[str] = ("CREATE", "UPDATE"),
        mutating: bool = False,
        side_effects: str = "None",
    ) -> None:
        """Intercept `resources` in `namespace`, and wait until the API server does so."""
        kind = "Mutating" if mutating else "Validating"

        def hook(name: str, path: str, rule: Object, operator: str) -> Object:
            return {
                "name": f"{name}.rig.test",
                "clientConfig": self.client_config | {"url": self.url + path},
                "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "scope": "Namespaced"} | rule],
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "objectSelector": {"matchExpressions": [{"key": PROBE, "operator": operator}]},
                "admissionReviewVersions": ["v1"],
                "sideEffects": side_effects,
                "timeoutSeconds": 30,
            }

        hooks = [
            hook("review", "/", {"resources": resources, "operations": operations}, "DoesNotExist"),
            hook("probe", f"/{kind}", {"resources": ["configmaps"], "operations": ["CREATE"]}, "Exists"),
        ]
        head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": f"{kind}WebhookConfiguration"}
        self._api.create(head | {"metadata": {"name": self._name}, "webhooks": hooks})

        def is_called() -> bool:
            metadata = {"name": "probe", "namespace": namespace, "labels": {PROBE: ""}}
            with suppress(ApiError):
                self._api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}, dryRun="All")
            return kind in self._probed

        eventually(is_called, "the webhook to be called")

    def _admit(self, exchange: Exchange) -> None:
        review = json.loads(exchange.body)
        request = review.pop("request")
        if probed := exchange.path.partition("?")[0].strip("/"):
            self._probed.add(probed)
        else:
            self.requests.append(request)
        response = allow() if probed else self.review(request)
        if response is None:
            return exchange.drop()
        exchange.reply(200, json.dumps(review | {"response": response | {"uid": request["uid"]}}).encode())
