"""An oracle that needs no model."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.runs import Location
from osdg_kit._core.text import listing
from osdg_kit.dictator.collecting.folder import save_resolved
from osdg_kit.dictator.intake import check_pool
from osdg_kit.dictator.rules.derivation import derivation
from osdg_kit.dictator.rules.rulebook import SHARE, TAKE, UNKNOWN, Rulebook
from osdg_kit.dictator.rules.solver import Solution
from osdg_kit.dictator.strategy import Strategy
from osdg_kit.dictator.tournament import Tournament
from osdg_kit.dictator.verdicts import to_long


def resolve(
    pool: Iterable[Strategy], *, prefer: str = "SHARE", out: Location | None = None
) -> Tournament:
    """Judge a pool by its rules alone.

    Where rules go round in a loop, the loop gets the consistent verdicts with the most of
    `prefer`: see `.open`. Where none are consistent, the verdicts are missing: see `.paradoxes`.
    `.reasoning(dictator, recipient)` gives a derivation. With `out`, the result is kept in a
    run folder that `load` opens.
    """
    pool = [
        replace(entry, name=unicodedata.normalize("NFC", entry.name).strip())
        for entry in check_pool(pool)
    ]
    prefer = checks.one_of("prefer", str(prefer).upper(), ["SHARE", "TAKE"])
    solution = solve(pool, prefer)
    names = [strategy.name for strategy in pool]
    order = [solution.book.number[name] for name in names]

    def square(cells: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            cells.reshape(len(names), -1)[np.ix_(order, order)],
            index=pd.Index(names, name="dictator"),
            columns=pd.Index(names, name="recipient"),
        )

    decisions = square(np.where(solution.table == UNKNOWN, np.nan, solution.table == SHARE))
    tournament = Tournament(
        decisions,
        to_long(decisions).assign(source="rule"),
        strategies=tuple(pool),
        oracle=f"rules, preferring {prefer}",
        _explain=partial(derivation, solution),
        _open=square(solution.open),
        _paradoxes=square(solution.paradoxes),
    )
    return tournament if out is None else save_resolved(tournament, out, prefer=prefer)


def solve(pool: list[Strategy], prefer: str) -> Solution:
    rules = {s.name: s.rule for s in pool if s.rule is not None and str(s.rule).strip()}
    if lacking := [strategy.name for strategy in pool if strategy.name not in rules]:
        raise ValueError(
            f"Every entry needs a rule, and there is none from {listing(lacking)}. "
            "Add their rules, leave them out, or have a model judge the pool with `collect`."
        )
    return Solution(Rulebook(sorted(rules), rules), SHARE if prefer == "SHARE" else TAKE)
