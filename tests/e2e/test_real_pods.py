"""Applies whose Pods really run: a failure names its cause, and a rollback drops no request."""

import http.client
import re
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from rig import eventually
from rig.node import BUSYBOX
from rig.objects import deployment, job, manifest, marked, service
from rig.sets import Set
from rig.terminal import Terminal

PASSWORD = "correct-horse-battery"
SECRET = manifest("v1", "Secret", "db", {"stringData": {"PASSWORD": PASSWORD, "LINES": "pin\n4711x\n"}})
FROM_SECRET = {"envFrom": [{"secretRef": {"name": "db"}}]}


@pytest.fixture
def shop(offline, node, tmp_path):
    yield (shop := Set(offline.using(node.kubeconfig), node, node.namespace(), tmp_path / "source"))
    node.api.delete("Namespace", shop.namespace)


def running(script, workload, **container):
    """`workload`, whose container runs a shell script."""
    pod = workload["spec"]["template"]["spec"]
    pod["containers"][0] |= {"command": ["sh", "-c", script]} | container
    pod["terminationGracePeriodSeconds"] = 5
    return workload


def web(script, **container):
    return running(script, deployment("web", BUSYBOX), **container)


def hook(script, **container):
    return marked(running(script, job("migrate", BUSYBOX), **container), {"capstan.dev/hook": "before"})


def until_timeout(shop, objects, reason, *flags):
    """What an apply says whose time runs out once the Pod has a warning of this reason."""
    shop.apply(objects)
    eventually(lambda: any(one["reason"] == reason for one in shop.plane.api.list("Event", shop.namespace)), reason)
    tries = (shop.apply(objects, "--wait", f"--timeout={seconds}s", *flags, code=2).stderr for seconds in (3, 30))
    return next(said for said in tries if "not healthy when the time ran out" in said and "; Pod web-" in said)


def on_a_terminal(shop, *words):
    with Terminal([shop.capstan.binary, *words, *shop.flags], shop.capstan.environment()) as terminal:
        terminal.wait()
    return terminal.screen.decode()


def test_a_crash_loop_shows_its_exit_code_and_where_asked_its_last_lines(shop, node):
    script = r'seq 40; printf "\033[2Jlogin $PASSWORD\n$LINES"; echo $((6 * 7))nd-secret; exit 3'
    objects = [SECRET, web(script, readinessProbe={"tcpSocket": {"port": 80}}, **FROM_SECRET)]
    said = shop.apply(objects, "--wait", "--logs", code=2).stderr
    assert re.search(r"CrashLoopBackOff.*exited with code 3", said)
    lines = re.findall(r"^web-\S+/main \| (.*)$", said, re.MULTILINE)
    assert lines == [*map(str, range(25, 41)), r"\u{1b}[2Jlogin ***", "***", "***", "42nd-secret"]

    assert "42nd-secret" in on_a_terminal(shop, "apply", shop.folder, "--wait", "--yes")
    assert "42nd-secret" not in on_a_terminal(shop, "apply", shop.folder, "--wait", "--yes", "--logs=false")
    piped = shop.apply(objects, "--wait", "-vv", code=2).output
    assert "exited with code 3" in piped
    elsewhere = [shop.run("status").output, shop.run("history", "-o", "json").output]
    assert "42nd-secret" not in str([piped, elsewhere, node.api.list("Event", shop.namespace)])

    rights = [
        {"apiGroups": ["*"], "resources": ["deployments", "replicasets", "secrets", "leases", "pods"], "verbs": ["*"]}
    ]
    node.grant(user := node.user(), rights, shop.namespace)
    said = replace(shop, capstan=shop.capstan.using(user.kubeconfig)).apply(objects, "--wait", "--logs", code=2).stderr
    assert re.search(r"you may not get pods/log.*exited with code 3", said, re.DOTALL)
    assert "42nd-secret" not in said


def test_a_bad_image_is_named(shop):
    said = until_timeout(shop, [deployment("web", "127.0.0.1:1/web:2")], "Failed")
    assert re.search(r"container main is waiting: (ErrImagePull|ImagePullBackOff).*127.0.0.1:1/web:2", said)
    assert "connection refused" in said


