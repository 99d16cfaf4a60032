"""Where one start goes, and where all of them go."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit.views.population.fixed_points import (
    MAX_POINTS,
    NUMERALS,
    QUICK,
    count,
    leaders,
    percent,
    share_scale,
    shown_points,
)
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu, prefer, slider, step_slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import GOOD, colours

# For starts by where they end: each of the points shown, any other, and nowhere.
END_COLOURS = ["#ee7733", GOOD, "#117733", "#882255", "#88ccee", "#999933", "#999999"]
_END_SHAPES = ["circle", "triangle-up", "square", "diamond", "triangle-down", "circle", "cross"]
_LINES = 9
_STARTS = 1000
# Long enough that a start on its way is not shown as ending nowhere.
_FIRST_LOOK: dict[str, Any] = QUICK | {"horizon": 40}


def trajectory_explorer(game: population.Game, *, beta: float = 20) -> Panel:
    """Draw a population's path from a start that is even, but for one strategy's head start.

    Parameters
    ----------
    game : population.Game
    beta : float
        Where the slider for β starts.

    Returns
    -------
    Panel
        With the controls `head_start`, `favourite`, `beta` and `step`.
    """
    names = game.strategies

    def draw(head_start: float, favourite: str, beta: float, step: float) -> Figure:
        start = np.full(len(names), (1 - head_start) / len(names))
        start[names.index(favourite)] += head_start
        path = population.trajectory(game, start, beta=beta, step=step or None, horizon=20)
        values, times = path.to_numpy(), path.index.to_numpy()
        kept = np.sort(np.argsort(-values.max(axis=0).round(6), kind="stable")[:_LINES])
        rows = np.unique(np.linspace(0, len(times) - 1, 80).round().astype(int))
        palette = colours(names[k] for k in kept)
        lines = pd.DataFrame(
            {
                "time": np.tile(times[rows], len(kept)),
                "share": values[np.ix_(rows, kept)].T.ravel(),
                "line": np.repeat(kept, len(rows)),
                "colour": np.repeat(list(palette.values()), len(rows)),
            }
        )
        end = path.iloc[-1]
        bars = charts.bar_rows(end.iloc[kept], [f"{f:.2f}" for f in end.iloc[kept]], palette)
        moving = abs(values[-1] - values[-2]).max() / (times[-1] - times[-2]) > 1e-3
        caption = f"At time {times[-1]:.0f}, {'still moving' if moving else 'at rest'}: "
        caption += f"{leaders(end, 5)}."
        return Figure(_trajectory_layout(len(names)), {"lines": lines, "end": bars}, caption)

    (favourite,) = prefer(game.leaderboard().index, "Chivalry")
    controls = {
        "head_start": slider("Head start", 0, 0, 1, 0.005),
        "favourite": menu("for", names, favourite),
        "beta": beta_slider(beta),
        "step": step_slider(None),
    }
    return Panel(draw, controls)


@cache
def _trajectory_layout(size: int) -> Any:
    lines = table("lines").mark_line(strokeWidth=2.5)
    lines = lines.encode(
        x=alt.X("time:Q", title="time, in generations of authors", scale=alt.Scale(nice=False)),
        y=alt.Y("share:Q", title="share of the population", scale=share_scale(size)),
        color=alt.Color("colour:N", scale=None),
        detail="line:N",
    ).properties(title=charts.heading("The way there"), width=450, height=270)
    return lines | charts.bars("end", _LINES, "Where it ends", "share", width=140)


def basin_explorer(game: population.Game, *, beta: float = 20, step: float | None = 1) -> Panel:
    """Draw random starts on the plane of two strategies' shares, marked by where each ends.

    Parameters
    ----------
    game : population.Game
    beta, step : float
        Where the sliders start. `step=None` is the flow.

    Returns
    -------
    Panel
        With the controls `beta`, `step`, `across` and `up`.
    """
    names = game.strategies
    starts = np.random.default_rng(0).dirichlet(np.ones(len(names)), _STARTS)
    reach = min(1.0, float(np.ceil(20 * np.quantile(starts, 0.9995)) / 20))

    def draw(beta: float, step: float, across: str, up: str) -> Iterator[Figure]:
        layout = _basin_layout(across, up, reach)
        for search, size, pending in (
            (_FIRST_LOOK, 60, "more starts"),
            ({"starts": 200}, _STARTS, ""),
        ):
            found = population.equilibria(game, beta=beta, step=step or None, **search)
            ends = end_numbers(found, starts[:size])
            dots = pd.DataFrame(
                {
                    "x": starts[:size, names.index(across)],
                    "y": starts[:size, names.index(up)],
                    "colour": np.array(END_COLOURS)[ends],
                    "shape": np.array(_END_SHAPES)[ends],
                }
            )
            points = shown_points(found)
            key: list[tuple[str, str, str, int]] = []
            for end in np.unique(ends):
                if end < MAX_POINTS:
                    where = f"point {NUMERALS[end]}: {leaders(found.frequencies.iloc[points[end]])}"
                else:
                    where = "another fixed point" if end == MAX_POINTS else "no fixed point"
                label = f"{percent(np.mean(ends == end))} end at {where}"
                key.append((label, END_COLOURS[end], _END_SHAPES[end], len(key)))
            legend = pd.DataFrame(key, columns=["label", "colour", "shape", "order"])
            split = " / ".join(percent(np.mean(ends == end)) for end in np.unique(ends))
            caption = f"{count(found)}\n{size:,} starts, drawn uniformly, divide {split}."
            yield Figure(layout, {"dots": dots, "key": legend}, caption, pending=pending)

    # By default, the strategy whose head start most favours the largest basin, and the least.
    first = (
        population.equilibria(game, beta=beta, step=step, **_FIRST_LOOK).destinations(starts) == 0
    )
    pull = np.argsort(-((first - first.mean()) @ starts).round(6), kind="stable")
    across, up = prefer(
        [names[k] for k in pull[[0, -1]]] + names, "Cooperation coalition", "Chivalry"
    )
    controls = {
        "beta": beta_slider(beta),
        "step": step_slider(step),
        "across": menu("Across", names, across),
        "up": menu("Up", names, up),
    }
    return Panel(draw, controls)


def end_numbers(found: population.Equilibria, starts: np.ndarray) -> np.ndarray:
    """For each start, its place in END_COLOURS."""
    places = np.full(len(found.summary) + 1, MAX_POINTS)
    points = shown_points(found)
    places[points] = range(len(points))
    places[-1] = MAX_POINTS + 1
    return places[found.destinations(starts)]


@cache
def _basin_layout(across: str, up: str, reach: float) -> Any:
    look = {"color": alt.Color("colour:N", scale=None), "shape": alt.Shape("shape:N", scale=None)}
    scale = alt.Scale(domain=[0, reach], clamp=True, nice=False)
    dots = table("dots").mark_point(filled=True, size=34, opacity=0.75, aria=False)
    dots = dots.encode(
        x=alt.X("x:Q", title=f"starting share of {across}", scale=scale),
        y=alt.Y("y:Q", title=f"starting share of {up}", scale=scale).axis(titleLimit=360),
        **look,
    ).properties(title=charts.heading("The start decides the end"), width=560, height=360)
    key = table("key").encode(
        x=alt.value(0), y=alt.Y("label:N", sort=charts.in_order("order"), axis=None)
    )
    legend = key.mark_point(filled=True, size=130, opacity=1).encode(**look) + key.mark_text(
        align="left", dx=14, limit=800
    ).encode(text="label:N")
    return alt.vconcat(dots, legend.properties(height=alt.Step(20)), spacing=8)
