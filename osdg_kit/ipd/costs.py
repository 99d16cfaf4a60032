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
from osdg_kit.ipd.field import as_field, models_of
from osdg_kit.ipd.prompts import ModelPlayer
from osdg_kit.ipd.runner import question, replay, reuses, shared
from osdg_kit.ipd.settings import Payoffs, Settings
from osdg_kit.llm.costs import estimate_calls, size
from osdg_kit.llm.listing import Listing
from osdg_kit.llm.replay import Replay, preview

_REPLY_TOKENS = 3


def estimate(
    players: Any,
    *,
    rounds: int | None = None,
    repetitions: int | None = None,
    noise: float | None = None,
    prob_end: float | None = None,
    payoffs: Payoffs | None = None,
    seed: int | None = None,
    reuse: bool | None = None,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    probe: bool = False,
) -> llm.Estimate:
    """The calls and money that `play` still needs, or with `probe=True`, that `probe` does.

    It sends nothing. How many prompts are distinct depends on how the models play, so `calls`
    comes from a rehearsal with scripted stand-ins, and `worst_calls` assumes that no two matches
    run alike.

    Parameters
    ----------
    players, rounds, repetitions, noise, prob_end, payoffs, seed, reuse, out, budget, max_calls
        As in `play`. The caps are checked, and do not lower the estimate.
    probe : bool
        Price `probe` instead.

    Returns
    -------
    llm.Estimate
    """
    field = as_field(players, 1 if probe else 2, out)
    settings = folders.settings_for(
        out,
        payoffs=payoffs,
        rounds=rounds,
        repetitions=repetitions,
        noise=noise,
        prob_end=prob_end,
        seed=seed,
        reuse=reuse,
    )
    header = folders.header(field, settings, "probe" if probe else "tournament")
    run = preview(out, header, folders.FIXED, budget, max_calls)
    journal = Replay(run)
    total = llm.Estimate(changes=describe_changes(run, header))
    if not models_of(field):
        return total
    if reuse is None:
        field = [_as_it_will_be_asked(player, journal) for player in field]
    likely, worst = (_probe if probe else _tournament)(field, settings, journal)
    for player, lengths in worst.items():
        expected, most = (_price(player, calls, settings) for calls in (likely[player], lengths))
        total += replace(most, calls=expected.calls, cost=expected.cost)
    return total


def _as_it_will_be_asked(player: Any, journal: Replay) -> Any:
    """The player, marked if `play` is going to find that its model refuses temperature 0."""
    if not isinstance(player, ModelPlayer) or journal.ledger.has_replied(player.model.name):
        return player
    refuses = Listing(player.model).is_known_to_refuse_temperature_0()
    return replace(player, refuses_temperature=refuses)


# For each model player, how many questions it has left after histories of each length.
_Calls = dict[ModelPlayer, Counter[int]]


def _tournament(field: list[Any], settings: Settings, journal: Replay) -> tuple[_Calls, _Calls]:
    table = RoundRobin(field, settings, folders.MAX_STORED_MOVES)
    replay(table, journal)
    matches, worst = table.matches, {}
    for place, player in enumerate(field):
        if isinstance(player, ModelPlayer):
            seats = np.flatnonzero(matches.player == place) // 2
            first, last = (
                np.bincount(ends[seats], minlength=settings.rounds + 1)
                for ends in (table.reached, matches.rounds)
            )
            waiting = np.cumsum(first - last).tolist()
            if reuses(player, settings):
                # There are only 4ⁿ histories of n rounds. From 16 on, that exceeds any schedule.
                waiting[:16] = [min(n, 4**length) for length, n in enumerate(waiting[:16])]
            worst[player] = +Counter(dict(enumerate(waiting)))
    likely: _Calls = defaultdict(Counter)

    @cache
    def rehearse(turn: Turn) -> str:
        if journal.attempts and (move := journal.recall(question(turn, settings)).value):
            return move
        likely[turn.player][len(turn.mine)] += 1
        return _stand_in(turn)

    table.finish(lambda turn: rehearse(shared(turn, settings)))
    return likely, worst


def _probe(field: list[Any], settings: Settings, journal: Replay) -> tuple[_Calls, _Calls]:
    calls = {
        player: Counter(
            len(mine)
            for mine, theirs in probes.HISTORIES
            if not journal.recall(player._question(mine, theirs, settings.payoffs)).ok
        )
        for player in field
        if isinstance(player, ModelPlayer)
    }
    return calls, calls


def _stand_in(turn: Turn) -> str:
    """Roughly how such a persona played in the published tournament. It only counts prompts."""
    match turn.player.persona.name:
        case "Selfish":
            return "D"
        case "Neutral":
            return "D" if "D" in turn.theirs else "C"
        case "Cooperative":
            return turn.theirs[-1:] or "C"
    return "CD"[zlib.adler32(f"{turn.player.name}{turn.mine}{turn.theirs}".encode()) % 7 > 1]


def _price(player: ModelPlayer, calls: Counter[int], settings: Settings) -> llm.Estimate:
    if not calls:
        return llm.Estimate()
    # A prompt grows by a line a round, so the mean history stands for them all.
    mean = "C" * math.ceil(sum(length * n for length, n in calls.items()) / calls.total())
    prompt = size(player.messages(mean, mean, payoffs=settings.payoffs))
    example = player.messages("CCD", "CDD", payoffs=settings.payoffs)
    return estimate_calls(
        player.model, calls.total(), example, prompt_bytes=prompt, reply_tokens=_REPLY_TOKENS
    )
