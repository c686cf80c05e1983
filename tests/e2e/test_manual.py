"""Every example of the manual works as printed. Those of grpcurl.md and of the pipelines have tests of their own."""

import base64
import json
import re
import shutil
import sys

import pytest
import yaml

from rig import ROOT, Authority, Process, capi, eventually, free_port, tool, write_tree
from rig.builds import text
from rig.charts import below, chart
from rig.controller import Tenant, inline, install, manifest_set, workload_kubeconfig
from rig.destinations import TOKEN, Destinations
from rig.gitops import Repository, helm_release, kustomization
from rig.hosting import GIT_ENVIRONMENT
from rig.kubelet import NO_IMAGE, Kubelet
from rig.loopback import post
from rig.manual import Reader, blocks, matches
from rig.objects import config_map, deployment, manifest
from rig.release import make_release
from rig.signing import Committer

# The examples of these are run by other tests, or are only diagrams.
ELSEWHERE = {"docs/architecture.md", "docs/grpcurl.md", "docs/performance.md", "docs/ui.md"}


@pytest.fixture(scope="module")
def cluster(private_plane):
    plane = private_plane(controllers=True)
    capi.install(plane.api)
    install(plane)
    return plane


@pytest.fixture
def shop(cluster):
    """What stands for the namespace and the set `shop`. It does not exist yet."""
    return f"shop{free_port()}"


@pytest.fixture
def reader(request, cluster, shop, offline, host, tmp_path):
    """A reader of the page that the test is named after, in a folder with the demo and a namespace to work in."""
    name, home = request.node.name.removeprefix("test_").replace("_", "-"), cluster.namespace()
    folder = tmp_path / "work"
    shutil.copytree(ROOT / "deploy/demo", folder)
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    for file in folder.glob("prod/*"):
        file.write_text(file.read_text().replace("shop", shop))
    overlays = {"overlays/prod": "../../base", "manifests/prod": "../../prod"}
    write_tree(folder, {f"{at}/kustomization.yaml": {"resources": [base]} for at, base in overlays.items()})
    stand_ins = {"shop": shop, "/srv/manifests": str(folder), "0.0.0.0:7443": f"127.0.0.1:{free_port()}"}
    stand_ins |= {f"https://{site}": host.url for site in ("example.com", "github.com", "git.example.com")}
    stand_ins |= {"oci://ghcr.io": f"oci://{host.address}", "127.0.0.1:9464": f"127.0.0.1:{free_port()}"}
    capstan = offline.using(cluster.admin.write_kubeconfig(namespace=home))
    reader = Reader("README.md" if name == "readme" else f"docs/{name}.md", capstan, folder, stand_ins)
    with Kubelet(cluster.api, home), Kubelet(cluster.api, shop):
        yield reader
    assert reader.left == []


def serve_tls(reader, *addresses):
    """Starts a server with the certificate in the reader's folder, to stand in for `addresses`."""
    port, files = (
        free_port(),
        [f"--tls-{part}={reader.folder}/tls.{end}" for part, end in [("cert", "crt"), ("key", "key")]],
    )
    reader.capstan.serve("all", *files, listen=f"127.0.0.1:{port}")
    reader.stand_ins |= dict.fromkeys(addresses, f"localhost:{port}")


def issue_certificate(reader):
    Authority(reader.folder).issue("tls")


def accept(cluster, item):
    cluster.kubectl("apply", "--server-side", "--dry-run=server", "-f", "-", stdin=json.dumps(item))


def test_each_page_with_an_example_has_a_test():
    pages = {str(path.relative_to(ROOT)) for path in ROOT.glob("docs/*.md")} - ELSEWHERE
    names = {"test_" + re.sub(r"\W", "_", page[len("docs/") : -len(".md")]) for page in pages if blocks(page)}
    assert names <= globals().keys()


