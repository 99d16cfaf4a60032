"""What a tournament or a probe would still cost."""

import math
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from osdg_kit import llm
from osdg_kit._core.runs import Location
from osdg_kit._core.versions import describe_changes
from osdg_kit.ipd import folder as folders
from osdg_kit.ipd import probes
from osdg_kit.ipd.engine import RoundRobin, Turn
from osdg_kit.ipd.folder import as_field, models_of
from osdg_kit.ipd.prompts import ModelPlayer
from osdg_kit.ipd.runner import question, replay, reuses, shared
from osdg_kit.ipd.settings import Settings
from osdg_kit.llm.costs import estimate_calls, size
from osdg_kit.llm.listing import Listing
from osdg_kit.llm.replay import Replay, preview

_REPLY_TOKENS = 3
# For each model player, how many questions it has left after histories of each length.
_Calls = dict[ModelPlayer, Counter[int]]


def estimate(
    players: Any,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    probe: bool = False,
    **settings: Any,
) -> llm.Estimate:
    """The calls and money that `play` still needs, or with `probe=True`, that `probe` does.

    It sends nothing. How many prompts are distinct depends on how the models play, so `calls`
    comes from a rehearsal with scripted stand-ins, and `worst_calls` assumes that no two matches
    run alike.

    Parameters
    ----------
    players, out, budget, max_calls
        As in `play`. The caps are checked, and do not lower the estimate.
    probe : bool
        Price `probe` instead.
    **settings
        Those of `play`: `rounds`, `repetitions`, `noise`, `prob_end`, `payoffs`, `seed` and
        `reuse`.

    Returns
    -------
    llm.Estimate
    """
    mode = "probe" if probe else "tournament"
    field = as_field(players, 1 if probe else 2, out)
    setup = folders.settings_for(out, settings)
    header = folders.header(field, setup, mode)
    run = preview(out, header, folders.FIXED, budget, max_calls)
    journal = Replay(run)
    total = llm.Estimate(changes=describe_changes(run, header))
    if not models_of(field):
        return total
    if settings.get("reuse") is None:
        field = [_as_it_will_be_asked(player, journal) for player in field]
    if probe:
        likely = worst = _probe_calls(field, setup, journal)
    else:
        table = RoundRobin(field, setup, folders.MAX_STORED_MOVES)
        replay(table, journal)
        worst = _worst_calls(table)
        likely = _likely_calls(table, journal)
    for player in worst:
        expected = _price(player, likely[player], setup)
        at_worst = _price(player, worst[player], setup)
        total += replace(at_worst, calls=expected.calls, cost=expected.cost)
    return total


def _as_it_will_be_asked(player: Any, journal: Replay) -> Any:
    """The player, marked if `play` is going to find that its model refuses temperature 0."""
    if not isinstance(player, ModelPlayer) or journal.ledger.has_replied(player.model.name):
        return player
    refuses = Listing(player.model).is_known_to_refuse_temperature_0()
    return replace(player, refuses_temperature=refuses)


def _worst_calls(table: RoundRobin) -> _Calls:
    """The questions that are left if no two of the unfinished matches run alike."""
    settings = table.settings
    worst = {}
    for place, player in enumerate(table.players):
        if not isinstance(player, ModelPlayer):
            continue
        own_matches = np.flatnonzero(table.matches.player == place) // 2
        # A match needs a move in each round from the one that it reached to its last.
        resuming = np.bincount(table.reached[own_matches], minlength=settings.rounds + 1)
        ending = np.bincount(table.matches.rounds[own_matches], minlength=settings.rounds + 1)
        by_length = np.cumsum(resuming - ending).tolist()
        if reuses(player, settings):
            # There are only 4ⁿ histories of n rounds. From 16 on, that exceeds any schedule.
            for length, moves in enumerate(by_length[:16]):
                by_length[length] = min(moves, 4**length)
        worst[player] = Counter({length: n for length, n in enumerate(by_length) if n > 0})
    return worst


def _likely_calls(table: RoundRobin, journal: Replay) -> _Calls:
    """The questions that come up when stand-ins make the moves that the journal lacks."""
    settings = table.settings
    likely: _Calls = defaultdict(Counter)

    @cache
    def rehearse(turn: Turn) -> str:
        if journal.attempts:
            move = journal.recall(question(turn, settings)).value
            if move:
                return move
        likely[turn.player][len(turn.mine)] += 1
        return _stand_in(turn)

    table.finish(lambda turn: rehearse(shared(turn, settings)))
    return likely


def _probe_calls(field: list[Any], settings: Settings, journal: Replay) -> _Calls:
    calls: _Calls = {}
    for player in field:
        if isinstance(player, ModelPlayer):
            calls[player] = Counter()
            for mine, theirs in probes.HISTORIES:
                if not journal.recall(player._question(mine, theirs, settings.payoffs)).ok:
                    calls[player][len(mine)] += 1
    return calls


def _stand_in(turn: Turn) -> str:
    """Roughly how such a persona played in the published tournament. It only counts prompts."""
    match turn.player.persona.name:
        case "Selfish":
            return "D"
        case "Neutral":
            return "D" if "D" in turn.theirs else "C"
        case "Cooperative":
            return turn.theirs[-1:] or "C"
    # Any other persona cooperates two times in seven, and always answers one history alike.
    chance = zlib.adler32(f"{turn.player.name}{turn.mine}{turn.theirs}".encode())
    return "C" if chance % 7 < 2 else "D"


def _price(player: ModelPlayer, calls: Counter[int], settings: Settings) -> llm.Estimate:
    if not calls:
        return llm.Estimate()
    # A prompt grows by a line a round, so the mean history stands for them all.
    mean_length = sum(length * count for length, count in calls.items()) / calls.total()
    history = "C" * math.ceil(mean_length)
    prompt = size(player.messages(history, history, payoffs=settings.payoffs))
    example = player.messages("CCD", "CDD", payoffs=settings.payoffs)
    return estimate_calls(
        player.model, calls.total(), example, prompt_bytes=prompt, reply_tokens=_REPLY_TOKENS
    )
