"""Plays the kubelet, by writing the status of Pods."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from rig.api import Api, ApiError, Object


def _status(phase: str, state: Object, ready: bool = False, **container: object) -> Object:
    status = {"name": "main", "image": "", "imageID": "", "ready": ready, "restartCount": 0, "state": state}
    conditions = [{"type": "Ready", "status": str(ready), "lastTransitionTime": "2020-01-01T00:00:00Z"}]
    return {"phase": phase, "conditions": conditions, "containerStatuses": [status | container]}


READY = _status("Running", {"running": {}}, ready=True)
SUCCEEDED = _status("Succeeded", {"terminated": {"exitCode": 0, "reason": "Completed"}})
FAILED = _status("Failed", {"terminated": {"exitCode": 3, "reason": "Error"}})
NO_IMAGE = _status("Pending", {"waiting": {"reason": "ImagePullBackOff", "message": "manifest unknown"}})
CRASHING = _status(
    "Running",
    {"waiting": {"reason": "CrashLoopBackOff"}},
    restartCount=4,
    lastState={"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
)


def run_well(pod: Object) -> Object | None:
    return READY if pod["spec"]["restartPolicy"] == "Always" else SUCCEEDED


class Kubelet:
    """For the time of a `with` block, gives each new Pod in `namespace` the status that `run` returns, if any."""

    def __init__(self, api: Api, namespace: str) -> None:
        self.run: Callable[[Object], Object | None] = run_well
        self._api, self._namespace, self._ended = api, namespace, threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def _serve(self) -> None:
        while not self._ended.wait(0.05):
            for pod in self._api.list("Pod", self._namespace):
                if "containerStatuses" not in pod["status"] and (status := self.run(pod)):
                    with suppress(ApiError):  # the Pod may have gone meanwhile
                        self._api.set_status("Pod", pod["metadata"]["name"], self._namespace, status)
