"""Where a population goes: from one start, from many, and from everywhere in a small game."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit.population.numbering import point_numbers, prepare_numbers
from osdg_kit.population.trajectories import (
    at_rest,
    decisive,
    random_starts,
    with_fine_basins,
    with_head_start,
)
from osdg_kit.views.population import fixed_points
from osdg_kit.views.population.fixed_points import describe, numerals
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu, prefer, slider, step_slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel, is_watched
from osdg_kit.views.toolkit.theme import FAINT, GOOD, GREY, INK, MUTED, ORANGE, colours

# A fixed point's colour and shape go by its number. Seven colours and five shapes make 35 pairs.
_END_COLOURS = [ORANGE, GOOD, "#117733", "#882255", "#6899c4", "#979746", "#cc6677"]
_END_SHAPES = ["circle", "triangle-up", "square", "diamond", "triangle-down"]
_MAX_LINES = 9
_STARTS = 1000
_QUICK_STARTS = 60
# Long enough that a start on its way is not shown as ending nowhere.
_FIRST_LOOK: dict[str, Any] = fixed_points.QUICK | {"horizon": 40}
# The fixed points, the one at which each start ends, and what is pending.
_Ends = tuple[population.Equilibria, np.ndarray, str]
_Tables = dict[str, pd.DataFrame]

_CORNERS = np.array([[0.5, 3**0.5 / 2], [0, 0], [1, 0]])
# Points are numbered by the nearest corner, so that changing the top one changes no numeral.
_LEFT_RIGHT_TOP = (1, 2, 0)
_SIDE = 13
# The arrows stand on a triangular grid of populations.
_GRID = np.array([(i, j, _SIDE - i - j) for i in range(_SIDE + 1) for j in range(_SIDE + 1 - i)])
# Nudged off the axes of symmetry, from which a start would slide into an unstable point.
_GRID = (_GRID + np.array([0.32, 0.33, 0.35])) / (_SIDE + 1)
_PATH_STARTS = [(80, 15, 5), (5, 80, 15), (15, 5, 80), (40, 33, 27), (27, 40, 33), (33, 27, 40)]
_KEY = "Filled dots are stable, and hollow ones not."


def trajectory_explorer(game: population.Game, *, beta: float = 20) -> Panel:
    """A population's path from a start that is even, but for one strategy's head start."""
    names = fixed_points.strategies_of(game)

    def draw(head_start: float, favourite: str, beta: float, step: float) -> Figure:
        path = _path(game, with_head_start(game, favourite, head_start), beta, step)
        return Figure(_trajectory_layout(len(names)), _path_tables(path), _ending(path))

    (favourite,) = prefer(game.leaderboard().index, "Chivalry")
    controls = {
        "head_start": slider("Head start", 0, 0, 1, 0.005),
        "favourite": menu("for", names, favourite),
        "beta": beta_slider(beta),
        "step": step_slider(),
    }
    return Panel(draw, controls)


def _path(game: population.Game, start: np.ndarray, beta: float, step: float) -> pd.DataFrame:
    return population.trajectory(game, start, beta=beta, step=step or None, horizon=20)


def _path_tables(path: pd.DataFrame) -> _Tables:
    """The lines of the strategies that rise highest, and bars for where they end."""
    peaks = path.max().to_numpy().round(6)
    kept = np.sort(np.argsort(-peaks, kind="stable")[:_MAX_LINES])
    # Eighty points are enough for a smooth line.
    rows = np.unique(np.linspace(0, len(path) - 1, 80).round().astype(int))
    end = path.iloc[-1, kept]
    palette = colours(end.index)
    lines = {
        "time": np.tile(path.index[rows], len(kept)),
        "share": path.to_numpy()[np.ix_(rows, kept)].T.ravel(),
        "line": np.repeat(kept, len(rows)),
        "colour": np.repeat(list(palette.values()), len(rows)),
    }
    return {"lines": pd.DataFrame(lines), "end": charts.bar_rows(end, end.map("{:.2f}".format))}


def _ending(path: pd.DataFrame) -> str:
    state = "at rest" if at_rest(path) else "still moving"
    return f"At time {path.index[-1]:.0f}, {state}: {fixed_points.leaders(path.iloc[-1], 5)}."


@cache
def _trajectory_layout(size: int) -> Any:
    x = alt.X("time:Q", title="time, in generations of authors").scale(nice=False)
    y = alt.Y("share:Q", title="fraction of the population", scale=fixed_points.share_scale(size))
    lines = table("lines").mark_line(strokeWidth=2.5)
    lines = lines.encode(x, y, charts.OWN_COLOUR, detail="line:N")
    lines = lines.properties(title=charts.heading("The way there"), width=280, height=270)
    ends = charts.bars("end", _MAX_LINES, charts.heading("Where it ends"), "fraction", width=70)
    return alt.hconcat(lines, ends, spacing=16)


def basin_explorer(game: population.Game, *, beta: float = 20, step: float | None = None) -> Panel:
    """Random starts on the plane of two strategies' fractions, marked by where each ends.

    A click chooses the nearest start, whose path is drawn. `step` is where the slider for the
    dynamic starts, and None is the flow.
    """
    names = fixed_points.strategies_of(game)
    starts = random_starts(game, _STARTS)
    # The axes end at the multiple of 0.05 that takes in nearly every start.
    reach = min(1.0, float(np.ceil(20 * np.quantile(starts, 0.9995)) / 20))
    solved: dict[tuple[float, float | None], _Ends] = {}
    prepare_numbers(game)

    def searches(beta: float, step: float | None) -> Iterator[_Ends]:
        if (beta, step) not in solved:
            if is_watched():
                found = population.equilibria(game, beta=beta, step=step, **_FIRST_LOOK)
                yield found, found.destinations(starts[:_QUICK_STARTS]), "more starts"
            found = with_fine_basins(game, beta=beta, step=step)
            solved[beta, step] = found, found.destinations(starts), ""
        yield solved[beta, step]

    def draw(beta: float, step: float, across: str, up: str, start: int) -> Iterator[Figure]:
        plane = [names.index(across), names.index(up)]
        path = _path(game, starts[start - 1], beta, step)
        route = pd.DataFrame(path.to_numpy()[:, plane], columns=["x", "y"]).reset_index()

        layout = _basin_layout(across, up, reach, len(names))
        for found, ends, pending in searches(beta, step or None):
            dots = _end_marks(found, ends)
            key = dots.drop_duplicates().sort_values("number")
            dots[["x", "y"]] = starts[: len(ends), plane]
            tables = {"dots": dots, "key": key, "route": route} | _path_tables(path)
            labels = numerals(found)
            caption = describe(found, basins=not pending, labels=labels)
            caption += f"\nStart {start} is ringed. {_ending(path)}"
            yield Figure(layout, tables, caption, pending=pending)

    def nearest(x: float, y: float, across: str, up: str) -> int:
        distances = np.hypot(starts[:, names.index(across)] - x, starts[:, names.index(up)] - y)
        return 1 + int(distances.argmin())

    def click(row: dict[str, Any], settings: dict[str, Any]) -> dict[str, int]:
        if "x" not in row:  # a line or a bar, under the map
            return {}
        return {"start": nearest(row["x"], row["y"], settings["across"], settings["up"])}

    found = population.equilibria(game, beta=beta, step=step, **_FIRST_LOOK)
    across, up = prefer(decisive(found, starts) + names, "Cooperation coalition", "Chivalry")
    controls = {
        "beta": beta_slider(beta),
        "step": step_slider(step),
        "across": menu("Across", names, across),
        "up": menu("Up", names, up),
        "start": slider("Start", nearest(reach / 3, reach / 3, across, up), 1, _STARTS, 1),
    }
    return Panel(draw, controls, click=click)


def _end_marks(
    found: population.Equilibria, ends: np.ndarray, *, corners: tuple[int, ...] = ()
) -> pd.DataFrame:
    """The `number`, `label`, `colour` and `shape` for each of `ends`, where −1 is no point."""
    marks = []
    for number in point_numbers(found, corners=corners):
        colour = _END_COLOURS[number % len(_END_COLOURS)]
        shape = _END_SHAPES[number % len(_END_SHAPES)]
        marks.append((number, f"point {fixed_points.roman(number)}", colour, shape))
    marks.append((-1, "no fixed point", GREY, "cross"))  # It comes last, so −1 selects it.
    columns = ["number", "label", "colour", "shape"]
    return pd.DataFrame(marks, columns=columns).iloc[ends].reset_index(drop=True)


@cache
def _basin_layout(across: str, up: str, reach: float, size: int) -> Any:
    look = charts.OWN_COLOUR, alt.Shape("shape:N", scale=None)
    scale = alt.Scale(domain=[0, reach], clamp=True, nice=False)
    x = alt.X("x:Q", title=f"fraction of {across}", scale=scale)
    y = alt.Y("y:Q", title=f"fraction of {up}", scale=scale).axis(titleLimit=320)
    route = table("route").encode(x, y)
    # Invisible squares tile the map, so that a click between the dots chooses a start too.
    side = ((np.arange(16) + 0.5) * reach / 16).round(4).tolist()
    tiles = alt.Chart({"values": [{"x": a, "y": b} for a in side for b in side]}).encode(x, y)
    key = table("key").encode(y=alt.value(alt.expr("10 + 20 * datum.place")), x=alt.value(450))
    key = key.transform_window(place="row_number()")
    key = charts.on_phone(key, encoding={"x": {"value": 110}})
    dots = table("dots").encode(x, y, *look)
    plane = alt.layer(
        tiles.mark_rect(width=28, height=21, opacity=0, cursor="pointer", aria=False),
        dots.mark_point(filled=True, size=30, opacity=0.75, aria=False),
        route.mark_line(color=INK, strokeWidth=2).encode(order="index:Q"),
        route.transform_filter("datum.index == 0").mark_point(size=200, color=INK, opacity=1),
        key.mark_point(filled=True, size=130, opacity=1).encode(*look),
        key.mark_text(align="left", dx=12).encode(text="label:N"),
        title=charts.heading("The start decides the end", "Click on a start to follow it."),
    ).properties(width=430, height=320)
    return alt.vconcat(plane, _trajectory_layout(size), spacing=16)


def phase_portrait(game: population.Game, *, beta: float = 20) -> Panel:
    """The dynamic on the triangle of any three strategies, with the others taken out."""
    names, payoffs = fixed_points.strategies_of(game), game.payoffs

    @lru_cache(maxsize=16)
    def among(*few: str) -> population.Game:
        return population.Game(payoffs.loc[list(few), list(few)])

    def draw(beta: float, step: float, top: str, left: str, right: str) -> Iterator[Figure]:
        three = list(dict.fromkeys([top, left, right]))
        if len(three) < 2:
            yield Figure(caption="A portrait needs two or three different strategies.")
        else:
            yield from _portrait(among(*three), beta, step or None)

    corners = prefer(game.leaderboard().index, "Selfish", "Cooperation coalition", "Chivalry")
    controls = {"beta": beta_slider(beta), "step": step_slider()}
    for corner, name in zip(("top", "left", "right"), corners, strict=True):
        controls[corner] = menu(corner.title(), names, name)
    return Panel(draw, controls)


def textbook_explorer() -> Panel:
    """The logit dynamic on the games that every course teaches."""
    textbook = population.textbook()
    games = {name: game for name, game in textbook.items() if len(game.strategies) <= 3}

    def draw(beta: float, step: float, name: str) -> Iterator[Figure]:
        return _portrait(games[name], beta, step or None)

    game = menu("Game", list(games), "Stag hunt")
    return Panel(draw, {"beta": beta_slider(10), "step": step_slider(), "name": game})


def _portrait(game: population.Game, beta: float, step: float | None) -> Iterator[Figure]:
    for found, pending in fixed_points.searches(game, beta, step):
        if len(game.strategies) == 3:
            labels = numerals(found, corners=_LEFT_RIGHT_TOP)
            layout, tables = _triangle_layout(), _triangle(game, found, full=not pending)
        else:
            labels = numerals(found, corners=(0, 1))
            layout, tables = _response_layout(game.strategies[0]), _response_curve(game, found)
        stable = found.summary["stable"]
        tables["points"]["fill"] = np.where(stable, INK, "white")
        tables["points"]["numeral"] = pd.Series(labels).where(stable, "")
        caption = describe(found, basins=not pending, labels=labels)
        yield Figure(layout, tables, caption, pending=pending)


def _dot_marks(x: Any, y: Any) -> Any:
    points = table("points").encode(x, y)
    dots = points.mark_point(size=alt.expr("datum.numeral ? 520 : 170"), stroke=INK, opacity=1)
    labels = points.mark_text(color="white", fontWeight="bold").encode(text="numeral:N")
    return dots.encode(fill=alt.Fill("fill:N", scale=None)) + labels


def _triangle(game: population.Game, found: population.Equilibria, *, full: bool) -> _Tables:
    response = population.logit_response(game, _GRID, beta=found.beta).to_numpy()
    dx, dy = ((response - _GRID) @ _CORNERS).T
    arrows = pd.DataFrame(_GRID @ _CORNERS, columns=["x", "y"])
    arrows["angle"] = np.degrees(np.arctan2(dx, dy)) % 360
    arrows["colour"] = "#bbbbbb"
    paths = []
    if full:
        ends = found.destinations(_GRID)
        arrows["colour"] = _end_marks(found, ends, corners=_LEFT_RIGHT_TOP)["colour"]
        for number, start in enumerate(_PATH_STARTS):
            path = population.trajectory(game, start, beta=found.beta, step=found.step, horizon=15)
            for order, (x, y) in enumerate(path.to_numpy() @ _CORNERS):
                paths.append((x, y, number, order))
    return {
        "arrows": arrows,
        "paths": pd.DataFrame(paths, columns=["x", "y", "path", "order"]),
        "points": pd.DataFrame(found.frequencies.to_numpy() @ _CORNERS, columns=["x", "y"]),
        "corners": pd.DataFrame(_CORNERS, columns=["x", "y"]).assign(name=game.strategies),
    }


@cache
def _triangle_layout() -> Any:
    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-0.2, 1.2], nice=False))
    y = alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[-0.07, 0.93], nice=False))
    corners, arrows, paths = (table(name).encode(x, y) for name in ("corners", "arrows", "paths"))
    arrows = arrows.encode(alt.Angle("angle:Q", scale=None), charts.OWN_COLOUR)
    arrows = arrows.mark_point(shape="wedge", filled=True, size=420, opacity=0.9)
    paths = paths.encode(detail="path:N", order="order:Q")
    names = corners.encode(text="name:N")
    outside = alt.expr("datum.y > 0 ? -22 : 26")
    subtitle = f"Arrows of one colour end alike; grey ones never settle. {_KEY}"
    chart = alt.layer(
        corners.mark_line(interpolate="linear-closed", color=MUTED),
        charts.on_phone(arrows, mark={"size": 160}),
        paths.mark_line(color=INK, strokeWidth=1.2, opacity=0.7),
        _dot_marks(x, y),
        names.mark_text(dy=outside, fontSize=14, fontWeight="bold", limit=190),
        title=charts.heading("Where each population goes", subtitle),
    ).properties(width=570, height=407)
    return charts.on_phone(chart, height=240)


def _response_curve(game: population.Game, found: population.Equilibria) -> _Tables:
    x = np.linspace(0, 1, 201)
    y = population.logit_response(game, np.column_stack([x, 1 - x]), beta=found.beta).iloc[:, 0]
    fixed = found.frequencies.to_numpy()[:, 0]
    points = pd.DataFrame({"x": fixed, "y": fixed})
    return {"curve": pd.DataFrame({"x": x, "y": y}), "points": points}


@cache
def _response_layout(first: str) -> Any:
    unit = alt.Scale(domain=[0, 1])
    x = alt.X("x:Q", title=f"f, the fraction on {first}", scale=unit)
    y = alt.Y("y:Q", title="F(f), the fraction that then chooses it", scale=unit)
    return alt.layer(
        table("curve").mark_line(color=FAINT).encode(x=x, y=alt.Y("x:Q", title=y["title"])),
        table("curve").mark_line(color=GOOD, strokeWidth=3).encode(x=x, y=y),
        _dot_marks(x, y),
        title=charts.heading("The fraction grows where the curve is above the diagonal", _KEY),
        width=400,
        height=400,
    )