def flux_repository(reader):
    """Makes the reader's folder a repository that Flux applies, whose work tree has a new tag for a release."""
    for project in reader.folder.rglob("capstan.yaml"):  # or the demo's would be an entry point
        project.unlink()
    repository = Repository(reader.capstan, reader.folder)
    web = json.dumps(deployment("web", "nginx:{{ .Values.tag }}"))
    files = below("charts/web", chart({"deployment.yaml": web})) | {
        "clusters/prod/apps.yaml": kustomization("apps", "apps")
    }
    for tag in ("1.27", "1.28"):
        repository.commit(
            files | {"apps/web.yaml": helm_release("web", values={"tag": tag}), "values/prod.yaml": {"tag": tag}}
        )
    repository.write({"apps/web.yaml": helm_release("web", values={"tag": "1.29"})})


def test_diff(reader, shop):
    flux_repository(reader)
    [(shown, printed)] = reader.session()
    assert re.sub(r"Compared: \w+", "Compared: 4f0c1e9a27", printed) == shown.replace(shop, "shop")
    assert "<details>" in reader.run()
    assert "create Deployment shop/web" in reader.run()
    reader.env["CAPSTAN"] = reader.capstan.serve("all", "--root", reader.folder).endpoint
    assert "nginx:1.28" in reader.run()


def test_following(reader):
    flux_repository(reader)
    (reader.folder.parent / "charts").mkdir()
    assert reader.run().count("image: nginx:1.29") == 2


def test_tutorial(reader, cluster, shop, host):
    reader.folder = write_tree(reader.folder / "empty", {})
    write_tree(host.folder / f"{shop}.git", {})
    host.git(f"{shop}.git", "init", "--bare")
    reader.stand_ins["git.example.com"] = host.address
    reader.env = {"CAPSTAN": str(ROOT), **{name: it for name, it in GIT_ENVIRONMENT.items() if name != "PATH"}}
    reader.run()
    reader.shell(f"git config url.{host.folder}.pushInsteadOf {host.url}")  # the host takes no push
    for _ in ("diff", "apply", "rollback"):
        reader.follow()
    reader.run(2)
    reader.capstan.start(*reader.take("sh").split()[1:])
    assert Tenant(cluster, shop).until(name="web")["counts"].get("changed", 0) == 0
    reader.follow()
    reader.run()


def test_readme(reader, shop):
    reader.shell(f"capstan apply prod --set {shop}/web && kubectl set image -n {shop} deployment/web web=nginx:1.20")
    (shown, printed), (_, applied) = reader.session()
    assert re.sub(r"(127.0.0.1):\d+", r"\1:6443", printed) == shown
    assert applied.endswith("1 changed, 5 unchanged")
    reader.skip("scripts/demo", "cargo install")  # the second is in tests/install


def test_plan(reader):
    assert "4 changed" in reader.run()
    assert "flowchart LR" in reader.run()


def test_apply(reader, shop):
    reader.stand_ins["destroy --set shop"] = f"destroy --set {shop} --yes"  # there is no terminal to ask on
    assert re.search(r"4 of 4 members are current.*deleted", reader.run(), re.DOTALL)


def test_history(reader):
    printed = reader.shell(reader.take("sh")).stdout
    assert matches(f"… nginx:1.30 … {reader.take('text')} …", printed)


def test_projects(reader):
    write_tree(reader.folder, {"capstan.yaml": reader.take("yaml")})
    assert re.search(r"Sets: 2 to change.*Sets: 2 changed.*Current.*Current.*Sets: 1 changed", reader.run(), re.DOTALL)
    assert reader.run() == ""


def test_health(reader, cluster, shop):
    reader.stand_ins["shop/web"] = f"{(elsewhere := cluster.namespace())}/web"
    write_tree(reader.folder, {"web.yaml": deployment("web")})
    with Kubelet(cluster.api, elsewhere) as kubelet:
        kubelet.run = lambda _: NO_IMAGE
        failure = reader.shell(f"! capstan apply web.yaml -n {elsewhere} --wait").stderr
    assert matches(f"…{reader.take('text')}…", failure)
    write_tree(reader.folder, {"checks.yaml": reader.take("yaml")})
    reader.shell(f"capstan apply overlays/prod --set {shop} --wait --health-checks checks.yaml")


def test_directives(reader):
    reader.shell("capstan apply overlays/prod")
    assert "1 on hold" in reader.run(2)


def test_charts(reader):
    assert "No changes" in reader.run()


