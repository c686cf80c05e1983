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
PYTHON = """
import importlib, sys, capstan
from google.protobuf import json_format, message_factory
endpoint, package, name, text = sys.argv[1:]
messages, stubs = (importlib.import_module(f"capstan.{package}.v1.{package}_pb2{end}") for end in ("", "_grpc"))
(service,) = messages.DESCRIPTOR.services_by_name.values()
method, stub = service.methods_by_name[name], getattr(stubs, f"{service.name}Stub")(capstan.connect(endpoint))
reply = getattr(stub, name)(json_format.Parse(text, message_factory.GetMessageClass(method.input_type)()))
print(list(reply) and "done" if method.server_streaming else reply)
"""


@dataclass(frozen=True)
class Call:
    """A command line, whose `source` lies in the server's root, and the same as a request to `service/Method`."""

    words: list[str]
    source: Path | None
    method: str
    request: dict[str, Any]
    code: int = 0
    prepare: Callable[[], object] = lambda: None

    def commands(self, capstan: Capstan, server: Server) -> dict[str, Command]:
        (service, method), env = self.method.split("/"), capstan.environment()
        here, there = ([str(self.source)], [f"server:{self.source.name}"]) if self.source else ([], [])
        text = json.dumps(self.request | ({"source": {"path": self.source.name}} if self.source else {}))
        grpcurl = server.grpcurl.with_flags("-d", text).command(
            f"capstan.{service}.v1.{service.title()}Service/{method}"
        )
        python = [sys.executable, "-c", PYTHON, server.endpoint, service, method, text]
        commands = [
            Command([capstan.binary, *self.words, *here], env, self.code, self.prepare),
            Command([capstan.binary, *self.words, *there, "--endpoint", server.endpoint], env, self.code, self.prepare),
            Command(grpcurl, prepare=self.prepare),
            Command(python, {"PYTHONPATH": str(ROOT / "clients/python/src")}, prepare=self.prepare),
        ]
        return dict(zip(WAYS, commands, strict=True))
