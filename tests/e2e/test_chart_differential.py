"""The chart engine beside helm 4.2.0: functions, generated templates, and whole charts."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random

import pytest
from differential.templates import FIXED, VALUES, calls, program

from rig import write_tree
from rig.charts import below, capstan_template, chart, helm_template
from rig.hosting import tar_gz

ROUNDS = int(os.environ.get("DIFFERENTIAL_ROUNDS", "1"))
FILES = {"f/a.txt": "one\ntwo\n", "f/b.bin": b"\xff\x00\x80", "f/deep/c.txt": "three"}
DUMP = "values: {{ toJson .Values }}\nchart: {{ toJson .Chart }}\n"
DUMP += "files: {{ range $name, $_ := .Files }}{{ $name }} {{ end }}\n"


def outputs(render, texts):
    """What each text prints, or None where it is refused. All are tried at once, and in halves if that fails."""
    printed = render(texts)
    if printed is not None:
        return [line for line in printed.splitlines() if line.startswith('# "')]
    half = len(texts) // 2
    return outputs(render, texts[:half]) + outputs(render, texts[half:]) if half else [None]


@pytest.fixture
def differences(offline, tmp_path):
    """The texts that the two programs do not agree on."""
    folders = count()

    def renderer(template):
        def render(texts):
            templates = {f"_{index}": text for index, text in enumerate(texts)}
            page = "".join(f'# {{{{ include "web/templates/{name}" . | quote }}}}\n' for name in templates)
            files = chart(templates | {"page.yaml": page}, VALUES) | FILES
            return template(offline, write_tree(tmp_path / str(next(folders)), files))

        return render

    def compare(texts):
        ours = outputs(renderer(capstan_template), texts)
        taken = [text for text, printed in zip(texts, ours, strict=True) if printed]
        batches = [taken, *([text] for text, printed in zip(texts, ours, strict=True) if not printed)]
        with ThreadPoolExecutor(2) as pool:
            results = pool.map(lambda batch: zip(batch, outputs(renderer(helm_template), batch), strict=True), batches)
        theirs = {text: printed for result in results for text, printed in result}
        pairs = zip(texts, ours, strict=True)
        return "\n".join(f"{text}\n  helm: {theirs[text]}\n  ours: {own}" for text, own in pairs if own != theirs[text])

    return compare


def test_the_language_and_helms_own_objects(differences):
    assert not (found := differences(FIXED)), found


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_each_function_gives_what_helms_gives(differences, seed):
    assert not (found := differences(calls(Random(seed), 8))), found


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_generated_templates_print_the_same(differences, seed):
    random = Random(seed)
    assert not (found := differences([program(random) for _ in range(200)])), found


def family():
    """A chart with aliases, conditions, tags, globals, imports, a library, a packaged subchart, CRDs and hooks."""
    dump = {"dump.yaml": DUMP}
    leaf = chart(dump, {"own": 1, "global": {"leaf": 1, "deep": {"a": "leaf"}}}, name="leaf")
    exports = {"exports": {"data": {"exported": 1}}, "inner": {"port": 5, "gone": "x", "unset": None}, "on": True}
    database = chart(
        dump, exports, name="db", dependencies=[{"name": "leaf", "version": "1.x", "condition": "leaf.on"}]
    )
    library = chart(
        {"_l.tpl": '{{ define "name" }}library{{ end }}', "ignored.yaml": "{{ fail 1 }}"}, name="lib", type="library"
    )
    dependencies = [
        {
            "name": "db",
            "version": "^1",
            "alias": "first",
            "condition": "first.none,first.on",
            "import-values": ["data"],
        },
        {
            "name": "db",
            "version": "^1",
            "alias": "second",
            "tags": ["a", "b"],
            "import-values": [{"child": "inner", "parent": "x.y"}],
        },
        {"name": "lib", "version": "*"},
        {"name": "packed", "version": "1.0.0", "condition": "packed.on"},
    ]
    hook = "kind: {}\nmetadata: {{annotations: {{helm.sh/hook: '{}'}}}}\n"
    templates = dump | {
        "_h.tpl": '{{ define "name" }}parent{{ end }}',
        "kinds.yaml": "kind: Zebra\n---\n\n--- \nkind: Service\n\n\n---\n# only a comment\n"
        '---\nkind: Namespace\nname: {{ include "name" . }}  \n',
        "hooks.yaml": "---\n".join(
            [hook.format("Job", "Pre-Install, test"), hook.format("Secret", "post-upgrade"), hook.format("Pod", "odd")]
        ),
        "NOTES.txt": "not: [yaml",
        ".hidden.yaml": "{{ fail 1 }}",
    }
    values = {
        "global": {"deep": {"b": "top"}, "s": "top"},
        "first": {"inner": {"gone": None}},
        "x": {"y": {"port": 6}},
        "nothing": None,
    }
    packed = {name: str(text) for name, text in below("packed", chart(dump, name="packed")).items()}
    files = chart(
        templates, values, dependencies=dependencies, appVersion=1.10, maintainers=[{"name": "a"}], annotations={"n": 1}
    )
    files |= below("charts/db", database | below("charts/leaf", leaf) | {"crds/a.yaml": "kind: A\n---\nkind: B\n"})
    files |= below("charts/lib", library) | {
        "charts/packed-1.0.0.tgz": tar_gz(packed),
        "crds/z.json": "{}",
        "crds/README": "",
    }
    return files | {
        ".helmignore": "*.bak\n/skip/\n# a comment\n",
        "a.bak": "",
        "skip/a": "",
        "keep/skip/a": "\ufeffbom",
    }


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--value=first.on=false,tags.a=false,packed.on=false"],
        ["--value=tags.a=false,tags.b=true,second.leaf.on=false,global.deep.a=user,global.s=null"],
        ["--value=x=null,first.inner=null,second.inner.port=null,second.own=007,n=-12"],
        [
            "--value=a[1].b={x,2},a[3][1]=y,c\\.d=e\\,f,empty=",
            "--value-string=s=true,l={1}",
            '--value-json=j={"a":[1.5]},k=2',
        ],
        ["--values=more.yaml", "--value-file=f.g=more.yaml", '--value-json={"x":{"z":null}}'],
        ["--value=first=text"],
        ["--value=a"],
    ],
)
def test_subcharts_and_values_come_together_as_in_helm(offline, tree, flags):
    source = tree(family())
    write_tree(offline.home, {"more.yaml": "x: {y: {more: yes}}\n---\nglobal: {deep: null}\nx: {w: 1e3}\n"})
    theirs = [flag.replace("--value=", "--set=").replace("--value-", "--set-") for flag in flags]
    assert capstan_template(offline, source, *flags) == helm_template(offline, source, *theirs)


@pytest.mark.parametrize(
    "files",
    [
        chart({}, version="one"),
        chart({}, type="library"),
        chart({}, apiVersion="v9"),
        chart({}, kubeVersion="<1.20"),
        chart({}, dependencies=[{"name": "absent", "version": "1"}]),
        chart({"a.yaml": "a: [\n"}),
        chart({"a.yaml": "just text"}),
        chart({"a.yaml": "metadata: {annotations: {a: [b]}}"}),
        chart({}, {"port": "x"}) | {"values.schema.json": '{"properties": {"port": {"type": "integer"}}}'},
        chart({}) | {"values.schema.json": '{"type": "nonsense"}'},
        chart({}) | {"values.yaml": "- a"},
        chart({}) | {".helmignore": "**/a"},
        chart({}) | {"charts/README.md": "text"},
    ],
)
def test_what_helm_refuses_is_refused(offline, tree, files):
    source = tree(files)
    assert (helm_template(offline, source), capstan_template(offline, source)) == (None, None)
