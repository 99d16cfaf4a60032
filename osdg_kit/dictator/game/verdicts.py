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

P_SHARE = {"SHARE": 1.0, "TAKE": 0.0}
VERDICTS = {1.0: "SHARE", 0.0: "TAKE"}
_WORDS = P_SHARE | {"TRUE": 1.0, "FALSE": 0.0}
_BLANKS = {"", "NAN", "NA", "N/A", "<NA>", "NONE"}

_REMEDIES = (
    "give rulings (RULINGS in notebook 12, or `osdg ruling`), or leave the entry out (LEAVE_OUT "
    "in notebook 12, --leave-out NAME, or `subset`)."
)


def clean_square(decisions: Any) -> pd.DataFrame:
    """P(SHARE) as floats, with the columns in the order of the rows."""
    table = pd.DataFrame(decisions)
    if table.empty:
        raise ValueError("The pool is empty: the table has no verdicts.")
    spelling = _first_spellings([*table.index, *table.columns])
    rows = [spelling[name] for name in table.index]
    columns = [spelling[name] for name in table.columns]
    _check_names(rows)
    _check_names(columns)
    if set(rows) != set(columns):
        strays = [f"{name!r} has only a column" for name in columns if name not in rows]
        strays += [f"{name!r} has only a row" for name in rows if name not in columns]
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
    absent = [name for name in ("dictator", "recipient", "decision") if name not in verdicts]
    if absent:
        raise ValueError(f"The verdicts have no column named {listing(absent)}.")
    if verdicts.empty:
        raise ValueError("The pool is empty: the table has no verdicts.")
    table = verdicts.reindex(columns=COLUMNS)
    _unify_names(table)
    values = pd.Series(_probabilities(table["decision"].to_numpy(object)))
    unknown = values.notna() & ~values.isin([0, 1])
    if unknown.any():
        row = table.iloc[unknown.idxmax()]
        raise ValueError(
            f"Unknown verdict {str(row['decision'])!r} for {row['dictator']} → {row['recipient']} "
            f"(row {row.name}): write SHARE, TAKE, or nothing."
        )
    table["decision"] = values.map(VERDICTS).set_axis(table.index)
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
    shares = verdicts["decision"].map(P_SHARE).astype(float)
    table = shares.groupby([verdicts["dictator"], verdicts["recipient"]]).mean().unstack()
    return table.reindex(index=order, columns=order)


