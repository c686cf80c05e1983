"""Commands that meet seeded faults, and are killed half way."""

import random
import threading
from contextlib import suppress
from dataclasses import replace

from rig.api import ApiError
from rig.process import Argument
from rig.proxy import Drop, Proxy, Refuse, Request
from rig.sets import Set

FAULTS: list[Refuse | Drop] = [Refuse(429, retry_after=0), Refuse(500), Drop(), Drop(forwarded=True)]


class Saboteur:
    """Runs commands through a proxy that injects faults."""

    def __init__(self, shop: Set, proxy: Proxy, rng: random.Random, rate: float = 0.15) -> None:
        self.rate = rate
        self.shop, self.proxy, self.rng = replace(shop, capstan=shop.capstan.using(proxy.kubeconfig)), proxy, rng

    def run(self, *arguments: Argument, kill_at: int | None = None, code: int | None = 0) -> None:
        """Run to the exit status `code`, or until the write numbered `kill_at` has been sent."""
        rng, turn, started = random.Random(self.rng.random()), threading.Lock(), threading.Event()
        writes: list[Request] = []

        def intercept(request: Request) -> Refuse | Drop | None:
            started.wait()
            with turn:
                writes.extend([request] if request.is_write else [])
                if request.is_write and len(writes) == kill_at:
                    process.kill()
                    return Drop(forwarded=rng.random() < 0.5)
                return rng.choice(FAULTS) if rng.random() < self.rate else None

        self.proxy.intercept = intercept
        process = self.shop.start(*arguments)
        started.set()
        if process.wait(None).code != -9:
            process.wait(code)
            return
        # The Lease, if there is one, is shortened so that the next run does not take 14 s to wait it out.
        with suppress(ApiError):
            self.shop.patch("Lease", "capstan.shop", {"spec": {"leaseDurationSeconds": 1}})
