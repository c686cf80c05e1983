"""What the release workflow runs, but for Docker and GitHub. test_image.py installs the result."""

import platform
import re
import shutil
import tomllib

import yaml

from rig import ROOT, run, write_tree
from rig.release import SCRIPT, make_release

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
IMAGE = f"registry.example/acme/capstan:{VERSION}@sha256:{'1' * 64}"


def test_a_release_has_a_binary_one_manifest_that_fits_two_cores_and_checksums(tmp_path):
    make_release(tmp_path, IMAGE)
    archive = f"capstan-{VERSION}-linux-{platform.machine()}.tar.gz"
    assert run("sha256sum", "--check", "SHA256SUMS", cwd=tmp_path).stdout == f"{archive}: OK\ninstall.yaml: OK\n"
    run("tar", "--extract", "--file", archive, cwd=tmp_path)
    assert run(tmp_path / "capstan", "--version").stdout == f"capstan {VERSION}\n"

    objects = list(yaml.safe_load_all((tmp_path / "install.yaml").read_text()))
    least = {
        one["metadata"]["name"]: one["spec"]["minReplicas"] for one in objects if "minReplicas" in one.get("spec", {})
    }
    deployments = {one["metadata"]["name"]: one["spec"] for one in objects if one["kind"] == "Deployment"}
    assert deployments.keys() == {f"capstan-{name}" for name in ("build", "plan", "apply", "inspect", "controller")}
    pods = [
        spec["template"]["spec"]
        for name, spec in deployments.items()
        for _ in range(spec.get("replicas") or least[name])
    ]
    containers = [container for pod in pods for container in pod["containers"]]
    assert {container["image"] for container in containers} == {IMAGE}
    cores, memory = (
        sum(int(re.sub(r"\D", "", one["resources"]["requests"][key])) for one in containers)
        for key in ("cpu", "memory")
    )
    assert f"{cores / 1000} cores and {memory} MiB" in (ROOT / "docs/deployment.md").read_text()
    assert cores <= 1000, "a control plane asks for most of the other core"


def test_a_tag_must_be_a_version_that_the_changelog_has(tmp_path):
    write_tree(tmp_path, {"Cargo.toml": 'version = "1.2.0"\n', "scripts/release": ""})
    script = shutil.copy(SCRIPT, tmp_path / "scripts")
    write_tree(tmp_path, {"CHANGELOG.md": "# Changelog\n## 1.2.0 (unreleased)\n"})
    assert "has no heading" in run(script, "notes", "v1.2.0", code=1).stderr
    write_tree(tmp_path, {"CHANGELOG.md": "# Changelog\n## 1.2.0\nNew.\n### Steps\nNone.\n## 1.1.0\nOld.\n"})
    assert run(script, "notes", "v1.2.0").stdout == "New.\n### Steps\nNone.\n"
    assert "not for the version" in run(script, "notes", "v1.2.1", code=1).stderr
