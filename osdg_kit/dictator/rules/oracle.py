"""An oracle that needs no model."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.errors import UserError
from osdg_kit._core.runs import Location, Writer
from osdg_kit._core.text import clean_name, listing
from osdg_kit.dictator.pool import check_pool
from osdg_kit.dictator.rules.derivation import derivation
from osdg_kit.dictator.rules.rulebook import SHARE, TAKE, UNKNOWN, Rulebook
from osdg_kit.dictator.rules.solver import Solution
from osdg_kit.dictator.rulings import GAME, saved, standing_rulings, with_rulings
from osdg_kit.dictator.strategy import Strategy
from osdg_kit.dictator.tournament import Tournament
from osdg_kit.dictator.verdicts import to_long
from osdg_kit.llm.questions import digest

# The oracle that a run folder of rules names.
RULES = "rules"


def resolve(
    pool: Iterable[Strategy], *, prefer: str = "SHARE", out: Location | None = None
) -> Tournament:
    """Judge a pool by its rules alone.

    Parameters
    ----------
    pool : iterable of Strategy
        Each needs a rule.
    prefer : {"SHARE", "TAKE"}
        A loop of rules gets the consistent verdicts with the most of this: see `.open`.
    out : path, optional
        A run folder to keep the result in, for `load`.

    Returns
    -------
    Tournament
        Where no verdicts are consistent they are missing: see `.paradoxes`. `.reasoning` gives
        each cell's derivation.

    Examples
    --------
    >>> mirror = Strategy("Mirror", rule="shares(them, me)")
    >>> resolve([mirror, Strategy("Selfish", rule="take")]).decisions.values.tolist()
    [[1.0, 0.0], [0.0, 0.0]]
    """
    pool = [replace(entry, name=clean_name(entry.name)) for entry in check_pool(pool)]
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
    if out is None:
        return tournament
    header = {
        "game": GAME,
        "settings": {"oracle": RULES, "prefer": prefer},
        "strategies": [{**asdict(entry), "id": digest(entry.rule)} for entry in pool],
    }
    with Writer(out, header, fixed=["oracle"]) as folder:
        return saved(folder, with_rulings(tournament, standing_rulings(folder, header)))


def solve(pool: list[Strategy], prefer: str) -> Solution:
    rules = {s.name: s.rule for s in pool if s.rule is not None and str(s.rule).strip()}
    if lacking := [strategy.name for strategy in pool if strategy.name not in rules]:
        raise UserError(
            f"Every entry needs a rule, and there is none from {listing(lacking)}. "
            "Add their rules, leave them out, or have a model judge the pool with `collect`."
        )
    return Solution(Rulebook(sorted(rules), rules), SHARE if prefer == "SHARE" else TAKE)
