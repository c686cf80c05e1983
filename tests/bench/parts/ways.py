"""One call through each interface."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.parts.measure import Command
from rig import ROOT, Capstan, Server

WAYS = ["capstan", "--endpoint", "grpcurl", "Python"]
PACKAGES = {"follow": "build", "project": "apply"}
"""Of the services that have none of their own."""
PYTHON = """
import importlib, sys, capstan
from google.protobuf import json_format, message_factory
endpoint, module, name, text = sys.argv[1:]
messages, stubs = (importlib.import_module(f"{module}_pb2{end}") for end in ("", "_grpc"))
(service,) = messages.DESCRIPTOR.services_by_name.values()
method, stub = service.methods_by_name[name], getattr(stubs, f"{service.name}Stub")(capstan.connect(endpoint))
reply = getattr(stub, name)(json_format.Parse(text, message_factory.GetMessageClass(method.input_type)()))
print(list(reply) and "done" if method.server_streaming else reply)
"""


@dataclass(frozen=True)
class Call:
    """A command line, whose `source` lies in the server's root, and the same as a request to `service/Method`.

    `field` is the request's field for the source.
    """

    words: list[str]
    source: Path | None
    method: str
    request: dict[str, Any]
    code: int = 0
    prepare: Callable[[], object] = lambda: None
    field: str = "source"

    def commands(self, capstan: Capstan, server: Server, root: Path) -> dict[str, Command]:
        (service, method), env = self.method.split("/"), capstan.environment()
        package, path = f"capstan.{PACKAGES.get(service, service)}.v1", self.source and self.source.relative_to(root)
        here, there = ([str(self.source)], [f"server:{path}"]) if path else ([], [])
        text = json.dumps(self.request | ({self.field: {"path": str(path)}} if path else {}))
        grpcurl = server.grpcurl.with_flags("-d", text).command(f"{package}.{service.title()}Service/{method}")
        python = [sys.executable, "-c", PYTHON, server.endpoint, f"{package}.{service}", method, text]
        commands = [
            Command([capstan.binary, *self.words, *here], env, self.code, self.prepare),
            Command([capstan.binary, *self.words, *there, "--endpoint", server.endpoint], env, self.code, self.prepare),
            Command(grpcurl, prepare=self.prepare),
            Command(python, {"PYTHONPATH": str(ROOT / "clients/python/src")}, prepare=self.prepare),
        ]
        return dict(zip(WAYS, commands, strict=True))
