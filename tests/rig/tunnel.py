"""A proxy whose every tunnel leads to one loopback port, whatever host the client names."""

import select
import socket
import ssl
from base64 import b64decode
from contextlib import ExitStack

from rig.loopback import Listener
from rig.pki import Pair


class Tunnel(Listener):
    """Speaks HTTP CONNECT and SOCKS5, inside TLS with `pair`.

    `opened` has each tunnel's host and login, and `open` the sockets of those that are still in use.
    """

    def __init__(self, far_port: int, pair: Pair | None = None) -> None:
        super().__init__(lambda client, *_: self._serve(client), pair)
        self._far_port, self.received = far_port, 0
        self.opened: list[tuple[str, str]] = []
        self.open: set[socket.socket] = set()

    def _serve(self, client: socket.socket) -> None:
        with socket.create_connection(("127.0.0.1", self._far_port)) as far, ExitStack() as ending:
            self.open.add(client)
            ending.callback(self.open.remove, client)
            first = client.recv(4096)
            self.opened.append(_socks(client, first) if first[0] == 5 else _connect(client, first))
            while True:
                buffered = isinstance(client, ssl.SSLSocket) and client.pending()
                for source in [client] if buffered else select.select([client, far], [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    self.received += len(data) if source is far else 0
                    (client if source is far else far).sendall(data)


def _connect(client: socket.socket, head: bytes) -> tuple[str, str]:
    lines = head.decode().splitlines()
    logins = [b64decode(line.split()[-1]).decode() for line in lines if line.lower().startswith("proxy-authorization")]
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return lines[0].split()[1].rpartition(":")[0], "".join(logins)


def _socks(client: socket.socket, greeting: bytes) -> tuple[str, str]:
    login = ""
    if 2 in greeting[2:]:
        client.sendall(b"\x05\x02")
        asked = client.recv(4096)
        login = f"{asked[2 : 2 + asked[1]].decode()}:{asked[3 + asked[1] :].decode()}"
        client.sendall(b"\x01\x00")
    else:
        client.sendall(b"\x05\x00")
    asked = client.recv(4096)
    client.sendall(b"\x05\x00\x00\x01" + bytes(6))
    return asked[5:-2].decode() if asked[3] == 3 else socket.inet_ntoa(asked[4:8]), login
