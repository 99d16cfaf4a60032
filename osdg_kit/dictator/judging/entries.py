"""One entry against a field: its place, and whether it can invade the rest."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from osdg_kit import population
from osdg_kit.dictator.rules.oracle import judge_by_rules
from osdg_kit.dictator.rules.syntax import parse
from osdg_kit.dictator.strategy import Strategy
from osdg_kit.dictator.tournament import Tournament

# A smaller gain is the trace that logit noise leaves, not an advantage.
MIN_GAIN = 0.01


def enter(name: str, rule: str, field: Sequence[Strategy], *, prefer: str) -> Tournament:
    """The tournament of a field of rules, with a new one at its head."""
    parse(rule, [name, *(each.name for each in field)])  # so that a mistake has no preamble
    return judge_by_rules([Strategy(name, rule=rule), *field], prefer)


def invasions(
    game: population.Game, name: str, **search: Any
) -> tuple[population.Equilibria, pd.Series]:
    """The equilibria without the entry, and by stable point what it gains there as a newcomer.

    `search` is passed to `population.equilibria`.
    """
    others = [other for other in game.strategies if other != name]
    before = population.equilibria(population.Game(game.payoffs.loc[others, others]), **search)
    gains = {
        point: population.invasion(game, residents).at[name, "gain"]
        for point, residents in before.frequencies[before.summary["stable"]].iterrows()
    }
    return before, pd.Series(gains, dtype=float)
