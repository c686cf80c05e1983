"""The scripts of the recipes that comment with a diff, as they are written, against a forge of the test's."""

import json
import shutil
from urllib.parse import parse_qs

import pytest
import yaml

from rig import ROOT, run
from rig.gitops import application
from rig.objects import config_map

# As much of `gh api` as the workflow uses.
GH = """#!/bin/sh
method=GET
while [ $# -gt 0 ]; do
  case $1 in --method) method=$2 && shift ;; --field) body=$2 && shift ;; repos/*) path=$1 ;; esac
  shift
done
exec curl --fail --silent --request "$method" ${body:+--data-urlencode "body${body#body=}"} "$FORGE/$path"
"""


def scripts(system):
    recipe = yaml.safe_load((ROOT / f"clients/ci/{system}-diff.yaml").read_text())
    if system == "gitlab":
        return ["\n".join(recipe[job]["script"]) for job in ("diff", "diff-comment")]
    return [step["run"] for job in recipe["jobs"].values() for step in job["steps"] if "run" in step]


@pytest.mark.skipif(not (shutil.which("jq") and shutil.which("curl")), reason="the recipes need jq and curl")
@pytest.mark.parametrize("system", ["github", "gitlab"])
def test_a_recipe_keeps_one_comment_up_to_date(system, repository, offline, host):
    person, bot = {"user": {"type": "User"}, "author": {"id": 2}}, {"user": {"type": "Bot"}, "author": {"id": 1}}
    comments = [person | {"id": 1, "body": "<!-- capstan diff --> is a person's"}]

    def answer(exchange):
        body = parse_qs(exchange.body.decode()).get("body", [""])[0]
        if exchange.command == "POST":
            comments.append(bot | {"id": 2, "body": body})
        elif exchange.command != "GET":
            comments[1]["body"] = body
        exchange.reply(200, json.dumps(comments).encode())

    paths = ["repos/a/b/issues/7/comments", "repos/a/b/issues/comments/2", "projects/3/merge_requests/7/notes"]
    host.routes |= {f"/{path}": answer for path in [*paths, f"{paths[2]}/2"]} | {"/user": b'{"id": 1}'}
    (offline.home / "capstan").symlink_to(offline.binary)
    (offline.home / "gh").write_text(GH)
    (offline.home / "gh").chmod(0o755)
    diff, comment = scripts(system)

    def pull_request(files, code=0):
        base = repository.git("rev-parse", "HEAD")
        repository.commit(files)
        env = {
            "ENTRY": ".",
            "PATH": f"{offline.home}:/usr/bin:/bin",
            "GITHUB_STEP_SUMMARY": str(offline.home / "summary"),
        }
        env |= {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
        run("sh", "-ec", diff, env=offline.environment(env), cwd=repository.folder, code=code)
        env |= {"FORGE": host.url, "GH_REPO": "a/b", "NUMBER": "7", "GITLAB_TOKEN": "token", "CI_API_V4_URL": host.url}
        env |= {"CI_MERGE_REQUEST_PROJECT_ID": "3", "CI_MERGE_REQUEST_IID": "7"}
        run("sh", "-ec", comment, env=offline.environment(env), cwd=repository.folder)
        repository.git("clean", "--quiet", "--force")
        assert len(comments) == 2
        return comments[1]["body"]

    repository.commit({"cluster/a.yaml": application("a", {"path": "apps"}), "apps/a.yaml": config_map("a")})
    assert '+ data.key: "2"' in pull_request({"apps/a.yaml": config_map("a", "2")})
    assert "alters no object" in pull_request({"README.md": "words"})
    assert "cannot be rendered" in pull_request({"apps/a.yaml": "apiVersion: [kind, metadata"}, code=1)


def test_the_job_that_reads_a_pull_request_has_no_credentials():
    github = (ROOT / "clients/ci/github-diff.yaml").read_text()
    job = yaml.safe_load(github)["jobs"]["diff"]
    assert "secrets." not in github and "github.token" not in json.dumps(job)
    assert job["permissions"] == {"contents": "read"} and job["steps"][0]["with"]["persist-credentials"] is False
