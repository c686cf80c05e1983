"""Every kubeconfig that kubectl takes gives the same user, and no error shows a credential."""

import json
import shutil
import socket
import sys
import time
from base64 import b64encode, urlsafe_b64encode

import pytest
import yaml

from rig import Authority, Proxy, free_port, run, tool
from rig.loopback import LoopbackServer
from rig.proxy import Drop, Refuse
from rig.tunnel import Tunnel

SECRET = "hunter2-s3cr3t"
PLUGIN = """#!/bin/sh
echo "$KUBERNETES_EXEC_INFO $1 $GREETING" >> "$0.runs"
cat "$0.out"
"""


@pytest.fixture
def config(plane):
    """A kubeconfig as a dict, with the given fields of its user and cluster."""

    def make(user=None, **cluster):
        whole = json.loads(plane.kubeconfig.read_text())
        if user is not None:
            whole["users"][0]["user"] = user
        fields = whole["clusters"][0]["cluster"] | {key.replace("_", "-"): value for key, value in cluster.items()}
        whole["clusters"][0]["cluster"] = {key: value for key, value in fields.items() if value is not None}
        return whole

    return make


@pytest.fixture
def saved(tree):
    return lambda content, name="config": tree({name: content}) / name


@pytest.fixture
def whoami(offline, plane, saved):
    """Whom the API server takes Capstan for, after checking that kubectl is the same user."""

    def ask(content=None, *flags, env=None, kubectl=True):
        env = ({} if content is None else {"KUBECONFIG": str(saved(content))}) | (env or {})
        audit = plane.audit()
        result = offline("inspect", *flags, env=env, code=None)
        discovery = [event.raw for event in audit.requests if event.uri == "/apis"]
        events = [event for event in discovery if event["userAgent"].startswith("capstan/")]
        users = {event.get("impersonatedUser", event["user"]).get("username") for event in events}
        assert len(users) == 1, result.output
        if kubectl:
            command = [tool("kubectl"), "auth", "whoami", *flags, "-o", "jsonpath={.status.userInfo.username}"]
            assert {run(*command, env=offline.environment(env), cwd=offline.home).stdout} == users
        return users.pop()

    return ask


@pytest.fixture
def refusal(offline, saved):
    def ask(content, *flags):
        error = offline("inspect", "--kubeconfig", saved(content), *flags, "-vv", code=2).output
        assert SECRET not in error
        return error

    return ask


@pytest.fixture
def plugin(saved):
    """The `user` of a kubeconfig whose plugin prints `status`, and the file that records its runs."""

    def make(status, **fields):
        version = "client.authentication.k8s.io/v1"
        printed = {"apiVersion": version, "kind": "ExecCredential", "status": status}
        saved(status if isinstance(status, str) else json.dumps(printed), "plugin.out")
        saved(PLUGIN, "plugin").chmod(0o755)
        user = {"exec": {"apiVersion": version, "command": "./plugin", "interactiveMode": "IfAvailable"} | fields}
        return user, saved("", "plugin.runs")

    return make


def encoded(path):
    return b64encode(path.read_bytes()).decode()


def test_files_are_merged_and_the_first_wins(config, saved, whoami, plane):
    user = plane.user()
    first = {"current-context": "", "users": config({"token": user.token})["users"], "clusters": None}
    paths = [saved(first, "first"), "/no/such/file", "", saved("", "empty"), saved(config(), "last")]
    assert whoami(env={"KUBECONFIG": ":".join(map(str, paths))}) == user.name


def test_the_home_folder_has_the_default(config, offline, whoami):
    (offline.home / ".kube").mkdir()
    (offline.home / ".kube/config").write_text(json.dumps(config()))
    assert whoami(env={"KUBECONFIG": ""}) == "admin"


def test_a_context_is_chosen(config, whoami, plane, refusal):
    user, whole = plane.user(), config()
    whole["users"].append({"name": "other", "user": {"token": user.token}})
    whole["contexts"].append({"name": "other", "context": {"cluster": "local", "user": "other"}})
    assert whoami(whole, "--context", "other") == user.name
    assert "choose one with --context: local, other" in refusal(whole, "--context", "prod")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(config, whoami, encoding):
    assert whoami(yaml.safe_dump(config()).replace("\n", "\r\n").encode(encoding)) == "admin"


def test_a_file_copied_from_a_page_has_its_fault_named(config, refusal):
    text = yaml.safe_dump(config({"token": SECRET}))
    assert "Markdown code fence" in refusal(f"```yaml\n{text}```\n")
    assert "no-break space" in refusal(text.replace(": ", ":\xa0", 1))
    assert "a tab cannot" in refusal(text.replace("    token", "\ttoken"))


