"""Take deploy/demo through build, plan, apply, a hand edit and a second plan, on a throw-away API server."""

import argparse
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from rig import ROOT, Capstan, ControlPlane, eventually, tool
from rig.jaeger import Jaeger

BOLD, DIM, PLAIN = ("\033[1m", "\033[2m", "\033[0m") if sys.stdout.isatty() else ("", "", "")


@dataclass(frozen=True)
class Shell:
    """Shows commands and runs them, in `folder` and against the demo's cluster alone."""

    capstan: Capstan
    folder: Path
    env: dict[str, str]

    def show(self, why: str, line: str, code: int = 0, env: dict[str, str] | None = None) -> None:
        name, *arguments = shlex.split(line)
        program = self.capstan.binary if name == "capstan" else tool(name)
        print(f"\n{DIM}# {why}{PLAIN}\n{BOLD}$ {line}{PLAIN}", flush=True)
        environment = self.capstan.environment({"TERM": "xterm", **self.env, **(env or {})})
        start = time.perf_counter()
        status = subprocess.call([program, *arguments], cwd=self.folder, env=environment, stdin=subprocess.DEVNULL)
        print(f"{DIM}(exit {status}, {(time.perf_counter() - start) * 1000:.0f} ms){PLAIN}", flush=True)
        if status != code:
            sys.exit(f"The demo expected exit status {code}.")


def tour(shell: Shell, trace_id: str) -> None:
    plan, apply = "capstan plan prod --set shop/web", "capstan apply prod --set shop/web --yes"
    shell.show("Render the kustomization, byte for byte as kustomize does.", "capstan build prod")
    shell.show("See what would change. Nothing is written, and exit status 1 means changes.", plan, code=1)
    parent = {"TRACEPARENT": f"00-{trace_id}-{secrets.token_hex(8)}-01"}
    shell.show("Apply, with each object after what it needs. The set remembers its members.", apply, env=parent)
    shell.show("Someone edits the cluster by hand.", "kubectl --namespace shop set image deployment/web web=nginx:1.20")
    shell.show("The plan finds that one field.", plan, code=1)
    shell.show("Apply mends it.", apply)
    shell.show("Now nothing is left to do.", plan)
    chart = "chart --set shop/cache --namespace shop"
    shell.show("A Helm chart is a source too. This one generates a password.", f"capstan apply {chart} --yes")
    shell.show(
        "The password stays, so a new value changes only its own field.",
        f"capstan plan {chart} --value replicas=2",
        code=1,
    )
    shell.show(
        "capstan.yaml has both sets, and that value. With no source, a command takes them all.", "capstan apply --yes"
    )
    shell.show("And reports on them. Nothing runs the Pods here.", "capstan status")


def show_trace(jaeger: Jaeger, trace_id: str) -> None:
    def whole() -> list[str]:
        names = [span["operationName"].split(" /")[0] for span in jaeger.spans(trace_id)]
        return names if "capstan apply" in names else []

    counts = ", ".join(f"{name} ({count})" for name, count in Counter(eventually(whole, "the trace")).items())
    print(f"\nThe first apply's trace has these spans: {counts}\n{BOLD}{jaeger.url}/api/traces/{trace_id}{PLAIN}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--jaeger", action="store_true", help="build and start Jaeger, and print the link to a trace")
    parser.add_argument("--stay", action="store_true", help="keep everything running until Enter is pressed")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with ExitStack() as started:
        folder = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="capstan-demo-")))
        print("Starting etcd and kube-apiserver on loopback. There is no kubelet, so no Pod will run.", flush=True)
        plane = started.enter_context(ControlPlane(folder / "cluster", audit=False))
        jaeger = started.enter_context(Jaeger(folder)) if args.jaeger else None
        example, trace_id = shutil.copytree(ROOT / "deploy/demo", folder / "demo"), secrets.token_hex(16)
        capstan = Capstan(folder, plane.kubeconfig)
        tour(Shell(capstan, Path(example), jaeger.env if jaeger else {}), trace_id)
        if jaeger:
            show_trace(jaeger, trace_id)
        if args.stay or jaeger and sys.stdin.isatty():
            path = f"{capstan.binary.parent}:{tool('kubectl').parent}"
            print(f"\nTo try more, in another shell:\n  cd {example}")
            print(f"  export KUBECONFIG={plane.kubeconfig} PATH={path}:$PATH")
            with suppress(EOFError):
                input("Press Enter to stop and clean up. ")
    print(f"\nStopped and cleaned up. The binary is {capstan.binary}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
