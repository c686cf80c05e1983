"""Sending local files."""

import io
import os
import tarfile
from pathlib import PurePath

from capstan.build.v1.build_pb2 import Source

_MOST_BYTES = 256 << 20
"""As much as a server unpacks."""


def directory(root: str | os.PathLike[str], path: str = "") -> Source:
    """The source at `path` in the directory `root`, all of which is sent, but for `.git`. Links are sent as links."""
    packed, size = io.BytesIO(), 0

    def choose(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        nonlocal size
        if PurePath(entry.name).name == ".git":
            return None
        if (size := size + entry.size) > _MOST_BYTES:
            raise ValueError(f"{root}: the directory holds more than 256 MiB")
        return entry

    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1, format=tarfile.GNU_FORMAT) as archive:
        for name in sorted(os.listdir(root)):
            archive.add(os.path.join(root, name), name, filter=choose)
    return Source(archive=packed.getvalue(), path=path)