def test_moving(reader):
    reader.shell("helm install store chart --set replicas=3")
    assert "helm uninstall" in reader.run()
    assert "STATUS: deployed" in reader.run()


def test_kustomize(reader):
    assert reader.run() == ""


def test_ci(reader, shop):
    reader.env = {"SOURCE": "manifests/prod", "SET": f"{shop}/web"}
    assert "6 changed" in reader.run()
    assert "kind: Role" in reader.run()


def test_sources(reader, shop, host):
    shutil.rmtree(reader.folder / "chart")
    files = {
        "chart/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
        "chart/templates/a.yaml": text("a"),
    }
    write_tree(reader.folder, files | {"manifests/prod/kustomization.yaml": None, "manifests/prod/b.yaml": text("b")})
    write_tree(reader.folder, {"extra.yaml": text("c")})
    host.routes["/install.yaml"] = text("d").encode()
    host.commit(f"acme/{shop}", {"deploy/prod/e.yaml": text("e")})
    host.git(f"acme/{shop}", "tag", "v1.2.0")
    host.publish(f"acme/{shop}", "v1.2.0", {"prod/f.yaml": text("f")})
    assert re.findall(r"create ConfigMap \S+/(\w)", reader.run()) == list("adef")
    write_tree(reader.folder, {"manifests/web.yaml": "\n" * 7 + "apiversion: v1\nkind: Service\nmetadata: {name: a}\n"})
    assert matches(reader.take("text"), reader.shell("! capstan build manifests/web.yaml").stderr)


def test_services(reader):
    reader.run(2)


def test_sops(reader, sops, tmp_path):
    reader.stand_ins["/run/sops/keys.sock"] = str(socket := tmp_path / "s")
    write_tree(reader.folder, {"base/web.yaml": sops.encrypt("a.yaml", deployment("web"), "--encrypted-regex=^image$")})
    serve, plan = reader.take("sh").splitlines()
    with Process([tool("sops"), *serve.split()[1:-1]], tmp_path, sops.environment) as service:
        service.until(socket.exists, "listening")
        assert "image: '***'" in reader.shell(plan).stdout


def test_signatures(reader, shop, host):
    ada = Committer(reader.folder / "ada")
    ada.commit(host, f"acme/{shop}.git", {"prod/a.yaml": text("a")})
    write_tree(reader.folder, {"allowed_signers": f"ada@acme.test {ada.public.read_text()}"})
    assert "1 to create" in reader.run()


def test_flux(reader, cluster, shop, host):
    host.publish(f"acme/{shop}", "v1.2.0", {"clusters/prod/a.yaml": yaml.safe_dump(config_map("a", "in-${region}"))})
    cluster.api.create(manifest("v1", "Namespace", "flux-system"))
    for name in ("cluster-vars", "sops-age"):
        cluster.api.create(manifest("v1", "Secret", name, namespace="flux-system"))
    assert "key: in-eu" in reader.run()


def test_argocd(reader, host):
    reader.stand_ins["https://raw.githubusercontent.com"] = host.url
    install_path = "/argoproj/argo-cd/stable/manifests/install.yaml"
    host.routes[install_path] = yaml.safe_dump(deployment("argocd-repo-server")).encode()
    shutil.copytree(ROOT / "deploy/argocd", reader.folder / "argo/capstan/deploy/argocd")
    write_tree(reader.folder, {"argo/kustomization.yaml": reader.take("yaml")})
    assert "image: registry.example/capstan:0.1.0" in reader.shell("capstan build argo").stdout

    source = yaml.safe_load(reader.take("yaml"))["spec"]["source"]
    write_tree(reader.folder, {"base/web.yaml": deployment("web")})
    reader.env = {f"ARGOCD_ENV_{one['name']}": one["value"] for one in source["plugin"]["env"]}
    reader.env["ARGOCD_APP_PARAMETERS"] = json.dumps(source["plugin"]["parameters"])
    assert "image: example.com/web:1.2.0" in reader.shell(f"cd {source['path']} && capstan argocd generate").stdout


