"""What the calls to one model share, and what each failure means for them: stop, skip or wait."""

import asyncio
import math
import random
import time
from collections import deque
from dataclasses import dataclass, field

from osdg_kit.llm.failures import Failure, ProviderError
from osdg_kit.llm.gaps import Gap, unrelated
from osdg_kit.llm.pace import Pace
from osdg_kit.llm.provider import Provider

FIRST_WAIT = 0.5
MAX_WAIT = 30.0
# Seconds of nothing but failures, or of a wait that the provider asks for, that end a run.
MAX_SILENCE = 300
# Under nine, which is three attempts at each stage of one hazard episode.
MAX_BAD_IN_A_ROW = 8
TRIES = {"busy": 6, "broken": 4, "dead": 4, "timeout": 3}
# Fewer failing questions than this, with no others to ask, are left after about two minutes.
_MIN_OUTAGE = 3
_MAX_TRIES_ALONE = 10
_MAX_SPACING = 0.012
_MINUTE = 60.0


@dataclass
class Tries:
    """One call's run of passing failures."""

    count: int = 0
    since: float = 0.0


@dataclass
class Scheduler:
    """The calls to one model at one address."""

    concurrency: int
    slots: asyncio.Semaphore = field(init=False)
    pace: Pace = field(default_factory=Pace)
    start_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    in_flight: int = 0
    # The consecutive failures since the last whole reply, and how many earlier sessions had.
    bad_in_a_row: list[Gap] = field(default_factory=list)
    bad_before: int = 0
    _began: float = field(default_factory=time.monotonic)
    _recent_replies: deque[float] = field(default_factory=deque)
    _last_start: float = 0.0
    _quickest: float | None = None
    _last_served: float | None = None
    # Since the last reply: when the first request failed, and how many questions have.
    _failing_since: float | None = None
    _failing: int = 0

    def __post_init__(self) -> None:
        self.slots = asyncio.Semaphore(self.concurrency)

    @property
    def next_start(self) -> float:
        """When the next request may start.

        litellm works for milliseconds on each. Requests that start in a bunch come back in one,
        and wait for each other at both ends, so they are spread over the time that a reply takes.
        """
        spacing = min(_MAX_SPACING, (self._quickest or 0) / self.concurrency)
        return max(self.pace.next_start, self._last_start + spacing)

    def start(self) -> float:
        """Note a request, and return the time."""
        self._last_start = time.monotonic()
        self.pace.start(self._last_start)
        return self._last_start

    def served(self, started: float, *, whole: bool) -> None:
        """Note that the request which began at `started` brought a reply."""
        now = time.monotonic()
        self.pace.answered(self.in_flight)
        self.pace.rate = self._limited_rate(now)
        self._quickest = min(now - started, self._quickest or math.inf)
        self._last_served = max(started, self._last_served or 0)
        self._failing_since, self._failing = None, 0
        if whole:
            self.bad_in_a_row.clear()

    def _limited_rate(self, now: float) -> float | None:
        """Count a reply. Returns the last minute's replies a second, if it had a refusal too."""
        self._recent_replies.append(now)
        while self._recent_replies[0] < now - _MINUTE:
            self._recent_replies.popleft()
        if self.pace.last_refusal < now - _MINUTE:
            return None
        return len(self._recent_replies) / min(now - self._began, _MINUTE)

    def wait_after(
        self, failure: Failure, tries: Tries, provider: Provider, *, proven: bool
    ) -> float | None:
        """Seconds until another try after a passing failure, or None to skip the question.

        Raises a `ProviderError` when it is the provider that is to blame, and not the moment.
        """
        now, kind = time.monotonic(), failure.kind
        self._failing_since = self._failing_since or now
        hopeless = max(now - self._failing_since, failure.retry_after or 0) > MAX_SILENCE
        if kind == "limit" and not hopeless:
            return failure.retry_after or 0.0  # the pace does any other waiting
        tries.count, tries.since = tries.count + 1, tries.since or now
        self._failing += tries.count == 1
        # An address that has never answered is more likely wrong than down for a moment.
        allowed = 2 if kind == "dead" and self._last_served is None else TRIES.get(kind, 1)
        if tries.count >= allowed:
            others_served = (self._last_served or 0) > tries.since
            alone = proven and self._failing < _MIN_OUTAGE and tries.count >= _MAX_TRIES_ALONE
            if kind == "broken" or ((others_served or alone) and kind in ("busy", "timeout")):
                return None
            hopeless = hopeless or kind == "dead" or not proven
        if hopeless:
            raise ProviderError(provider.explain(failure))
        self.pace.hold_until(now + (failure.retry_after or 0))
        doubled = FIRST_WAIT * 2 ** min(tries.count - 1, 20)
        return min(MAX_WAIT, doubled) * random.uniform(1, 1.25)

    def all_fails(self, *, proven: bool) -> bool:
        """Whether the bad outcomes in a row are too many, or too various, to be the questions'."""
        bad = self.bad_in_a_row
        if proven:
            return len(bad) >= MAX_BAD_IN_A_ROW and unrelated(bad[-MAX_BAD_IN_A_ROW:])
        return self.bad_before + len(bad) >= MAX_BAD_IN_A_ROW or unrelated(bad)
