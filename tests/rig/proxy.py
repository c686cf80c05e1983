"""A proxy before the API server that counts requests and injects faults. It speaks HTTP/1.1."""

import http.client
import json
import ssl
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from email.message import Message

from rig.control_plane import ControlPlane
from rig.loopback import Exchange, LoopbackServer
from rig.pki import Pair

HOP_HEADERS = ("connection", "content-length", "transfer-encoding", "date", "server")


@dataclass(frozen=True)
class Request:
    """What the client sent. `path` includes the query."""

    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and "dryRun" not in self.path and b'"dryRun":["All"]' not in self.body


@dataclass(frozen=True)
class Refuse:
    """Answer with a Kubernetes Status, and forward nothing."""

    code: int
    message: str = "injected fault"
    reason: str = ""
    retry_after: int | None = None


@dataclass(frozen=True)
class Drop:
    """Close the connection with no answer, perhaps after the API server has done the work."""

    forwarded: bool = False


@dataclass(frozen=True)
class Answer:
    """Let `send` answer, and forward nothing."""

    send: Callable[[Exchange], None]


class Proxy(LoopbackServer):
    """`kubeconfig` is the administrator's, through the proxy. `requests` has all that came.

    `intercept` sees each request first, and returns a fault, or None to forward it. It may also block.
    """

    def __init__(self, plane: ControlPlane, pair: Pair | None = None) -> None:
        super().__init__(self._relay, pair or plane.serving)
        self.kubeconfig = plane.admin.write_kubeconfig(port=self.port)
        self.requests: list[Request] = []
        self.intercept: Callable[[Request], Refuse | Drop | Answer | None] = lambda _: None
        self._upstream_port, self._upstream_tls = plane.port, ssl.create_default_context(cafile=plane.authority.cert)

    def _relay(self, exchange: Exchange) -> None:
        request = Request(exchange.command, exchange.path, exchange.headers, exchange.body)
        self.requests.append(request)
        fault = self.intercept(request)
        if isinstance(fault, Refuse):
            status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": fault.code}
            body = json.dumps(status | {"message": fault.message, "reason": fault.reason}).encode()
            wait = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
            return exchange.reply(fault.code, body, wait)
        if isinstance(fault, Answer):
            return fault.send(exchange)
        if fault and not fault.forwarded:
            return exchange.drop()
        with closing(http.client.HTTPSConnection("127.0.0.1", self._upstream_port, context=self._upstream_tls)) as far:
            far.putrequest(request.method, request.path, skip_host=True, skip_accept_encoding=True)
            for name, value in request.headers.items():
                far.putheader(name, value)
            far.endheaders(request.body)
            response = far.getresponse()
            return exchange.drop() if fault else _stream(response, exchange)


def _stream(response: http.client.HTTPResponse, exchange: Exchange) -> None:
    exchange.send_response(response.status)
    for name, value in response.getheaders():
        if name.lower() not in HOP_HEADERS:
            exchange.send_header(name, value)
    exchange.send_header("Transfer-Encoding", "chunked")
    exchange.end_headers()
    try:
        while chunk := response.read1(1 << 16):
            exchange.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
    except http.client.IncompleteRead:
        return exchange.drop()
    exchange.wfile.write(b"0\r\n\r\n")
