"""Tables of how often players cooperate: with each opponent, and after each last round."""

from functools import cache
from typing import Any

import altair as alt

from osdg_kit import ipd
from osdg_kit.views.ipd.style import (
    STATES,
    caveat,
    checked,
    figures,
    models_in,
    personas_in,
    shares,
)
from osdg_kit.views.toolkit.charts import cells, heading, in_order, name_axis
from osdg_kit.views.toolkit.controls import menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel


def cooperation_matrix(result: ipd.Tournament) -> Panel:
    """How often each player cooperated with each opponent."""
    board, matrix = checked(result).leaderboard(), result.cooperation()
    rules = [name for name in matrix.index if name not in board["model"].dropna().index]
    models = board.drop(rules).sort_index()
    places = {"model": models_in(board), "persona": personas_in(board)}
    views = (
        {"models × classics": False, "everyone": True}
        if rules and len(models)
        else {"everyone": True}
    )

    def draw(everyone: bool, order: str) -> Figure:
        keys = [order, *(key for key in places if key != order)]
        ordered = list(models.sort_values(keys, key=lambda c: c.map(places[c.name].index)).index)
        shown = (
            matrix.loc[rules + ordered, rules + ordered] if everyone else matrix.loc[ordered, rules]
        )
        rows = cells(shown)
        rows["label"] = figures(100 * rows["value"], 0)
        values = rows["value"].dropna()
        caption = (
            f"Of {len(values):,} cells, {(values >= 0.9).sum():,} are at 90% or more "
            f"and {(values <= 0.1).sum():,} at 10% or less."
        )
        return Figure(_matrix(*shown.shape), {"cells": rows}, caption + caveat(result))

    return Panel(
        draw, {"everyone": menu("Show", views), "order": menu("Order by", ["persona", "model"])}
    )


@cache
def _matrix(rows: int, columns: int) -> Any:
    width = max(4, min(60, 700 // columns))
    top = name_axis(columns, orient="top", labelAngle=-45, labelLimit=170)
    base = table("cells").encode(
        x=alt.X("column:N", sort=in_order("j"), title="opponent", axis=top),
        y=alt.Y("row:N", sort=in_order("i"), title="player", axis=name_axis(rows)),
    )
    tips = [
        alt.Tooltip("row:N", title="player"),
        alt.Tooltip("column:N", title="opponent"),
        alt.Tooltip("value:Q", title="cooperation", format=".1%"),
    ]
    return shares(base, tips, size=12 if width >= 30 else 11 if width >= 22 else 0).properties(
        title=heading(
            "Who cooperates with whom", "Per cent of the row's moves. Blue is C, orange is D."
        ),
        width=alt.Step(width),
        height=alt.Step(min(width, 26 if rows <= 12 else 20)),
    )


def response_table(probe: ipd.Probe) -> Figure:
    """Each probed player's memory-one table, and how much of its play that explains."""
    if not isinstance(probe, ipd.Probe):
        raise ValueError(f"This chart needs a result of ipd.probe, not {type(probe).__name__}.")
    rows = cells(probe.table.rename(columns=STATES))
    explained = cells(probe.explained.to_frame())
    explained["label"] = [
        f"{share}%".replace("–%", "–") for share in figures(100 * explained["value"], 0)
    ]

    def players(name: str, axis: Any) -> Any:
        y = alt.Y("row:N", sort=in_order("i"), title=None, axis=axis)
        return table(name).encode(y=y).properties(height=alt.Step(26))

    top = alt.Axis(orient="top", labelAngle=0, ticks=False, domain=False)
    grid = players("cells", name_axis(1)).encode(
        x=alt.X(
            "column:N", sort=in_order("j"), title="chance of cooperating (own move first)", axis=top
        )
    )
    axis = alt.Axis(orient="top", format="%", values=[0, 0.5, 1])
    fit = players("explained", None).encode(
        x=alt.X(
            "value:Q",
            title="answers explained",
            scale=alt.Scale(domain=[0, 1]),
            axis=axis,
            stack=None,
        )
    )
    tips = [alt.Tooltip("row:N", title="player"), alt.Tooltip("label:N", title="chance")]
    layout = alt.hconcat(
        shares(grid, tips, size=13).properties(width=alt.Step(80)),
        (
            fit.mark_bar(color="#9a9a9a") + fit.mark_text(align="left", dx=4).encode(text="label:N")
        ).properties(width=160),
        spacing=24,
    ).properties(title=heading("How much of each player the last round explains"))
    known = probe.explained.dropna()
    caption = f"{(known > 0.999).sum()} of {len(known)} players answer by the last round alone."
    if (known <= 0.999).any():
        caption += f" The table explains least of {known.idxmin()}: {known.min():.0%}."
    if not probe.complete:
        caption += " Some answers are missing."
    tables = {"cells": rows.assign(label=figures(rows["value"])), "explained": explained}
    return Figure(layout, tables, caption)
