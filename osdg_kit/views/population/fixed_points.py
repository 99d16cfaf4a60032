"""Fixed points side by side, in bars and in words."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core.text import plural
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, step_slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import FAINT, INK, colours

# A search that keeps up with a slider. The complete one follows when the slider rests.
QUICK: dict[str, Any] = {"effort": 0, "starts": 16, "horizon": 12}
# Not digits: these count by welfare, and the rows of `equilibria` count by basin.
NUMERALS = ("I", "II", "III", "IV", "V")
MAX_POINTS = len(NUMERALS)
_MIN_ROWS, _MAX_ROWS = 12, 40
_TRACK = 0.93


def logit_explorer(game: population.Game, *, beta: float = 20, step: bool = False) -> Panel:
    """Draw every logit equilibrium as β moves.

    Parameters
    ----------
    game : population.Game
    beta : float
        Where the slider for β starts.
    step : bool
        Whether to add a slider for the dynamic.

    Returns
    -------
    Panel
        With the controls `beta` and, if asked for, `step`.
    """

    def draw(beta: float, step: float = 0) -> Iterator[Figure]:
        for search, pending in ((QUICK, "the basins"), ({}, "")):
            found = population.equilibria(game, beta=beta, step=step or None, **search)
            layout = columns_layout("Where the population can come to rest")
            tables = point_tables(found, basins=not pending)
            yield Figure(layout, tables, describe(found, basins=not pending), pending=pending)

    controls = {"beta": beta_slider(beta)}
    return Panel(draw, controls | {"step": step_slider(None)} if step else controls)


def shown_points(found: population.Equilibria, most: int = MAX_POINTS) -> list[int]:
    """The points with the largest basins, by welfare: an order that rough basins cannot upset."""
    summary = found.summary
    stable, welfare = summary["stable"].to_numpy(), summary["welfare"].to_numpy().round(6)
    shares = found.frequencies.to_numpy().round(6)
    kept = range(min(most, len(summary)))
    return sorted(kept, key=lambda k: (not stable[k], -welfare[k], tuple(-shares[k])))


def point_tables(found: population.Equilibria, *, basins: bool) -> dict[str, pd.DataFrame]:
    points, summary = shown_points(found), found.summary
    heads = []
    for number, point in zip(NUMERALS, points, strict=False):
        stable, basin = summary.at[point, "stable"], summary.at[point, "basin"]
        detail = f"basin {percent(basin)}, " if basins and stable else ""
        heads.append(
            (
                f"point {number}: {'stable' if stable else 'unstable'}",
                f"{detail}V = {summary.at[point, 'welfare']:.3f}",
                bool(stable),
            )
        )
    return column_tables(found.frequencies.iloc[points], heads)


def column_tables(
    shares: pd.DataFrame, heads: Sequence[tuple[str, str, bool]]
) -> dict[str, pd.DataFrame]:
    """A column of bars for each row of `shares`, under a title, a detail, and solid or faded."""
    names, values = list(shares.columns), shares.to_numpy()
    palette = list(colours(names).values())
    peaks = values.max(axis=0).round(6)
    room = np.clip((peaks >= 0.01).sum(), _MIN_ROWS, _MAX_ROWS)
    if len(names) > room + 1:
        kept = np.sort(np.argsort(-peaks, kind="stable")[:room])
        values = np.column_stack([values[:, kept], 1 - values[:, kept].sum(axis=1)]).clip(0)
        palette = [palette[k] for k in kept] + [FAINT]
        names = [names[k] for k in kept] + [f"({len(names) - len(kept)} others together)"]
    column, row = np.indices(values.shape).reshape(2, -1)
    share = values.ravel()
    # In a large pool every share is small, so a full bar is the largest share and not 1.
    length = share if len(peaks) <= _MIN_ROWS else share / share.max()
    solid = np.array([head[2] for head in heads])
    bars = pd.DataFrame(
        {
            "strategy": np.array(names, dtype=object)[row],
            "order": row,
            "colour": np.array(palette)[row],
            "left": column,
            "end": column + _TRACK * length,
            "right": column + _TRACK,
            "share": share,
            "opacity": np.where(solid[column], 1, 0.5),
        }
    )
    titles = pd.DataFrame([head[:2] for head in heads], columns=["title", "detail"])
    # At least three columns' room, so that bars keep their scale as points come and go.
    return {"bars": bars, "heads": titles.assign(left=range(len(heads)), room=max(3, len(heads)))}


@cache
def columns_layout(title: str, subtitle: str = "Share of the population on each strategy") -> Any:
    def across(field: str) -> Any:
        return alt.X(f"{field}:Q", axis=None, scale=alt.Scale(nice=False))

    rows = table("bars").encode(
        y=alt.Y("strategy:N", sort=charts.in_order("order"), title=None, axis=charts.name_axis(1))
    )
    tips = ["strategy:N", alt.Tooltip("share:Q", format=".4f")]
    crowded = "datum.end - datum.left > 0.55"
    heads = table("heads").encode(x=across("left"), y=alt.value(0))
    return alt.layer(
        rows.mark_bar(color="#f4f4f4").encode(x=across("left"), x2="right:Q", tooltip=tips),
        rows.mark_bar().encode(
            x=across("left"),
            x2="end:Q",
            color=alt.Color("colour:N", scale=None),
            opacity=alt.Opacity("opacity:Q", scale=None),
            tooltip=tips,
        ),
        rows.transform_filter("datum.share >= 0.005")
        .mark_text(
            align=alt.expr(f"{crowded} ? 'right' : 'left'"), dx=alt.expr(f"{crowded} ? -4 : 4")
        )
        .encode(
            x=across("end"),
            text=alt.Text("share:Q", format=".2f"),
            color=alt.condition(
                f"{crowded} && datum.opacity == 1 && luminance(datum.colour) < 0.3",
                alt.value("white"),
                alt.value(INK),
            ),
        ),
        heads.mark_text(align="left", dy=-26, fontWeight="bold").encode(text="title:N"),
        heads.mark_text(align="left", dy=-10, fontSize=12).encode(text="detail:N"),
        heads.mark_point(opacity=0).encode(x=across("room")),
    ).properties(title=charts.heading(title, subtitle), width=700, height=alt.Step(21))


def leaders(shares: pd.Series, most: int = 3) -> str:
    """The commonest strategies of a population, in words."""
    values = shares.to_numpy().round(4)
    order = [k for k in np.argsort(-values, kind="stable") if values[k] >= values.max() / 5]
    named = ", ".join(f"{shares.index[k]} {values[k]:.2f}" for k in order[:most])
    return named + (f" and {len(order) - most} more" if len(order) > most else "")


def most_varied(game: population.Game, beta: float) -> list[str]:
    """The strategies, those that differ most between fixed points first, and else by score."""
    shares = population.equilibria(game, beta=beta, **QUICK).frequencies
    spread = (shares.max() - shares.min()).round(4)
    return sorted(game.leaderboard().index, key=lambda name: -spread[name])


def share_scale(count: int) -> Any:
    """From 0 to 1, unless the pool is so large that every share would hug the axis."""
    return alt.Scale(domain=[0, 1]) if count <= _MIN_ROWS else alt.Scale(zero=True)


def percent(share: float) -> str:
    return "<1%" if share < 0.005 else f"{share:.0%}"


def count(found: population.Equilibria) -> str:
    total, stable = len(found.summary), int(found.summary["stable"].sum())
    dynamic = "the flow" if found.step is None else f"steps of {found.step:g}"
    return f"{plural(total, 'fixed point')}, {stable or 'none'} stable under {dynamic}."


def describe(found: population.Equilibria, *, basins: bool) -> str:
    """The fixed points in words. Without `basins`, only what a quick search can be held to."""
    lines = [count(found)]
    if len(found.summary) > MAX_POINTS:
        lines[0] += f" The {MAX_POINTS} with the largest basins are shown."
    if basins and found.unsettled:
        lines[0] += f" {percent(found.unsettled)} of starts settle nowhere."
    for number, point in zip(NUMERALS[:3], shown_points(found), strict=False):
        if found.summary.at[point, "stable"]:
            basin = f" (basin {percent(found.summary.at[point, 'basin'])})" if basins else ""
            lines.append(f"Point {number}{basin}: {leaders(found.frequencies.iloc[point])}.")
    return "\n".join([*lines, *(found.notes if basins else ())])
