"""Rate limits of the kinds that providers keep. Most admit `size` units in `period` seconds.

`wait(now, units)` takes the units and returns 0, or else returns the seconds until they would fit.
"""

import math
import random
from collections import deque


class Bucket:
    """Refills continuously, as Anthropic's and OpenAI's limits do."""

    def __init__(self, size, period):
        self.size, self.period, self.rate = size, period, size / period
        self.level, self.time = size, -math.inf

    def wait(self, now, units=1):
        self.level, self.time = min(self.size, self.level + (now - self.time) * self.rate), now
        if self.level < units:
            return (units - self.level) / self.rate
        self.level -= units
        return 0


class FixedWindow:
    """Starts afresh on the clock, as Gemini's quotas do."""

    def __init__(self, size, period):
        self.size, self.period = size, period
        self.window, self.used = None, 0

    def wait(self, now, units=1):
        if now // self.period != self.window:
            self.window, self.used = now // self.period, 0
        if self.used + units > self.size:
            return self.period - now % self.period
        self.used += units
        return 0


class SlidingWindow:
    """Counts the last `period` seconds, as many gateways do."""

    def __init__(self, size, period):
        self.size, self.period = size, period
        self.admitted = deque()

    def wait(self, now, units=1):
        while self.admitted and self.admitted[0][0] <= now - self.period:
            self.admitted.popleft()
        excess = sum(used for _, used in self.admitted) + units - self.size
        if excess <= 0:
            self.admitted.append((now, units))
            return 0
        for time, used in self.admitted:
            if (excess := excess - used) <= 0:
                return time + self.period - now
        return math.inf


KINDS = (Bucket, FixedWindow, SlidingWindow)


class Outage:
    """Turns a share of the requests away by chance, however slowly they come, between two moments.

    They are counted from the first request. The other requests go to the limit `behind`, if any.
    """

    def __init__(self, share=1.0, begins=0.0, ends=math.inf, *, behind=None, seed=0):
        self.share, self.begins, self.ends, self.behind = share, begins, ends, behind
        self.rng, self.first = random.Random(seed), None

    def wait(self, now, units=1):
        self.first = now if self.first is None else self.first
        if self.begins <= now - self.first < self.ends and self.rng.random() < self.share:
            return 1
        return self.behind.wait(now, units) if self.behind else 0


class InFlight:
    """Admits `size` requests at a time, each of which takes `latency` seconds on average.

    Whoever serves a request calls `done` when it ends.
    """

    def __init__(self, size, latency):
        self.size, self.period = size, latency
        self.serving = 0

    def wait(self, now, units=1):
        if self.serving == self.size:
            return 1
        self.serving += 1
        return 0

    def done(self):
        self.serving -= 1


class CountsRefusals(SlidingWindow):
    """A window in which a refused request uses up as much of the limit as an admitted one."""

    def wait(self, now, units=1):
        wait = super().wait(now, units)
        if wait:
            self.admitted.append((now, units))
        return wait


class Dip:
    """The limit `usual`, which gives way to `low` between two moments.

    They are counted from the first request.
    """

    def __init__(self, usual, low, begins, ends):
        self.usual, self.low, self.begins, self.ends = usual, low, begins, ends
        self.first = None

    def wait(self, now, units=1):
        if self.first is None:
            self.first = now
        if self.begins <= now - self.first < self.ends:
            return self.low.wait(now, units)
        return self.usual.wait(now, units)
