"""Others at work at the same time: the Lease, the lock, cancellation, and changes between plan and write."""

import signal
import threading
from dataclasses import replace

import pytest

from rig import eventually
from rig.objects import config_map, marked, service

BLOCKED = [service("gate", type="LoadBalancer"), marked(config_map("late"), {"capstan.dev/wave": "1"})]


def start_blocked(shop):
    """An apply that holds the Lease, and will write `late` once `unblock` is called."""
    run = shop.start_apply(BLOCKED)
    run.until_printed("no address")
    return run


def unblock(shop):
    shop.plane.api.set_status("Service", "gate", shop.namespace, {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}})


def test_a_second_apply_waits_its_turn_and_plans_again(shop, tmp_path):
    first = start_blocked(shop)
    second = replace(shop, folder=tmp_path / "second").start_apply([BLOCKED[0], config_map("second")])
    second.until_printed("another apply")
    assert shop.names("ConfigMap") == set()
    unblock(shop)
    first.wait(), second.wait()
    assert shop.names("ConfigMap") == {"second"}


def test_an_apply_that_loses_its_lease_stops(shop):
    run = start_blocked(shop)
    shop.patch("Lease", "capstan.shop", {"spec": {"holderIdentity": "another"}})
    inventory = shop.inventory
    assert "Lease was lost" in run.wait(2).stderr
    assert (shop.inventory, shop.lease["spec"]["holderIdentity"]) == (inventory, "another")


def test_the_lease_of_a_killed_apply_runs_out(shop):
    start_blocked(shop).kill()
    unblock(shop)
    assert "another apply" in shop.apply(BLOCKED).stderr
    assert shop.get("ConfigMap", "late")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_apply_frees_the_set_and_the_next_finishes(shop, number):
    run = start_blocked(shop)
    run.signal(number)
    assert "interrupted" in run.wait(2).stderr
    assert shop.lease is None
    unblock(shop)
    assert "1 changed, 1 unchanged" in shop.apply(BLOCKED).stdout


def test_a_caller_that_leaves_a_server_frees_the_set(shop, capstan):
    server = capstan.serve("all")
    run = shop.start_apply(BLOCKED, "--endpoint", server.endpoint)
    run.until_printed("no address")
    run.kill()
    eventually(lambda: shop.lease is None)
    assert shop.get("ConfigMap", "late") is None


def test_the_lock_stops_every_write_of_every_user(shop, capstan, plane):
    plane.grant(user := plane.user(), namespace=shop.namespace)
    tenant = replace(shop, capstan=capstan.using(user.kubeconfig))
    running = start_blocked(shop)
    try:
        capstan("lock", "--reason", "incident 7")
        assert "incident 7" in running.wait(2).stderr
        eventually(lambda: user.kubectl("get", "configmap/capstan-lock", "-n", "kube-public", code=None).code == 0)
        audit = plane.audit()
        for refused in (
            tenant.apply(BLOCKED, code=2),
            shop.run("destroy", "--yes", code=2),
            shop.run("forget", code=2),
        ):
            assert "incident 7" in refused.stderr
        assert audit.writes == []
        shop.plan(BLOCKED, code=1)
        tenant.capstan("unlock", code=2)
    finally:
        capstan("unlock")
    tenant.apply([BLOCKED[0], config_map("a")])


def edit_before_first_write(shop, proxy, edit):
    """The set through a proxy that calls `edit` between the plan and the write of a ConfigMap."""
    once = threading.Lock()

    def intercept(request):
        if request.is_write and "/configmaps/" in request.path and once.acquire(blocking=False):
            edit()

    proxy.intercept = intercept
    return replace(shop, capstan=shop.capstan.using(proxy.kubeconfig))


def test_an_object_that_changed_after_the_plan_is_planned_again(shop, proxy):
    shop.apply([config_map("a")])
    hold = {"metadata": {"annotations": {"capstan.dev/hold": "true"}}}
    racing = edit_before_first_write(shop, proxy, lambda: shop.patch("ConfigMap", "a", hold))
    assert "held" in racing.apply([config_map("a", "2")]).stdout
    assert shop.get("ConfigMap", "a")["data"] == {"key": "1"}


def test_under_a_saved_plan_it_is_refused(shop, proxy, tmp_path):
    shop.apply([config_map("a")])
    shop.plan([config_map("a", "2")], "--save", tmp_path / "plan", code=1)
    edit = {"data": {"key": "by hand"}}
    racing = edit_before_first_write(shop, proxy, lambda: shop.patch("ConfigMap", "a", edit, manager="kubectl-edit"))
    assert "changed" in racing.apply([config_map("a", "2")], "--plan", tmp_path / "plan", code=2).stderr
    assert shop.get("ConfigMap", "a")["data"] == edit["data"]


def test_an_object_that_was_replaced_after_the_plan_is_not_pruned(shop, proxy, api):
    shop.apply([config_map("a"), config_map("old")])

    def swap():
        api.delete("ConfigMap", "old", shop.namespace)
        api.create(config_map("old", "theirs", namespace=shop.namespace))

    edit_before_first_write(shop, proxy, swap).apply([config_map("a")])
    assert shop.get("ConfigMap", "old")["data"] == {"key": "theirs"}
