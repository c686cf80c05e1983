"""Runs a command with KUBECONFIG naming a control plane of its own: with_control_plane.py COMMAND [ARG...]"""

import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rig import ControlPlane, tool


def main(command: list[str]) -> int:
    # So that a run that is told to end still stops what it started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryDirectory() as folder, ControlPlane(Path(folder), audit=False) as plane:
        path = os.pathsep.join([str(Path(tool("kubectl")).parent), os.environ["PATH"]])
        own = {"KUBECONFIG": str(plane.kubeconfig), "KUBECACHEDIR": f"{folder}/kubectl", "PATH": path}
        return subprocess.run(command, env=os.environ | own, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
