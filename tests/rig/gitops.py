"""GitOps repositories: their declarations, their commits, and what `capstan diff` says of them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.api import Object
from rig.builds import documents
from rig.capstan import Capstan
from rig.files import Content, write_tree
from rig.hosting import GIT_ENVIRONMENT, tar_gz
from rig.objects import manifest
from rig.process import Argument, Result, run

OWN_URL = "https://git.capstan.test/acme/fleet.git"
"""The remote of every repository here. Nothing answers there."""
OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
FINALIZER = "resources-finalizer.argocd.argoproj.io"


def kustomization(name: str, path: str, **spec: Any) -> Object:
    """Flux's."""
    spec = {"interval": "1h", "path": f"./{path}", "prune": True, "sourceRef": OWN} | spec
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, {"spec": spec}, namespace="flux-system")


def helm_release(name: str, chart: Object | None = None, **spec: Any) -> Object:
    """In the namespace shop. `chart` changes the template that names charts/web, unless there is a `chartRef`."""
    template = {"chart": {"spec": {"chart": "./charts/web", "sourceRef": OWN} | (chart or {})}}
    spec = {"interval": "1h"} | ({} if "chartRef" in spec else template) | spec
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, {"spec": spec}, namespace="shop")


def flux_source(kind: str, name: str, url: str, namespace: str = "shop", **spec: Any) -> Object:
    return manifest("source.toolkit.fluxcd.io/v1", kind, name, {"spec": {"url": url} | spec}, namespace=namespace)


def application(name: str, source: Object | list[Object], finalizer: bool = True, **spec: Any) -> Object:
    """Synced and pruned automatically, into the namespace shop."""
    own = {"repoURL": OWN_URL, "targetRevision": "HEAD"}
    sources = {"sources": [own | one for one in source]} if isinstance(source, list) else {"source": own | source}
    destination = {"server": "https://kubernetes.default.svc", "namespace": "shop"}
    spec = {"project": "default", "destination": destination, "syncPolicy": {"automated": {"prune": True}}} | spec
    metadata: Object = {"namespace": "argocd"} | ({"finalizers": [FINALIZER]} if finalizer else {})
    return manifest("argoproj.io/v1alpha1", "Application", name, {"spec": spec | sources}, **metadata)


def application_set(name: str, generators: list[Object], template: Object, **spec: Any) -> Object:
    """`template` is an Application."""
    template = {"metadata": {"name": template["metadata"]["name"]}, "spec": template["spec"]}
    body = {"spec": {"generators": generators, "template": template} | spec}
    return manifest("argoproj.io/v1alpha1", "ApplicationSet", name, body, namespace="argocd")


def packed(files: Mapping[str, Content]) -> bytes:
    """A chart of `rig.charts` as an archive."""
    name = json.loads(str(files["Chart.yaml"]))["name"]
    return tar_gz({f"{name}/{path}": str(content) for path, content in files.items()})


def name_of(item: Object) -> str:
    """KIND/NAME, of a manifest or of a reference."""
    return f"{item['kind']}/{item.get('metadata', item)['name']}"


@dataclass(frozen=True)
class Diff:
    """The JSON of a diff."""

    reply: Object

    @property
    def differences(self) -> dict[str, Object]:
        """By KIND/NAME, each with the fields of its change."""
        return {name_of(it["change"]["object"]): it | it["change"] for it in self.reply.get("differences", [])}

    @property
    def actions(self) -> dict[str, str]:
        return {name: it["action"].removeprefix("ACTION_").lower() for name, it in self.differences.items()}

    def fields(self, name: str) -> dict[str, tuple[Any, ...]]:
        """The values before and after, by path."""
        changed = self.differences[name].get("fields", [])
        return {it["path"]: tuple(json.loads(it.get(side, "null")) for side in ("before", "after")) for it in changed}

    @property
    def unrendered(self) -> dict[str, Object]:
        return {name_of(it["owner"]["object"]): it for it in self.reply.get("unrendered", [])}

    def cause(self, name: str) -> str:
        return " ".join(it["message"] for it in self.unrendered[name]["causes"])

    @property
    def remarks(self) -> str:
        return "\n".join(it["text"] for it in self.reply.get("remarks", []))


class Repository:
    """A git repository in `folder`, on the branch main, whose entry point is `entry`."""

    def __init__(self, capstan: Capstan, folder: Path, entry: str = "cluster") -> None:
        self.capstan, self.folder, self.entry = capstan, write_tree(folder, {}), entry
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("remote", "add", "origin", OWN_URL)

    def git(self, *arguments: Argument) -> str:
        return run("git", *arguments, env=GIT_ENVIRONMENT, cwd=self.folder).stdout.strip()

    def write(self, files: Mapping[str, Content | None]) -> None:
        write_tree(self.folder, files)

    def commit(self, files: Mapping[str, Content | None]) -> str:
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Change")
        return self.git("rev-parse", "HEAD")

    def __call__(self, *arguments: Argument, code: int | None = 0, env: Mapping[str, str] | None = None) -> Result:
        return self.capstan(*arguments, code=code, env=env, cwd=self.folder)

    def objects(self, *flags: Argument, code: int = 0) -> dict[str, Object]:
        """All that the entry point leads to, by KIND/NAME."""
        return {name_of(it): it for it in documents(self("build", "--follow", self.entry, *flags, code=code))}

    def diff(self, *flags: Argument, code: int | None = 1) -> Diff:
        """Of the work tree, unless the flags say otherwise."""
        return Diff(json.loads(self("diff", self.entry, "-o", "json", *flags, code=code).stdout))

    def change(self, files: Mapping[str, Content | None], *flags: Argument, code: int = 1) -> Diff:
        """Commits `files`, and gives the diff of that commit."""
        self.commit(files)
        return self.diff("--base", "HEAD~1", "--head", "HEAD", *flags, code=code)
