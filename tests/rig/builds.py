"""Asking for builds, and reading what they give."""

from typing import Any

import yaml

from rig.grpcurl import Grpcurl
from rig.objects import config_map
from rig.process import Result

BUILD = "capstan.build.v1.BuildService/Build"


def text(name: str, value: str = "1") -> str:
    """A ConfigMap as YAML."""
    return str(yaml.safe_dump(config_map(name, value)))


def documents(result: Result) -> list[Any]:
    """The objects that a command printed."""
    return [document for document in yaml.safe_load_all(result.stdout) if document]


def names(result: Result) -> list[str]:
    return [document["metadata"]["name"] for document in documents(result)]


def built(grpcurl: Grpcurl, source: Any, **request: Any) -> dict[str, Any]:
    """The manifests of a call that must succeed, by name."""
    messages = grpcurl(BUILD, {"source": source} | request).messages
    return {each["object"]["name"]: each for message in messages for each in message.get("manifests", [])}


def refused(grpcurl: Grpcurl, source: Any, status: str, **request: Any) -> str:
    """All that a call printed, which must end with `status`."""
    return grpcurl(BUILD, {"source": source} | request, status=status).output
