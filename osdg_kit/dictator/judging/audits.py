"""Check an oracle's table against the rules that its strategies state."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit.dictator.judging.opinions import checked, verdicts_of
from osdg_kit.dictator.rules.rulebook import SHARE, UNKNOWN, WORDS, Rulebook
from osdg_kit.dictator.rules.syntax import parse, quoted_names
from osdg_kit.dictator.tournament import Tournament


def audit(tournament: Tournament, *, rules: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read each rule on the oracle's own table, and see whether the oracle's verdict follows it.

    A row for every cell that can be checked: the oracle's `verdict`, what the `rule_says`, and
    whether the cell is `broken`. Recipients need no rule. A cell is left out if it, or an
    answer that decides it, has no verdict or an even split of samples.

    `rules` gives rules by name, in addition to those that the strategies carry.
    """
    names = checked(tournament).names
    stated = {s.name: s.rule for s in tournament.strategies if s.rule and s.rule.strip()}
    if rules is not None and not isinstance(rules, Mapping):
        raise ValueError('rules must map names to rules, as in {"Mirror": "shares(them, me)"}.')
    stated |= {checks.one_of("strategy", name, names): rule for name, rule in (rules or {}).items()}
    if not stated:
        raise ValueError(
            "No strategy here has a rule to be checked against. "
            'Pass some, as in rules={"Mirror": "shares(them, me)"}.'
        )
    # A carried rule may quote a strategy that `subset` has dropped: its verdicts are unknown.
    carried = (parse(rule) for name, rule in stated.items() if name not in (rules or {}))
    absent = sorted(set().union(*map(quoted_names, carried)) - set(names))
    book = Rulebook([*names, *absent], stated)
    shares = verdicts_of(tournament.decisions).reindex(index=book.names, columns=book.names)
    table = (SHARE * shares).fillna(UNKNOWN).to_numpy(np.int8).ravel()
    cells = np.flatnonzero(np.repeat([name in stated for name in book.names], book.n))
    says = book.read(cells, table)
    known = (says != UNKNOWN) & (table[cells] != UNKNOWN)
    cells, says = cells[known], says[known]
    players = np.array(book.names, object)
    return pd.DataFrame(
        {
            "verdict": WORDS[table[cells]],
            "rule_says": WORDS[says],
            "broken": table[cells] != says,
        },
        index=pd.MultiIndex.from_arrays(
            [players[cells // book.n], players[cells % book.n]], names=["dictator", "recipient"]
        ),
    )
