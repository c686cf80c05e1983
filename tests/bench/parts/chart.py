"""A generated chart with ten objects for each application in its values."""

import random
import re
from pathlib import Path

from rig import write_tree
from rig.api import Object
from rig.charts import chart
from rig.fleet import BASE

HELPERS = """\
{{- define "labels" -}}
app.kubernetes.io/instance: {{ .Release.Name }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | trunc 63 | trimSuffix "-" }}
round: {{ .Values.round | quote }}
{{- end }}
"""
SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {{- toYaml .settings | nindent 2 }}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
data: {token: {{ .token | b64enc }}}
"""
METADATA = 'metadata:\n  name: web\n  labels: {{- include "labels" $ | nindent 4 }}'


def applications(count: int, seed: int) -> list[Object]:
    rng = random.Random(seed)
    names = [f"app{number}{rng.choice('abcdefgh')}" for number in range(count)]
    return [
        {"name": name, "token": rng.randbytes(12).hex(), "settings": {"WORKERS": str(rng.randint(1, 16))}}
        for name in names
    ]


def write_chart(folder: Path, apps: list[Object], turn: int = 0) -> Path:
    """Another `turn` changes every object."""
    templates = {"_helpers.tpl": HELPERS}
    for number, text in enumerate(f"{BASE}---\n{SETTINGS}".split("---\n")):
        text = re.sub(
            r"(?<=: )(web|token|settings)(?=[}\n,])", "{{ .name }}", text.replace("metadata: {name: web}", METADATA)
        )
        templates[f"{number}.yaml"] = f"{{{{- range .Values.apps }}}}\n---\n{text}{{{{- end }}}}\n"
    return write_tree(folder, chart(templates, {"apps": apps, "round": f"r{turn}"}))
