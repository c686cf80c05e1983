"""The first inputs of each target: the project's own manifests, and the kustomize corpus where it is at hand."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import yaml

from rig import SHARED
from rig.charts import below, chart
from rig.files import ROOT
from rig.hosting import tar_gz
from rig.objects import deployment, manifest
from rig.sops import Sops

MOST_BYTES = 8192
SECRET = "hush-marker"


def joined(*parts: str) -> bytes:
    return "\n====\n".join(parts).encode()


def words(text: str) -> Callable[[Path], list[bytes]]:
    return lambda _: [line.strip().encode() for line in text.strip().splitlines()]


def trees() -> Iterator[dict[str, str]]:
    """The files of each small kustomization, by their paths from it."""
    for top in (ROOT / "deploy", SHARED / "corpus/upstream", SHARED / "corpus/yaml"):
        for folder in sorted(path.parent for path in top.rglob("kustomization.yaml")):
            files = [path for path in folder.rglob("*") if path.is_file()]
            if sum(path.stat().st_size for path in files) < MOST_BYTES:
                yield {str(path.relative_to(folder)): path.read_text(errors="replace") for path in files}


def documents(_: Path) -> Iterable[bytes]:
    return sorted({text.encode() for tree in trees() for text in tree.values() if len(text) < 1000})


def kustomizations(_: Path) -> Iterable[bytes]:
    return (joined(*(f"{name}\n{text}" for name, text in tree.items())) for tree in trees())


def patches(_: Path) -> Iterable[bytes]:
    base = yaml.safe_dump(deployment("web"))
    operations = "[{op: %s, path: /spec/template/spec/containers/0, from: /spec/selector, value: {name: b}}]"
    for operation in ("add", "remove", "replace", "move", "copy", "test"):
        yield joined(base, operations % operation, "{kind: Deployment, name: 'w.*', labelSelector: '!a'}")
    for directive in ("delete", "replace", "merge"):
        patch = deployment("web", "web:2")
        patch["spec"]["template"]["spec"]["containers"][0] |= {"$patch": directive, "ports": [{"containerPort": 1}]}
        yield joined(base, yaml.safe_dump(patch))
    for tree in trees():
        manifests = [text for name, text in tree.items() if "patch" not in name and "kustomization" not in name]
        yield from (joined("\n---\n".join(manifests), text) for name, text in tree.items() if "patch" in name)


def substitutions(_: Path) -> Iterable[bytes]:
    forms = ["${a}", "'${a:=x}'", "$${a}", "${#a}", "${a^^}", "${a:1:-2}", "${a##*.}", "${a%[a-d]?}", "${a//./${b}}"]
    for form in forms:
        yield joined(f"kind: A\napiVersion: v1\nmetadata:\n  name: a\ndata:\n  ${{b}}: {form}\n", "dir/é.tar.gz", "[1]")


def encrypted(folder: Path) -> Iterable[bytes]:
    secret = manifest("v1", "Secret", "a", {"stringData": {"a": SECRET, "b": f"{SECRET}\n2"}, "more": [1, 1.5, True]})
    files = {
        "a.yaml": f"# {SECRET}\n{yaml.safe_dump(secret)}",
        "a.json": json.dumps(secret),
        "a.env": f"# note\nA={SECRET}\nB_unencrypted=1\n",
        "a.ini": f"; note\n[one]\na = {SECRET}\n",
        "a.bin": SECRET,
    }
    for name, text in files.items():
        for flags in ([], ["--mac-only-encrypted", "--encrypted-regex=^(data|stringData|A|a)$"]):
            yield Sops(folder).encrypt(name, text, *flags).encode()


def inventories(_: Path) -> Iterable[bytes]:
    hooks = [{"object": {"kind": "Job"}, "text": "{}", "origin": {"file": "a", "line": 1}, "sensitiveFields": ["/a"]}]
    members = {"members": {"apps/v1": {"Deployment": {"a": {"b": "c"}}}}, "sourceDigest": "d", "destroyHooks": hooks}
    annotations = {"applyset.kubernetes.io/tooling": "capstan/v0"}
    parent = manifest("v1", "Secret", "a", {"data": {"format": "MQ==", "key": "a2V5"}}, annotations=annotations)
    return json.dumps(members).encode(), json.dumps(parent).encode()


def saved_plans(_: Path) -> Iterable[bytes]:
    entry = {"object": {"apiVersion": "v1", "kind": "A", "name": "a"}, "action": "update", "reason": "", "uid": "1"}
    entry |= {"manifest": "m", "replaces": {"a.b": "c"}, "takesWithIt": ["d"], "diff": ""}
    plan = {"kind": "capstan.dev/saved-plan", "format": 1, "server": "s", "cluster": "c", "set": "a/b", "key": ""}
    texts = [json.dumps(plan | {"readOnly": flag, "notes": [], "changes": [entry, entry]}) for flag in (False, True)]
    return joined(*texts), joined(*reversed(texts))


def charts(_: Path) -> Iterable[bytes]:
    wanted = [{"name": "db", "version": "1.x", "alias": "a", "condition": "a.on", "import-values": ["b"]}]
    files = chart({"a.yaml": "a: {{ toJson .Values }}"}, {"global": {"a": None}}, dependencies=wanted)
    files |= below("charts/db", chart({}, {"exports": {"b": {"c": 1}}}, name="db"))
    texts = {name: str(text) for name, text in files.items()} | {"values.schema.json": '{"required": ["global"]}'}
    packed = tar_gz({f"web/{name}": text for name, text in texts.items()})
    return joined(*(f"{name}\n{text}" for name, text in texts.items())), packed


SEEDS: dict[str, Callable[[Path], Iterable[bytes]]] = {
    "yaml": documents,
    "kustomizations": kustomizations,
    "patches": patches,
    "templates": lambda _: [
        b'{{- define "d" }}{{ range $i, $v := .a }}{{ if $v }}{{ break }}{{ else with 1 }}{{ end }}{{ end }}{{ end }}',
        b'{{ printf "%-5.2f %[1]q %#v" 1.5 .a | regexReplaceAll "(a)\\\\w+" "$1" | trunc -3 | nindent 2 }}{{/* c */}}',
        b'{{ $m := merge .m (fromYaml "a: [1]") }}{{ tpl "{{ toToml . }}" $m }}{{ toYamlPretty . | snakecase }}',
        b'{{ toDate "2006-01-02 15:04 -0700" "2020-02-03 04:05 +0100" | dateModify "1.5h" | date "Jan _2 .000" }}',
        b'{{ semverCompare ">=1.2-0, <2 || 3 - 4.x" "v1.3" }}{{ urlParse "a://b:c@d:1/e?f#g" | urlJoin }}{{ 0x1p2 }}',
    ],
    "charts": charts,
    "substitution": substitutions,
    "sops": encrypted,
    "selectors": words("""
        app=web,tier in (a,b),!canary,a.b/c notin (d),n>1,m!=2
        a[name=b,port=1].c[=d]
        e["f/g"][*][0]
        /a/0/c~1d/*
    """),
    "git_urls": words("""
        git::https://example.com/a/b/c.git/d?ref=v1&timeout=1m30s&submodules=false
        git@example.com:a/b//c/../d?version=1
        ssh://git@github.com/a/b/c
        https://dev.azure.com/a/b/_git/c/d
        file:///a/b
    """),
    "inventories": inventories,
    "saved_plans": saved_plans,
}