def test_a_failing_probe_shows_its_event_masked(shop):
    probe = {"exec": {"command": ["sh", "-c", "echo no database for $PASSWORD; exit 1"]}, "periodSeconds": 1}
    objects = [SECRET, web("echo starting; sleep 600", readinessProbe=probe | {"timeoutSeconds": 30}, **FROM_SECRET)]
    said = until_timeout(shop, objects, "Unhealthy", "--logs")
    assert "Unhealthy: Readiness probe failed: no database for ***" in said
    assert "/main | starting" in said
    assert PASSWORD not in said + shop.run("status").output + shop.run("history", "-o", "json").output


def test_a_pod_that_cannot_be_scheduled_says_why(shop):
    said = until_timeout(shop, [web("sleep 600", resources={"requests": {"cpu": "1000"}})], "FailedScheduling")
    assert re.search(r"Unschedulable.*Insufficient cpu", said)


def test_a_hooks_log_is_shown_as_it_runs_and_its_failure_has_its_exit_code(shop, node):
    node.api.create(SECRET | {"metadata": {"name": "db", "namespace": shop.namespace}})
    waits = "until nslookup -type=a go.$SPACE.svc.cluster.local >/dev/null; do sleep 1; done"
    env = {"env": [{"name": "SPACE", "value": shop.namespace}]} | FROM_SECRET
    script = f'echo "step 1 as $PASSWORD"; {waits}; printf "no such table"; exit 7'
    run = shop.start_apply([hook(script, **env), web("sleep 600")], "--logs")
    run.until_printed("/main | step 1 as ***")
    node.api.create(service("go") | {"metadata": {"name": "go", "namespace": shop.namespace}})
    said = run.wait(2).stderr
    assert said.count("| no such table") == said.count("| step 1") == 1
    assert re.search(r"Job \S+/migrate: not healthy.*exited with code 7", said)
    assert shop.get("Deployment", "web") is None


@contextmanager
def client_of(shop):
    """Asks the Service again and again. Gives the answers so far, with the error in place of one that is missing."""
    address, answers, ended = shop.get("Service", "web")["spec"]["clusterIP"], [], threading.Event()

    def ask():
        try:
            with closing(http.client.HTTPConnection(address, 80, timeout=30)) as connection:
                connection.request("GET", "/")
                return connection.getresponse().read().decode().strip()
        except (OSError, http.client.HTTPException) as error:
            return repr(error)

    def keep_asking():
        while not ended.wait(0.05):
            answers.append(ask())

    eventually(lambda: ask() == "one", "the Service to answer")
    (thread := threading.Thread(target=keep_asking)).start()
    try:
        yield answers
    finally:
        ended.set()
        thread.join()


def release(answer):
    """A web server. With no answer, it crashes."""
    script = f"echo {answer} >/tmp/index.html; exec httpd -f -p 8080 -h /tmp" if answer else "exit 1"
    probe = {"httpGet": {"path": "/", "port": 8080}, "periodSeconds": 1, "timeoutSeconds": 30}
    # As the first process it ignores SIGTERM, and so serves on while it is taken out of the Service.
    return [service("web", ports=[{"port": 80, "targetPort": 8080}]), web(script, readinessProbe=probe)]


def test_a_bad_release_is_rolled_back_by_hand_and_by_flag_while_a_client_gets_every_answer(shop):
    shop.apply(release("one"), "--wait")
    with client_of(shop) as answers:
        shop.apply(release("wrong"), "--wait")
        eventually(lambda: answers[-5:] == ["wrong"] * 5)
        shop.run("rollback", "--wait")
        eventually(lambda: answers[-5:] == ["one"] * 5)

        result = shop.apply(release(None), "--rollback-on-failure", code=2)
        assert re.search(r"exited with code 1.*rolled back to revision 3", result.stderr, re.DOTALL)
        assert "2 of 2 members are current" in shop.run("status").stdout
    assert set(answers) == {"one", "wrong"}
    assert answers[-1] == "one"
    shop.plan(release("one"))
    assert [one.get("rollbackTo") for one in shop.history] == [None, None, 1, None, 3]