def test_empty_fields_are_not_set(config, whoami, plane):
    blanks = dict.fromkeys(["client-certificate", "client-key", "client-key-data", "tokenFile", "username", "as"], "")
    whole = config(
        blanks | {"token": plane.admin.token}, certificate_authority_data="", proxy_url="", tls_server_name=""
    )
    assert whoami(whole) == "admin"


def test_a_token_file_is_trimmed_and_wins_over_a_token(config, saved, whoami, plane):
    user = plane.user()
    saved(f"{user.token}\r\n", "token")
    assert whoami(config({"tokenFile": "token", "token": plane.admin.token})) == user.name


def test_client_certificates_are_files_or_data(config, whoami, plane):
    pair = plane.authority.issue("carol")
    assert whoami(config({"client-certificate": str(pair.cert), "client-key": str(pair.key)})) == "carol"
    user = {"client-certificate-data": encoded(pair.cert), "client-key-data": encoded(pair.key)}
    inline = {"certificate_authority": None, "certificate_authority_data": encoded(plane.authority.cert)}
    assert whoami(config(user, **inline)) == "carol"


def test_data_may_be_wrapped_as_base64_prints_it(config, whoami, plane):
    data = encoded(plane.authority.cert)
    wrapped = "".join(data[start : start + 76] + "\n" for start in range(0, len(data), 76))
    assert whoami(config(certificate_authority=None, certificate_authority_data=wrapped)) == "admin"


def test_a_key_may_come_with_its_parameters(config, saved, whoami, plane):
    """As `openssl ecparam -genkey` writes it."""
    pair = plane.authority.issue("erin")
    parameters = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"
    key = saved(parameters + pair.key.read_text(), "key.pem")
    assert whoami(config({"client-certificate": str(pair.cert), "client-key": str(key)})) == "erin"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_may_be_of_version_1(config, whoami, plane, tmp_path):
    """As `openssl x509 -req` made them for years."""
    key, cert = tmp_path / "v1.key", tmp_path / "v1.crt"
    request = run("openssl", "req", "-new", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-subj", "/CN=victor")
    signer = ["-CA", plane.authority.cert, "-CAkey", plane.authority.write_key(tmp_path / "ca.key"), "-set_serial", 7]
    run("openssl", "req", "-x509v1", "-in", "/dev/stdin", *signer, "-out", cert, stdin=request.stdout, code=None)
    if not cert.exists():
        run("openssl", "x509", "-req", *signer, "-out", cert, stdin=request.stdout)
    assert whoami(config({"client-certificate": str(cert), "client-key": str(key)})) == "victor"


def test_a_server_may_be_its_own_authority(config, whoami, refusal, plane, tmp_path):
    """As `openssl req -x509` makes it, for a proxy before the API server."""
    pair = Authority(tmp_path / "own").issue_self_signed()
    with Proxy(plane, pair) as proxy:
        assert whoami(config(server=proxy.url, certificate_authority=str(pair.cert))) == "admin"
        misnamed = config(server=proxy.url, certificate_authority=str(pair.cert), tls_server_name="other.test")
        assert "no secure connection" in refusal(misnamed)
        assert "no secure connection" in refusal(config(server=proxy.url))


def test_a_plugin_runs_once(config, plugin, whoami, plane):
    status = {"token": plane.admin.token, "expirationTimestamp": "2099-01-01T00:00:00Z"}
    user, runs = plugin(status, args=["get-token"], env=[{"name": "GREETING", "value": "hi"}], provideClusterInfo=True)
    assert whoami(config(user), kubectl=False) == "admin"
    (line,) = runs.read_text().splitlines()
    info, argument, greeting = line.split()
    spec = json.loads(info)["spec"]
    assert (argument, greeting, spec["interactive"]) == ("get-token", "hi", False)
    assert spec["cluster"]["server"] == f"https://127.0.0.1:{plane.port}"
    assert whoami(config(user)) == "admin"


def test_a_plugin_may_print_yaml_with_nulls(config, plugin, whoami, plane):
    printed = "apiVersion: client.authentication.k8s.io/v1\nkind: ExecCredential\nstatus:\n  clientKeyData: null\n"
    assert whoami(config(plugin(f"{printed}  token: {plane.admin.token}\n")[0])) == "admin"


def test_a_plugin_may_give_a_certificate(config, plugin, whoami, plane):
    pair = plane.authority.issue("dave")
    user, runs = plugin({"clientCertificateData": pair.cert.read_text(), "clientKeyData": pair.key.read_text()})
    assert whoami(config(user), kubectl=False) == "dave"
    assert len(runs.read_text().splitlines()) == 1


def test_a_refused_token_is_fetched_again(config, plugin, offline, saved, plane):
    user, _ = plugin({"token": "revoked"})
    server = offline.using(saved(config(user))).serve("inspect")
    method = "capstan.inspect.v1.InspectService/GetCluster"
    server.grpcurl(method, {"name": "none"}, "UNAUTHENTICATED")
    plugin({"token": plane.admin.token})
    server.process.until(lambda: "Unauthenticated" not in server.grpcurl(method, {"name": "none"}, None).stderr)


def test_a_broken_plugin_is_named(config, plugin, refusal):
    assert "did not print an ExecCredential" in refusal(config(plugin(f'{{"status": "{SECRET}"}}')[0]))
    assert "needs a terminal" in refusal(config(plugin({}, interactiveMode="Always")[0]))
    user, _ = plugin({}, command="no-such-plugin", installHint="Install it first.", args=[SECRET])
    assert "no-such-plugin is not installed: Install it first." in refusal(config(user))
    user, _ = plugin({}, command="sh", args=["-c", f"echo {SECRET}; exit 3"])
    assert "failed (exit status: 3)" in refusal(config(user))


def test_oidc_uses_its_token_and_refreshes_an_old_one(config, whoami, plane, api, namespace, refusal):
    api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "person", "namespace": namespace}})
    person = plane.service_account("person", namespace)
    old = ".".join(["e30", urlsafe_b64encode(b'{"exp":1000}').decode().rstrip("="), "x"])

    def answer(exchange):
        body = {"token_endpoint": f"{issuer.url}/token", "id_token": person.token, "access_token": "unused"}
        exchange.reply(200, json.dumps(body).encode())

    def user(token):
        settings = {"client-id": "kubectl", "client-secret": SECRET, "refresh-token": SECRET, "id-token": token}
        return {"auth-provider": {"name": "oidc", "config": settings | {"idp-issuer-url": issuer.url}}}

    with LoopbackServer(answer, plane.serving) as issuer:
        assert whoami(config(user(person.token))) == person.name
        assert whoami(config(user(old)), env={"SSL_CERT_FILE": str(plane.authority.cert)}) == person.name
    assert "log in again" in refusal(config(user(old)))


