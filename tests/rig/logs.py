"""A Node that runs nothing, and has a log for every container: the API server fetches those from its kubelet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rig.control_plane import ControlPlane
from rig.loopback import Exchange, LoopbackServer
from rig.objects import manifest


@contextmanager
def node_with_logs(plane: ControlPlane, name: str, log: Callable[[str], str]) -> Iterator[None]:
    """`log` is given the path and query that the kubelet is asked for."""

    def answer(exchange: Exchange) -> None:
        exchange.reply(200, log(exchange.path).encode(), {"Content-Type": "text/plain"})

    with LoopbackServer(answer, plane.authority.issue(f"kubelet-{name}")) as kubelet:
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.port}},
        }
        plane.api.create(manifest("v1", "Node", name, {"status": status}))
        try:
            yield
        finally:
            plane.api.delete("Node", name)
