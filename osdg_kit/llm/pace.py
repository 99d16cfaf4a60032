"""Find a provider's rate limit from the requests that it turns away, and stay just under it.

Whatever a limit counts, and however it refills, the requests admitted between two moments at which
it reopened show what it allows. Requests are spaced a little under that rate, which then creeps up
until the limit closes again. The constants were tuned on tests/llm/simulation.py.
"""

from collections import deque
from dataclasses import dataclass

FIRST_WAIT = 0.25
MAX_WAIT = 30.0
_BACKOFF = 1.2
_MARGIN = 0.96  # of the rate that was admitted
_CREEP = 0.05  # the rate's growth over one allowance of requests
_MIN_ALLOWANCE = 10
_STEADY_ALLOWANCES = 4  # after so many with no refusal, the growth speeds up
_CAUTION = 2
_FIRST_BOOST = 4
_MIN_PROOF = 20  # requests
_MIN_SAMPLE = 5  # requests: one that slips through a closed limit must not halve the rate
_ROUNDING = 0.8  # seconds
_ROUNDING_PART = 0.15


@dataclass
class _Closure:
    """A stretch of time in which the provider turned every request away."""

    began: float
    until: float  # when to try again
    admitted: int  # since the run began
    rate_before: float | None = None
    backoff: float = FIRST_WAIT
    last_refusal: float = 0.0
    round_trip: float = 0.0
    probe: float | None = None  # when the first request after it started


class Pace:
    """When the next request to one model may start. The caller supplies the clock.

    `rate`, in requests a second, is None until a limit is met.
    """

    def __init__(self) -> None:
        self.rate: float | None = None
        self.next_start = 0.0
        self._admitted = 0
        self._closures: deque[_Closure] = deque(maxlen=100)
        self._longest = 0.0
        self._proven = self._proven_over = 0.0  # a rate that was admitted, and for how long
        self._told = False

    def start(self, now: float) -> None:
        """Note a request. It counts as admitted unless it is turned away."""
        self._admitted += 1
        if not self._closures:
            self._closures.append(_Closure(now, now, 0))
        if self.rate is None:
            return
        closure = self._closures[-1]
        if now - self.next_start < 1 / self.rate:  # a rate that holds nothing back is not tested
            self.rate *= 1 + self._creep(self.rate, self._admitted - closure.admitted)
        self.next_start = max(self.next_start, now - 0.5 / self.rate) + 1 / self.rate
        if closure.probe is None:
            # The others wait long enough to hear whether this one is turned away.
            closure.probe = now
            self.next_start = max(self.next_start, now + 2 * closure.round_trip)

    def turned_away(self, started: float, now: float, retry_after: float | None) -> None:
        """Note that the request which began at `started` met the limit."""
        self._admitted -= 1
        closure = self._closures[-1]
        if started > closure.last_refusal:  # otherwise it was in flight as the limit closed
            if started == closure.probe:
                closure.backoff = min(MAX_WAIT, closure.backoff * _BACKOFF)
            else:
                backoff = min(MAX_WAIT, 0.5 / self.rate) if self.rate else FIRST_WAIT
                self._closures.append(closure := _Closure(started, now, 0, self.rate, backoff))
            closure.last_refusal, closure.round_trip, closure.probe = now, now - started, None
            closure.until = now + (retry_after or closure.backoff)
        closure.until = self.next_start = max(closure.until, now + (retry_after or 0))
        closure.admitted, self._told = self._admitted, bool(retry_after)
        # Refusals can come back out of order, and then one closure looks like several.
        while len(self._closures) > 2 and self._closures[-2].admitted >= closure.admitted:
            same = self._closures[-2]
            closure.began, closure.rate_before = same.began, same.rate_before
            closure.backoff = max(closure.backoff, same.backoff)
            del self._closures[-2]
        if closure.until - closure.began > self._longest:
            self._longest = closure.until - closure.began
            if self._proven_over < 2 * self._longest:
                self._proven = 0.0
        # Retry-After is rounded up to whole seconds.
        surely_closed = max(0, started + max(0, (retry_after or 0) - 1) - closure.began)
        rate = max(self._measured(), self._corrected(surely_closed))
        # Refusals that go on at half of a proven rate have another cause than the pace.
        self.rate = max(_MARGIN * rate, self._proven / 2)

    def _measured(self) -> float:
        """The rate admitted over a span that is long beside any closure."""
        *earlier, last = self._closures
        spans = (c for c in reversed(earlier) if last.until - c.until >= 2 * self._longest)
        since = next(spans, earlier[0])
        span = last.until - since.until
        if self._told and since is earlier[0]:
            # Retry-After is rounded up, and the first burst did not all come at its start.
            span -= min(_ROUNDING, span * _ROUNDING_PART)
        rate = max(1, last.admitted - since.admitted) / span
        # A run begins with an allowance that it does not get again.
        if (
            since is not earlier[0]
            and rate > self._proven
            and last.admitted - since.admitted >= _MIN_PROOF
        ):
            self._proven, self._proven_over = rate, span
        return rate

    def _corrected(self, closed: float) -> float:
        """The rate that met the limit, slowed by the time for which the limit was then closed."""
        previous, last = self._closures[-2], self._closures[-1]
        if last.rate_before is None:
            return 0.0
        admitted = max(_MIN_SAMPLE, last.admitted - previous.admitted)
        return admitted / (admitted / last.rate_before + max(1 / last.rate_before, closed))

    def _creep(self, rate: float, streak: int) -> float:
        allowance = max(_MIN_ALLOWANCE, rate * self._longest)
        growth = _CREEP / allowance * max(1, streak / allowance / _STEADY_ALLOWANCES)
        if len(self._closures) == 2:  # one closure may be a fluke
            growth *= _FIRST_BOOST
        # A wait that is rounded up to a second costs more, the more requests fit in one.
        return growth / (1 + _CAUTION * rate) if self._told else growth
