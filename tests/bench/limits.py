"""How soon input past each limit is refused, under a memory cap."""

from bench.parts.measure import Bench, Command, table
from rig.oversized import CAPPED, OVERSIZED


def main(bench: Bench) -> None:
    commands = {
        name: Command([*CAPPED, bench.capstan.binary, "build", write(bench.folder / name)], code=2)
        for name, write in OVERSIZED.items()
    }
    rows = [[name, timing.time, timing.memory] for name, timing in bench.compare(commands).items()]
    table("Refusing input past a limit", ["limit", "time", "memory"], rows)
