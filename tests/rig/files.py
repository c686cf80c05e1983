"""Where things are, and writing source trees."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
"""Test data that is kept beside the project. It may be absent."""

Content = str | bytes | dict[str, Any] | list[dict[str, Any]]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def write_tree(root: Path, files: Mapping[str, Content | None]) -> Path:
    """Write text and bytes as they are, an object or a list of objects as YAML, and remove what is None."""
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, dict | list):
            documents = content if isinstance(content, list) else [content]
            path.write_text(yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False))
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root
