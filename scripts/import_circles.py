"""Fails if the modules of a Rust crate import one another in a circle: import_circles.py CRATE_DIRECTORY...

A module imports another if it names one of its items, by `use` or by a path. A name that is only re-exported counts as
its origin's. `mod x;` alone imports nothing, and tests are left out. Two kinds of circle are reported: among files, and
among the modules of one parent, each taken with all that is below it.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]
Graph = dict[Module, set[Module]]

VISIBILITY = re.compile(r"(?<=pub)\(in [\w:]+\)")
NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
TESTS = re.compile(r"^#\[cfg\(test\)\]\s*(?:pub\S* )?mod (\w+)(?:;| \{$.*?^\})", re.DOTALL | re.MULTILINE)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;]+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def leaves(tree: str) -> Iterator[tuple[str, Module]]:
    """Each name that the tree of a `use` binds, with its path."""
    prefixes: list[list[str]] = [[]]
    path: list[str] = []
    alias = ""
    for token in [*re.findall(r"as\s+\w+|\w+|[{},*]", tree), ","]:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
            path = []
        elif token in ",}":
            if path:
                whole = prefixes[-1] + (path if path != ["self"] else [])
                yield alias or whole[-1], tuple(whole)
            path, alias = [], ""
            if token == "}":
                prefixes.pop()
        elif len(token.split()) == 2:
            alias = token.split()[1]
        else:
            path.append(token)


class Crate:
    """The modules under a `src` directory, and what each of them names."""

    def __init__(self, source: Path) -> None:
        self.bound: dict[Module, dict[str, Module]] = {}
        self.named: dict[Module, set[Module]] = {}
        tests: set[Module] = set()
        files = {file: file.relative_to(source).with_suffix("").parts for file in source.rglob("*.rs")}
        modules = {
            path[:-1] if path[-1] == "mod" or path in {("lib",), ("main",)} else path: file
            for file, path in files.items()
        }
        for module, file in sorted(modules.items()):
            if any(module[: len(test)] == test for test in tests):
                continue
            code = VISIBILITY.sub("", NOT_CODE.sub(" ", file.read_text()))
            tests |= {(*module, name) for name in TESTS.findall(code)}
            code = TESTS.sub(" ", code)
            uses = [(public, *leaf) for public, tree in USE.findall(code) for leaf in leaves(tree)]
            code = USE.sub(" ", code)
            words = set(re.findall(r"\w+", code))
            self.bound[module] = {name: path for _, name, path in uses}
            self.named[module] = {path for public, name, path in uses if not public or name in words}
            self.named[module] |= {tuple(path.split("::")) for path in PATH.findall(code)}

    def resolve(self, module: Module, path: Module, depth: int = 0) -> Module | None:
        """The module that defines what `path` names in `module`, or None if that is in another crate."""
        for position, name in enumerate(path):
            if name in {"crate", "self", "super"}:
                module = {"crate": (), "self": module, "super": module[:-1]}[name]
            elif (*module, name) in self.bound:
                module = (*module, name)
            elif name in self.bound.get(module, {}) and depth < 20:
                return self.resolve(module, self.bound[module][name] + path[position + 1 :], depth + 1)
            else:
                return module if position > 0 else None
        return module

    def graphs(self) -> Iterator[Graph]:
        """The imports among files, and those among siblings."""
        files: Graph = defaultdict(set)
        siblings: Graph = defaultdict(set)
        for module, paths in self.named.items():
            for target in (self.resolve(module, path) for path in paths):
                if target is not None and target != module:
                    files[module].add(target)
                    forks = [depth + 1 for depth, (a, b) in enumerate(zip(module, target, strict=False)) if a != b]
                    if forks:
                        siblings[module[: forks[0]]].add(target[: forks[0]])
        yield from (files, siblings)


def circles(crate: Path) -> list[str]:
    """A circle of each kind that the crate has."""
    found = []
    for graph in Crate(crate / "src").graphs():
        try:
            TopologicalSorter({module: sorted(targets) for module, targets in sorted(graph.items())}).prepare()
        except CycleError as error:
            found.append(" -> ".join("::".join(module) or "crate" for module in reversed(error.args[1])))
    return sorted(set(found))


def main(crates: list[Path]) -> int:
    problems = [f"{crate}: has no src" for crate in crates if not (crate / "src").is_dir()]
    problems += [f"{crate}: a circle of imports: {circle}" for crate in crates for circle in circles(crate)]
    sys.stderr.writelines(f"{problem}\n" for problem in problems)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
