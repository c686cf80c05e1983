"""Calls by gRPC's own Python library, for what grpcurl cannot do or is too slow for."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from rig.files import ROOT
from rig.process import PATIENCE_S, run
from rig.tools import tool


@cache
def _files() -> Sequence[descriptor_pb2.FileDescriptorProto]:
    image = run(tool("buf"), "build", ROOT, "--as-file-descriptor-set", "--output=-#format=json").stdout
    return json_format.Parse(image, descriptor_pb2.FileDescriptorSet()).file


def methods() -> list[str]:
    """The full name of every method of the contracts."""
    services = [(f"{file.package}.{service.name}", service) for file in _files() for service in file.service]
    return [f"{name}/{method.name}" for name, service in services for method in service.method]


@cache
def _contracts() -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    for file in _files():
        pool.Add(file)
    return pool


def call(channel: grpc.Channel, method: str, request: Any, token: str = "", **options: Any) -> list[dict[str, Any]]:
    """The reply's messages as protobuf JSON. A failure raises `grpc.RpcError`."""
    described = _contracts().FindMethodByName(method.replace("/", "."))
    message = json_format.ParseDict(request, message_factory.GetMessageClass(described.input_type)())
    reply = message_factory.GetMessageClass(described.output_type)
    stub = channel.unary_stream(f"/{method}", type(message).SerializeToString, reply.FromString)
    defaults: dict[str, Any] = {
        "timeout": PATIENCE_S,
        "metadata": [("authorization", f"Bearer {token}")] if token else [],
    }
    return [json_format.MessageToDict(part) for part in stub(message, **(defaults | options))]
