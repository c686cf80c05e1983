"""Charts, and the real helm."""

import json
from collections.abc import Mapping
from pathlib import Path

from .capstan import Capstan
from .files import Content
from .process import Argument, Result, run
from .tools import tool


def chart(templates: Mapping[str, str], values: object = None, **metadata: object) -> dict[str, Content]:
    """The files of a chart that is called web, unless `metadata` says otherwise."""
    described = {"apiVersion": "v2", "name": "web", "version": "1.0.0"} | metadata
    files: dict[str, Content] = {"Chart.yaml": json.dumps(described), "values.yaml": json.dumps(values or {})}
    return files | {f"templates/{name}": text for name, text in templates.items()}


def below(folder: str, files: Mapping[str, Content]) -> dict[str, Content]:
    return {f"{folder}/{name}": content for name, content in files.items()}


def helm(capstan: Capstan, *arguments: Argument, code: int | None = 0) -> Result:
    """Runs helm with the home and the kubeconfig of `capstan`."""
    return run(tool("helm"), *arguments, code=code, env=capstan.environment(), cwd=capstan.home)


def helm_template(capstan: Capstan, source: Path, *flags: Argument) -> str | None:
    """What `helm template` prints, or None if it refuses."""
    result = helm(capstan, "template", source, "--include-crds", *flags, code=None)
    return None if result.code else result.stdout


def capstan_template(capstan: Capstan, source: Path, *flags: Argument) -> str | None:
    """Likewise for `capstan build`, which must not crash."""
    result = capstan("build", source, *flags, code=None)
    assert result.code in (0, 2) and "crashed" not in result.stderr, result.stderr
    return None if result.code else result.stdout
