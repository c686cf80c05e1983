"""A Flux repository's full build and two diffs, beside flate with an empty cache and with a full one.

`BENCH_APPS` is the sizes, by default 100,1000. `BENCH_FLATE` is flate's binary; without it, only Capstan is timed.
"""

import os
import shutil
from functools import partial

from bench.parts.measure import Bench, Command, table
from rig import SHARED, run, tool
from rig.hosting import GIT_ENVIRONMENT
from rig.process import Argument

SIZES = [int(size) for size in os.environ.get("BENCH_APPS", "100,1000").split(",")]
FLATE = os.environ.get("BENCH_FLATE")
# The commit of each in the generated repository, which is compared with the one before.
WORK = {"full build": "main", "one application": "main~1", "shared chart": "main"}


def main(bench: Bench) -> None:
    generator = SHARED / "bin/make-flux-repo"
    if not generator.exists():
        print(f"\nThe benchmark of diff needs {generator}.")
        return
    rows, cache = [], bench.folder / "flate"
    for size in SIZES:
        folder = bench.folder / str(size)
        env = bench.capstan.environment({"PATH": f"{tool('helm').parent}:{os.environ['PATH']}"})
        run(generator, folder, str(size), str(next(bench.seeds)), env=env)
        entry = folder / "clusters/prod"
        for work, commit in WORK.items():
            run("git", "switch", "--quiet", "--detach", commit, env=GIT_ENVIRONMENT, cwd=folder)
            is_build = work == "full build"
            ours: list[Argument] = ["build", "--follow", entry] if is_build else ["diff", entry, "--base=HEAD~1"]
            commands = {"capstan": Command([bench.capstan.binary, *ours], code=0 if is_build else 1)}
            cold = None
            if FLATE:
                verb = ["build", "all"] if is_build else ["diff", "all", "--base=HEAD~1"]
                theirs: list[Argument] = [FLATE, *verb, "--path", entry, "--cache-dir", cache]
                cold = bench.time(Command(theirs, prepare=partial(shutil.rmtree, cache, ignore_errors=True)))
                commands["flate"] = Command(theirs)
            timings = bench.compare(commands)
            own = timings["capstan"]
            peers = [cold, timings["flate"].seconds] if cold else []
            cells = [cell for peer in peers for cell in (f"{peer:.2f} s", f"{peer / own.seconds:.1f}")]
            rows.append([size, work, own.time, own.memory, *(cells or "----")])
    header = ["Applications", "Work", "Capstan", "Memory", "flate, empty cache", "Times as fast", "flate, full cache"]
    table("Diff", [*header, "Times as fast"], rows)
