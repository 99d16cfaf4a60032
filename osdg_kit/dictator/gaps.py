"""Why a tournament lacks verdicts, in a sentence that names the entry behind most of them."""

import pandas as pd

from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.verdicts import named

REMEDIES = (
    "give rulings (RULINGS in notebook 12, or `osdg ruling`), or leave the entry out (LEAVE_OUT "
    "in notebook 12, --leave-out NAME, or `subset`)."
)


def describe_gaps(gaps: pd.DataFrame, paradoxes: pd.DataFrame) -> tuple[str, str]:
    """What happened and what to do, from boolean tables of the empty cells and the paradoxes."""
    cells = gaps.stack()
    count = int(cells.sum())
    said = f"No verdict for {count:,} of {plural(gaps.size, 'cell')}"
    said += f": {named(cells.index[cells], 3)}." if count <= 3 else "."
    if (loops := gaps & paradoxes).any(axis=None):
        names = listing(map(repr, _most_involved(loops).index), 3)
        return (
            f"{said} The cause is a paradox, in the rule of {names}: no verdicts can obey it.",
            f"Have the rule corrected. Or else: {REMEDIES}",
        )
    most = _most_involved(gaps)
    if len(most) == 1 and 2 * most.iloc[0] > count > 1:
        part = "All" if most.iloc[0] == count else f"{most.iloc[0]:,}"
        return (
            f"{said} {part} of them are in the row or the column of {most.index[0]!r}.",
            "If the run stopped at a cap, raise it and run `collect` again. If the model or its "
            f"provider refuses that entry: {REMEDIES}",
        )
    return said, (
        "Run `collect` again, with a higher cap if it stopped at one: it asks only for these. "
        f"For a cell that stays empty: {REMEDIES}"
    )


def _most_involved(cells: pd.DataFrame) -> pd.Series:
    counts = cells.sum(axis=0) + cells.sum(axis=1) - cells.to_numpy().diagonal()
    return counts[counts == counts.max()]
