"""The least that the API server has to do for a piece of work, asked of it by curl over one HTTP/2 connection."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from rig import ControlPlane
from rig.api import PATCH_TYPES, Object
from rig.objects import marked
from rig.process import Argument

METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class Floor:
    """Each method prepares the requests that `command` then makes, 64 at a time."""

    def __init__(self, plane: ControlPlane, file: Path) -> None:
        self._plane, self._file = plane, file
        self.command: list[Argument] = ["curl", "--parallel", "--parallel-max", 64, "--fail-early", "--config", file]

    def lists(self, kinds: Iterable[str], query: str = "", namespace: str | None = None) -> None:
        self._write({"url": f"{self._plane.api.path(kind, '', namespace)}?{query}"} for kind in kinds)

    def members(self, kinds: Iterable[str], sets: Iterable[tuple[str, str]], at_home: bool = False) -> None:
        """The lists by which the members of these sets are read. Each is a namespace and a name.

        With `at_home`, all members of a set are in its own namespace.
        """
        api, part = self._plane.api, "labelSelector=applyset.kubernetes.io/part-of"
        parents = [api.get("Secret", f"capstan.{name}", home)["metadata"] for home, name in sets]
        ids = {it["labels"]["applyset.kubernetes.io/id"]: it["namespace"] if at_home else None for it in parents}
        self._write({"url": f"{api.path(kind, '', at)}?{part}={it}"} for kind in kinds for it, at in ids.items())

    def lists_in(self, kinds: Iterable[str], namespaces: Sequence[str]) -> None:
        self._write({"url": self._plane.api.path(kind, "", place)} for kind in kinds for place in namespaces)

    def census(self, namespaces: Sequence[str]) -> None:
        """The metadata of all that a delete in these namespaces could take with it."""
        api = self._plane.api
        kinds = [
            resource["responseKind"]["kind"]
            for group in api.request("GET", "/api")["items"] + api.request("GET", "/apis")["items"]
            for resource in group["versions"][0]["resources"]
            if resource["scope"] == "Namespaced" and {"list", "delete"} <= set(resource["verbs"])
        ]
        kinds = [kind for kind in kinds if kind != "Event"]
        # As Capstan does, it lists the whole cluster where single namespaces would take too many lists.
        places = [*namespaces] if len(kinds) * len(namespaces) <= 256 else [""]
        accept = {"header": f"Accept: {METADATA_LIST}"}
        self._write(accept | {"url": api.path(kind, "", place)} for kind in kinds for place in places)

    def gets(self, objects: Sequence[Object]) -> None:
        self._write({"url": self._path(item)} for item in objects)

    def takes_over(self, objects: Sequence[Object]) -> None:
        """Makes the fields of each object's one manager those of the floor's apply."""
        entry = {"manager": "floor", "operation": "Apply"}
        patch = [{"op": "add", "path": f"/metadata/managedFields/0/{key}", "value": it} for key, it in entry.items()]
        request = {"request": "PATCH", "header": f"Content-Type: {PATCH_TYPES['json']}", "data": json.dumps(patch)}
        self._write(request | {"url": self._path(item)} for item in objects)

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