def to_long(decisions: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell. One between 0 and 1 is left out, since its samples are unknown."""
    names = decisions.index.to_numpy()
    values = decisions.to_numpy().ravel()
    table = pd.DataFrame(
        {
            "dictator": np.repeat(names, len(names)),
            "recipient": np.tile(names, len(names)),
            "sample": 0,
            "decision": pd.Series(values).map(VERDICTS),
            "source": "",
            "served_by": "",
        }
    )
    is_probability = (values > 0) & (values < 1)
    return table[~is_probability].reset_index(drop=True)


def cells_in_words(cells: Iterable[Cell], most: int) -> str:
    """Cells in a sentence: "A → B, A → C and 4 more"."""
    return listing((f"{dictator} → {recipient}" for dictator, recipient in cells), most)


def _first_spellings(names: Iterable[Any]) -> dict[Any, str]:
    """For each name, the way in which the table first spells it."""
    by_key: dict[str, str] = {}
    return {name: by_key.setdefault(name_key(name), clean_name(name)) for name in names}


def _unify_names(table: pd.DataFrame) -> None:
    """Give each strategy one spelling throughout a long table."""
    written = table[["dictator", "recipient"]].astype(object).fillna("")
    spelling = _first_spellings([*written["dictator"].unique(), *written["recipient"].unique()])
    for role in ("dictator", "recipient"):
        table[role] = written[role].map(spelling)
        blank = table[role].eq("")
        if blank.any():
            raise ValueError(f"Row {table.index[blank][0]} names no {role}.")
    if len(set(spelling.values())) < len(spelling):
        # If one cell is there under two spellings, they were meant as two strategies.
        twice = table.duplicated(["dictator", "recipient"]) & ~written.map(clean_name).duplicated()
        if twice.any():
            raise ValueError(
                f"Row {table.index[twice][0]} repeats a cell under another spelling. Letter case "
                "and spacing do not tell strategies apart, so rename one or spell them alike."
            )


def _check_names(names: Iterable[str]) -> None:
    counts = Counter(names)
    if len(counts) > MAX_STRATEGIES:
        raise ValueError(f"{len(counts):,} strategies is past the limit of {MAX_STRATEGIES:,}.")
    if "" in counts:
        raise ValueError("A row or a column of the table has no name.")
    twice = [name for name, count in counts.items() if count > 1]
    if twice:
        raise ValueError(f"Two entries have one name: {listing(twice)}.")


def _probabilities(cells: np.ndarray) -> np.ndarray:
    """P(SHARE) for each cell: NaN for a blank, and infinite for what is no verdict."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return np.array(list(map(_probability, distinct)))[codes]


def _probability(cell: object) -> float:
    word = str(cell).strip().upper()
    if word in _BLANKS:
        return np.nan
    if word in _WORDS:
        return _WORDS[word]
    # No probability has a thousands separator, so a comma can only be a decimal one.
    number = re.sub(r"\s*%$", "e-2", word.replace(",", "."))
    try:
        value = float(number)
    except ValueError:
        return np.inf
    return value if 0 <= value <= 1 else np.inf


def describe_gaps(gaps: pd.DataFrame, paradoxes: pd.DataFrame) -> tuple[str, str]:
    """What happened and what to do, from boolean tables of the empty cells and the paradoxes."""
    cells = gaps.stack()
    count = int(cells.sum())
    said = f"No verdict for {count:,} of {plural(gaps.size, 'cell')}"
    if count <= 3:
        said += f": {cells_in_words(cells.index[cells], 3)}"
    said += "."
    loops = gaps & paradoxes
    if loops.any(axis=None):
        names = listing(map(repr, _most_involved(loops).index), 3)
        return (
            f"{said} The cause is a paradox, in the rule of {names}: no verdicts can obey it.",
            f"Have the rule corrected. Or else: {_REMEDIES}",
        )
    most = _most_involved(gaps)
    if count > 1 and len(most) == 1 and most.iloc[0] > count / 2:
        part = "All" if most.iloc[0] == count else f"{most.iloc[0]:,}"
        return (
            f"{said} {part} of them are in the row or the column of {most.index[0]!r}.",
            "If the run stopped at a cap, raise it and run `collect` again. If the model or its "
            f"provider refuses that entry: {_REMEDIES}",
        )
    return said, (
        "Run `collect` again, with a higher cap if it stopped at one: it asks only for these. "
        f"For a cell that stays empty: {_REMEDIES}"
    )


def _most_involved(cells: pd.DataFrame) -> pd.Series:
    counts = cells.sum(axis=0) + cells.sum(axis=1) - cells.to_numpy().diagonal()
    return counts[counts == counts.max()]


def properties(decisions: pd.DataFrame) -> pd.DataFrame:
    """A row per strategy. A cell of several samples counts as its majority; a tie, as neither."""
    names = decisions.index.to_numpy()
    verdict = np.sign(decisions.to_numpy() - 0.5)
    shares = verdict > 0
    takes = verdict < 0
    sharers = shares.all(axis=1)
    takers = takes.all(axis=1)
    subsidizers = shares[:, takers].any(axis=1)
    deters = takes[:, takers].all(axis=1)
    deters_subsidizers = takes[:, subsidizers].all(axis=1)

    # Strategies are of one kind if they give the same verdicts.
    _, first_of_kind, kind = np.unique(verdict, axis=0, return_index=True, return_inverse=True)
    kind = kind.ravel()
    equivalent = (kind[:, None] == kind) & ~np.eye(len(names), dtype=bool)
    treats_kinds_alike = (verdict == verdict[:, first_of_kind[kind]]).all(axis=1)

    # A protector treats each strategy as that one treats an unconditional sharer.
    protects = np.zeros(len(names), dtype=bool)
    for sharer in np.flatnonzero(sharers):
        protects |= (verdict == verdict[:, sharer]).all(axis=1)

    def column(holds: np.ndarray, can_tell: Any = True) -> Any:
        if not can_tell:
            return pd.array([None] * len(names), dtype="boolean")
        return pd.array(holds, dtype="boolean")

    return pd.DataFrame(
        {
            "unconditional": column((verdict == verdict[:, :1]).all(axis=1)),
            "self_cooperating": column(shares.diagonal()),
            "reciprocal": column((verdict == verdict.T).all(axis=1)),
            "extensional": column(treats_kinds_alike, equivalent.any()),
            "subsidizer": column(subsidizers, takers.any()),
            "first_order_deterrent": column(deters, takers.any()),
            "second_order_deterrent": column(deters & deters_subsidizers, subsidizers.any()),
            "protective": column(protects, sharers.any()),
            "equivalent_to": [tuple(names[row]) for row in equivalent],
            "exploits": [tuple(names[row]) for row in takes & shares.T],
        },
        index=pd.Index(names, name="strategy"),
    )
