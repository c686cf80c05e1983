"""A real Jaeger on loopback, built once from its Go module. That module has the query API, but not the web pages."""

import json
import os
import shutil
from pathlib import Path
from typing import Any, Self

from rig.loopback import fetch
from rig.process import Process, free_port, run
from rig.tools import provide, tool

MODULE = "github.com/jaegertracing/jaeger"
VERSION = "v1.75.0"
BUILD_TIMEOUT_S = 1800


class Jaeger:
    """Runs for the time of a `with` block. A program that is given `env` sends its spans here."""

    def __init__(self, folder: Path) -> None:
        servers = ["query.http-server", "collector.otlp.http", "collector.otlp.grpc", "query.grpc-server"]
        servers += ["admin.http", "collector.grpc-server", "collector.http-server"]
        addresses = [f"127.0.0.1:{free_port()}" for _ in servers]
        self.url, otlp_http, self.otlp_grpc = (f"http://{address}" for address in addresses[:3])
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": otlp_http, "OTEL_BSP_SCHEDULE_DELAY": "100"}
        self._flags = [f"--{server}.host-port={address}" for server, address in zip(servers, addresses, strict=True)]
        self._folder = folder

    def __enter__(self) -> Self:
        program = provide("jaeger-all-in-one", f"jaeger-{VERSION}", _build)
        own_tracing = {"OTEL_TRACES_SAMPLER": "always_off", "OTEL_EXPORTER_OTLP_ENDPOINT": self.otlp_grpc}
        self._process = Process([program, *self._flags], self._folder, env=own_tracing)
        try:
            self._process.until(lambda: self._get("/api/services"), "answering")
        except BaseException:
            self._process.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()

    def spans(self, trace_id: str) -> list[dict[str, Any]]:
        """The spans of a trace that have arrived, each with its `service` and `parent`, and `tags` as a dictionary."""
        answer = self._get(f"/api/traces/{trace_id}")
        return [
            span
            | {
                "service": trace["processes"][span["processID"]]["serviceName"],
                "parent": next((reference["spanID"] for reference in span["references"]), None),
                "tags": {tag["key"]: tag["value"] for tag in span["tags"]},
            }
            for trace in (answer["data"] if answer else [])
            for span in trace["spans"]
        ]

    def _get(self, path: str) -> Any:
        try:
            status, body = fetch(self.url + path)
        except OSError:
            return None
        return json.loads(body) if status == 200 else None


def _build(prefix: Path) -> None:
    go, env = shutil.which("go") or tool("go"), os.environ | {"CGO_ENABLED": "0"}
    # `go install` refuses a module that has a `replace` line, so it is built where it was downloaded to.
    source = run(go, "mod", "download", "-json", f"{MODULE}@{VERSION}", env=env, cwd=prefix).json["Dir"]
    quickly = ["-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]
    build = ["build", *quickly, "-o", str(prefix / "bin/jaeger-all-in-one"), "./cmd/all-in-one"]
    run("nice", go, *build, env=env, cwd=Path(source), timeout=BUILD_TIMEOUT_S)
