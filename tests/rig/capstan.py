"""Running the `capstan` binary: `$CAPSTAN_BIN`, or the debug build."""

import os
import socket
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from rig.files import ROOT
from rig.grpcurl import Grpcurl
from rig.process import Argument, Process, Result, run

BINARY = Path(os.environ.get("CAPSTAN_BIN", ROOT / "target/debug/capstan")).resolve()


@dataclass(frozen=True)
class Server:
    """A `capstan serve` that listens at `endpoint`."""

    process: Process
    endpoint: str

    @property
    def grpcurl(self) -> Grpcurl:
        """A client with no TLS and no token."""
        return Grpcurl(self.endpoint, ("-plaintext",))


@dataclass(frozen=True)
class Capstan:
    """Runs the binary with `home` as its HOME and no cluster but that of `kubeconfig`.

    Leaving a `with` block kills all that it started.
    """

    home: Path
    kubeconfig: Path | None = None
    binary: Path = BINARY
    _started: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._started.close()

    def using(self, kubeconfig: Path) -> Self:
        """The same, with another kubeconfig."""
        return replace(self, kubeconfig=kubeconfig)

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        kubeconfig = self.kubeconfig or self.home / "no-kubeconfig"
        return {"PATH": os.environ["PATH"], "HOME": str(self.home), "KUBECONFIG": str(kubeconfig), **(extra or {})}

    def __call__(
        self,
        *arguments: Argument,
        code: int | None = 0,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> Result:
        """Run a command to its end, which must be the exit status `code`. None takes any."""
        return run(self.binary, *arguments, code=code, stdin=stdin, env=self.environment(env), cwd=cwd or self.home)

    def start(self, *arguments: Argument, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> Process:
        """Run a command in the background."""
        process = Process([self.binary, *arguments], self.home, self.environment(env), cwd or self.home)
        return self._started.enter_context(process)

    def serve(
        self, service: str = "all", *flags: Argument, listen: str | None = None, env: Mapping[str, str] | None = None
    ) -> Server:
        """Start a server, on a new Unix socket unless `listen` is HOST:PORT, and wait until it takes connections."""
        # A socket's path is limited to about 100 bytes, which a test's own folder can exceed.
        listen = listen or f"unix://{self._started.enter_context(tempfile.TemporaryDirectory())}/capstan.sock"
        process = self.start("serve", service, "--listen", listen, *flags, env=env)
        process.until(lambda: _is_listening(listen), "listening")
        return Server(process, listen)


def _is_listening(address: str) -> bool:
    if address.startswith("unix://"):
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(address.removeprefix("unix://")) == 0
    host, _, port = address.rpartition(":")
    with socket.socket() as client:
        return client.connect_ex((host, int(port))) == 0
