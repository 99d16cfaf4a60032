"""Layouts that several panels share, each beside the function that makes its table."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit.views.toolkit.figure import table
from osdg_kit.views.toolkit.theme import FAINT, INK, colours


def in_order(field: str) -> Any:
    """Sort an axis by a column of the table, so that a new order needs no new layout."""
    return alt.EncodingSortField(field, op="min")


def heading(title: str, subtitle: str = "") -> Any:
    return alt.Title(title, subtitle=subtitle or alt.Undefined, frame="bounds")


def on_phone(view: Any, **changes: Any) -> Any:
    """`view`, with Vega-Lite properties that a saved page merges into it on a narrow screen.

    A `width` given here is kept, and the view scrolls as a table does. Where the data
    must differ too, a figure's table `NAME_phone` takes the place of `NAME`.
    """
    return view.properties(usermeta={"phone": changes})


def row_height(count: int) -> int:
    """Pixels for one of `count` rows: roomy for nine, still legible for forty."""
    if count <= 12:
        return 30
    if count <= 24:
        return 22
    if count <= 60:
        return 16
    return max(1, 640 // count)


def name_axis(count: int, **options: Any) -> Any:
    """An axis of `count` names. Past sixty they could not be read, so they are left off."""
    font_size = 13 if count <= 24 else 12
    plain = {"ticks": False, "domain": False, "labelPadding": 5}
    return alt.Axis(labelFontSize=font_size, labels=count <= 60, **plain, **options)


def cells(matrix: pd.DataFrame) -> pd.DataFrame:
    """A square table as rows of `row`, `column`, their positions `i` and `j`, and `value`."""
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


def grid(name: str, count: int, rows: str, columns: str, *, size: int | None = None) -> Any:
    """The axes of a matrix over a table from `cells`. Add marks to it, and layer them."""
    step = alt.Step(size or row_height(count))
    angle = -45 if count <= 24 else -90
    top = name_axis(count, orient="top", labelAngle=angle, labelLimit=150)
    return (
        table(name)
        .encode(
            x=alt.X("column:N", sort=in_order("j"), title=columns, axis=top),
            y=alt.Y("row:N", sort=in_order("i"), title=rows, axis=name_axis(count)),
        )
        .properties(width=step, height=step)
    )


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
    shade = alt.Color(f"{field}:Q", scale=scale, legend=legend)
    # Altair takes milliseconds over each channel that is given as a string or a dict.
    tooltip = [alt.Tooltip(tip) if isinstance(tip, str) else tip for tip in tooltip]
    gaps = axes.mark_rect(stroke="white", color=FAINT).transform_filter(f"!isValid(datum.{field})")
    boxes = axes.mark_rect(stroke="white").encode(color=shade)
    layers = [boxes.encode(tooltip=tooltip), gaps.encode(tooltip=tooltip)]
    if label:
        ink = alt.condition(dark, alt.value("white"), alt.value(INK))
        texts = axes.transform_calculate(cell_text=label).mark_text(fontSize=font_size)
        layers.append(texts.encode(text=alt.Text("cell_text:N"), color=ink, tooltip=tooltip))
    if outline:
        frames = axes.mark_rect(filled=False, stroke=INK, strokeWidth=2.5)
        layers.append(frames.transform_filter(outline))
    return alt.layer(*layers)


def bar_rows(values: pd.Series, labels: Any, palette: dict[str, str] | None = None) -> pd.DataFrame:
    """The table for `bars`, in the order of `values`; `labels` are written at the bars' ends."""
    palette = palette or colours(values.index)
    return pd.DataFrame(
        {
            "strategy": values.index,
            "value": values.to_numpy(),
            "label": list(labels),
            "colour": [palette[name] for name in values.index],
            "order": range(len(values)),
        }
    )


def bars(
    name: str,
    count: int,
    title: str,
    axis: str,
    *,
    width: int = 420,
    domain: tuple[float, float] | None = None,
    subtitle: str = "",
) -> Any:
    """A labelled bar for each strategy, over a table from `bar_rows`."""
    scale = alt.Scale(zero=True)
    if domain:
        scale = alt.Scale(domain=list(domain))
    base = table(name).encode(
        y=alt.Y("strategy:N", sort=in_order("order"), title=None, axis=name_axis(count)),
        tooltip=["strategy:N", alt.Tooltip("label:N", title=axis)],
    )
    body = base.mark_bar().encode(
        # Stacking would use the names as keys of a JavaScript object, and fail on "constructor".
        x=alt.X("value:Q", title=axis, scale=scale, stack=None).axis(tickCount=max(2, width // 70)),
        color=alt.Color("colour:N", scale=None),
    )
    ends = base.transform_calculate(end="max(datum.value, 0)").mark_text(align="left", dx=5)
    return alt.layer(body, ends.encode(x="end:Q", text="label:N")).properties(
        title=heading(title, subtitle), width=width, height=alt.Step(row_height(count))
    )
