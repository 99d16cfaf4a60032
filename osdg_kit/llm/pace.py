"""When to send the next request to a provider that refuses some.

Requests start a *gap* apart. A refusal widens the gap and every reply narrows it, so it stays near
whatever the provider allows. If refusals follow each other with no reply between them, then the
provider is closed for now. The gap stays as it is, and we *pause* for longer after each refusal.
The first reply ends the pause, so the earlier speed comes back at once.
"""

import math

FIRST_GAP = 0.1  # seconds
WIDEN = 1.75  # the gap, at a refusal
NARROW = 0.84  # the gap, at a reply
LENGTHEN = 2.4  # the pause, at each further refusal
MAX_PAUSE = 14.0  # seconds
TIME_TO_REFUSE = 0.4  # seconds within which a refusal usually comes back


class Pace:
    """When the next request to one model may start. The caller supplies the clock."""

    def __init__(self) -> None:
        self.last_refusal = -math.inf
        self._gap = 0.0
        self._pause = 0.0
        self._last_start = 0.0
        self._wait = 0.0  # from the last start to the next
        self._held_until = 0.0

    @property
    def next_start(self) -> float:
        return max(self._last_start + self._wait, self._held_until)

    def start(self, now: float) -> None:
        self._last_start = now
        # After a pause, one request finds out for the rest whether the provider has reopened.
        self._wait = max(self._gap, min(self._pause, TIME_TO_REFUSE))

    def answered(self, still_in_flight: int) -> None:
        self._gap *= NARROW
        self._wait = self._gap
        if self._pause and self.last_refusal > self._last_start and still_in_flight <= 1:
            # The limit may be one or two requests at a time, and this reply has freed a place.
            self._wait = 0.0
        self._pause = 0.0

    def turned_away(self, started: float, now: float, retry_after: float | None) -> None:
        if retry_after and retry_after > 1:  # One second is the least that the header can say.
            self.hold_until(now + retry_after)
        if started < self.last_refusal:
            return  # It set out before we last slowed down, so its refusal is no news.
        self.last_refusal = now
        if self._pause:
            longer = max(self._pause * LENGTHEN, TIME_TO_REFUSE)
            self._pause = min(longer, MAX_PAUSE)
        else:
            self._gap = min(max(self._gap * WIDEN, FIRST_GAP), MAX_PAUSE)
            self._pause = self._gap
        self._wait = self._pause

    def hold_until(self, moment: float) -> None:
        """Start nothing before a moment that the provider has named."""
        self._held_until = max(self._held_until, moment)
