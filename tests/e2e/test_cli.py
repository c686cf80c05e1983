"""What every command shares: exit statuses, errors, manners, and the demo."""

import os
import subprocess
import sys

import pytest

from rig import ROOT, free_port, run, tool, write_fleet
from rig.objects import config_map, manifest


def test_everyday_mistakes_exit_2_and_say_what_and_where(capstan, plane, tree, namespace):
    source = tree(
        {
            "missing/kustomization.yaml": "resources:\n- gone.yaml\n",
            "broken.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n\tname: a\n",
            "unknown.yaml": manifest("v1", "ConfigMop", "a"),
            "fine.yaml": config_map("a"),
        }
    )
    closed = free_port()
    cases = [
        (["missing"], ["gone.yaml", "kustomization.yaml:2"]),
        (["broken.yaml"], ["broken.yaml:4", "tab"]),
        (["unknown.yaml"], ["ConfigMop", "unknown.yaml:1"]),
        (["fine.yaml", "--kubeconfig", plane.admin.write_kubeconfig(port=closed)], [f"127.0.0.1:{closed}"]),
    ]
    for arguments, words in cases:
        for command in ("plan", "apply"):
            result = capstan(command, *arguments, "-n", namespace, code=2, cwd=source)
            assert result.stderr.count("error: ") == 1
            assert [word for word in words if word not in result.stderr] == [], result.stderr


def test_a_name_cannot_command_the_terminal(offline):
    stderr = offline("build", "gone\x1b[2J.yaml", "--color", "always", code=2).stderr
    assert "gone\\u{1b}[2J.yaml" in stderr
    assert "\x1b[2J" not in stderr
    assert "\x1b[" in stderr


def test_a_pipe_gets_no_colour(offline):
    assert "\x1b" not in offline("build", "gone.yaml", code=2).output


def test_a_closed_pipe_ends_it_quietly(offline, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [offline.binary, "build", write_fleet(tmp_path, 1)]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=offline.environment())
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_build_reads_no_kubeconfig(offline, tree):
    source = tree({"a.yaml": config_map("a"), "kubeconfig": "{broken"})
    assert offline.using(source / "kubeconfig")("build", source / "a.yaml").stderr == ""


def test_it_works_as_a_kubectl_plugin(capstan, tree, namespace, tmp_path):
    (tmp_path / "kubectl-capstan").symlink_to(capstan.binary)
    env = capstan.environment({"PATH": str(tmp_path)})
    source = tree({"a.yaml": config_map("plugged")})
    assert "plugged" in run(tool("kubectl"), "capstan", "plan", source, "-n", namespace, env=env, code=1).stdout


def test_bash_completes_commands_and_flags(offline):
    script = offline("completions", "bash").stdout
    complete = 'COMP_WORDS=(capstan serve --tls-c); COMP_CWORD=2; _capstan capstan --tls-c serve; echo "$COMPREPLY"'
    assert run("bash", stdin=f"{script}\n{complete}").stdout == "--tls-cert\n"


@pytest.mark.parametrize("flag", ["--context=prod", "--kubeconfig=prod"])
def test_an_endpoint_does_not_ignore_the_choice_of_cluster(offline, tmp_path, flag):
    result = offline("status", "--set=a", flag, env={"CAPSTAN_ENDPOINT": f"unix://{tmp_path}/none"}, code=2)
    assert "cannot choose the cluster" in result.stderr


@pytest.mark.timeout(1800)  # it may be the first to build Jaeger
def test_the_demo_runs_and_cleans_up(offline, tmp_path):
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "CAPSTAN_BIN": str(offline.binary), "TMPDIR": str(tmp_path)}
    shown = run(sys.executable, ROOT / "scripts/demo.py", "--jaeger", env=env, timeout=1800).stdout
    assert "nginx:1.20" in shown.partition("The plan finds that one field")[2]
    assert "/api/traces/" in shown
    assert not list(tmp_path.glob("capstan-demo-*"))
