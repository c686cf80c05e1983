"""What a scene works with."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from bench.parts.floor import Floor
from bench.parts.measure import Bench, Command
from bench.parts.ways import Call
from rig import Capstan, ControlPlane, Server, run, tool
from rig.process import Argument

Step = Callable[[Floor], object]
"""Prepares requests that may be made together."""


@dataclass(frozen=True)
class Feature:
    """`setup` runs once, if the feature is picked."""

    title: str
    call: Call
    peer: Command | None
    floor: Command
    setup: Callable[[], object] = lambda: None


class Stage:
    """A cluster and a server of Capstan, each started when it is first used. Sources lie in `root`."""

    def __init__(self, bench: Bench, folder: Path, apps: int) -> None:
        self.seeds, self.folder, self.root, self.apps = bench.seeds, folder, folder / "root", apps
        self.root.mkdir(parents=True)
        self._started, self._plane = ExitStack(), ControlPlane(folder / "plane")
        self.capstan = self._started.enter_context(Capstan(folder, self._plane.kubeconfig, bench.capstan.binary))
        self.env = self.capstan.environment()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._started.close()

    @cached_property
    def plane(self) -> ControlPlane:
        return self._started.enter_context(self._plane)

    @cached_property
    def server(self) -> Server:
        return self.capstan.serve("all", "--root", self.root)

    def peer(self, program: str, *words: Argument, prepare: Callable[[], object] = lambda: None) -> Command:
        return Command([tool(program), *words], self.env, prepare=prepare)

    def floor(self, *steps: Step, before: Callable[[], object] = lambda: None) -> Command:
        """The steps, one after the other."""
        floors = [Floor(self._plane, self.folder / f"curl-{number}.conf") for number in range(len(steps))]

        def prepare() -> None:
            before()
            for step, floor in zip(steps, floors, strict=True):
                step(floor)

        script = " && ".join(shlex.join(map(str, floor.command)) for floor in floors)
        return Command(["sh", "-c", script] if len(steps) > 1 else floors[0].command, prepare=prepare)

    def make(self, step: Step) -> None:
        """Makes the requests now."""
        floor = Floor(self.plane, self.folder / "curl.conf")
        step(floor)
        run(*floor.command)


def reading(source: Path) -> Command:
    """The floor of what needs no cluster."""
    return Command(["find", source, "-name", ".git", "-prune", "-o", "-type", "f", "-exec", "cat", "{}", "+"])
