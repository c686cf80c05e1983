"""Build, plan, apply and inspect through the command line, grpcurl and the Python client, on two sizes of fleet."""

import json
import sys
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from bench.measure import Bench, Command, table
from rig import ROOT, Capstan, ControlPlane, Server, capi, write_fleet

FLEETS = {"small": (10, 2), "large": (100, 50)}
"""Applications of ten objects each, and Cluster API clusters."""

PYTHON = """
import importlib, sys, capstan
from google.protobuf.json_format import Parse
endpoint, service, method, text = sys.argv[1:]
messages, stubs = (importlib.import_module(f"capstan.{service}.v1.{service}_pb2{end}") for end in ("", "_grpc"))
stub = getattr(stubs, f"{service.title()}ServiceStub")(capstan.connect(endpoint))
print(len(list(getattr(stub, method)(Parse(text, getattr(messages, f"{method}Request")())))))
"""
WAYS = ["capstan", "capstan --endpoint", "grpcurl", "Python"]


@dataclass(frozen=True)
class Work:
    """One call, as a command whose source is at `path` and as a request."""

    words: list[str]
    path: str | None
    method: str
    request: dict[str, Any]

    def commands(self, capstan: Capstan, server: Server) -> list[Command]:
        service, text, env = self.words[0], json.dumps(self.request), capstan.environment()
        here, there = ([str(capstan.home / "root" / self.path)], [f"server:{self.path}"]) if self.path else ([], [])
        grpcurl = server.grpcurl.with_flags("-d", text)
        python = [sys.executable, "-c", PYTHON, server.endpoint, service, self.method, text]
        return [
            Command([capstan.binary, *self.words, *here], env),
            Command([capstan.binary, *self.words, *there, "--endpoint", server.endpoint], env),
            Command(grpcurl.command(f"capstan.{service}.v1.{service.title()}Service/{self.method}")),
            Command(python, {"PYTHONPATH": str(ROOT / "clients/python/src")}),
        ]


def main(bench: Bench) -> None:
    for size, (apps, clusters) in FLEETS.items():
        with ControlPlane(bench.folder / size, audit=False) as plane:
            rows = _measure(bench, plane, size, apps, clusters)
        title = f"{apps * 10:,} objects and {clusters} clusters: whole commands, with a server on a Unix socket"
        table(title, ["Work", *WAYS], rows)


def _measure(bench: Bench, plane: ControlPlane, name: str, apps: int, clusters: int) -> list[list[str]]:
    capi.install(plane.api)
    namespace = plane.namespace()
    capi.load(plane.api, [obj for number in range(clusters) for obj in capi.Workload(f"c{number}", namespace).objects])
    fleet, capstan = write_fleet(bench.folder / "root" / name, apps), bench.capstan.using(plane.kubeconfig)
    capstan("apply", fleet, "--set", name, "--yes")
    server, source = capstan.serve("all", "--root", fleet.parent), {"source": {"path": name}}
    top, rounds = (fleet / "kustomization.yaml").read_text(), count()

    def change_all() -> None:
        labels = f"labels: [{{pairs: {{round: r{next(rounds)}}}}}]\n"
        (fleet / "kustomization.yaml").write_text(top + labels)

    apply = Work(["apply", "--set", name, "--yes"], name, "Apply", source | {"set": name})
    works = {
        "build": Work(["build"], name, "Build", source),
        "plan, no change": Work(["plan", "--set", name], name, "Plan", source | {"set": name}),
        "apply, no change": apply,
        "apply, all changed": apply,
        "inspect": Work(["inspect", "-A"], None, "ListClusters", {"allNamespaces": True}),
    }
    rows = []
    for title, work in works.items():
        commands = work.commands(capstan, server)
        if title == "apply, all changed":
            commands = [replace(command, prepare=change_all) for command in commands]
        rows.append(
            [title, *(timing.time for timing in bench.compare(dict(zip(WAYS, commands, strict=True))).values())]
        )
    return rows
