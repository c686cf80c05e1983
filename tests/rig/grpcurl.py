"""Calling a server as a person does: with grpcurl, and no proto files."""

import json
from dataclasses import dataclass
from typing import Any

from rig.process import Argument, Result, run
from rig.tools import tool

STATUS_NAMES = [
    *("OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS"),
    *("PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED"),
    *("INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"),
]
EXIT_OFFSET = 64
"""grpcurl exits with this plus the status code of a failed call."""


@dataclass(frozen=True)
class Grpcurl:
    """grpcurl with an address and the flags that it needs there."""

    address: str
    flags: tuple[Argument, ...] = ()

    def with_flags(self, *flags: Argument) -> "Grpcurl":
        return Grpcurl(self.address, self.flags + flags)

    def with_token(self, token: str) -> "Grpcurl":
        return self.with_flags("-H", f"authorization: Bearer {token}")

    def command(self, *words: str) -> list[Argument]:
        return [tool("grpcurl"), "-connect-timeout=60", *self.flags, self.address, *words]

    def __call__(self, method: str, request: Any = None, status: str | None = "OK") -> Result:
        """Make a call, which must end with `status`. `messages` has the reply, and `stderr` an error's details."""
        code = None if status is None else 0 if status == "OK" else EXIT_OFFSET + STATUS_NAMES.index(status)
        return run(*self.with_flags("-d", "@").command(method), code=code, stdin=json.dumps(request or {}))
