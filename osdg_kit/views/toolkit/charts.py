"""What the panels share: axes, labels, and the layouts and tables of matrices and bars."""

import math
from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit.views.toolkit.figure import table
from osdg_kit.views.toolkit.theme import FAINT, INK, colours

# Each mark takes the colour that its row has in the column "colour".
OWN_COLOUR = alt.Color("colour:N", scale=None)
# More names than this could not be read along an axis.
MAX_NAMED = 60


def heading(title: str, subtitle: str | list[str] = "") -> Any:
    return alt.Title(title, subtitle=subtitle or alt.Undefined, frame="bounds")


def on_phone(view: Any, **changes: Any) -> Any:
    """`view`, with Vega-Lite properties that a saved page merges into it on a narrow screen.

    A `width` given here is kept, and the view scrolls as a table does. Where the data
    must differ too, a figure's table `NAME_phone` takes the place of `NAME`.
    """
    return view.properties(usermeta={"phone": changes})


def scale_of(pairs: Mapping[Any, Any]) -> Any:
    """A scale that gives each key its value, such as each name its colour."""
    return alt.Scale(domain=list(pairs), range=list(pairs.values()))


def either(test: str, if_true: str, if_false: str) -> Any:
    """One of two colours, by a Vega expression of a mark's row."""
    return alt.condition(test, alt.value(if_true), alt.value(if_false))


def percent(share: float) -> str:
    """Whole per cent, without the sign. Only none reads as 0, and only all as 100."""
    if 0 < share <= 0.005:
        return "<1"
    if 0.995 <= share < 1:
        return ">99"
    return decimals(100 * share, 0)


def decimals(value: Any, digits: int = 2) -> str:
    """A number as a label, or a dash if it is missing."""
    if pd.isna(value):
        return "–"
    return f"{value:.{digits}f}"


def signed(gain: float, digits: int) -> str:
    """A gain with its sign, and with more decimals where it would otherwise read as 0."""
    if gain:
        digits = max(digits, -math.floor(math.log10(abs(gain))))
    return f"{gain:+z.{digits}f}"


def row_height(count: int) -> int:
    """Pixels for one of `count` rows: roomy for nine, still legible for forty."""
    if count <= 12:
        return 30
    if count <= 24:
        return 22
    if count <= MAX_NAMED:
        return 16
    return max(1, 640 // count)


def name_axis(count: int = 1, **options: Any) -> Any:
    """An axis of `count` names, which are left off if there are too many."""
    font_size = 13 if count <= 24 else 12
    plain = {"ticks": False, "domain": False, "labelPadding": 5}
    return alt.Axis(labelFontSize=font_size, labels=count <= MAX_NAMED, **plain, **options)


def in_order(field: str) -> Any:
    """Sort by a column of the table, so that a new order needs no new layout."""
    return alt.EncodingSortField(field, op="min")


def rows(name: str, axis: Any = None, *, field: str = "row", title: str | None = None) -> Any:
    """A chart of a table, with a row for each name in `field`, sorted by `i`."""
    return table(name).encode(alt.Y(f"{field}:N", sort=in_order("i"), title=title, axis=axis))


def columns(count: int = 1, title: str | None = None, *, angle: int = 0, **axis: Any) -> Any:
    """The x channel of a matrix: the names in `column` along the top, sorted by `j`."""
    top = name_axis(count, orient="top", labelAngle=angle, **axis)
    return alt.X("column:N", sort=in_order("j"), title=title, axis=top)


def labels_at_right(chart: Any, text: Any = "label:N", **look: Any) -> Any:
    """A text for each of the chart's rows, beyond the plot's right edge."""
    return chart.mark_text(align="left", dx=10, **look).encode(x=alt.value("width"), text=text)


def cells(matrix: pd.DataFrame) -> pd.DataFrame:
    """A table as rows of `row`, `column`, their positions `i` and `j`, and `value`."""
    i, j = np.indices(matrix.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "row": matrix.index.to_numpy()[i],
            "column": matrix.columns.to_numpy()[j],
            "i": i,
            "j": j,
            "value": matrix.to_numpy().ravel(),
        }
    )


def grid(count: int, down: str, across: str, *, size: int | None = None) -> Any:
    """The axes of a square matrix, over the table "cells". Add marks to it, and layer them."""
    step = alt.Step(size or row_height(count))
    angle = -45 if count <= 24 else -90
    top = columns(count, across, angle=angle, labelLimit=150)
    axes = rows("cells", name_axis(count), title=down).encode(top)
    return axes.properties(width=step, height=step)


def heatmap(
    axes: Any,
    field: str,
    scale: Any,
    tooltip: list[Any],
    *,
    legend: Any = None,
    label: str | None = None,
    font_size: int = 12,
    dark: str = "false",
    outline: str | None = None,
) -> Any:
    """Cells over `axes`, such as a `grid`, coloured by the number in `field`; grey with none.

    `label`, `dark` and `outline` are Vega expressions of a cell: its text, whether that text
    needs to be white, and whether the cell is outlined.
    """
    # Altair takes milliseconds over each channel that is given as a string or a dict.
    tooltip = [alt.Tooltip(tip) if isinstance(tip, str) else tip for tip in tooltip]
    cell = axes.encode(tooltip=tooltip)
    layers = [
        cell.mark_rect(stroke="white").encode(alt.Color(f"{field}:Q", scale=scale, legend=legend)),
        cell.mark_rect(stroke="white", color=FAINT).transform_filter(f"!isValid(datum.{field})"),
    ]
    if label:
        texts = cell.transform_calculate(cell_text=label).mark_text(fontSize=font_size)
        layers.append(texts.encode(alt.Text("cell_text:N"), color=either(dark, "white", INK)))
    if outline:
        frames = axes.mark_rect(filled=False, stroke=INK, strokeWidth=2.5)
        layers.append(frames.transform_filter(outline))
    return alt.layer(*layers)


def bar_rows(
    values: pd.Series, labels: Any, colour: Mapping[str, str] | str | None = None
) -> pd.DataFrame:
    """The table for `bars`, in the order of `values`. `labels` are written at the bars' ends.

    `colour` is one for all the bars, or one for each name. By default each has its strategy's.
    """
    if isinstance(colour, str):
        colour = dict.fromkeys(values.index, colour)
    palette = colour or colours(values.index)
    return pd.DataFrame(
        {
            "strategy": values.index,
            "value": values.to_numpy(),
            "label": list(labels),
            "colour": [palette[name] for name in values.index],
            "i": range(len(values)),
        }
    )


def bars(name: str, count: int, title: Any, axis: str, width: int, **scale: Any) -> Any:
    """A labelled bar for each strategy, over a table from `bar_rows`."""
    base = rows(name, name_axis(count), field="strategy")
    base = base.encode(tooltip=["strategy:N", alt.Tooltip("label:N", title=axis)])
    # Stacking would use the names as keys of a JavaScript object, and fail on "constructor".
    x = alt.X("value:Q", title=axis, stack=None).scale(zero=True, **scale)
    ends = base.transform_calculate(end="max(datum.value, 0)").mark_text(align="left", dx=5)
    return alt.layer(
        base.mark_bar().encode(x.axis(tickCount=max(2, width // 70)), OWN_COLOUR),
        ends.encode(x="end:Q", text="label:N"),
    ).properties(title=title, width=width, height=alt.Step(row_height(count)))
