"""A network with nothing but loopback, for programs that listen on every interface."""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


@contextmanager
def private_network() -> Iterator[None]:
    """Move this thread, and the threads and programs that it starts, to a new network namespace.

    Raises OSError unless this is Linux, and the user is root or runs under `unshare --map-root-user --net`.
    """
    with Path("/proc/thread-self/ns/net").open("rb") as outer:
        _call("unshare", CLONE_NEWNET)
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            _call("setns", outer.fileno(), CLONE_NEWNET)


def _call(function: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
