"""What the end-to-end tests, the benchmarks and the demo run on: real programs, on loopback.

`e2e/conftest.py` turns these parts into fixtures.
"""

from rig.api import Api, ApiError
from rig.capstan import Capstan, Server
from rig.control_plane import ControlPlane
from rig.files import ROOT, SHARED, write_tree
from rig.fleet import write_fleet
from rig.grpcurl import Grpcurl
from rig.pki import Authority
from rig.process import Process, Result, eventually, free_port, run
from rig.proxy import Proxy
from rig.slow_link import SlowLink
from rig.tools import tool
from rig.users import User
from rig.webhook import Webhook

__all__ = [
    "ROOT",
    "SHARED",
    "Api",
    "ApiError",
    "Authority",
    "Capstan",
    "ControlPlane",
    "Grpcurl",
    "Process",
    "Proxy",
    "Result",
    "Server",
    "SlowLink",
    "User",
    "Webhook",
    "eventually",
    "free_port",
    "run",
    "tool",
    "write_fleet",
    "write_tree",
]
