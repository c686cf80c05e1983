"""What every command shares: exit statuses, errors, manners, and the demo."""

import os
import subprocess
import sys
from functools import partial

import pytest

from rig import ROOT, free_port, run, tool, write_fleet, write_tree
from rig.objects import config_map, deployment, manifest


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


def test_the_binary_is_position_independent(offline):
    shared_object = 3
    with offline.binary.open("rb") as file:
        assert int.from_bytes(file.read(18)[16:], sys.byteorder) == shared_object


@pytest.mark.parametrize("way", ["file", "directory", "plan"])
def test_a_write_that_fails_leaves_the_old_files(capstan, tree, namespace, tmp_path, way):
    source = tree({"all.yaml": [config_map("a"), config_map("b", "x" * 5000)]})
    old = {"v1_configmap_a.yaml": "old a", "v1_configmap_b.yaml": "old b"}
    out = write_tree(tmp_path / "out", old)
    arguments = {
        "file": ["build", "-o", out / "v1_configmap_a.yaml"],
        "directory": ["build", "-o", out],
        "plan": ["plan", "-n", namespace, "--save", out / "v1_configmap_a.yaml"],
    }[way]
    small_disk = ["bash", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "-"]
    result = run(*small_disk, capstan.binary, *arguments, source, env=capstan.environment(), code=2)
    assert "cannot write" in result.stderr
    assert {file.name: file.read_text() for file in out.iterdir()} == old


def test_an_output_keeps_its_link_and_its_mode_and_may_be_a_stream(offline, tree, tmp_path):
    source, real, link = tree({"a.yaml": config_map("a")}), tmp_path / "real.yaml", tmp_path / "link.yaml"
    real.touch(0o600)
    link.symlink_to(real.name)
    offline("build", source, "-o", link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert real.read_text() == offline("build", source, "-o", "/dev/stdout").stdout == offline("build", source).stdout


@pytest.mark.parametrize(("flag", "what"), [("--plan", "the saved plan"), ("--health-checks", "the health checks")])
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(shop, tmp_path, flag, what):
    (tmp_path / "binary").write_bytes(b"\x80\x81")
    for file in (tmp_path / "missing", tmp_path / "binary", tmp_path):
        stderr = shop.apply([config_map("a")], flag, file, code=2).stderr
        assert f"cannot read {what}" in stderr and str(file) in stderr
    assert shop.get("ConfigMap", "a") is None


def test_an_image_must_match_in_some_source(offline, tree):
    renames = {"resources": ["web.yaml"], "images": [{"name": "example.com/web", "newName": "example.com/next"}]}
    files = {"base/web.yaml": deployment("web"), "base/kustomization.yaml": renames, "other/a.yaml": config_map("a")}
    root = tree(files | {"prod/kustomization.yaml": {"resources": ["../base"]}})
    for where in ([], ["--endpoint", offline.serve("build").endpoint]):
        build = partial(offline, "build", root / "other", root / "prod", *where)
        assert "example.com/next:2" in build("--image=example.com/next:2").stdout
        assert '"example.com/web" is to be set' in build("--image=example.com/web:2", code=2).stderr
        assert "warning: the image" in build("--image=example.com/web:2", "--flux").stderr
