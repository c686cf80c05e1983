"""Runs fuzz targets under libFuzzer. Inputs that add coverage, and findings, are kept beside the program."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from fuzz.seeds import SEEDS
from rig.sops import Sops


def fuzz(program: Path, seconds: int, target: str) -> bool:
    folder = program.with_name("fuzzing") / target
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target](folder)):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=8192", "-print_final_stats=1"]
    environment = os.environ | {"FUZZ_TARGET": target, "FUZZ_AGE_KEY": Sops(folder).key if target == "sops" else ""}
    with (folder / "log").open("w") as log:
        code = subprocess.call([program, *limits, corpus], cwd=folder, env=environment, stderr=log)
    runs = re.findall(r"number_of_executed_units: (\d+)", (folder / "log").read_text(errors="replace"))
    outcome = f"see {folder}/log" if code else "no finding"
    # In one write, since targets end together.
    print(f"{target}: {int(runs[0]) if runs else 0:,} inputs; {outcome}\n", end="", flush=True)
    return code == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets at a time")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.targets) - SEEDS.keys():
        parser.error(f"no such target: {', '.join(unknown)}")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(partial(fuzz, arguments.program, arguments.seconds), arguments.targets or SEEDS))
    return 0 if all(passed) else 1


sys.exit(main())