def test_clients(reader, cluster, shop):
    issue_certificate(reader)
    serve_tls(reader, "capstan.example:7443")
    shutil.copytree(reader.folder / "base", reader.folder / "manifests/base")
    shutil.copytree(reader.folder / "prod", reader.folder / "manifests/prod", dirs_exist_ok=True)
    write_tree(reader.folder, {"token": cluster.admin.token, "example.py": reader.take("python")})
    reader.env["PYTHONPATH"] = str(ROOT / "clients/python/src")
    assert f"{shop} is not in the cluster" in reader.shell(f"{sys.executable} example.py").stdout


def test_cluster_api(reader, cluster, shop):
    reader.stand_ins["fleet"] = namespace = cluster.namespace()
    prod = capi.Workload("prod", namespace, workers=40)
    broken, trouble = prod.get("Machine", "md-7"), "False/NodeNotHealthy/kubelet is down"
    capi.set_conditions(broken, "2026-03-01T12:00:00Z", NodeHealthy=trouble)
    for owner in (prod.deployment, prod.machine_set):
        owner["status"] |= {"readyReplicas": 39}
    capi.load(cluster.api, prod.objects)
    [(shown, printed)] = reader.session()
    assert re.sub(r" \(\d+\w\)\n", "\n", printed) == re.sub(r" \(\d+\w\)\n", "\n", shown)
    reader.skip("replaces 3 Machines")  # the real controllers' life cycles check what is foretold
    assert "from 40 to 42" in reader.run()


def test_fleets(reader, cluster, plane, shop):
    reader.stand_ins |= {"fleet/": f"{(namespace := cluster.namespace())}/", " fleet": f" {namespace}"}
    reader.stand_ins |= {'"namespace": "fleet"': f'"namespace": "{namespace}"', "set addons": f"set {shop}"}
    reader.stand_ins |= {'"set": "addons"': f'"set": "{shop}"'}
    member = capi.Workload("prod-1", namespace).cluster | {"spec": {}}
    member["metadata"]["labels"]["env"] = "prod"
    capi.load(cluster.api, [member])
    secret = {"stringData": {"value": json.dumps(workload_kubeconfig(plane.admin))}}
    cluster.api.create(manifest("v1", "Secret", "prod-1-kubeconfig", secret, namespace=namespace))
    write_tree(reader.folder, {"addons/a.yaml": config_map(shop)})
    assert reader.run().count("Clusters: 1 done") == 2
    assert plane.api.get("ConfigMap", shop, "default")
    grpcurl = reader.capstan.serve("all", "--root", reader.folder).grpcurl
    assert "OUTCOME_DONE" in grpcurl("capstan.apply.v1.ApplyService/Rollout", json.loads(reader.take("json"))).stdout
    accept(cluster, yaml.safe_load(reader.take("yaml")))


def test_controller(reader, cluster, shop, host):
    host.commit(f"{shop}.git", {"prod/a.yaml": text("a")})
    reader.run()
    reader.capstan.start("controller", "--allow-host", host.address)
    cluster.api.create(
        manifest("v1", "Secret", "git", {"stringData": {"username": "a", "password": "b"}}, namespace=shop)
    )
    account = f"--as={Tenant(cluster, shop).account}"
    eventually(lambda: cluster.kubectl("get", "secrets", "-n", shop, account, code=None).code == 0)
    cluster.api.create(yaml.safe_load(reader.take("yaml")))
    assert "1 of 1 members are current" in reader.run()
    reader.shell("capstan " + " ".join(yaml.safe_load(reader.take("yaml"))["args"]) + f" -n {cluster.namespace()}")


def test_manifestset(reader, cluster):
    source = {"url": "https://git.test/a.git"} | yaml.safe_load(reader.take("yaml"))
    accept(cluster, manifest_set("web", "default", source, **yaml.safe_load(reader.take("yaml"))))


def tenant_with_controller(reader, cluster, shop, *flags, **spec):
    """The namespace shop, with the ManifestSet web."""
    cluster.api.create(manifest("v1", "Namespace", shop))
    tenant = Tenant(cluster, shop)
    tenant.grant()
    tenant.declare(inline(config_map("a")), "web", **spec)
    reader.capstan.start("controller", "-n", shop, *flags)
    return tenant


