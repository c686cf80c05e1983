"""An HTTP server on loopback, for the rig's own servers to build on, and a client."""

import socket
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import urlsplit

from rig.pki import Pair
from rig.process import PATIENCE_S, free_port


class Exchange(BaseHTTPRequestHandler):
    """One request, and the means to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "LoopbackServer"

    def _serve(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answer(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def reply(self, code: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.send_response(code)
        for name, value in {"Content-Type": "application/json", **(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def drop(self) -> None:
        """Close the connection without a word."""
        self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Listener(ThreadingTCPServer):
    """Serves each connection on a thread, for the time of a `with` block. With `pair` it speaks TLS."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 512
    block_on_close = False

    def __init__(self, handler: Callable[..., Any], pair: Pair | None, address: str = "127.0.0.1") -> None:
        self.port, self.tls = free_port(), pair.server_context() if pair else None
        super().__init__((address, self.port), handler)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def get_request(self) -> tuple[socket.socket, Any]:
        client, address = super().get_request()
        if self.tls:
            client = self.tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
        return client, address

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # clients come and go
            super().handle_error(request, client_address)


class LoopbackServer(Listener):
    """Calls `answer` for each HTTP request. Another `address` is for a network namespace of the test's own."""

    def __init__(
        self, answer: Callable[[Exchange], None], pair: Pair | None = None, address: str = "127.0.0.1"
    ) -> None:
        super().__init__(Exchange, pair, address)
        self.answer, self.url = answer, f"{'https' if pair else 'http'}://{address}:{self.port}"


def post(url: str, body: bytes | Iterable[bytes], headers: Mapping[str, str]) -> tuple[int, str]:
    """The status and the body of the answer to a POST. A body in pieces is sent in chunks."""
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=PATIENCE_S)) as connection:
        with suppress(ConnectionError):  # a server may answer before it has read all
            connection.request("POST", parts.path, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.read().decode()


def fetch(url: str) -> tuple[int, str]:
    """The status and the body of a GET over plain HTTP, through no proxy."""
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=PATIENCE_S)) as connection:
        connection.request("GET", parts.path)
        response = connection.getresponse()
        return response.status, response.read().decode()