def test_impersonation_comes_from_the_flag_or_the_file(config, whoami, plane):
    whole = config({"token": plane.admin.token, "as": "bob", "as-groups": ["ops"], "as-user-extra": {"a/b": ["c"]}})
    assert whoami(whole) == "bob"
    assert whoami(config(), "--as", "zoë", "--as-group", "ops") == "zoë"


def test_a_given_token_replaces_every_credential(config, whoami, plane):
    pair, user = plane.authority.issue("root", ["system:masters"]), plane.user()
    whole = config({"client-certificate": str(pair.cert), "client-key": str(pair.key), "as": "bob"})
    assert whoami(whole, "--token", user.token, kubectl=False) == user.name


def test_the_servers_name_is_verified(config, whoami, refusal, tmp_path):
    assert whoami(config(tls_server_name="localhost")) == "admin"
    assert "no secure connection" in refusal(config(tls_server_name="other.test"))
    assert "no secure connection" in refusal(config(certificate_authority=str(Authority(tmp_path / "other").cert)))
    assert whoami(config(certificate_authority=None, insecure_skip_tls_verify=True)) == "admin"


def test_a_server_may_have_a_path(config, whoami, plane):
    class Prefixed(Proxy):
        def _relay(self, exchange):
            exchange.path = exchange.path.removeprefix("/k8s/c-1") if exchange.path.startswith("/k8s/c-1/") else "/no"
            super()._relay(exchange)

    with Prefixed(plane) as proxy:
        assert whoami(config(server=f"{proxy.url}/k8s/c-1/")) == "admin"


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_proxy_carries_one_connection(config, whoami, plane, scheme):
    with Tunnel(plane.port, plane.serving if scheme == "https" else None) as tunnel:
        whole = config(proxy_url=f"{scheme}://me:p%40ss@127.0.0.1:{tunnel.port}")
        assert whoami(whole, env={"NO_PROXY": "*"}, kubectl=False) == "admin"
        assert tunnel.opened == [("127.0.0.1", "me:p@ss")]
        assert whoami(whole, env={"NO_PROXY": "*"}) == "admin"


def test_the_environments_proxy_is_not_for_loopback(config, whoami, plane):
    with Tunnel(plane.port) as tunnel:
        env = {"HTTPS_PROXY": f"127.0.0.1:{tunnel.port}"}
        assert (whoami(config(), env=env), tunnel.opened) == ("admin", [])
        assert whoami(config(server="https://cluster.invalid", tls_server_name="localhost"), env=env) == "admin"
        assert {host for host, _ in tunnel.opened} == {"cluster.invalid"}


