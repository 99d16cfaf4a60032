"""One event loop for all calls, and a progress bar for whoever waits on it.

A notebook already runs a loop in its main thread, so calls run on a loop in another. Both in a
terminal and in a notebook an interrupt then reaches the waiting thread, which stops the session.
"""

import asyncio
import functools
import os
import sys
import threading
from typing import Any

from osdg_kit.llm.costs import dollars

_starting = threading.Lock()


def loop() -> asyncio.AbstractEventLoop:
    """The loop, started at first use. litellm's cached clients belong to it, so it never ends."""
    with _starting:
        return _loop_of(os.getpid())


@functools.cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    # By process, because a forked child inherits the loop without its thread.
    made = asyncio.new_event_loop()
    threading.Thread(target=made.run_forever, name="osdg-calls", daemon=True).start()
    return made


class Progress:
    """A bar of calls, failures and money. It appears with the first call."""

    def __init__(self, total: int | None) -> None:
        self._total = total
        self._bar: Any = None

    def show(self, calls: int, failures: int, cost: float | None) -> None:
        """Redraw, if it is time to."""
        if self._bar is None:
            from tqdm.auto import tqdm

            watched = "ipykernel" in sys.modules or sys.stderr.isatty()
            self._bar = tqdm(
                total=self._total, unit="call", mininterval=0.1 if watched else 10, miniters=0
            )
        if self._bar.total is not None:
            self._bar.total = max(self._bar.total, calls)  # follow-ups come on top
        self._bar.set_postfix_str(f"{failures:,} failed, {dollars(cost)}", refresh=False)
        self._bar.update(calls - self._bar.n)

    def close(self) -> None:
        """Leave the last state on show."""
        if self._bar is not None:
            self._bar.close()
