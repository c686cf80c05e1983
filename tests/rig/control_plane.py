"""A throw-away Kubernetes control plane on loopback. There is no kubelet, so Pods never start."""

import json
import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from rig.api import ApiError, Object
from rig.audit import POLICY, Audit
from rig.pki import Authority
from rig.process import Process, eventually, free_port
from rig.tools import tool
from rig.users import User

RBAC = "rbac.authorization.k8s.io"
SPARE_USERS = 500


class ControlPlane:
    """etcd, kube-apiserver with extra `flags`, and perhaps kube-controller-manager, for the time of a `with` block.

    `admin` is the administrator whom programs under test act as. `api` is another, whom the audit log leaves out.
    """

    def __init__(
        self,
        folder: Path,
        controllers: bool = False,
        audit: bool = True,
        flags: Sequence[str] = (),
        etcd: Path | None = None,
    ) -> None:
        self._etcd_program = etcd or "etcd"
        self.folder, self.port, self.authority = folder, free_port(), Authority(folder)
        self._controllers, self._etcd = controllers, f"http://127.0.0.1:{free_port()}"
        self._processes = ExitStack()

        names = ["admin", "rig", "system:kube-controller-manager", *(f"user-{n}" for n in range(SPARE_USERS))]
        users = [User(name, secrets.token_hex(16), self.port, self.authority.cert) for name in names]
        self.admin, self.api, self._manager, self._spare = users[0], users[1].api, users[2], iter(users[3:])
        self.kubeconfig, self.kubectl = self.admin.kubeconfig, self.admin.kubectl
        rows = [f"{u.token},{u.name},{n}{',system:masters' if n < 3 else ''}\n" for n, u in enumerate(users)]
        (folder / "tokens.csv").write_text("".join(rows))
        (folder / "audit.json").write_text(json.dumps(POLICY))

        self.serving, self._signing = self.authority.issue("apiserver"), self.authority.issue("service-accounts")
        self._flags = [
            f"--etcd-servers={self._etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self.serving.cert}",
            f"--tls-private-key-file={self.serving.key}",
            f"--client-ca-file={self.authority.cert}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self._signing.key}",
            f"--service-account-signing-key-file={self._signing.key}",
            "--service-account-issuer=local",
            "--allow-privileged",
            # Only the controller manager makes the default ServiceAccounts that this plugin demands.
            *([] if controllers else ["--disable-admission-plugins=ServiceAccount"]),
            *(["--audit-policy-file=audit.json", "--audit-log-path=audit.log"] if audit else []),
            "--audit-log-maxsize=10000",
            *flags,
        ]

    def __enter__(self) -> Self:
        try:
            urls = [f"--listen-client-urls={self._etcd}", f"--advertise-client-urls={self._etcd}"]
            peer = f"--listen-peer-urls=http://127.0.0.1:{free_port()}"
            self._store = self._start(self._etcd_program, "--data-dir=etcd", "--unsafe-no-fsync", *urls, peer)
            self.start_api_server()
            if self._controllers:
                self._start_controllers()
        except BaseException:
            self._processes.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._processes.close()

    def start_api_server(self) -> None:
        """Start it, or start it again after `stop_api_server`, and wait until it is ready."""
        self._api_server = self._start("kube-apiserver", *self._flags)
        self._api_server.until(self._is_ready, "being ready")

    def stop_api_server(self) -> None:
        self._api_server.kill()

    @property
    def cpu_seconds(self) -> float:
        """What etcd and the API server have used so far."""
        return self._store.cpu_seconds + self._api_server.cpu_seconds

    def audit(self) -> Audit:
        """Start to collect requests."""
        return Audit(self.folder / "audit.log")

    def namespace(self) -> str:
        """Make a namespace with a new name."""
        name = f"test-{secrets.token_hex(4)}"
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        return name

    def user(self) -> User:
        """A user with no rights, whom no one else is given."""
        return next(self._spare)

    def service_account(self, name: str, namespace: str) -> User:
        """A token of a ServiceAccount that exists."""
        answer = self.api.request("POST", self.api.path("ServiceAccount", name, namespace) + "/token", {"spec": {}})
        token = answer["status"]["token"]
        return User(f"system:serviceaccount:{namespace}:{name}", token, self.port, self.authority.cert)

    def certificate_kubeconfig(self, name: str, groups: Sequence[str] = ()) -> Path:
        """A kubeconfig that has a client certificate and no token."""
        pair = self.authority.issue(name, groups)
        return self.admin.write_kubeconfig(
            credentials={"client-certificate": str(pair.cert), "client-key": str(pair.key)}
        )

    def grant(self, user: User | str, rules: Sequence[Object] = (), namespace: str | None = None) -> None:
        """Give `rules`, or all rights, in `namespace` or everywhere, and wait until they hold."""
        name, role = user.name if isinstance(user, User) else user, "Role" if namespace else "ClusterRole"
        mark = f"grant-{secrets.token_hex(4)}"
        head = {
            "apiVersion": f"{RBAC}/v1",
            "metadata": {"name": mark} | ({"namespace": namespace} if namespace else {}),
        }
        rules = rules or [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
        marker = {"apiGroups": ["rig.test"], "resources": [mark], "verbs": ["get"]}
        self.api.create(head | {"kind": role, "rules": [*rules, marker]})
        binding = {"roleRef": {"kind": role, "name": mark}, "subjects": [{"kind": "User", "name": name}]}
        self.api.create(head | {"kind": f"{role}Binding"} | binding)
        asked = {"group": "rig.test", "resource": mark, "verb": "get", "namespace": namespace or ""}
        review = {"spec": {"user": name, "resourceAttributes": asked}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self.api.request("POST", path, review)["status"]["allowed"], "a grant to hold")

    def _start_controllers(self) -> None:
        manager = self._start(
            "kube-controller-manager",
            f"--kubeconfig={self._manager.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            f"--service-account-private-key-file={self._signing.key}",
            f"--root-ca-file={self.authority.cert}",
        )
        manager.until(lambda: self.api.get("ServiceAccount", "default", "default"), "running its controllers")

    def _start(self, program: str | Path, *flags: str) -> Process:
        path = tool(program) if isinstance(program, str) else program
        return self._processes.enter_context(Process([path, *flags], self.folder, env={}, cwd=self.folder))

    def _is_ready(self) -> bool:
        try:
            return bool(self.api.request("GET", "/readyz") and self.api.request("GET", "/api/v1/namespaces/default"))
        except (OSError, ApiError):
            return False
