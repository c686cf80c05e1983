"""Stand-ins for Slack, GitHub, GitLab and a webhook, which refuse what those are documented to refuse."""

import base64
import hmac
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rig.loopback import Exchange, LoopbackServer
from rig.process import eventually

KEY = b"a key of twenty-six bytes."
TOKEN = "whsec_" + base64.b64encode(KEY).decode().rstrip("=")
Answer = tuple[int, Any] | tuple[int, Any, dict[str, str]]


@dataclass(frozen=True)
class Delivery:
    """A request, and whether it was taken."""

    path: str
    headers: dict[str, str]
    body: Any
    time: float
    taken: bool


class Destinations(LoopbackServer):
    """Each of `upsets` answers one request, before any is judged."""

    def __init__(self) -> None:
        super().__init__(self._answer)
        self.address = f"127.0.0.1:{self.port}"
        self.requests: list[Delivery] = []
        self.upsets: list[Callable[[], Answer]] = []

    def taken(self, prefix: str, count: int) -> list[Any]:
        """Wait until `count` requests for paths with this prefix were taken, and give the bodies of all that were."""

        def bodies() -> list[Any]:
            return [it.body for it in self.requests if it.taken and it.path.startswith(prefix)]

        eventually(lambda: len(bodies()) >= count, f"{count} requests for {prefix}")
        return bodies()

    def _answer(self, exchange: Exchange) -> None:
        judges = {"/services/": _slack_hook, "/api/chat.": _slack_bot, "/api/v3/": _github, "/api/v4/": _gitlab}
        judge = next((judge for prefix, judge in judges.items() if exchange.path.startswith(prefix)), _webhook)
        body, arrived = json.loads(exchange.body), time.monotonic()
        upset = self.upsets.pop(0) if self.upsets else None
        code, reply, *headers = upset() if upset else judge(exchange, body)
        taken = not upset and code < 300 and reply != {"ok": False, "error": "invalid_auth"}
        names = {name.lower(): value for name, value in exchange.headers.items()}
        self.requests.append(Delivery(exchange.path, names, body, arrived, taken))
        exchange.reply(code, reply.encode() if isinstance(reply, str) else json.dumps(reply).encode(), *headers)


def _is_authorized(exchange: Exchange) -> bool:
    return exchange.headers.get("Authorization") == f"Bearer {TOKEN}"


def _slack_hook(exchange: Exchange, body: Any) -> Answer:
    return (200, "ok") if 0 < len(body.get("text", "")) <= 40_000 else (400, "no_text")


def _slack_bot(exchange: Exchange, body: Any) -> Answer:
    is_right = _is_authorized(exchange) and body.get("channel") and body.get("text")
    return 200, {"ok": True} if is_right else {"ok": False, "error": "invalid_auth"}


def _github(exchange: Exchange, body: Any) -> Answer:
    if not _is_authorized(exchange) or not exchange.headers.get("User-Agent"):
        return 401, {"message": "Bad credentials"}
    if not re.fullmatch(r"/api/v3/repos/[^/]+/[^/]+/statuses/[0-9a-f]{40}", exchange.path):
        return 404, {"message": "Not Found"}
    text = body["description"]
    is_valid = body["state"] in ("error", "failure", "pending", "success") and len(text) <= 140
    return (201, {}) if is_valid and max(text) <= "\uffff" else (422, {"message": "Validation Failed"})


def _gitlab(exchange: Exchange, body: Any) -> Answer:
    if not _is_authorized(exchange):
        return 401, {"message": "401 Unauthorized"}
    if not re.fullmatch(r"/api/v4/projects/[^/]+/statuses/[0-9a-f]{40}", exchange.path):
        return 404, {"error": "404 Not Found"}
    is_valid = body["state"] in ("pending", "running", "success", "failed", "canceled", "skipped")
    return (201, {}) if is_valid and len(body["description"]) <= 255 else (400, {"message": "invalid"})


def _webhook(exchange: Exchange, body: Any) -> Answer:
    identity, sent = exchange.headers["webhook-id"], exchange.headers["webhook-timestamp"]
    signed = base64.b64encode(hmac.digest(KEY, f"{identity}.{sent}.".encode() + exchange.body, "sha256")).decode()
    is_right = exchange.headers["webhook-signature"] == f"v1,{signed}" and abs(time.time() - int(sent)) < 300
    return (200, "") if is_right else (401, "")
