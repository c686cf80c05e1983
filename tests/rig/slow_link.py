"""A TCP relay with a fixed round-trip delay, as between a CI runner and a cloud control plane."""

import asyncio
import socket
import threading
import time
from contextlib import closing, suppress
from typing import Self

from rig.process import free_port
from rig.users import User


class SlowLink:
    """For the time of a `with` block, `kubeconfig` is that of `user`, `rtt` seconds away."""

    def __init__(self, user: User, rtt: float = 0.02) -> None:
        self.port, self._far_port, self._rtt = free_port(), user.port, rtt
        self.kubeconfig = user.write_kubeconfig(port=self.port)
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", self.port), backlog=512)
        threading.Thread(target=asyncio.run, args=[self._serve(listener)], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    async def _serve(self, listener: socket.socket) -> None:
        async with await asyncio.start_server(self._connect, sock=listener):
            await asyncio.to_thread(self._ended.wait)

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with closing(writer), suppress(asyncio.CancelledError):
            await asyncio.sleep(self._rtt)  # the TCP handshake
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._far_port)
            await asyncio.gather(self._relay(reader, far_writer), self._relay(far_reader, writer))

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            while True:
                due, data = await in_flight.get()
                await asyncio.sleep(due - time.monotonic())
                if not data:
                    return writer.close()
                writer.write(data)

        delivery = asyncio.create_task(deliver())
        with suppress(ConnectionError):
            while data := await reader.read(1 << 18):
                in_flight.put_nowait((time.monotonic() + self._rtt / 2, data))
        in_flight.put_nowait((time.monotonic() + self._rtt / 2, b""))
        await delivery
