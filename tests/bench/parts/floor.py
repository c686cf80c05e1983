"""The least that the API server has to do for a piece of work, asked of it by curl over one HTTP/2 connection."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from rig import ControlPlane
from rig.api import PATCH_TYPES, Object
from rig.objects import marked
from rig.process import Argument


class Floor:
    """Each method prepares the requests that `command` then makes, 64 at a time."""

    def __init__(self, plane: ControlPlane, file: Path) -> None:
        self._plane, self._file = plane, file
        self.command: list[Argument] = ["curl", "--parallel", "--parallel-max", 64, "--fail-early", "--config", file]

    def lists(self, kinds: Iterable[str], query: str = "", namespace: str | None = None) -> None:
        self._write({"url": f"{self._plane.api.path(kind, '', namespace)}?{query}"} for kind in kinds)

    def applies(self, objects: Sequence[Object], query: str = "fieldManager=floor") -> None:
        apply = {"request": "PATCH", "header": "Content-Type: application/apply-patch+yaml"}
        self._write(apply | {"url": f"{self._path(it)}?force=true&{query}", "data": json.dumps(it)} for it in objects)

    def creates_as_kubectl(self, objects: Sequence[Object]) -> None:
        """What a first client-side `kubectl apply` leaves behind."""
        post = {"request": "POST", "header": "Content-Type: application/json"}
        self._write(
            post
            | {
                "url": f"{self._path(it).rpartition('/')[0]}?fieldManager=kubectl-client-side-apply",
                "data": json.dumps(marked(it, {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(it)})),
            }
            for it in objects
        )

    def patch(self, item: Object, patch: Object, suffix: str) -> None:
        merge = {"request": "PATCH", "header": f"Content-Type: {PATCH_TYPES['merge']}"}
        self._write([merge | {"url": self._path(item) + suffix, "data": json.dumps(patch)}])

    def deletes(self, objects: Sequence[Object]) -> None:
        self._write({"request": "DELETE", "url": self._path(item)} for item in objects)

    def _path(self, item: Object) -> str:
        return self._plane.api.path(item["kind"], item["metadata"]["name"], item["metadata"].get("namespace"))

    def _write(self, requests: Iterable[dict[str, str]]) -> None:
        plane = self._plane
        login = {"cacert": str(plane.authority.cert), "oauth2-bearer": plane.admin.token, "noproxy": "*"}
        whole = (login | request | {"url": f"https://127.0.0.1:{plane.port}{request['url']}"} for request in requests)
        blocks = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in one.items()) for one in whole)
        self._file.write_text("next\n".join(f"silent\nshow-error\nfail\n{block}" for block in blocks))
