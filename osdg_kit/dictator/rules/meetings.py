"""The outcomes of a meeting of two rules, and which of them the rules bear out."""

from itertools import product

import numpy as np
import pandas as pd

from osdg_kit.dictator.rules.rulebook import SHARE, TAKE, UNKNOWN, WORDS, Rulebook


def meeting_outcomes(a: str, b: str) -> pd.DataFrame:
    """Suppose each outcome of a meeting of A and B, and read both rules on it.

    Parameters
    ----------
    a, b : str
        The two rules.

    Returns
    -------
    DataFrame
        A row per outcome: A's verdict (`there`), B's (`back`), what `a_says` and `b_says` given
        those, and whether the outcome is `consistent`.

    Examples
    --------
    >>> meeting_outcomes("shares(them, me)", "shares(them, me)")["consistent"].tolist()
    [True, False, False, True]
    """
    book, rows = Rulebook(["A", "B"], {"A": a, "B": b}), []
    for there, back in product((SHARE, TAKE), repeat=2):
        says = book.read(np.array([1, 2]), np.array([UNKNOWN, there, back, UNKNOWN]))
        rows.append(WORDS[[there, back, *says]])
    table = pd.DataFrame(rows, columns=["there", "back", "a_says", "b_says"])
    return table.assign(consistent=table.eval("there == a_says and back == b_says"))
