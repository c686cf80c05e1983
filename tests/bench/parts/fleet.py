"""A generated source that can be changed and renewed between runs."""

import itertools
import shutil
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import yaml

from rig import Capstan, ControlPlane, write_fleet
from rig.api import Object


@lru_cache(maxsize=4)
def parsed(text: str) -> list[Object]:
    """The objects of a build. Python takes longer to read them than most of what is timed."""
    return list(yaml.load_all(text, yaml.CSafeLoader))


class Fleet:
    """A source, its rendered objects and its set's name, at paths that stay the same when it is renewed."""

    def __init__(self, capstan: Capstan, plane: ControlPlane, folder: Path, apps: int, seeds: Iterator[int]) -> None:
        self._capstan, self._plane, self._apps, self._seeds = capstan, plane, apps, seeds
        self.folder, self.rendered, self.set = folder, folder.with_suffix(".yaml"), folder.name
        self._rounds = itertools.count()
        self.renew()

    def renew(self) -> None:
        """Make it one that the cluster has never seen."""
        self._plane.api.delete("Secret", f"capstan.{self.set}", "default")
        shutil.rmtree(self.folder, ignore_errors=True)
        write_fleet(self.folder, self._apps, next(self._seeds))
        self._top = (self.folder / "kustomization.yaml").read_text()
        self._render()

    def change_all(self) -> None:
        labels = f"labels: [{{pairs: {{round: r{next(self._rounds)}}}}}]\n"
        (self.folder / "kustomization.yaml").write_text(self._top + labels)
        self._render()

    def objects(self) -> tuple[list[Object], list[Object]]:
        """The Namespaces, and the rest."""
        every = parsed(self.rendered.read_text())
        return [it for it in every if it["kind"] == "Namespace"], [it for it in every if it["kind"] != "Namespace"]

    def _render(self) -> None:
        self.rendered.write_text(self._capstan("build", self.folder).stdout)
