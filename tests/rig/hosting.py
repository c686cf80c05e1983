"""Places that sources come from, on loopback: files and git repositories over HTTP, and an OCI registry."""

import base64
import hashlib
import io
import json
import os
import socket
import subprocess
import tarfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rig.files import Content, write_tree
from rig.loopback import Exchange, LoopbackServer
from rig.pki import Pair
from rig.process import Argument, Process, free_port, run
from rig.tools import debian_tool

GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_{part}": "rig@capstan.test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
}

REGISTRY_LOGIN = ("reader", "registry-password")
_REGISTRY_HTPASSWD = "reader:$2b$04$8Bm6CF78MxXbsvz8D53kUea6A7.gq6VUrBCwtQO3gtkht.tM1ygvq"
"""The bcrypt hash of REGISTRY_LOGIN."""


def basic(user: str, password: str) -> str:
    """An Authorization header."""
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def tar_gz(files: Mapping[str, str], links: Mapping[str, str] | None = None) -> bytes:
    """An archive with these symbolic links and then these files, whatever their names."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, target in (links or {}).items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        for name, text in files.items():
            file = tarfile.TarInfo(name)
            file.size = len(text.encode())
            archive.addfile(file, io.BytesIO(text.encode()))
    return packed.getvalue()


class Host(LoopbackServer):
    """Serves `routes` by path, and the git repositories under `folder` by git's own HTTP backend."""

    def __init__(self, folder: Path, pair: Pair | None = None, address: str = "127.0.0.1") -> None:
        super().__init__(self._answer, pair, address)
        self.folder, self.address = folder, f"{address}:{self.port}"
        self.routes: dict[str, bytes | Callable[[Exchange], None]] = {}
        self.paths: list[str] = []
        self.packs = 0
        """How many times git has been sent objects."""
        self.authorizations: set[str | None] = set()
        self.required: str | None = None
        """The Authorization header without which every request is refused."""

    def redirect(self, path: str, to: str) -> None:
        self.routes[path] = lambda exchange: exchange.reply(302, b"", {"Location": to})

    def publish(self, name: str, tag: str, files: Mapping[str, str]) -> str:
        """Serve an OCI artifact, and give the path of its layer."""
        layer = tar_gz(files)
        digest = f"sha256:{hashlib.sha256(layer).hexdigest()}"
        self.routes[f"/v2/{name}/blobs/{digest}"] = layer
        self.routes[f"/v2/{name}/manifests/{tag}"] = json.dumps({"layers": [{"digest": digest}]}).encode()
        return f"/v2/{name}/blobs/{digest}"

    def git(self, repository: str, *arguments: Argument) -> str:
        return run("git", *arguments, env=GIT_ENVIRONMENT, cwd=self.folder / repository).stdout.strip()

    def commit(
        self,
        repository: str,
        files: Mapping[str, Content],
        submodules: Mapping[str, tuple[str, str]] | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> str:
        """Add a commit to the branch main. A submodule is a URL and a commit, by path. `settings` are git's."""
        write_tree(self.folder / repository, files)
        self.git(repository, "init", "--quiet", "--initial-branch=main")
        self.git(repository, "add", "--all")
        for path, (url, commit) in (submodules or {}).items():
            for key, value in {"path": path, "url": url}.items():
                self.git(repository, "config", "--file=.gitmodules", f"submodule.{path}.{key}", value)
            self.git(repository, "update-index", "--add", ".gitmodules", "--cacheinfo", f"160000,{commit},{path}")
        options = [word for key, value in (settings or {}).items() for word in ("-c", f"{key}={value}")]
        self.git(repository, *options, "commit", "--quiet", "--message=Change")
        return self.git(repository, "rev-parse", "HEAD")

    def _answer(self, exchange: Exchange) -> None:
        path, _, query = exchange.path.partition("?")
        self.paths.append(path)
        self.authorizations.add(exchange.headers.get("Authorization"))
        route = self.routes.get(path)
        if self.required and exchange.headers.get("Authorization") != self.required:
            exchange.reply(401, b"", {"WWW-Authenticate": 'Basic realm="rig"'})
        elif callable(route):
            route(exchange)
        elif route is not None:
            exchange.reply(200, route, {"Content-Type": "text/plain"})
        elif path.endswith(("/info/refs", "/git-upload-pack")):
            self._run_backend(exchange, path, query)
        else:
            exchange.reply(404, b"")

    def _run_backend(self, exchange: Exchange, path: str, query: str) -> None:
        environment = GIT_ENVIRONMENT | {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": exchange.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": exchange.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": exchange.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": exchange.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=exchange.body, env=environment, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        self.packs += b"packfile\n" in body[:1000]
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        exchange.reply(int(headers.pop("Status", "200")[:3]), body, headers)


def registry_program() -> Path | None:
    """The Distribution registry, if it can be had."""
    return debian_tool("docker-registry", "docker-registry")


@contextmanager
def registry(program: Path, folder: Path) -> Iterator[str]:
    """Run a registry that demands REGISTRY_LOGIN, and give its address."""
    port = free_port()
    config = {
        "version": 0.1,
        "storage": {"inmemory": {}},
        "http": {"addr": f"127.0.0.1:{port}"},
        "auth": {"htpasswd": {"realm": "rig", "path": str(folder / "htpasswd")}},
    }
    write_tree(folder, {"config.yaml": config, "htpasswd": _REGISTRY_HTPASSWD})

    def is_listening() -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with Process([program, "serve", folder / "config.yaml"], folder) as process:
        process.until(is_listening, "listening")
        yield f"127.0.0.1:{port}"
