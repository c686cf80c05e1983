"""Timing whole commands beside their peers."""

import math
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rig import Capstan, ControlPlane
from rig.process import Argument


@dataclass(frozen=True)
class Command:
    """A program to time. `prepare` runs before each run, untimed."""

    arguments: Sequence[Argument]
    env: Mapping[str, str] | None = None
    code: int = 0
    prepare: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Timing:
    """The median wall time, the peak of resident memory where GNU time is installed, and the requests if counted."""

    seconds: float
    megabytes: float | None
    requests: int | None

    @property
    def time(self) -> str:
        return f"{self.seconds:.2f} s" if self.seconds >= 1 else f"{self.seconds * 1000:.3g} ms"

    @property
    def memory(self) -> str:
        return "?" if self.megabytes is None else f"{self.megabytes:.0f} MB"


@dataclass(frozen=True)
class Bench:
    """What a benchmark is given: a scratch folder, the binary, the number of runs, and seeds that differ each time."""

    folder: Path
    capstan: Capstan
    runs: int
    seeds: Iterator[int]

    def compare(
        self,
        commands: Mapping[str, Command],
        runs: int | None = None,
        plane: ControlPlane | None = None,
        budget: float = math.inf,
    ) -> dict[str, Timing]:
        """Run the commands in turns, so that all meet the same noise.

        A first run measures memory, and counts the requests in the audit log of `plane`. A command runs no more once
        it has taken `budget` seconds, with its preparations. The time of its first counts only if there is no other.
        """
        firsts: dict[str, Timing] = {}
        times: dict[str, list[float]] = {name: [] for name in commands}
        spent = dict.fromkeys(commands, 0.0)
        for name in [*commands] * (1 + (runs or self.runs)):
            start = time.perf_counter()
            if name not in firsts:
                firsts[name] = self._first(commands[name], plane)
            elif spent[name] < budget:
                times[name].append(self.time(commands[name]))
            spent[name] += time.perf_counter() - start
        return {
            name: replace(it, seconds=statistics.median(times[name] or [it.seconds])) for name, it in firsts.items()
        }

    def _first(self, command: Command, plane: ControlPlane | None) -> Timing:
        command.prepare()
        audit = plane.audit() if plane else None
        seconds, megabytes = self._peak(replace(command, prepare=lambda: None))
        return Timing(seconds, megabytes, len(audit.requests) if audit else None)

    def time(self, command: Command, wrapper: Sequence[str] = ()) -> float:
        """The seconds that one run takes."""
        command.prepare()
        arguments, env = [*wrapper, *map(str, command.arguments)], command.env or self.capstan.environment()
        start = time.perf_counter()
        done = subprocess.run(
            arguments, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env
        )
        seconds = time.perf_counter() - start
        if done.returncode != command.code:
            raise RuntimeError(f"{arguments} exited with {done.returncode}: {done.stderr.decode()[-2000:]}")
        return seconds

    def _peak(self, command: Command) -> tuple[float, float | None]:
        # A child's own figure starts at its parent's size, so a small parent has to take it.
        if not (gnu_time := shutil.which("gtime") or shutil.which("time")):
            return self.time(command), None
        with tempfile.NamedTemporaryFile("r") as report:
            seconds = self.time(command, [gnu_time, "-f", "%M", "-o", report.name])
            return seconds, int(report.read().split()[-1]) / 1024


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [" | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in cells]
    print(f"\n## {title}\n", *(f"| {line} |" for line in lines), sep="\n", flush=True)
