"""Fixed points side by side, in bars and in words."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core.text import plural
from osdg_kit.population.game import matrix_of
from osdg_kit.population.numbering import by_welfare, point_numbers, prepare_numbers
from osdg_kit.population.trajectories import with_fine_basins
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.charts import percent
from osdg_kit.views.toolkit.controls import beta_slider, step_slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel, is_watched
from osdg_kit.views.toolkit.theme import EMPTY, FAINT, INK, colours

# A search that keeps up with a slider. The complete one follows when the slider rests.
QUICK: dict[str, Any] = {"effort": 0, "starts": 16, "horizon": 12}
MAX_POINTS = 6
# A larger pool than _MIN_ROWS has a row for each strategy that reaches 1%, within these limits.
_MIN_ROWS = 12
_MAX_ROWS = 40
_NUMERALS = {"C": 100, "XC": 90, "L": 50, "XL": 40, "X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
# The part of a column's width that a full bar takes.
_FULL_BAR = 0.93
_TITLE = "Where the population can come to rest"


def logit_explorer(game: population.Game, *, beta: float = 20, step: bool = False) -> Panel:
    """Every logit equilibrium, as β moves. With `step`, a second slider chooses the dynamic."""
    prepare_numbers(game)

    def draw(beta: float, step: float = 0) -> Iterator[Figure]:
        for found, pending in searches(game, beta, step or None):
            yield points_figure(found, pending)

    controls = {"beta": beta_slider(beta)}
    if step:
        controls["step"] = step_slider()
    return Panel(draw, controls)


def points_figure(found: population.Equilibria, pending: str = "", title: str = _TITLE) -> Figure:
    """The main fixed points as columns of bars. Basins are given once nothing is pending."""
    labels = numerals(found, MAX_POINTS)
    tables = point_tables(found, labels, basins=not pending)
    caption = describe(found, basins=not pending, labels=labels)
    return Figure(columns_layout(title), tables, caption, pending=pending)


def strategies_of(game: population.Game) -> list[str]:
    """The game's strategies. Anything but a `Game` is refused, with advice."""
    matrix_of(game)
    return game.strategies


def search_options(pending: str, **full: Any) -> dict[str, Any]:
    """The options of a search for equilibria: `QUICK` if a fuller one is pending."""
    if pending:
        return QUICK
    return full


def searches(
    game: population.Game, beta: float, step: float | None = None
) -> Iterator[tuple[population.Equilibria, str]]:
    """The quick search and then the full one, each with what is still pending."""
    if is_watched():
        yield population.equilibria(game, beta=beta, step=step, **QUICK), "the basins"
    yield with_fine_basins(game, beta=beta, step=step), ""


def shown_points(found: population.Equilibria, most: int) -> list[int]:
    """The `most` points with the largest basins, stable ones first and then by welfare."""
    return [point for point in by_welfare(found) if point < most]


def numerals(
    found: population.Equilibria, most: int | None = None, *, corners: tuple[int, ...] = ()
) -> dict[int, str]:
    """The numerals of all points, or of the `most` with the largest basins. Stable ones first."""
    numbers = point_numbers(found, corners=corners)[:most]
    unstable = ~found.summary["stable"][:most]
    return {point: roman(numbers[point]) for point in np.lexsort([numbers, unstable])}


def roman(number: int) -> str:
    """A point's number, from 0, as a numeral: digits are for the rows of `equilibria`."""
    numeral = ""
    left = number + 1
    for letters, value in _NUMERALS.items():
        times, left = divmod(left, value)
        numeral += letters * times
    return numeral


def point_tables(
    found: population.Equilibria, points: Mapping[int, str], *, basins: bool
) -> dict[str, pd.DataFrame]:
    """The tables for `columns_layout`, with a column for each of `points` under its numeral."""
    heads = []
    for point, numeral in points.items():
        stable, basin, welfare, _ = found.summary.iloc[point]
        kind = "stable" if stable else "unstable"
        detail = f"V = {welfare:.3f}"
        if basins and stable:
            detail = f"{basin_words(basin)}, {detail}"
        heads.append(Head(f"point {numeral}: {kind}", detail, solid=stable))
    return column_tables(found.frequencies.iloc[list(points)], heads, per_row=3)


