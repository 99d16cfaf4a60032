"""Tables of verdicts: their long and square shapes, their gaps, and what they show."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core.text import clean_name, listing, name_key, plural

COLUMNS = ["dictator", "recipient", "sample", "decision", "source", "served_by"]
MAX_STRATEGIES = 2000

# A dictator's name and a recipient's.
Cell = tuple[str, str]

_WORDS = {"SHARE": 1.0, "TRUE": 1.0, "TAKE": 0.0, "FALSE": 0.0}
_BLANKS = {"", "NAN", "NA", "N/A", "<NA>", "NONE"}

REMEDIES = (
    "give rulings (RULINGS in notebook 12, or `osdg ruling`), or leave the entry out (LEAVE_OUT "
    "in notebook 12, --leave-out NAME, or `subset`)."
)


def clean_square(decisions: Any) -> pd.DataFrame:
    """P(SHARE) as floats, with the columns in the order of the rows."""
    table = pd.DataFrame(decisions)
    rows, columns = [clean_name(n) for n in table.index], [clean_name(n) for n in table.columns]
    if not rows or not columns:
        raise ValueError("The pool is empty: the table has no verdicts.")
    columns = _spelt_like(rows, columns)
    _check_names(rows)
    _check_names(columns)
    sides = (("column", columns, set(rows)), ("row", rows, set(columns)))
    if strays := [
        f"{n!r} has only a {side}" for side, these, other in sides for n in these if n not in other
    ]:
        raise ValueError(
            "The table is not square. Rows and columns must name the same strategies, and "
            f"{listing(strays)}."
        )
    values = _probabilities(table.to_numpy().ravel()).reshape(table.shape)
    if np.isinf(values).any():
        i, j = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"Unknown verdict {str(table.iat[i, j])!r} for {rows[i]} → {columns[j]}: "
            "write SHARE, TAKE, a probability from 0 to 1, or nothing."
        )
    shares = pd.DataFrame(values, index=rows, columns=columns)
    return shares[rows].rename_axis(index="dictator", columns="recipient")


def clean_long(verdicts: pd.DataFrame) -> pd.DataFrame:
    """All of COLUMNS, with decisions as SHARE, TAKE or missing. Errors cite the frame's index."""
    if absent := [c for c in ("dictator", "recipient", "decision") if c not in verdicts]:
        raise ValueError(f"The verdicts have no column named {listing(absent)}.")
    if verdicts.empty:
        raise ValueError("The pool is empty: the table has no verdicts.")
    table = verdicts.reindex(columns=COLUMNS)
    for role in ("dictator", "recipient"):
        names = table[role].astype(object).fillna("")
        table[role] = names.map({name: clean_name(name) for name in names.unique()})
        if (blank := table[role].eq("")).any():
            raise ValueError(f"Row {table.index[blank][0]} names no {role}.")
    table["dictator"] = _one_spelling(table)
    table["recipient"] = _spelt_like(table["dictator"].unique(), table["recipient"])
    values = pd.Series(_probabilities(table["decision"].to_numpy(object)))
    if (unknown := values.notna() & ~values.isin([0, 1])).any():
        row = table.iloc[unknown.idxmax()]
        raise ValueError(
            f"Unknown verdict {str(row['decision'])!r} for {row['dictator']} → {row['recipient']} "
            f"(row {row.name}): write SHARE, TAKE, or nothing."
        )
    table["decision"] = values.map({1.0: "SHARE", 0.0: "TAKE"}).set_axis(table.index)
    samples = pd.to_numeric(table["sample"], errors="coerce")
    if samples.isna().any():
        samples = table.groupby(["dictator", "recipient"]).cumcount()
    table["sample"] = samples.astype(int)
    for column in ("source", "served_by"):
        table[column] = table[column].astype(object).fillna("").astype(str)
    return table.reset_index(drop=True)


def average(verdicts: pd.DataFrame, names: Sequence[str] = ()) -> pd.DataFrame:
    """The square table of a clean long one: `names` first, then the rest as they appear."""
    met = [*map(clean_name, names), *verdicts["dictator"].unique(), *verdicts["recipient"].unique()]
    order = list(dict.fromkeys(met))
    _check_names(order)
    shares = verdicts["decision"].map({"SHARE": 1.0, "TAKE": 0.0}).astype(float)
    table = shares.groupby([verdicts["dictator"], verdicts["recipient"]]).mean().unstack()
    return table.reindex(index=order, columns=order)


def to_long(decisions: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell that is not a bare probability, whose samples are unknown."""
    names, values = decisions.index.to_numpy(), decisions.to_numpy().ravel()
    cells = {"dictator": np.repeat(names, len(names)), "recipient": np.tile(names, len(names))}
    words = pd.Series(values).map({1.0: "SHARE", 0.0: "TAKE"})
    table = pd.DataFrame(cells | {"sample": 0, "decision": words, "source": "", "served_by": ""})
    return table[~((values > 0) & (values < 1))].reset_index(drop=True)


def named(cells: Iterable[Cell], most: int) -> str:
    """Cells in a sentence: "A → B, A → C and 4 more"."""
    return listing((f"{dictator} → {recipient}" for dictator, recipient in cells), most)


def _one_spelling(table: pd.DataFrame) -> pd.Series:
    """The dictators, each as first spelt. Two spellings that meet both ways are two strategies."""
    first: dict[str, str] = {}
    spelt = {name: first.setdefault(name_key(name), name) for name in table["dictator"].unique()}
    if len(first) == len(spelt):
        return table["dictator"]
    met = set(zip(table["dictator"], table["recipient"], strict=True))
    return table["dictator"].map({a: a if {(a, b), (b, a)} <= met else b for a, b in spelt.items()})


def _spelt_like(dictators: Iterable[str], recipients: Sequence[str]) -> list[str]:
    """The recipients, each in the letter case of the one dictator that it can be."""
    spellings: dict[str, list[str]] = {}
    for name in dictators:
        spellings.setdefault(name_key(name), []).append(name)
    only = {folded: names[0] for folded, names in spellings.items() if len(names) == 1}
    spelt = {name: only.get(name_key(name), name) for name in set(recipients)}
    return [spelt[name] for name in recipients]


def _check_names(names: Iterable[str]) -> None:
    counts = Counter(names)
    if len(counts) > MAX_STRATEGIES:
        raise ValueError(f"{len(counts):,} strategies is past the limit of {MAX_STRATEGIES:,}.")
    if "" in counts:
        raise ValueError("A row or a column of the table has no name.")
    if twice := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"Two entries have one name: {listing(twice)}.")


def _probabilities(cells: np.ndarray) -> np.ndarray:
    """P(SHARE) for each cell: NaN for a blank, and infinite for what is no verdict."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return np.array(list(map(_probability, distinct)))[codes]


def _probability(cell: object) -> float:
    word = str(cell).strip().upper()
    try:
        # No probability has a thousands separator, so a comma can only be a decimal one.
        value = float(_WORDS.get(word, re.sub(r"\s*%$", "e-2", word.replace(",", "."))))
    except ValueError:
        value = np.inf
    return np.nan if word in _BLANKS else value if 0 <= value <= 1 else np.inf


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
