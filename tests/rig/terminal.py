"""Runs a command on a terminal of its own, as a person would."""

import os
import pty
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from rig.process import PATIENCE_S, Argument


class Terminal:
    """`screen` is all that has been read so far."""

    def __init__(self, command: Sequence[Argument], env: Mapping[str, str], cwd: Path | None = None) -> None:
        self._ours, theirs = pty.openpty()
        words = [str(word) for word in command]
        self._process = subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs, env=env, cwd=cwd)
        os.close(theirs)
        self.screen = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._ours)
        self._process.kill()
        self._process.wait()

    def until_printed(self, *texts: str) -> str:
        while not all(text.encode() in self.screen for text in texts):
            self.screen += os.read(self._ours, 4096)
        return self.screen.decode(errors="replace")

    def until_asked(self) -> str:
        return self.until_printed("[y/N]")

    def answer(self, text: str) -> int:
        """Type a line, and give the exit status."""
        os.write(self._ours, f"{text}\n".encode())
        return self.wait()

    def wait(self) -> int:
        with suppress(OSError):  # how a terminal says that it is closed
            while chunk := os.read(self._ours, 4096):
                self.screen += chunk
        return self._process.wait(PATIENCE_S)