class Head(NamedTuple):
    """The two lines above a column of bars, and whether the bars are solid or faded."""

    title: str
    detail: str
    solid: bool


def column_tables(
    shares: pd.DataFrame, heads: Sequence[Head], *, per_row: int | None = None
) -> dict[str, pd.DataFrame]:
    """The tables for `columns_layout`: a column of bars for each row of `shares`, under its head.

    After `per_row` columns, the next begin underneath.
    """
    names, values, palette = _main_strategies(shares)
    # At least three columns' room, so that bars keep their scale as points come and go.
    across = per_row or max(3, len(heads))
    # The chart is a grid, in which a column is one unit wide and its head takes two lines.
    block, left = np.divmod(np.arange(len(heads)), across)
    top = block * (len(names) + 2)
    column, row = np.indices(values.shape).reshape(2, -1)
    share = values.ravel()
    length = share
    if len(shares.columns) > _MIN_ROWS:
        # In a large pool every share is small, so a full bar is the largest share and not 1.
        length = share / share.max()
    titles = pd.DataFrame(heads, columns=Head._fields)
    bars = {
        "strategy": np.array(names, dtype=object)[row],
        "line": top[column] + 2 + row,
        "colour": np.array(palette)[row],
        "left": left[column],
        "end": left[column] + _FULL_BAR * length,
        "right": left[column] + _FULL_BAR,
        "share": share,
        "opacity": np.where(titles["solid"], 1, 0.5)[column],
    }
    titles = titles.assign(left=left, line=top, next_line=top + 1, room=across)
    return {"bars": pd.DataFrame(bars), "heads": titles}


def _main_strategies(shares: pd.DataFrame) -> tuple[list[str], np.ndarray, list[str]]:
    """The names, shares and colours to draw. A large pool's rare strategies are added together."""
    names = list(shares.columns)
    values = shares.to_numpy()
    palette = list(colours(names).values())
    peaks = values.max(axis=0).round(6)
    rows = np.clip((peaks >= 0.01).sum(), _MIN_ROWS, _MAX_ROWS)
    if len(names) <= rows + 1:
        return names, values, palette
    kept = np.sort(np.argsort(-peaks, kind="stable")[:rows])
    others = 1 - values[:, kept].sum(axis=1)
    return (
        [names[k] for k in kept] + [f"({len(names) - len(kept)} others together)"],
        np.column_stack([values[:, kept], others]).clip(0),
        [palette[k] for k in kept] + [FAINT],
    )


