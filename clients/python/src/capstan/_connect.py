"""Calling a server."""

import ipaddress
import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

import grpc

_TCP = re.compile(r"(?:(?P<scheme>https?)://)?(?P<address>(?P<host>\[[0-9a-fA-F:.]+\]|[\w.-]+):[0-9]+)/?")


def connect(
    endpoint: str,
    *,
    token: str | None = None,
    token_file: str | PathLike[str] | None = None,
    ca_file: str | PathLike[str] | None = None,
) -> grpc.Channel:
    """The channel that the generated stubs take. It connects when it is first called.

    `endpoint` is `unix://PATH` or `[https://|http://]HOST:PORT`. Only loopback goes without TLS. Calls go in turn to
    every address of the host. `token` is a Kubernetes bearer token, which a Unix socket does not need. `token_file` is
    read for each call, and wins over it. `ca_file` holds the CAs of the server's certificate, in place of the system's.
    """
    return grpc.intercept_channel(_open(endpoint, ca_file), _Bearer(token, token_file))


def _open(endpoint: str, ca_file: str | PathLike[str] | None) -> grpc.Channel:
    if endpoint.startswith("unix:"):
        path = quote(endpoint.removeprefix("unix:").removeprefix("//"))
        # gRPC would send the socket's path as the authority, which HTTP/2 does not allow.
        return grpc.insecure_channel(f"unix:{path}", [("grpc.default_authority", "localhost")])
    if not (parts := _TCP.fullmatch(endpoint)):
        raise ValueError(f"the endpoint {endpoint!r} is neither unix://PATH nor HOST:PORT")
    loopback = _is_loopback(parts["host"])
    if parts["scheme"] == "http" and not loopback:
        raise ValueError(f"{endpoint} is not on loopback, so it needs TLS")
    target = f"dns:///{parts['address']}"
    options = [("grpc.lb_policy_name", "round_robin"), ("grpc.enable_http_proxy", int(not loopback))]
    if parts["scheme"] == "http" or (not parts["scheme"] and loopback and not ca_file):
        return grpc.insecure_channel(target, options)
    authorities = _read_text(ca_file).encode() if ca_file else None
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(authorities), options)


def _read_text(file: str | PathLike[str]) -> str:
    text = Path(file).read_text("utf-8-sig", "replace").strip()
    if not text:
        # It must not pass for no file: on a socket, a call with no token has the server's own rights.
        raise ValueError(f"{file} is empty")
    return text


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


class _Bearer(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor, grpc.StreamStreamClientInterceptor):
    """Adds the token to each call. gRPC's own call credentials work only over TLS."""

    def __init__(self, token: str | None, token_file: str | PathLike[str] | None) -> None:
        self._token, self._file = token or "", token_file

    def _intercept(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        token = _read_text(self._file) if self._file else self._token.strip()
        if not re.fullmatch("[!-~]*", token):
            # gRPC's own error would quote it.
            raise ValueError("the token is not one word of ASCII")
        if token:
            details = details._replace(metadata=[*(details.metadata or ()), ("authorization", f"Bearer {token}")])
        return continuation(details, request)

    intercept_unary_unary: Any = _intercept
    intercept_unary_stream: Any = _intercept
    intercept_stream_stream: Any = _intercept
