"""The binary, installed outside the checkout in each way, builds, plans and applies."""

import os
import shutil

import pytest

from rig import ROOT, Capstan, ControlPlane, run, tool, write_tree
from rig.crates import TARGET, published, unpack
from rig.toolchains import BUILD_TIMEOUT_S

pytestmark = pytest.mark.timeout(BUILD_TIMEOUT_S)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


def from_git(_):
    return ["--git", ROOT.as_uri()]


def from_packages(folder):
    crates = unpack(published(), folder)
    # No registry has the libraries, so cargo is told where they are, and given the versions of all else.
    shutil.copy(ROOT / "Cargo.lock", binary := crates.pop("capstan"))
    patches = "".join(f'{name}.path = "{path}"\n' for name, path in crates.items())
    write_tree(binary, {"Cargo.toml": f"{(binary / 'Cargo.toml').read_text()}\n[patch.crates-io]\n{patches}"})
    run("cargo", "metadata", "--format-version=1", cwd=binary)
    return ["--path", binary]


@pytest.mark.parametrize("source", [from_git, from_packages])
def test_an_installed_binary_does_the_job_and_is_a_plugin_of_kubectl(plane, tmp_path, source):
    # The dependencies are those of the release build. Capstan's own crates are not optimized, which saves minutes.
    quick = [f"--config=profile.release.package.{name}.opt-level=0" for name in published()]
    quick.append("--config=profile.release.codegen-units=1")  # a package has no profile of the workspace's
    install = ["cargo", "install", "--locked", "--root", tmp_path, "--target-dir", TARGET, *quick, *source(tmp_path)]
    run(*install, cwd=tmp_path, timeout=BUILD_TIMEOUT_S)
    shutil.rmtree(tmp_path / "crates", ignore_errors=True)
    (tmp_path / "bin/kubectl-capstan").symlink_to("capstan")

    demo, name = shutil.copytree(ROOT / "deploy/demo", tmp_path / "demo"), plane.namespace()
    with Capstan(tmp_path, plane.kubeconfig, tmp_path / "bin/capstan") as capstan:
        assert capstan("build", demo / "prod").stdout == run(tool("kustomize"), "build", demo / "prod").stdout
        words = [demo / "base", "--set", "web", "-n", name]
        assert "4 to create" in capstan("plan", *words, code=1).stdout
        assert "4 changed" in capstan("apply", *words).stdout
        env = capstan.environment({"PATH": os.pathsep.join([str(tmp_path / "bin"), os.environ["PATH"]])})
        assert "No changes" in run(tool("kubectl"), "capstan", "plan", *words, env=env).stdout
