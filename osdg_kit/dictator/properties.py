"""The kinds of strategy that a table of verdicts can tell apart."""

from typing import Any

import numpy as np
import pandas as pd


def properties(decisions: pd.DataFrame) -> pd.DataFrame:
    """A row per strategy. A cell of several samples counts as its majority; a tie, as neither."""
    names = decisions.index.to_numpy()
    verdict = np.sign(decisions.to_numpy() - 0.5)
    shares, takes = verdict > 0, verdict < 0

    sharers, takers = shares.all(axis=1), takes.all(axis=1)
    subsidizers = shares[:, takers].any(axis=1)
    deters = takes[:, takers].all(axis=1)
    _, first, kind = np.unique(verdict, axis=0, return_index=True, return_inverse=True)
    kind = kind.ravel()
    equivalent = (kind[:, None] == kind) & ~np.eye(len(names), dtype=bool)
    protects = np.zeros(len(names), dtype=bool)
    for sharer in np.flatnonzero(sharers):
        protects |= (verdict == verdict[:, sharer]).all(axis=1)

    def where(applies: Any, holds: np.ndarray) -> Any:
        return pd.array(holds if applies else [None] * len(names), dtype="boolean")

    return pd.DataFrame(
        {
            "unconditional": where(True, (verdict == verdict[:, :1]).all(axis=1)),
            "self_cooperating": where(True, shares.diagonal()),
            "reciprocal": where(True, (verdict == verdict.T).all(axis=1)),
            "extensional": where(
                equivalent.any(), (verdict == verdict[:, first[kind]]).all(axis=1)
            ),
            "subsidizer": where(takers.any(), subsidizers),
            "first_order_deterrent": where(takers.any(), deters),
            "second_order_deterrent": where(
                subsidizers.any(), deters & takes[:, subsidizers].all(axis=1)
            ),
            "protective": where(sharers.any(), protects),
            "equivalent_to": [tuple(names[row]) for row in equivalent],
            "exploits": [tuple(names[row]) for row in takes & shares.T],
        },
        index=pd.Index(names, name="strategy"),
    )
