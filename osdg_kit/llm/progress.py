"""Wait for a game that is asking models: the bar, interrupts, and the notes at the end."""

import concurrent.futures
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

from tqdm.auto import tqdm

from osdg_kit._core.errors import interruption
from osdg_kit._core.text import plural
from osdg_kit.llm.background import loop
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.session import Session, say

T = TypeVar("T")


def watch(session: Session, playing: Coroutine[Any, Any, T], *, total: int | None = None) -> T:
    """Play a game to its end, under a bar out of `total` calls.

    One interrupt stops new calls, and a second drops those in flight.
    """
    session.expected = total  # before the game starts, since it may know better
    game = session.submit(playing)
    bar, told, interrupts = None, False, 0
    while interrupts < 2 and not game.done():
        try:
            # Short waits, since Windows delivers no interrupt during one.
            concurrent.futures.wait([game], timeout=0.1)
            if session.calls or session.sending or session.waiting:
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
            f"Interrupted, with {plural(session.ledger.replies, 'reply', 'replies')} kept. "
            "Run this again to go on from here."
        )
    result = game.result()
    for note in session.notes():
        say(note)
    return result


def _redraw(bar: Any, session: Session) -> Any:
    if bar is None:
        watched = "ipykernel" in sys.modules or sys.stderr.isatty()
        layout = "{l_bar}{bar}| {n_fmt}/{total_fmt} calls [{elapsed}{postfix}]"
        interval = 0.1 if watched else 10
        bar = tqdm(total=session.expected, mininterval=interval, miniters=0, bar_format=layout)
    calls, limited = session.calls, session.rate
    facts = [f"{session.failures:,} failed", dollars(session.ledger.cost)]
    if limited:
        facts.append(f"slowed to the provider's limit, {60 * limited:,.0f} a minute")
    elif session.waiting:
        facts.append("waiting for the provider's limit")
    if session.expected is not None:
        bar.total = max(session.expected, calls)  # follow-ups come on top
        if calls < bar.total and (rate := limited or calls / (bar.format_dict["elapsed"] or 1)):
            facts.append(f"{tqdm.format_interval((bar.total - calls) / rate)} left")
    # A log file gets a line only now and then, but this news at once.
    line = ", ".join(facts)
    news = (word in line and word not in str(bar.postfix) for word in ("slowed", "waiting"))
    bar.set_postfix_str(line, refresh=any(news))
    bar.update(calls - bar.n)
    return bar