def test_steering(reader, cluster, shop):
    reader.stand_ins["approve --set"] = "approve --yes --set"  # there is no terminal to ask on
    tenant = tenant_with_controller(reader, cluster, shop)
    assert "Applied" in reader.run()
    tenant.declare(inline(config_map("a", "2")), "web", approval="Manual")
    tenant.until("AwaitingApproval", "web")
    assert "approved the plan" in reader.run() and tenant.value("a") == "2"
    assert "labeled" in reader.run()


def test_pushes(reader, cluster, shop):
    tenant = tenant_with_controller(reader, cluster, shop, "--receiver-listen", address := f"127.0.0.1:{free_port()}")
    reader.run()
    tenant.until(name="web")
    token = base64.b64decode(tenant.get("Secret", "push")["data"]["token"]).decode()
    assert post(f"http://{address}/push/{shop}/push", b"", {"X-Gitlab-Token": token})[0] == 202


def test_notifications(reader, cluster, shop):
    accept(cluster, manifest_set("web", "default", inline(config_map("a")), **yaml.safe_load(reader.take("yaml"))))
    reader.shell("capstan " + " ".join(yaml.safe_load(reader.take("yaml"))["args"]) + f" -n {cluster.namespace()}")
    with Destinations() as world:
        notify = [{"type": "Webhook", "secretRef": {"name": "hook"}}]
        tenant = tenant_with_controller(reader, cluster, shop, "--notify-host", world.address)
        tenant.put("Secret", "hook", {"address": f"{world.url}/hook", "token": TOKEN})
        tenant.declare({"inline": "kind: ["}, "web", notify=notify)
        [sent], shown = world.taken("/hook", 1), json.loads(reader.take("json"))
    assert (sent.keys(), sent["data"].keys(), sent["type"]) == (shown.keys(), shown["data"].keys(), shown["type"])


def test_deployment(reader, cluster, shop):
    make_release(reader.folder, "registry.example/capstan:0.1.0")
    write_tree(reader.folder, {"install/kustomization.yaml": reader.take("yaml")})
    assert "secret/capstan-tls created" in reader.run(2)
    reader.skip("docker build")  # no test has a container engine
    install = reader.take("yaml")
    cluster.api.create(manifest("v1", "Namespace", "runners"))
    serve_tls(reader, "capstan-apply.capstan.svc:7443")
    write_tree(reader.folder, {"token": cluster.admin.token})
    reader.stand_ins["/var/run/secrets/kubernetes.io/serviceaccount/token"] = "token"
    assert "6 to create" in reader.run()
    write_tree(reader.folder, {"install/kustomization.yaml": install + reader.take("yaml") + reader.take("yaml")})
    assert "--allow-host=github.com" in reader.shell("capstan build install").stdout
    assert "restricted" not in reader.shell("capstan plan install --set capstan/capstan").output
    reader.shell("capstan apply install --set capstan/capstan")
    reader.skip("port-forward")  # no Pod runs here
    assert 16686 in [port["port"] for port in cluster.api.get("Service", "jaeger", "capstan")["spec"]["ports"]]


def test_security(reader, cluster, shop):
    issue_certificate(reader)
    serve_tls(reader, "capstan.example:7443")
    cluster.api.create(manifest("v1", "Namespace", shop))
    cluster.api.create(manifest("v1", "ServiceAccount", "deployer", namespace=shop))
    cluster.kubectl(
        "create", "clusterrolebinding", shop, "--clusterrole=cluster-admin", f"--serviceaccount={shop}:deployer"
    )
    assert "6 changed" in reader.run(2)
    accept(cluster, yaml.safe_load(reader.take("yaml")))


def test_observability(reader, cluster, shop):
    reader.stand_ins["http://jaeger:4318"] = f"http://127.0.0.1:{free_port()}"
    reader.run()
    server = reader.capstan.serve()
    reader.shell(f"capstan apply prod --set {shop}/web --endpoint {server.endpoint} --token {cluster.admin.token}")
    for shown in [json.loads(reader.take("json")) for _ in range(2)]:
        server.process.until_printed(f'"message":"{shown["message"]}"')
        logged = next(
            json.loads(line) for line in server.process.stderr.splitlines() if f':"{shown["message"]}"' in line
        )
        assert logged.keys() == shown.keys()
