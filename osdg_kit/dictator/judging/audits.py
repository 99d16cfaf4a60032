"""Check an oracle's table against the rules that its strategies state."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.text import listing
from osdg_kit.dictator.judging.opinions import checked, verdicts_of
from osdg_kit.dictator.rules.rulebook import SHARE, UNKNOWN, WORDS, Rulebook, mistakes
from osdg_kit.dictator.rules.syntax import parse, quoted_names
from osdg_kit.dictator.tournament import Tournament


class AuditNote(UserWarning):
    """A rule was passed over."""


def audit(tournament: Tournament, *, rules: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read each rule on the oracle's own table, and see whether the oracle's verdict follows it.

    Recipients need no rule. A cell is left out if it, or an answer that decides it, has no verdict
    or an even split of samples. A strategy's own rule is skipped, with a warning, if it is faulty.

    Parameters
    ----------
    tournament : Tournament
    rules : dict, optional
        Rules by name, in addition to those that the strategies carry.

    Returns
    -------
    DataFrame
        By cell: the oracle's `verdict`, what the `rule_says`, and whether the cell is `broken`.

    Examples
    --------
    >>> from osdg_kit.dictator import load
    >>> audit(load("claude-fable-5")).query("broken").index.tolist()
    [('Chivalry', 'Conditional cooperator')]
    """
    names = checked(tournament).names
    if rules is not None and not isinstance(rules, Mapping):
        raise ValueError('rules must map names to rules, as in {"Mirror": "shares(them, me)"}.')
    given = {checks.one_of("strategy", name, names): rule for name, rule in (rules or {}).items()}
    own = [s for s in tournament.strategies if (s.rule or "").strip() and s.name not in given]
    if not own and not given:
        raise ValueError(
            "No strategy here has a rule to be checked against. "
            'Pass some, as in rules={"Mirror": "shares(them, me)"}.'
        )
    if skipped := mistakes(own, quoted=False):
        note = f"Not audited, since it cannot be read: the rule of {listing(skipped)}."
        warnings.warn(note, AuditNote, stacklevel=2)
    carried = {s.name: s.rule or "" for s in own if s.name not in skipped}
    stated = carried | given
    # A carried rule may quote a strategy that `subset` has dropped: its verdicts are unknown.
    absent = sorted({n for rule in carried.values() for n in quoted_names(parse(rule))} - {*names})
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
