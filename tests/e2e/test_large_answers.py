"""What the API server sends is limited, however it is framed or compressed."""

import gzip
import json

import pytest

from rig.loopback import LoopbackServer
from rig.objects import config_map
from rig.proxy import Answer

MIB = 1 << 20


def endless(exchange):
    exchange.send_response(200)
    exchange.send_header("Transfer-Encoding", "chunked")
    exchange.end_headers()
    while True:
        exchange.wfile.write(b"%x\r\n%s\r\n" % (MIB, b" " * MIB))


def inflating(exchange):
    exchange.reply(200, gzip.compress(b" " * MIB) * 1536, {"Content-Encoding": "gzip"})


@pytest.mark.parametrize("send", [endless, inflating])
def test_an_answer_past_the_limit_is_refused(offline, plane, send):
    with LoopbackServer(send, plane.serving) as server:
        stderr = offline.using(plane.admin.write_kubeconfig(port=server.port))("status", code=2).stderr
    assert "past the limit of 256 MiB" in stderr


def test_an_endless_event_ends_a_watch(shop, proxy, offline):
    proxy.intercept = lambda request: Answer(endless) if "watch=true" in request.path else None
    source = shop.source([config_map("a")])
    stderr = offline.using(proxy.kubeconfig)("get", source, "--watch", "-n", shop.namespace, code=2).stderr
    assert "an event of a watch is past the limit of 64 MiB" in stderr


def test_a_list_with_too_large_a_page_goes_on_in_small_ones(shop, proxy, offline):
    shop.apply([config_map("a")])
    proxy.intercept = lambda request: Answer(inflating) if "limit=5000" in request.path else None
    listed = offline.using(proxy.kubeconfig)("status", "-n", shop.namespace, "-o", "json").stdout
    assert [found["name"] for found in json.loads(listed)["sets"]] == ["shop"]