def test_a_pod_uses_its_service_account(offline, plane, tree):
    if sys.platform != "linux" or run("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/var/run", code=None).code:
        pytest.skip("needs a mount namespace")
    user, place = plane.user(), "/var/run/secrets/kubernetes.io"
    files = tree({"token": user.token, "namespace": "shop", "ca.crt": plane.authority.cert.read_text()})
    script = f'mount -t tmpfs none /var/run && mkdir -p {place} && cp -r "$0" {place}/serviceaccount && "$@"'
    env = offline.environment({"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)})
    audit = plane.audit()
    for extra in ({}, {"POD_NAMESPACE": "other"}):
        run(
            "unshare", "-rm", "sh", "-c", script, files, offline.binary, "status", "--set=a", env=env | extra, code=None
        )
    ours = [event for event in audit.requests if event.raw["userAgent"].startswith("capstan/")]
    assert {event.user for event in ours} == {user.name}
    assert [event.namespace for event in ours if event.name == "capstan.a"] == ["shop", "other"]


def test_no_error_shows_a_credential(config, refusal):
    assert "config:3" in refusal(f"users:\n- name: a\n  user: {{token: [{SECRET}]}}\n")
    assert "did not accept the credentials" in refusal(config({"token": SECRET}))
    assert "line break" in refusal(config({"token": f"{SECRET}\n{SECRET}"}))
    assert "cannot be used" in refusal(config({"client-certificate-data": SECRET, "client-key-data": SECRET}))
    key = b64encode(f"-----BEGIN {SECRET}\n".encode()).decode()
    assert "cannot be used" in refusal(config({"client-certificate-data": key, "client-key-data": key}))
    assert "through the proxy" in refusal(config(proxy_url=f"http://me:{SECRET}@127.0.0.1:{free_port()}"))
    assert "cannot reach" in refusal(config(server=f"https://me:{SECRET}@127.0.0.1:{free_port()}"))


def test_a_missing_kubeconfig_is_explained(offline):
    assert "no cluster is configured" in offline("inspect", code=2).stderr
    assert "cannot read the kubeconfig" in offline("inspect", "--kubeconfig", "nowhere", code=2).stderr


def test_a_silent_server_is_given_up(config, refusal):
    with socket.create_server(("127.0.0.1", free_port())) as listener:
        assert "does not answer" in refusal(config(server=f"https://127.0.0.1:{listener.getsockname()[1]}"))


def test_plain_discovery_may_lack_the_core_group_and_a_groups_resources(config, offline, saved, plane, tree):
    versions = [{"groupVersion": f"a.test/{version}"} for version in ("v1", "v2")]
    answers = {
        "/apis": {"groups": [{"versions": versions, "preferredVersion": versions[1]}]},
        "/apis/a.test/v1": {"resources": None},
        "/apis/a.test/v2": {"resources": [{"name": "widgets", "kind": "Widget", "namespaced": False}]},
    }

    def answer(exchange):
        exchange.reply(200 if exchange.path in answers else 404, json.dumps(answers.get(exchange.path)).encode())

    source = tree({"a.yaml": {"apiVersion": "a.test/v1", "kind": "Widget", "metadata": {"name": "a"}}}) / "a.yaml"
    with LoopbackServer(answer, plane.serving) as server:
        error = offline.using(saved(config(server=server.url)))("get", source, code=2).stderr
    assert "it has Widget in a.test/v2" in error


def test_another_server_is_not_taken_for_kubernetes(config, refusal, plane):
    with LoopbackServer(lambda exchange: exchange.reply(404, SECRET.encode()), plane.serving) as server:
        assert "is not a Kubernetes API server" in refusal(config(server=server.url))


@pytest.mark.parametrize("fault", [Refuse(429), Refuse(500), Refuse(503), Drop(), Drop(forwarded=True)], ids=repr)
def test_a_passing_fault_is_retried(config, whoami, proxy, fault):
    faults = [fault] * 2
    proxy.intercept = lambda request: faults.pop() if request.path == "/apis" and faults else None
    assert whoami(config(server=proxy.url), kubectl=False) == "admin"
    assert sum(request.path == "/apis" for request in proxy.requests) == 3


def test_retry_after_is_waited_out(config, whoami, proxy):
    times = []

    def throttle(request):
        if request.path == "/apis":
            times.append(time.monotonic())
            return Refuse(429, retry_after=1) if len(times) == 1 else None
        return None

    proxy.intercept = throttle
    whoami(config(server=proxy.url), kubectl=False)
    assert times[1] - times[0] >= 1
