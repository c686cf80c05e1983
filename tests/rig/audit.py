"""The API server's own record of the requests that it got."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

UNRECORDED = ["rig", "system:apiserver", "system:kube-controller-manager"]
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "None", "users": UNRECORDED}, {"level": "Metadata"}],
}


@dataclass(frozen=True)
class Event:
    """One request. `raw` is the whole audit event."""

    verb: str
    uri: str
    user: str
    resource: str
    namespace: str
    name: str
    raw: dict[str, Any]

    @property
    def dry_run(self) -> bool:
        return "dryRun=" in self.uri

    @property
    def is_write(self) -> bool:
        changes = self.verb in ("create", "update", "patch", "delete", "deletecollection")
        return changes and not self.dry_run and not self.resource.endswith("reviews")


class Audit:
    """The requests since it was made, but for those of `ControlPlane.api` and of Kubernetes itself."""

    def __init__(self, log: Path) -> None:
        self._log, self._start = log, log.stat().st_size if log.exists() else 0

    @property
    def requests(self) -> list[Event]:
        with self._log.open("rb") as log:
            log.seek(self._start)
            stages = [json.loads(line) for line in log if line.startswith(b'{"kind"') and line.endswith(b"\n")]
        # A request is logged before it is served, so none is missed; its later stages add to what is known.
        latest = {stage["auditID"]: stage for stage in stages}
        return [_event(latest[stage["auditID"]]) for stage in stages if stage["stage"] == "RequestReceived"]

    @property
    def writes(self) -> list[Event]:
        return [event for event in self.requests if event.is_write]


def _event(raw: dict[str, Any]) -> Event:
    about = [raw.get("objectRef", {}).get(key, "") for key in ("resource", "namespace", "name")]
    return Event(raw["verb"], raw["requestURI"], raw["user"].get("username", ""), about[0], about[1], about[2], raw)
