"""A run that a provider turns away, on a clock of its own.

It works as a session does. Each of sixteen slots holds one request until that is answered. The pace
hears of a refusal or a reply only when it arrives, and never learns that a request was admitted.
"""

import copy
import heapq
import math
import random
import statistics
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

from osdg_kit.llm.pace import Pace
from tests.limits import Dip, InFlight, Outage

SLOTS = 16
LATENCY = 2.0  # of a reply, on average
REFUSAL_LATENCY = (0.03, 0.3)
SPACING = 0.012  # the scheduler's least time between two starts


@dataclass
class Run:
    """What a provider admitted, as (moment, units), with time counted from the first request."""

    admitted: list = field(default_factory=list)
    refused: int = 0

    def rate(self, begins, ends):
        """The units a second that were admitted between two moments."""
        units = sum(size for moment, size in self.admitted if begins <= moment < ends)
        return units / (ends - begins)

    @property
    def share_refused(self):
        return self.refused / (self.refused + len(self.admitted))

    @property
    def longest_silence(self):
        moments = [moment for moment, _ in self.admitted]
        return max(later - earlier for earlier, later in pairwise(moments))


def run(limiter, seconds, *, retry_after, seed, units=(1, 1), latency=LATENCY):
    """Send requests for `seconds`. Each is of a size between the two `units`."""
    rng = random.Random(seed)
    pace, result = Pace(), Run()
    began = rng.uniform(0, 60)  # A window on the clock may be at any point.
    now, last_start, in_flight = began, -math.inf, 0
    queue = deque(rng.randint(*units) for _ in range(SLOTS))
    events = []  # (moment, what happens, when the request started, its size, the wait asked for)

    while now < began + seconds:
        next_start = math.inf
        if queue:
            next_start = max(now, pace.next_start, last_start + SPACING)

        if events and events[0][0] <= next_start:
            now, event, started, size, asked = heapq.heappop(events)
            if event == "reply":
                in_flight -= 1
                if isinstance(limiter, InFlight):
                    limiter.done()
                pace.answered(in_flight)
                queue.append(rng.randint(*units))
            elif event == "refusal":
                in_flight -= 1
                pace.turned_away(started, now, asked or None)
                heapq.heappush(events, (now + asked, "ready again", started, size, 0))
            else:
                queue.append(size)
            continue

        now = last_start = next_start
        size = queue.popleft()
        pace.start(now)
        in_flight += 1
        wait = limiter.wait(now, size)
        if wait:
            result.refused += 1
            asked = math.ceil(wait) if retry_after else 0
            arrives = now + rng.uniform(*REFUSAL_LATENCY)
            heapq.heappush(events, (arrives, "refusal", now, size, asked))
        else:
            result.admitted.append((now - began, size))
            arrives = now + latency * rng.uniform(0.5, 1.5)
            heapq.heappush(events, (arrives, "reply", now, size, 0))
    return result


def steady(limiter, *, units=(1, 1), **how):
    """The share of a limit that about 400 calls use, and the share of requests that are refused.

    The first period is left out, since any client gets a whole period's worth at once.
    """
    calls_a_period = limiter.size / statistics.mean(units)
    periods = 1 + max(5, round(400 / calls_a_period))
    seconds = periods * limiter.period
    result = run(limiter, seconds, units=units, **how)
    permitted = limiter.size / limiter.period
    return result.rate(limiter.period, seconds) / permitted, result.share_refused


def through_a_dip(kind, **how):
    """A limit of 200 a minute falls to 20 for five minutes, and returns.

    Returns the share of it used in all, the share of requests refused, and the share of it used
    from two minutes after its return.
    """
    limiter = Dip(kind(200, 60), kind(20, 60), begins=120, ends=420)
    result = run(limiter, 840, **how)
    permitted = (8 * 200 + 5 * 20) / (13 * 60)
    used = result.rate(60, 840) / permitted
    used_afterwards = result.rate(540, 840) / (200 / 60)
    return used, result.share_refused, used_afterwards


def speed_after(length, *, behind=None, **how):
    """A run's share of its undisturbed speed, in the 20 s that begin 20 s after an outage."""
    begins = 30
    due = begins + length + 20
    disturbed = Outage(1, begins, begins + length, behind=copy.deepcopy(behind))
    undisturbed = Outage(0, behind=behind)
    speed = run(disturbed, due + 20, **how).rate(due, due + 20)
    return speed / run(undisturbed, 80, **how).rate(20, 80)


def speed_under_chance(share, *, seed, **how):
    """A run's share of its undisturbed speed, when `share` of requests are refused at random."""
    speed = run(Outage(share, seed=seed), 200, seed=seed, **how).rate(0, 200)
    return speed / run(Outage(0), 200, seed=seed, **how).rate(0, 200)
