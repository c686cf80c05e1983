"""Running programs, and waiting for conditions."""

import fcntl
import json
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, TypeVar

T = TypeVar("T")
Argument = str | int | Path

PATIENCE_S = 120
"""Long enough for a busy machine. Nothing that works waits this long."""

_reserved_ports: list[IO[str]] = []


def eventually(condition: Callable[[], T | None], what: str = "a condition", timeout: float = PATIENCE_S) -> T:
    """Wait for `condition` to return something true, and return that."""
    deadline, pause = time.monotonic() + timeout, 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


def free_port() -> int:
    """A loopback port below the range that the kernel hands out, reserved against other runs until this one ends."""
    locks = Path(tempfile.gettempdir(), f"capstan-ports-{os.getuid()}")
    locks.mkdir(exist_ok=True)
    for port in random.SystemRandom().sample(range(21000, 32000), 200):  # Cluster API's provider counts from 20000
        lock = (locks / str(port)).open("w")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            lock.close()
        else:
            _reserved_ports.append(lock)
            return port
    raise OSError("no free port on loopback")


def json_stream(text: str) -> list[Any]:
    """The JSON values that follow one another in `text`."""
    values, decoder, rest = [], json.JSONDecoder(), text
    while rest := rest.lstrip():
        value, end = decoder.raw_decode(rest)
        values.append(value)
        rest = rest[end:]
    return values


@dataclass(frozen=True)
class Result:
    """How a program ended."""

    code: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    @property
    def messages(self) -> list[Any]:
        return json_stream(self.stdout)

    def expect(self, code: int | None) -> Self:
        """Fail unless the exit status is `code`. None takes any."""
        if code is not None and self.code != code:
            raise AssertionError(f"exit status {self.code}, not {code}\n{self.stdout[-4000:]}\n{self.stderr[-4000:]}")
        return self


def run(
    *command: Argument,
    code: int | None = 0,
    stdin: str | bytes = b"",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 2 * PATIENCE_S,
) -> Result:
    """Run a program to its end, which must be the exit status `code`."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    # Detached from any terminal that the tests were started on, where a program would ask its questions.
    arguments = list(map(str, command))
    done = subprocess.run(
        arguments, input=data, capture_output=True, env=env, cwd=cwd, timeout=timeout, start_new_session=True
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode()).expect(code)


class Process:
    """A program in the background, whose output goes to files in `logs`. Leaving a `with` block kills it."""

    def __init__(
        self, command: Sequence[Argument], logs: Path, env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> None:
        self.name = Path(str(command[0])).name
        self._logs = Path(tempfile.mkdtemp(prefix=f"{self.name}-", dir=logs))
        with (self._logs / "stdout").open("wb") as out, (self._logs / "stderr").open("wb") as err:
            arguments = list(map(str, command))
            self._child = subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=env, cwd=cwd
            )
        self.pid = self._child.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def stdout(self) -> str:
        return (self._logs / "stdout").read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return (self._logs / "stderr").read_text(errors="replace")

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    @property
    def cpu_seconds(self) -> float:
        """What it has used so far, with the children that it has waited for. Needs Linux."""
        ticks = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def until(self, condition: Callable[[], T | None], what: str = "a condition") -> T:
        """As `eventually`, but fail at once if the program ends first."""

        def check() -> T | None:
            was_running, value = self.running, condition()
            if not value and not was_running:
                raise AssertionError(f"{self.name} ended before {what}\n{self.stdout[-2000:]}\n{self.stderr[-4000:]}")
            return value

        return eventually(check, f"{what} ({self._logs})")

    def until_printed(self, text: str) -> None:
        self.until(lambda: text in self.output, f"printing {text!r}")

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def wait(self, code: int | None = 0) -> Result:
        return Result(self._child.wait(PATIENCE_S), self.stdout, self.stderr).expect(code)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self._child.wait()
