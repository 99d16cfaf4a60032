"""Wait for a session's game to end: show its progress, and listen for an interrupt."""

import concurrent.futures
import sys
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from tqdm import tqdm

from osdg_kit._core.errors import interruption
from osdg_kit._core.text import plural, say
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.session import Session

T = TypeVar("T")


def watch(session: Session, playing: Coroutine[Any, Any, T], *, total: int = 0) -> T:
    """Play a game to its end, under a bar out of `total` calls.

    One interrupt stops new calls, and a second drops those in flight.
    """
    session.expected = total  # before the game starts, since it may know better
    game = session.submit(playing)
    bar = None
    has_said_why_it_waits = False
    interrupts = 0
    while interrupts < 2 and not game.done():
        try:
            # Short waits, since Windows delivers no interrupt during one.
            concurrent.futures.wait([game], timeout=0.1)
            if session.providers:
                bar = _redrawn(bar, session)
            if session.stopped and session.sending and not has_said_why_it_waits:
                has_said_why_it_waits = True
                calls = plural(len(session.sending), "call")
                say(f"\nKeeping {calls} in flight. A second interrupt drops them.")
        except KeyboardInterrupt:
            interrupts += 1
            session.stop("Interrupted.")
    if not game.done():
        session.drop_calls_in_flight()
        concurrent.futures.wait([game], timeout=5)
        game.cancel()
    if bar is not None:
        bar.close()
    if interrupts:
        kept = plural(session.attempts.total(), "reply", "replies")
        raise interruption(f"Interrupted, with {kept} kept. Run this again to go on from here.")
    result = game.result()
    for note in session.notes():
        say(note)
    return result


def _redrawn(bar: Any, session: Session) -> Any:
    """The progress bar. It is text even in a notebook, where a widget is lost on reopening."""
    if bar is None:
        seconds_between_lines = 10.0  # in a log file
        if "ipykernel" in sys.modules or sys.stderr.isatty():
            seconds_between_lines = 0.1
        bar = tqdm(
            total=max(session.expected, session.calls),
            initial=session.calls,
            unit="call",
            mininterval=seconds_between_lines,
            miniters=0,
            smoothing=0,
            bar_format="{l_bar}{bar}| {n}/{total} calls [{remaining} left, {rate_fmt}{postfix}]",
        )
    facts = f"{session.failures:,} failed, {dollars(session.ledger.cost)}"
    paces = [scheduler.pace for scheduler in session.schedulers.values()]
    now = time.monotonic()
    if any(pace.last_refusal > now - 60 or pace.next_start > now for pace in paces):
        facts += ", slowed by the provider's limit"
    calls = session.calls
    bar.total = max(session.expected, calls)  # Follow-ups come on top of what was expected.
    bar.set_postfix_str(facts, refresh=False)
    bar.update(calls - bar.n)
    return bar
