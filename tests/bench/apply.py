"""Apply on a fleet of 100 applications, beside kubectl, Flux's ssa library and the API server's floor."""

import os
from collections.abc import Sequence
from pathlib import Path

from bench.parts.fleet import Fleet
from bench.parts.measure import Bench, Command, Timing, table
from rig import ControlPlane, SlowLink, run, tool
from rig.process import Argument

APPS = 100
FLUX_CONCURRENCIES = (16, 64, 256)
FROM_SOURCE, RENDERED = "capstan apply, from source", "capstan apply, rendered"
KUBECTL = "kubectl apply --server-side -k"
FLOOR = "floor: the writes alone, by client-go"


def main(bench: Bench) -> None:
    fluxssa = bench.folder / "fluxssa"
    run(tool("go"), "build", "-o", fluxssa, ".", cwd=Path(__file__).with_name("fluxssa"), env=os.environ, timeout=1800)
    for distance in ("on loopback", "20 ms away"):
        (folder := bench.folder / distance.replace(" ", "-")).mkdir()
        with ControlPlane(folder, audit=False) as plane, SlowLink(plane.admin) as link:
            kubeconfig = plane.kubeconfig if distance == "on loopback" else link.kubeconfig
            measure(bench, plane, kubeconfig, fluxssa, distance)


def measure(bench: Bench, plane: ControlPlane, kubeconfig: Path, fluxssa: Path, distance: str) -> None:
    capstan, env = bench.capstan.binary, bench.capstan.using(kubeconfig).environment()
    source, rendered, kubectl, flux = (
        Fleet(bench.capstan, plane, plane.folder / f"fleet-{number}", APPS, bench.seeds) for number in range(4)
    )
    tools: dict[str, tuple[Fleet, Sequence[Argument]]] = {
        FROM_SOURCE: (source, [capstan, "apply", source.folder, "--set", source.set]),
        KUBECTL: (kubectl, [tool("kubectl"), "apply", "--server-side", "-k", kubectl.folder]),
        RENDERED: (rendered, [capstan, "apply", rendered.rendered, "--set", rendered.set]),
    }
    widths: dict[str, tuple[Fleet, Sequence[Argument]]] = {
        f"Flux's ssa, rendered, {width} at once": (flux, [fluxssa, f"-concurrency={width}", flux.rendered])
        for width in FLUX_CONCURRENCIES
    }
    # This comes first, while the cluster is small. The untimed run makes the objects.
    again = bench.compare({name: Command(arguments, env) for name, (_, arguments) in (tools | widths).items()})
    best = min(widths, key=lambda name: again[name].seconds)
    tools |= {best: widths[best], FLOOR: (flux, [fluxssa, "-floor", "-concurrency=64", flux.rendered])}
    first = bench.compare({name: Command(words, env, prepare=fleet.renew) for name, (fleet, words) in tools.items()})

    def cells(timings: dict[str, Timing], name: str) -> list[str]:
        ours = timings[FROM_SOURCE if name in (FROM_SOURCE, KUBECTL) else RENDERED]
        return [timings[name].time, f"{timings[name].seconds / ours.seconds:.1f}"] if name in timings else ["", ""]

    rows = [[name, *cells(first, name), *cells(again, name), first[name].memory] for name in tools]
    header = ["", "First", "Times Capstan's", "Unchanged", "Times Capstan's", "Memory"]
    table(f"Apply, {APPS} applications, {distance}", header, rows)
