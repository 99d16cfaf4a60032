"""An oracle that needs no model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.errors import UserError
from osdg_kit._core.text import clean_name, listing
from osdg_kit.dictator.game.strategy import Strategy, check_pool
from osdg_kit.dictator.game.tournament import Tournament
from osdg_kit.dictator.game.verdicts import to_long
from osdg_kit.dictator.rules.explanations import derivation
from osdg_kit.dictator.rules.rulebook import SHARE, UNKNOWN, VERDICT_OF, Rulebook
from osdg_kit.dictator.rules.solver import Solution
from osdg_kit.dictator.rules.syntax import parse

# The oracle that a run folder of rules names.
RULES = "rules"


def as_preference(word: object) -> str:
    """SHARE or TAKE, however it was typed."""
    return checks.one_of("prefer", str(word).upper(), ["SHARE", "TAKE"])


def judge_by_rules(pool: Iterable[Strategy], prefer: str) -> Tournament:
    """The tournament that a pool's rules give. `dictator.resolve` also keeps it in a folder."""
    pool = [replace(entry, name=clean_name(entry.name)) for entry in check_pool(pool)]
    prefer = as_preference(prefer)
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
    return Tournament(
        decisions,
        to_long(decisions).assign(source="rule"),
        strategies=tuple(pool),
        oracle=f"rules, preferring {prefer}",
        _explain=partial(derivation, solution),
        _open=square(solution.open),
        _paradoxes=square(solution.paradoxes),
    )


def solve(pool: list[Strategy], prefer: str) -> Solution:
    """The solved table of a pool, with its players in the order of their names."""
    rules = {s.name: s.rule for s in pool if s.rule is not None and str(s.rule).strip()}
    lacking = [strategy.name for strategy in pool if strategy.name not in rules]
    if lacking:
        raise UserError(
            f"Every entry needs a rule, and there is none from {listing(lacking)}. "
            "Add their rules, leave them out, or have a model judge the pool with `collect`."
        )
    return Solution(Rulebook(sorted(rules), rules), VERDICT_OF[prefer == "SHARE"])


def enter(name: str, rule: str, field: Sequence[Strategy], *, prefer: str) -> Tournament:
    """The tournament of a pool of rules, with a new one at its head."""
    # Parsed by itself, a faulty rule gets a message that does not begin "In the rule of".
    parse(rule, [name, *(each.name for each in field)])
    return judge_by_rules([Strategy(name, rule=rule), *field], prefer)