@cache
def columns_layout(
    title: str, subtitle: str = "Fraction of the population on each strategy"
) -> Any:
    def across(field: str) -> Any:
        return alt.X(f"{field}:Q", axis=None, scale=alt.Scale(nice=False))

    y = alt.Y("line:O", axis=None)
    tips = [alt.Tooltip("strategy:N"), alt.Tooltip("share:Q", title="fraction", format=".4f")]
    rows = table("bars").encode(across("left"), y, tooltip=tips)
    heads = table("heads").encode(across("left"), y)
    opacity = alt.Opacity("opacity:Q", scale=None)
    # A long bar has its number inside it, in white if the bar is dark.
    is_long = "datum.end - datum.left > 0.55"
    align = alt.expr(f"{is_long} ? 'right' : 'left'")
    dx = alt.expr(f"{is_long} ? -4 : 4")
    dark = f"{is_long} && datum.opacity == 1 && luminance(datum.colour) < 0.3"

    def wrapped_on_phone(text: Any, field: str, dy_of_two: int, dy_of_one: int) -> Any:
        """On a phone a column is narrower than its heading, which takes two lines."""
        lines = {"calculate": f"split(replace(datum.{field}, /[:,] /, '|'), '|')", "as": field}
        lift = {"expr": f"length(datum.{field}) > 1 ? {dy_of_two} : {dy_of_one}"}
        mark = {"dy": lift, "fontSize": 11, "lineHeight": 12}
        return charts.on_phone(text, transform=[lines], mark=mark)

    titles = heads.mark_text(align="left", dy=6, fontWeight="bold").encode(alt.Text("title:N"))
    details = heads.mark_text(align="left", fontSize=12).encode(alt.Text("detail:N"))
    details = details.encode(alt.Y("next_line:O", axis=None))
    names = rows.transform_filter("datum.left == 0").mark_text(align="right", dx=-6, limit=150)
    amounts = rows.transform_filter("datum.share >= 0.005").mark_text(align=align, dx=dx)
    amounts = amounts.encode(across("end"), alt.Text("share:Q", format=".2f"))
    return alt.layer(
        rows.mark_bar(color=EMPTY).encode(alt.X2("right:Q")),
        rows.mark_bar().encode(charts.OWN_COLOUR, opacity, alt.X2("end:Q")),
        charts.on_phone(names.encode(alt.Text("strategy:N")), mark={"fontSize": 12, "limit": 126}),
        amounts.encode(color=charts.either(dark, "white", INK)),
        wrapped_on_phone(titles, "title", -13, 3),
        wrapped_on_phone(details, "detail", -9, -4),
        heads.mark_point(opacity=0).encode(across("room")),
        title=charts.heading(title, subtitle),
    ).properties(width=450, height=alt.Step(21))


def leaders(shares: pd.Series, most: int = 3) -> str:
    """The commonest strategies of a population, in words."""
    values = shares.to_numpy().round(4)
    order = [k for k in np.argsort(-values, kind="stable") if values[k] >= values.max() / 5]
    named = ", ".join(f"{shares.index[k]} {values[k]:.2f}" for k in order[:most])
    if len(order) > most:
        named += f" and {len(order) - most} more"
    return named


def most_varied(game: population.Game, beta: float) -> list[str]:
    """The strategies, those that differ most between fixed points first, and else by score."""
    shares = population.equilibria(game, beta=beta, **QUICK).frequencies
    spread = (shares.max() - shares.min()).round(4)
    return sorted(game.leaderboard().index, key=lambda name: -spread[name])


def share_scale(count: int) -> Any:
    """From 0 to 1, unless the pool is so large that every share would hug the axis."""
    if count <= _MIN_ROWS:
        return alt.Scale(domain=[0, 1])
    return alt.Scale(zero=True)


def basin_words(share: float) -> str:
    """A stable point has some basin, even if no start that was tried lies in it."""
    return f"basin {percent(max(share, 1e-9))}%"


def describe(found: population.Equilibria, *, basins: bool, labels: Mapping[int, str]) -> str:
    """The fixed points in words. Without `basins`, it says only what a quick search can show.

    `labels` has each point that is drawn, with its numeral or "".
    """
    total = len(found.summary)
    stable = found.summary["stable"]
    dynamic = "the flow" if found.step is None else f"steps of {found.step:g}"
    lines = [f"{plural(total, 'fixed point')}, {stable.sum() or 'none'} stable under {dynamic}."]
    if len(labels) < total:
        lines[0] += f" The chart shows {len(labels)}, those with the largest basins first."
    if basins and found.unsettled:
        lines[0] += f" {percent(found.unsettled)}% of starts settle nowhere."
    listed = [point for point in labels if stable[point]]
    for point in listed[:MAX_POINTS]:
        name = f"Point {labels[point]}" if labels[point] else "Stable"
        if basins:
            name += f" ({basin_words(found.summary.at[point, 'basin'])})"
        lines.append(f"{name}: {leaders(found.frequencies.iloc[point])}.")
    if len(listed) > MAX_POINTS:
        lines.append(f"And {plural(len(listed) - MAX_POINTS, 'more stable point')}.")
    if basins:
        lines += found.notes
    return "\n".join(lines)
