"""Differences between two things, each with its interval, in any game."""

import math
import textwrap
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit._core.text import listing, plural
from osdg_kit.views.toolkit import figure
from osdg_kit.views.toolkit.charts import heading, on_phone
from osdg_kit.views.toolkit.theme import GOOD, INK, MUTED

MAX_COMPARISONS = 200
_COLUMNS = ["difference", "low", "high"]
_CHARACTERS_A_LINE = 28
_LINE_HEIGHT = 15


def differences(table: pd.DataFrame, *, axis: str = "difference") -> figure.Figure:
    """A dot for each difference and a line for its interval, with zero marked.

    Parameters
    ----------
    table : DataFrame
        A row for each comparison, labelled by the index, with the columns `difference`, `low`
        and `high`. Other columns are ignored. An end that is missing or infinite is unknown, and
        is drawn as a dashed line to the edge of the chart.
    axis : str
        The title of the axis, which should say what was subtracted from what.

    Examples
    --------
    >>> table = pd.DataFrame({"difference": [0.2], "low": [0.1], "high": [0.3]}, ["sharing"])
    >>> differences(table)
    Intervals that exclude zero: 1 of 1.
    """
    numbers = _checked(table)
    left, right = _edges(numbers)
    rows = numbers.reset_index(drop=True)
    rows["position"] = range(len(rows))
    rows["name"] = [_name(label) for label in numbers.index]
    rows["lines"] = rows["name"].str.count("\n") + 1
    rows["numbers"] = _in_words(numbers)
    # The solid line covers what is known of an interval, and the dashed line all of it.
    rows["solid_from"] = rows["low"].fillna(rows["difference"])
    rows["solid_to"] = rows["high"].fillna(rows["difference"])
    rows["dashed_from"] = rows["low"].fillna(left)
    rows["dashed_to"] = rows["high"].fillna(right)
    layout = _layout(str(axis), left, right, int(rows["lines"].max()))
    return figure.Figure(layout, {"differences": rows}, _caption(numbers))


def _checked(table: Any) -> pd.DataFrame:
    """The three columns as floats, with NaN for whatever is unknown."""
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"differences takes a DataFrame, not a {type(table).__name__}.")
    if any(list(table.columns).count(column) != 1 for column in _COLUMNS):
        raise ValueError(
            "The table needs one column each named difference, low and high. "
            f"Its columns are: {listing(table.columns)}."
        )
    if not 1 <= len(table) <= MAX_COMPARISONS:
        raise ValueError(
            f"The chart holds from 1 to {MAX_COMPARISONS} comparisons, and the table has "
            f"{plural(len(table), 'row')}."
        )
    try:
        numbers = table[_COLUMNS].apply(pd.to_numeric).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"difference, low and high must be numbers: {error}") from None
    backwards = numbers.index[numbers["low"] > numbers["high"]]
    if len(backwards):
        raise ValueError(f"low is above high for {listing(backwards)}. Are the columns swapped?")
    return numbers.where(np.isfinite(numbers))


def _edges(numbers: pd.DataFrame) -> tuple[float, float]:
    """The ends of an axis that holds zero and every known number, with room for the dashes."""
    values = [0.0, *numbers.fillna(0).to_numpy().ravel()]
    span = max(values) - min(values)
    if span == 0:
        return -1.0, 1.0
    return float(min(values) - span / 10), float(max(values) + span / 10)


def _name(label: Any) -> str:
    """A row's label, in lines short enough to leave room for the chart."""
    if isinstance(label, tuple):
        label = ", ".join(str(level) for level in label if pd.notna(level) and level != "")
    return textwrap.fill(str(label), _CHARACTERS_A_LINE, max_lines=6, placeholder="…")


def _in_words(numbers: pd.DataFrame) -> list[str]:
    """Each row as "0.20 (0.10 to 0.30)". All have the decimals that the smallest row needs."""
    decimals = 2
    sizes = numbers.abs().max(axis=1)
    sizes = sizes[sizes > 0]
    if len(sizes):
        for_two_digits = 1 - math.floor(math.log10(sizes.min()))
        # A row that is only rounding error must not lengthen all the others.
        most = 3 - math.floor(math.log10(sizes.max()))
        decimals = max(decimals, min(for_two_digits, most))
    texts = []
    for row in numbers.to_numpy():
        difference, low, high = (_number(value, decimals) for value in row)
        texts.append(f"{difference} ({low} to {high})")
    return texts


def _number(value: float, decimals: int) -> str:
    if np.isnan(value):
        return "?"
    # Adding 0 turns −0 into 0. A small negative number keeps its sign, though it rounds to 0.
    return f"{value + 0.0:.{decimals}f}".replace("-", "−")


def _caption(numbers: pd.DataFrame) -> str:
    excludes_zero = (numbers["low"] > 0) | (numbers["high"] < 0)
    caption = f"Intervals that exclude zero: {excludes_zero.sum()} of {len(numbers)}."
    if numbers[["low", "high"]].isna().any(axis=None):
        caption += " A dashed line runs towards an end that is unknown."
    return caption


def _layout(axis: str, left: float, right: float, lines: int) -> Any:
    scale = alt.Scale(domain=[left, right], nice=False)
    rows = figure.table("differences").encode(y=alt.Y("position:O", axis=None))
    dashed = rows.mark_rule(color=GOOD, strokeDash=[3, 3]).encode(
        x=alt.X("dashed_from:Q", title=axis, scale=scale), x2="dashed_to:Q"
    )
    solid = rows.mark_rule(color=GOOD, strokeWidth=3).encode(x="solid_from:Q", x2="solid_to:Q")
    dots = rows.mark_circle(color=INK, size=70, opacity=1).encode(x="difference:Q")
    zero = figure.table("differences").transform_filter("datum.position == 0")
    zero = zero.mark_rule(color=MUTED).encode(x=alt.XDatum(0, type="quantitative"))
    # The names are marks and not an axis, which would cut long names short and merge equal ones.
    to_centre = alt.ExprRef(f"(1 - datum.lines) * {_LINE_HEIGHT / 2}")
    look = {"align": "right", "lineBreak": "\n", "lineHeight": _LINE_HEIGHT}
    names = rows.mark_text(x=0, dx=-8, dy=to_centre, **look).encode(text="name:N")
    numbers = rows.mark_text(align="left", x="width", dx=8).encode(text="numbers:N")
    numbers = on_phone(numbers, mark={"x": 0, "dx": 0, "dy": 13, "fontSize": 11})
    row_height = _LINE_HEIGHT * lines + 12
    title = heading("How large each difference is", "Lines are intervals.")
    chart = alt.layer(zero, dashed, solid, dots, names, numbers, title=title)
    chart = chart.properties(width=260, height=alt.Step(row_height))
    return on_phone(chart, height={"step": max(row_height, 40)})
