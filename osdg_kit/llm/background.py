"""One event loop for all calls, and a progress bar for whoever waits on it.

A notebook already runs a loop in its main thread, so calls run on a loop in another. Both in a
terminal and in a notebook an interrupt then reaches the waiting thread, which stops the session.
"""

import asyncio
import concurrent.futures
import functools
import os
import sys
import threading
from typing import Any, Protocol, TypeVar

from tqdm.auto import tqdm

from osdg_kit._core.errors import interruption
from osdg_kit._core.text import plural
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.ledger import Ledger

T = TypeVar("T")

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


class Watched(Protocol):
    """What the bar shows of a session, and what an interrupt does to it."""

    ledger: Ledger
    failures: int
    expected: int | None
    stopped: str | None
    sending: set[asyncio.Task[Any]]

    @property
    def calls(self) -> int: ...
    @property
    def rate(self) -> float | None: ...
    def stop(self, reason: str) -> None: ...


def watch(session: Watched, game: concurrent.futures.Future[T]) -> T:
    """Wait under a bar. One interrupt stops new calls; a second drops those in flight."""
    bar, told, interrupts = None, False, 0
    while interrupts < 2 and not game.done():
        try:
            # Short waits, since Windows delivers no interrupt during one.
            concurrent.futures.wait([game], timeout=0.1)
            if session.calls or session.sending or session.rate:
                bar = _redraw(bar, session)
            if session.stopped and session.sending and not told:
                told, waiting = True, plural(len(session.sending), "call")
                again = " again" if interrupts else " twice"
                say(f"\nKeeping {waiting} in flight. Interrupt{again} to drop them.")
        except KeyboardInterrupt:
            interrupts += 1
            session.stop("Interrupted.")
    if not game.done():
        loop().call_soon_threadsafe(lambda: [call.cancel() for call in session.sending])
        concurrent.futures.wait([game], timeout=5)
        game.cancel()
    if bar is not None:
        bar.close()
    if interrupts:
        raise interruption(
            f"Interrupted, with {plural(session.ledger.calls, 'reply', 'replies')} kept. "
            "Run this again to go on from here."
        )
    return game.result()


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _redraw(bar: Any, session: Watched) -> Any:
    if bar is None:
        watched = "ipykernel" in sys.modules or sys.stderr.isatty()
        layout = "{l_bar}{bar}| {n_fmt}/{total_fmt} calls [{elapsed}{postfix}]"
        interval = 0.1 if watched else 10
        bar = tqdm(total=session.expected, mininterval=interval, miniters=0, bar_format=layout)
    calls, limited = session.calls, session.rate
    facts = [f"{session.failures:,} failed", dollars(session.ledger.cost)]
    if limited:
        facts.append(f"slowed to the provider's limit, {60 * limited:,.0f} a minute")
    if session.expected is not None:
        bar.total = max(session.expected, calls)  # follow-ups come on top
        if calls < bar.total and (rate := limited or calls / (bar.format_dict["elapsed"] or 1)):
            facts.append(f"{tqdm.format_interval((bar.total - calls) / rate)} left")
    # A log file gets a line only now and then, but this news at once.
    bar.set_postfix_str(
        ", ".join(facts), refresh=bool(limited) and "slowed" not in str(bar.postfix)
    )
    bar.update(calls - bar.n)
    return bar
