"""Every player on the plane of two traits, with none hidden behind another."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.text import listing, plural
from osdg_kit.views.ipd import results
from osdg_kit.views.toolkit.charts import either, heading, on_phone, scale_of
from osdg_kit.views.toolkit.controls import menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, INK, MUTED

_SIZE = np.array([650, 500])
_ON_PHONE = np.array([290, 620]) / _SIZE
_MARGIN = np.array([75, 35])  # pixels outside the unit square, for names
_UNIT = _SIZE - 2 * _MARGIN
# A five-pointed star, as an SVG path.
_STAR = (
    "M0.000,-1.000L0.306,-0.421L0.951,-0.309L0.495,0.161L0.588,0.809"
    "L0.000,0.520L-0.588,0.809L-0.495,0.161L-0.951,-0.309L-0.306,-0.421Z"
)
# Distances are in pixels.
GAP = 29  # between the centres of two marks
_LETTER_WIDTH = 7
# Every move that a mark may make, shortest first. They are tried in batches, to save time.
_MOVES = np.stack(np.meshgrid(np.arange(-240, 241, 6), np.arange(-240, 241, 6)), axis=-1)
_MOVES = _MOVES.reshape(-1, 2)
_MOVES = _MOVES[np.argsort((_MOVES**2).sum(axis=1), kind="stable")]
_BATCHES = np.split(_MOVES, [1, 100, 300, 700, 1500, 3000])


def strategy_space(
    result: ipd.Tournament, *, x: str = "forgiveness", y: str = "cooperation"
) -> Panel:
    """Classics as circles and models as stars, on the traits `x` and `y`. A click finds one."""
    board = results.checked(result).leaderboard()
    colours = results.model_colours(board)
    initials = _initials(results.personas_in(board))

    @cache
    def plane(x: str, y: str) -> tuple[Any, dict[str, pd.DataFrame]]:
        tables = {}
        for name, scale in (("players", 1), ("players_phone", _ON_PHONE)):
            rows = _placed(board.dropna(subset=[x, y]), x, y, scale)
            rows["initial"] = rows["persona"].map(initials)
            tables[name] = rows
        return _layout(x, y, colours, initials), tables

    def draw(x: str, y: str, find: str) -> Figure:
        layout, tables = plane(x, y)
        caption = _caption(tables["players"], x, y, find)
        shown = set(tables["players"]["player"])
        unseen = [name for name in board.index if name not in shown]
        if unseen:
            caption += f" Not shown, having had no chance to show one of them: {listing(unseen)}."
        tables = {name: rows.assign(found=rows["player"] == find) for name, rows in tables.items()}
        return Figure(layout, tables, caption + results.caveat(result))

    controls = {
        "x": menu("Across", ipd.TRAITS, x),
        "y": menu("Up", ipd.TRAITS, y),
        "find": menu("Find", {"no one": ""} | {name: name for name in sorted(board.index)}),
    }
    return Panel(draw, controls, click=lambda row, _: {"find": row.get("player", "")})


def _initials(personas: list[str]) -> dict[str, str]:
    """Each persona's first letter. Those that begin alike are numbered, as C1 and C2."""
    initials = {}
    for persona in personas:
        alike = [other for other in personas if other[0] == persona[0]]
        initials[persona] = persona[0]
        if len(alike) > 1:
            initials[persona] += str(alike.index(persona) + 1)
    return initials


def _caption(rows: pd.DataFrame, x: str, y: str, find: str) -> str:
    """Where the player `find` is, or with none to find, how many different points there are."""
    found = rows[rows["player"] == find]
    if found.empty:
        points = len(rows[["x", "y"]].drop_duplicates())
        return f"{plural(len(rows), 'player')} at {plural(points, 'point', 'different points')}."
    across, up = found[["x", "y"]].iloc[0]
    caption = f"{find} has {x} {across:.2f} and {y} {up:.2f}."
    others = rows["player"][(rows["x"] == across) & (rows["y"] == up) & (rows["player"] != find)]
    if len(others):
        caption += f" At the same point: {listing(others)}."
    return caption


def _placed(board: pd.DataFrame, x: str, y: str, scale: Any) -> pd.DataFrame:
    """Each player's true point, the nearest free spot for its mark, and one for its name."""
    true = board[[x, y]].to_numpy(float)
    names = [name if pd.isna(model) else "" for name, model in board["model"].items()]
    unit, margin = scale * _UNIT, scale * _MARGIN
    marks, labels = _spread(true * unit, names, _Plane(unit, margin))
    rows = board[["model", "persona"]].reset_index()
    places = np.hstack([true, marks / unit, labels / unit])
    rows[["x", "y", "mark_x", "mark_y", "name_x", "name_y"]] = places
    return rows


