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
MAX_CONSECUTIVE_FAILURES = 8
TRIES = {"busy": 6, "broken": 4, "dead": 4, "timeout": 3}
# Fewer failing questions than this, with no others to ask, are left after about two minutes.
_MIN_OUTAGE = 3
_MAX_TRIES_ALONE = 10
_MAX_SPACING = 0.012
_MINUTE = 60.0


@dataclass
class Tries:
    """How often one call has failed, and since when."""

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
    consecutive_failures: list[Gap] = field(default_factory=list)
    earlier_failures: int = 0
    _began: float = field(default_factory=time.monotonic)
    _recent_replies: deque[float] = field(default_factory=deque)
    _last_start: float = 0.0
    _quickest: float | None = None
    _last_served: float | None = None
    # Since the last reply: when the first request failed, and how many questions have.
    _failing_since: float | None = None
    _failing_questions: int = 0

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
        self._failing_since = None
        self._failing_questions = 0
        if whole:
            self.consecutive_failures.clear()

    def _limited_rate(self, now: float) -> float | None:
        """Count a reply. Returns the last minute's replies a second, if it had a refusal too."""
        self._recent_replies.append(now)
        while self._recent_replies[0] < now - _MINUTE:
            self._recent_replies.popleft()
        if self.pace.last_refusal < now - _MINUTE:
            return None
        return len(self._recent_replies) / min(now - self._began, _MINUTE)

    def wait_after(
        self, failure: Failure, tries: Tries, provider: Provider, *, model_works: bool
    ) -> float | None:
        """Seconds until another try after a temporary failure, or None to skip the question.

        `model_works` says whether the model has ever given a whole reply in this folder. If the
        failures no longer look temporary, this raises a `ProviderError`.
        """
        now = time.monotonic()
        asked_wait = failure.retry_after or 0.0
        if self._failing_since is None:
            self._failing_since = now
        is_hopeless = now - self._failing_since > MAX_SILENCE or asked_wait > MAX_SILENCE
        if failure.kind == "limit" and not is_hopeless:
            return asked_wait  # The pace does any other waiting.
        tries.count += 1
        if tries.count == 1:
            tries.since = now
            self._failing_questions += 1
        if tries.count >= self._tries_allowed(failure):
            if self._is_the_questions_fault(failure, tries, model_works):
                return None
            if failure.kind == "dead" or not model_works:
                is_hopeless = True
        if is_hopeless:
            raise ProviderError(provider.explain(failure))
        self.pace.hold_until(now + asked_wait)
        doubled = FIRST_WAIT * 2 ** min(tries.count - 1, 20)
        return min(MAX_WAIT, doubled) * random.uniform(1, 1.25)

    def _tries_allowed(self, failure: Failure) -> int:
        if failure.kind == "dead" and self._last_served is None:
            return 2  # An address that has never answered is more likely wrong than down.
        return TRIES.get(failure.kind, 1)

    def _is_the_questions_fault(self, failure: Failure, tries: Tries, model_works: bool) -> bool:
        """Whether a question that keeps failing is to blame, and not an outage."""
        if failure.kind == "broken":
            return True
        if failure.kind not in ("busy", "timeout"):
            return False
        if self._last_served is not None and self._last_served > tries.since:
            return True  # Other questions have been served meanwhile.
        few_are_left = self._failing_questions < _MIN_OUTAGE
        return model_works and few_are_left and tries.count >= _MAX_TRIES_ALONE

    def all_fails(self, *, model_works: bool) -> bool:
        """Whether the consecutive failures are too many, or too various, to be the questions'."""
        failures = self.consecutive_failures
        if model_works:
            latest = failures[-MAX_CONSECUTIVE_FAILURES:]
            return len(latest) == MAX_CONSECUTIVE_FAILURES and unrelated(latest)
        too_many = self.earlier_failures + len(failures) >= MAX_CONSECUTIVE_FAILURES
        return too_many or unrelated(failures)
