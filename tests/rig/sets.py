"""A set in a namespace of its own, and the commands that work on it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.api import Object
from rig.capstan import Capstan
from rig.control_plane import ControlPlane
from rig.files import write_tree
from rig.process import Argument, Process, Result


@dataclass(frozen=True)
class Set:
    """The set `name` in `namespace`, whose source is one file in `folder`."""

    capstan: Capstan
    plane: ControlPlane
    namespace: str
    folder: Path
    name: str = "shop"

    @property
    def flags(self) -> list[str]:
        return ["--set", f"{self.namespace}/{self.name}", "-n", self.namespace]

    def source(self, objects: list[Object]) -> Path:
        return write_tree(self.folder, {"all.yaml": objects})

    def plan(self, objects: list[Object], *flags: Argument, code: int = 0) -> Result:
        return self.run("plan", self.source(objects), *flags, code=code)

    def apply(self, objects: list[Object], *flags: Argument, code: int = 0) -> Result:
        return self.run("apply", self.source(objects), *flags, code=code)

    def times_out(self, objects: list[Object], cause: str, *flags: Argument) -> bool:
        """Whether an apply runs out of time for `cause`. On a busy machine it needs longer to get that far."""
        tries = (self.apply(objects, *flags, f"--timeout={seconds}s", code=2) for seconds in (2, 20, 60))
        return any(f"when the time ran out: {cause}" in result.stderr for result in tries)

    def start_apply(self, objects: list[Object], *flags: Argument) -> Process:
        return self.start("apply", self.source(objects), *flags)

    def run(self, *arguments: Argument, code: int | None = 0) -> Result:
        return self.capstan(*arguments, *self.flags, code=code)

    def start(self, *arguments: Argument) -> Process:
        return self.capstan.start(*arguments, *self.flags)

    def get(self, kind: str, name: str) -> Any:
        return self.plane.api.get(kind, name, self.namespace)

    def patch(self, kind: str, name: str, patch: Object, **options: str) -> Any:
        return self.plane.api.patch(kind, name, self.namespace, patch, **options)

    def names(self, kind: str) -> set[str]:
        """The objects of a kind in the namespace that are marked as members of some set."""
        members = self.plane.api.list(kind, self.namespace, "applyset.kubernetes.io/part-of")
        return {member["metadata"]["name"] for member in members}

    @property
    def lease(self) -> Any:
        return self.get("Lease", f"capstan.{self.name}")

    @property
    def inventory(self) -> Any:
        return self.get("Secret", f"capstan.{self.name}")

    @property
    def history(self) -> list[Object]:
        return list(self.run("history", "-o", "json").json.get("revisions", []))

    @property
    def history_parts(self) -> list[Object]:
        """The Secrets that hold the contents of its revisions."""
        secrets = self.plane.api.list("Secret", self.namespace)
        return [one for one in secrets if one["metadata"]["name"].startswith(f"capstan-history.{self.name}.")]


def outcomes(result: Result) -> dict[str, str]:
    """How each object ended, by name, in the output of `-o json`."""
    results = [event["result"] for event in result.json["events"] if "result" in event]
    return {one["object"]["name"]: one["outcome"].removeprefix("OUTCOME_").lower() for one in results}
