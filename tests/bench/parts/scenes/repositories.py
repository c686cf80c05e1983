"""A Flux repository with one Kustomization for each application: its full build, and the diffs of two commits."""

from collections.abc import Iterator
from functools import cache, partial

from bench.parts.scenes.stage import Feature, Stage, reading
from bench.parts.ways import Call
from rig import write_fleet
from rig.fleet import BASE
from rig.gitops import Repository, kustomization


def features(stage: Stage) -> Iterator[Feature]:
    folder = stage.root / "repository"

    @cache
    def commit() -> None:
        repository = Repository(stage.capstan, folder)
        apps = sorted(write_fleet(folder / "fleet", stage.apps, next(stage.seeds)).glob("teams/*/*/"))
        declared = [kustomization(it.name, str(it.relative_to(folder)), targetNamespace=it.parent.name) for it in apps]
        repository.commit({f"cluster/{item['metadata']['name']}.yaml": item for item in declared})
        one = apps[0] / "kustomization.yaml"
        repository.commit({str(one.relative_to(folder)): one.read_text() + "replicas: [{name: web, count: 2}]\n"})
        repository.commit({"fleet/base/web.yaml": BASE.replace("/ready", "/healthy")})

    feature, entry = partial(Feature, peer=None, floor=reading(folder), setup=commit), folder / "cluster"
    yield feature("build --follow", Call(["build", "--follow"], entry, "follow/Follow", {}, field="entry"))
    for title, (base, head) in {"one application": ("main~2", "main~1"), "shared base": ("main~1", "main")}.items():
        words, request = ["diff", f"--base={base}", f"--head={head}"], {"revisions": {"base": base, "head": head}}
        yield feature(f"diff, {title}", Call(words, entry, "diff/Diff", request, code=1, field="entry"))