def _layout(x: str, y: str, colours: dict[str, str], initials: dict[str, str]) -> Any:
    def at(prefix: str) -> list[Any]:
        """The position in the two columns that begin with `prefix`."""
        axis = alt.Axis(values=[0, 0.25, 0.5, 0.75, 1], format=".2~f")
        across, up = (alt.Scale(domain=[-room, 1 + room], nice=False) for room in _MARGIN / _UNIT)
        return [
            alt.X(f"{prefix}x:Q", title=x, scale=across, axis=axis),
            alt.Y(f"{prefix}y:Q", title=y, scale=up, axis=axis),
        ]

    true_x = alt.Tooltip("x:Q", title=x, format=".3f")
    true_y = alt.Tooltip("y:Q", title=y, format=".3f")
    players = table("players")
    marks = players.encode(*at("mark_"), tooltip=["player:N", true_x, true_y])
    is_model = "isValid(datum.model)"
    stars = marks.transform_filter(is_model)
    key = alt.Legend(symbolSize=300, symbolType=_STAR, orient="bottom", columns=5, title=None)
    if not colours:
        key = None
    colour = alt.Color("model:N", scale=scale_of(colours), legend=key)
    is_pale = "luminance(scale('color', datum.model)) > 0.2"
    letters = stars.mark_text(fontSize=11, fontWeight="bold", dy=1)
    circles = marks.transform_filter(f"!{is_model}")
    lines = players.mark_rule(color=MUTED, strokeWidth=0.7)
    names = players.transform_filter(f"!{is_model}").mark_text(limit=160)
    subtitle = ["A mark that would hide another is moved aside, on a line from its true point."]
    if initials:
        personas = listing([f"{initial} {persona}" for persona, initial in initials.items()], 6)
        subtitle.insert(0, f"Circles follow rules. Stars are models: {personas}.")
    chart = alt.layer(
        lines.encode(*at(""), x2="mark_x:Q", y2="mark_y:Q"),
        players.mark_circle(color=INK, size=16, opacity=1).encode(*at("")),
        circles.mark_point(size=200, fill="white", stroke=INK, strokeWidth=2, opacity=1),
        stars.mark_point(shape=_STAR, filled=True, size=900, opacity=1).encode(colour),
        letters.encode(text="initial:N", fill=either(is_pale, "black", "white")),
        on_phone(names.encode(*at("name_"), text="player:N"), mark={"fontSize": 12}),
        marks.transform_filter("datum.found").mark_point(size=1400, color=ACCENT, strokeWidth=3),
        title=heading(f"Who resembles whom, in {x} and {y}", subtitle),
    ).properties(width=int(_SIZE[0]), height=int(_SIZE[1]))
    return on_phone(chart, height=round(_ON_PHONE[1] * _SIZE[1]))


def _spread(
    points: np.ndarray, names: Sequence[str], plane: "_Plane"
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest free spot for each point's mark, and the centre of its name, if it has one.

    Named points choose first.
    """
    marks = points.copy()
    labels = points.copy()
    named = [i for i, name in enumerate(names) if name]
    unnamed = [i for i, name in enumerate(names) if not name]
    for i in named:
        marks[i] = plane.add_mark(points[i])
    for i in named:
        other_points = points[np.any(points != points[i], axis=1)]
        labels[i] = plane.add_name(names[i], marks[i], other_points)
    # Those with room at their true point take it before the crowded ones are moved.
    crowded = []
    for i in unnamed:
        _, free = plane.spots(points[i], _BATCHES[0])
        if len(free):
            plane.add_mark(points[i])
        else:
            crowded.append(i)
    for i in crowded:
        marks[i] = plane.add_mark(points[i])
    return marks, labels


class _Plane:
    """The marks placed so far, and a row of points along each name placed so far.

    A mark stays within `size`, since no trait is below 0 or above 1. A name may use the `margin`.
    """

    def __init__(self, size: np.ndarray, margin: np.ndarray) -> None:
        self.size = size
        self.margin = margin
        self.marks = np.empty((0, 2))
        self.letters = np.empty((0, 2))

    def inside(self, spots: np.ndarray, margin: np.ndarray | float) -> np.ndarray:
        return ((spots >= -margin) & (spots <= self.size + margin)).all(axis=-1)

    def spots(self, point: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where `moves` lead clear of other marks, and which of those are clear of names too."""
        spots = point + moves
        spots = spots[self.inside(spots, 0)]
        spots = spots[_clear(spots, self.marks, GAP)]
        # The line back to the true point must not strike through a name either.
        lines = point + (spots - point)[:, None] * np.linspace(0.2, 1, 9)[:, None]
        free = _clear(spots, self.letters, 22) & _clear(lines, self.letters, 9).all(axis=1)
        return spots, spots[free]

    def add_mark(self, point: np.ndarray) -> np.ndarray:
        """Take the nearest free spot, or failing that a distant one that may touch a name."""
        for moves in _BATCHES:
            spots, free = self.spots(point, moves)
            if len(free):
                spots = free
                break
        if not len(spots):
            return point
        self.marks = np.vstack([self.marks, spots[0]])
        return spots[0]

    def add_name(self, name: str, mark: np.ndarray, other_points: np.ndarray) -> np.ndarray:
        """Write a name on whichever side of its mark has the most room, and return its centre."""
        half = _LETTER_WIDTH * min(len(name), 22) / 2
        centres = mark + np.array([[-half - 12, 0], [half + 12, 0], [0, 19], [0, -19]])
        along_name = np.arange(3 - half, half, 6)[:, None] * [1, 0]
        letters = centres[:, None] + along_name
        taken = np.vstack([self.marks, self.letters])
        blocked = ~(self.inside(letters, self.margin) & _clear(letters, taken, 14))
        near_a_point = ~_clear(letters, other_points, 24)
        side = (100 * blocked.sum(axis=1) + near_a_point.sum(axis=1)).argmin()
        self.letters = np.vstack([self.letters, letters[side]])
        return centres[side]


def _clear(spots: np.ndarray, others: np.ndarray, gap: float) -> np.ndarray:
    """Whether each spot is at least `gap` from all of the `others`."""
    across = spots[..., 0, None] - others[:, 0]
    up = spots[..., 1, None] - others[:, 1]
    return (across**2 + up**2 >= gap**2).all(axis=-1)
