"""Run the benchmarks named, or all of them, and print their tables."""

import argparse
import importlib
import itertools
import pkgutil
import random
import tempfile
from pathlib import Path

from bench.parts.measure import Bench
from rig import Capstan

NAMES = sorted({module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])} - {"__main__", "parts"})


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--runs", type=int, default=5, help="runs of each command; the median is reported")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the inputs; new by default")
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(unknown)}")
    print(f"Seed {args.seed}")
    for name in args.names or NAMES:
        with tempfile.TemporaryDirectory() as folder, Capstan(Path(folder)) as capstan:
            bench = Bench(Path(folder), capstan, args.runs, itertools.count(args.seed))
            importlib.import_module(f"bench.{name}").main(bench)


main()
