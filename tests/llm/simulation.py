"""A run under a rate limit, on a clock of its own."""

import heapq
import math
import random

from osdg_kit.llm.pace import Pace
from tests.limits import Bucket


def simulate(limiter, *, retry_after, calls=400, units=(1, 1), latency=2.0, seed=0):
    """The share of the permitted rate that a run reaches, and of its requests turned away.

    A bucket's first fill, which any client gets at once, is not counted.
    """
    rng = random.Random(seed)
    pace, flights, start = Pace(), [], rng.uniform(0, 60)
    now, admitted, turned_away, used = start, 0, 0, 0
    waiting = [rng.randint(*units) for _ in range(calls)]
    while admitted < calls:
        ready = max(now, pace.next_start) if waiting and len(flights) < 16 else math.inf
        if flights and flights[0][0] <= ready:
            now, started, size, wait = heapq.heappop(flights)
            if wait:
                pace.turned_away(started, now, math.ceil(wait) if retry_after else None)
                waiting.append(size)
            continue
        now, size = ready + 0.012, waiting.pop(0)
        pace.start(now)
        wait = limiter.wait(now, size)
        if wait:
            turned_away += 1
        else:
            admitted, used = admitted + 1, used + size
        lands = now + (rng.uniform(0.03, 0.1) if wait else latency * rng.uniform(0.5, 1.5))
        heapq.heappush(flights, (lands, now, size, wait))
    permitted = limiter.size / limiter.period * (now - start)
    stock = limiter.size if isinstance(limiter, Bucket) else 0
    return (used - stock) / permitted, turned_away / (calls + turned_away)
