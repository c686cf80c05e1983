"""Generated input, built by Capstan and by kustomize: both print the same bytes, or both refuse it.

For a longer search, DIFFERENTIAL_ROUNDS multiplies the number of seeds, and CAPSTAN_SEED gives the first.
"""

import os
import random
import subprocess

import pytest
from differential.kustomizations import kustomizations
from differential.scalars import embedded, layout, strings, typed

from rig import tool, write_tree

ROUNDS = int(os.environ.get("DIFFERENTIAL_ROUNDS", "1"))
FIRST_SEED = int(os.environ.get("CAPSTAN_SEED", "0"))
GO_PANIC = 2


def build(program, folder, *flags, env=None):
    done = subprocess.run(
        [program, "build", folder, *flags], env=env, capture_output=True, stdin=subprocess.DEVNULL, timeout=60
    )
    return done.returncode, done.stdout.decode() if done.returncode == 0 else done.stderr.decode(errors="replace")


@pytest.mark.parametrize("batch", range(ROUNDS))
@pytest.mark.parametrize(
    ("generate", "seeds"), [(strings, 15), (typed, 25), (layout, 100), (embedded, 30), (kustomizations, 160)]
)
def test_both_programs_agree(offline, tmp_path, generate, seeds, batch):
    built = 0
    for seed in range(FIRST_SEED + batch * seeds, FIRST_SEED + (batch + 1) * seeds):
        folder = write_tree(tmp_path / str(seed), generate(random.Random(seed)))
        (refused, theirs), (code, ours) = build(tool("kustomize"), folder), build(offline.binary, folder)
        if refused == GO_PANIC:
            assert code in (0, 2), ours
        elif refused:
            assert code == 2, f"kustomize refuses {folder}: {theirs}"
        else:
            assert ours == theirs, folder
            built += 1
    assert built > seeds / 4, "too little of the input is valid for the comparison to mean much"


CHART = {
    "Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "values.yaml": "a: {b: 1, c: [x], keep: '1'}\nbig: 12345678\nempty:\ngone: x\nswitch: yes\n",
    "crds/thing.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.b}}\n",
    "templates/map.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
data:
  values: {{ toJson .Values | quote }}
  namespace: {{ .Release.Namespace }}
  cluster: {{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.APIVersions.Has "x/v1" }}
""",
    "templates/hooks.yaml": """\
{{- range list "test" "pre-install" }}
---
{apiVersion: v1, kind: Pod, metadata: {name: {{ . }}, annotations: {helm.sh/hook: {{ . }} } } }
{{- end }}
""",
}
INLINE = {"a": {"b": 2, "c": ["y"], "keep": 2, "new": None}, "gone": None, "more": 1.5}
WEB = {"name": "web", "releaseName": "shop"}
PLUGIN = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: x}, name: web, releaseName: a}"


@pytest.mark.parametrize(
    "kustomization",
    [
        *({"helmCharts": [WEB | {"valuesInline": INLINE, "valuesMerge": how}]} for how in ("", "merge", "replace")),
        {"helmCharts": [WEB | {"valuesFile": "one.yaml", "additionalValuesFiles": ["two.yaml"]}]},
        {
            "helmCharts": [
                WEB | {"includeCRDs": True, "skipTests": True, "kubeVersion": "1.30", "apiVersions": ["x/v1"]}
            ]
        },
        {
            "helmCharts": [{"name": "web", "nameTemplate": "made", "skipHooks": True, "namespace": "own"}],
            "namespace": "top",
        },
        {"helmCharts": [WEB], "helmGlobals": {"chartHome": "base/charts"}, "namePrefix": "a-"},
        {"helmCharts": [WEB], "buildMetadata": ["originAnnotations", "transformerAnnotations"], "namespace": "top"},
        {"resources": ["base"], "namespace": "top", "configMapGenerator": [{"name": "shop", "behavior": "merge"}]},
        {"helmChartInflationGenerator": [{"chartName": "web", "releaseName": "old", "valuesLocal": INLINE}]},
        {"generators": [PLUGIN]},
    ],
)
def test_both_programs_give_helm_the_same_work(offline, tree, kustomization):
    files = {f"{home}/web/{name}": text for home in ("charts", "base/charts") for name, text in CHART.items()}
    files |= {"one.yaml": "a: {b: 3}\n", "two.yaml": "a: {c: []}\n", "base/kustomization.yaml": {"helmCharts": [WEB]}}
    folder = tree(files | {"kustomization.yaml": kustomization})
    arguments = (folder, "--enable-helm", "--helm-command", tool("helm"))
    theirs, ours = (
        build(program, *arguments, env=offline.environment()) for program in (tool("kustomize"), offline.binary)
    )
    assert theirs[0] == 0, theirs[1]
    assert ours == theirs
    assert build(offline.binary, folder, "--enable-helm", env=offline.environment()) == theirs
