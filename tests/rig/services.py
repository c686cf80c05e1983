"""The four services as separate processes over TLS, as they run in a cluster."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rig.capstan import Capstan, Server
from rig.grpcurl import Grpcurl
from rig.pki import Authority
from rig.process import Argument, free_port

DOWNSTREAM = {"build": [], "plan": ["build"], "apply": ["build", "plan"], "inspect": []}


class Services:
    """`replicas` processes of each service, which end with `capstan`. Each is also given `flags` and `env`."""

    def __init__(
        self,
        capstan: Capstan,
        root: Path,
        replicas: int = 1,
        flags: Sequence[Argument] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.authority = Authority(capstan.home / f"tls-{free_port()}")
        self.servers: dict[str, list[Server]] = {}
        for name, called in DOWNSTREAM.items():
            pair = self.authority.issue(name)
            own: list[Argument] = ["--tls-cert", pair.cert, "--tls-key", pair.key, "--ca-file", self.authority.cert]
            own += [f"--{service}-endpoint={self.endpoint(service)}" for service in called]
            own += ["--root", root] if name == "build" else []
            addresses = [f"127.0.0.1:{free_port()}" for _ in range(replicas)]
            self.servers[name] = [capstan.serve(name, *own, *flags, listen=address, env=env) for address in addresses]

    def endpoint(self, service: str) -> str:
        return ",".join(server.endpoint for server in self.servers[service])

    def flags(self, service: str) -> list[Argument]:
        """What the command line needs to reach a service, but for a token."""
        return ["--endpoint", self.endpoint(service), "--ca-file", self.authority.cert]

    def grpcurl(self, method: str) -> Grpcurl:
        """A client, with no token, of the service that has `method`."""
        servers = self.servers.get(method.split(".")[1], self.servers["apply"])
        return Grpcurl(servers[0].endpoint, ("-cacert", self.authority.cert))
