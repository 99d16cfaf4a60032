"""Tables of how often players cooperate: with each opponent, and after each last round."""

from functools import cache
from typing import Any

import altair as alt

from osdg_kit import ipd
from osdg_kit._core.text import plural
from osdg_kit.views.ipd import style
from osdg_kit.views.toolkit.charts import cells, heading, in_order, name_axis
from osdg_kit.views.toolkit.controls import menu
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.panel import Panel


def cooperation_matrix(result: ipd.Tournament) -> Panel:
    """How often each player cooperated with each opponent.

    Parameters
    ----------
    result : ipd.Tournament

    Returns
    -------
    Panel
    """
    board = style.checked(result).leaderboard()
    matrix = result.cooperation()
    models = board.dropna(subset="model").sort_index()
    # Each persona is replaced by its place, so that they sort from kind to harsh.
    models["persona"] = models["persona"].map(style.personas_in(board).index)
    rules = [name for name in matrix.index if name not in models.index]
    choices = {}
    if rules and len(models):
        choices["models × classics"] = False

    def draw(everyone: bool, order: str) -> Figure:
        keys = ["persona", "model"] if order == "persona" else ["model", "persona"]
        ordered = list(models.sort_values(keys).index)
        if everyone:
            shown = matrix.loc[rules + ordered, rules + ordered]
        else:
            shown = matrix.loc[ordered, rules]
        rows = cells(shown)
        rows["label"] = rows["value"].map(style.percent)
        values = rows["value"].dropna()
        caption = (
            f"Of {plural(len(values), 'cell')}: {(values >= 0.9).sum():,} at 90% or more, "
            f"and {(values <= 0.1).sum():,} at 10% or less."
        )
        return Figure(_matrix(*shown.shape), {"cells": rows}, caption + style.caveat(result))

    show = menu("Show", choices | {"everyone": True})
    return Panel(draw, {"everyone": show, "order": menu("Order by", ["persona", "model"])})


@cache
def _matrix(rows: int, columns: int) -> Any:
    width = max(4, min(60, 570 // columns))
    if width >= 30:
        angle, font_size = -45, 12
    elif width >= 21:
        angle, font_size = -90, 11
    else:
        angle, font_size = -90, None  # There is no room for a number.
    top = name_axis(columns, orient="top", labelAngle=angle, labelLimit=170)
    axes = style.player_rows("cells", name_axis(rows)).encode(
        x=alt.X("column:N", sort=in_order("j"), title="opponent", axis=top)
    )
    tips = [
        alt.Tooltip("row:N", title="player"),
        alt.Tooltip("column:N", title="opponent"),
        alt.Tooltip("value:Q", title="cooperation", format=".1%"),
    ]
    tallest = 26 if rows <= 12 else 20
    subtitle = "Per cent of the row player's moves. Blue is C, orange is D."
    return style.cooperation_cells(axes, tips, font_size=font_size).properties(
        title=heading("Who cooperates with whom", subtitle),
        width=alt.Step(width),
        height=alt.Step(min(width, tallest)),
    )


def response_table(probe: ipd.Probe) -> Figure:
    """Each probed player's memory-one table, and how much of its play that explains.

    Parameters
    ----------
    probe : ipd.Probe

    Returns
    -------
    Figure
    """
    if not isinstance(probe, ipd.Probe):
        raise ValueError(f"This chart needs a result of ipd.probe, not {type(probe).__name__}.")
    rows = cells(probe.table.rename(columns=style.STATES))
    rows["label"] = style.decimals(rows["value"])
    explained = cells(probe.explained.round(9).to_frame())
    explained["label"] = explained["value"].map(style.percent)
    known = probe.explained.dropna().round(9)
    caption = f"Explained by the last round alone: {(known == 1).sum()} of {len(known)}."
    least = known.min()
    if least < 1:
        caption += f" Least explained: {style.tied_at(known, least)}, at {style.percent(least)}%."
    if not probe.complete:
        caption += " Some answers are missing."
    return Figure(_responses(), {"cells": rows, "explained": explained}, caption)


@cache
def _responses() -> Any:
    top = alt.Axis(orient="top", labelAngle=0, ticks=False, domain=False)
    x = alt.X("column:N", sort=in_order("j"), title="chance of cooperating (own move first)")
    axes = style.player_rows("cells", name_axis(1, labelLimit=280)).encode(x=x.axis(top))
    tips = [alt.Tooltip("row:N", title="player"), alt.Tooltip("label:N", title="chance")]
    share = alt.X("value:Q", title="% of answers explained", stack=None).scale(domain=[0, 1])
    fit = style.player_rows("explained").encode(x=share.axis(orient="top", format="%", tickCount=2))
    labels = fit.mark_text(align="left", dx=4).encode(text="label:N")
    return alt.hconcat(
        style.cooperation_cells(axes, tips).properties(width=alt.Step(76), height=alt.Step(26)),
        (fit.mark_bar(color=style.NO_MODEL) + labels).properties(width=140, height=alt.Step(26)),
        spacing=24,
    ).properties(title=heading("How much of each player the last round explains"))
