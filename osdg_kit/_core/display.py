"""How results show themselves: rounded, so that another processor or pandas prints the same."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

MAX_ROWS = 60
MAX_COLUMNS = 12


class Displayed:
    """A result that shows as a few sentences above a table, in a terminal and in a notebook."""

    def _display(self) -> tuple[Sequence[str], pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return text(*self._display())

    def _repr_html_(self) -> str:
        return html(*self._display())


def progress_bar(
    items: Iterable[Any] | None = None, *, total: int | None, unit: str, show: bool = True
) -> Any:
    """A bar that appears once a job has taken two seconds, and goes when the job is done."""
    return tqdm(items, total=total, unit=unit, delay=2, leave=False, disable=not show)


def text(sentences: Sequence[str], table: pd.DataFrame) -> str:
    """Sentences, one a line, above a table."""
    grid, omitted = _grid(table)
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in grid
    ]
    return "\n".join([*sentences, *lines, *omitted])


def html(sentences: Sequence[str], table: pd.DataFrame) -> str:
    """The same as `text`, with every name kept from being read as markup or mathematics."""
    grid, omitted = _grid(table)
    rows = [
        f"<tr><th>{escape(row[0])}</th>"
        + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row[1:])
        + "</tr>"
        for row, tag in zip(grid, ["th"] + ["td"] * len(grid), strict=False)
    ]
    body = "".join(f"<thead>{row}</thead>" for row in rows[:1])
    # JupyterLab typesets whatever lies between two dollar signs, unless each has its own element.
    return (
        f"<div><p>{'<br>'.join(map(escape, sentences))}</p>"
        f"<table>{body}<tbody>{''.join(rows[1:])}</tbody></table>"
        f"{''.join(f'<p>{line}</p>' for line in omitted)}</div>"
    ).replace("$", "<span>$</span>")


def beside(facts: pd.DataFrame, frequencies: pd.DataFrame) -> pd.DataFrame:
    """Two tables side by side. A strategy named like a fact gets " (strategy)" after its name."""
    taken = {*facts.columns, *frequencies.columns}
    renamed = {}
    for name in set(facts.columns) & set(frequencies.columns):
        renamed[name] = name
        while renamed[name] in taken:
            renamed[name] = f"{renamed[name]} (strategy)"
    return pd.concat([facts, frequencies.rename(columns=renamed)], axis="columns")


def _grid(table: pd.DataFrame) -> tuple[list[list[str]], list[str]]:
    if table.empty:
        return [], []
    shown = table.iloc[:MAX_ROWS, :MAX_COLUMNS]
    grid = [["", *map(str, shown.columns)]]
    grid += [[str(name), *map(_cell, row)] for name, *row in shown.itertuples(name=None)]
    if shown.shape == table.shape:
        return grid, []
    sizes = (*shown.shape, *table.shape)
    return grid, ["Showing {} × {} of {:,} × {:,}.".format(*sizes)]


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        # Rounding twice keeps a value such as 1/32 from falling on either side by chance.
        return f"{round(round(value, 8), 4) + 0.0:.4f}"
    return str(value)
