"""Every player on the plane of two traits, with none hidden behind another."""

from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.checks import listing

from ..controls import menu
from ..figure import Figure, table
from ..panel import Panel
from ..theme import ACCENT, INK, MUTED, PALETTE
from .style import caveat, checked, coloured, figures, model_colours, personas_in

_SIZE = np.array([680, 480])
_MARGIN = np.array([90, 70])  # pixels outside the unit square, for marks that are moved aside
_UNIT = _SIZE - 2 * _MARGIN
_GAP = 27  # pixels between the centres of two marks
_LETTER = 7  # pixels that a letter of a label takes
_STAR = (
    "M"
    + "L".join(
        f"{r * np.sin(k * np.pi / 5):.3f},{-r * np.cos(k * np.pi / 5):.3f}"
        for k, r in enumerate([1, 0.52] * 5)
    )
    + "Z"
)


def strategy_space(
    result: ipd.Tournament, *, x: str = "forgiveness", y: str = "cooperation"
) -> Panel:
    """Classics as circles and models as stars. Click a mark, or pick a player, to find it."""
    board = checked(result).leaderboard()
    colours = model_colours(board)
    initials = ", ".join(f"{persona[0]} {persona}" for persona in personas_in(board))

    @cache
    def plane(x: str, y: str) -> tuple[Any, pd.DataFrame]:
        rows = _placed(board.dropna(subset=[x, y]), x, y)
        pale = [model for model, colour in colours.items() if colour in PALETTE[1::2]]
        return _layout(x, y, colours, initials), rows.assign(pale=rows["model"].isin(pale))

    def draw(x: str, y: str, find: str) -> Figure:
        layout, rows = plane(x, y)
        spots = rows.groupby(["x", "y"])["player"].agg(list)
        said = [f"{len(rows)} players at {len(spots)} different points."]
        for (a, b), names in spots.items():
            if find in names:
                others = [name for name in names if name != find]
                shared = (
                    f", as do {listing(others)}"
                    if len(others) > 1
                    else f", as does {others[0]}"
                    if others
                    else ""
                )
                said = [f"{find} has {x} {a:.2f} and {y} {b:.2f}{shared}."]
        if unseen := [name for name in board.index if name not in set(rows["player"])]:
            said.append(f"Not shown, having had no chance to show one of them: {listing(unseen)}.")
        found = rows.assign(found=rows["player"] == find)
        return Figure(layout, {"players": found}, " ".join(said) + caveat(result))

    controls = {
        "x": menu("across", ipd.TRAITS, x),
        "y": menu("up", ipd.TRAITS, y),
        "find": menu("find", {"no one": ""} | {name: name for name in sorted(board.index)}),
    }
    return Panel(draw, controls, click=lambda row, _: {"find": row.get("player", "")})


def _placed(board: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Each player's true point, the nearest free spot for its mark, and one for its name."""
    board = board.sort_values("model", na_position="first", kind="stable")
    true = board[[x, y]].to_numpy(float) * _UNIT
    steps = np.stack(np.meshgrid(*[np.arange(-240, 241, 4)] * 2), axis=-1).reshape(-1, 2)
    steps = steps[np.argsort((steps**2).sum(axis=1), kind="stable")]
    named = board["model"].isna().to_numpy()
    marks, labels = true.copy(), true.copy()
    taken = np.empty((0, 2))

    def room(spots: np.ndarray, gap: float) -> np.ndarray:
        inside = ((spots > 14 - _MARGIN) & (spots < _UNIT + _MARGIN - 14)).all(axis=-1)
        gaps = np.linalg.norm(spots[..., None, :] - taken, axis=-1)
        return inside & (gaps.min(axis=-1, initial=np.inf) >= gap)

    def nearest(point: np.ndarray) -> np.ndarray:
        for tried in np.split(steps, [1, 200, 1500]):
            if (free := room(point + tried, _GAP)).any():
                return point + tried[free.argmax()]
        return point

    for i in np.flatnonzero(named):
        marks[i] = nearest(true[i])
        taken = np.vstack([taken, marks[i]])
    for i in np.flatnonzero(named):
        half = _LETTER * min(len(board.index[i]), 22) / 2
        along = np.column_stack(
            [np.arange(4 - half, half, 8), np.zeros(len(np.arange(4 - half, half, 8)))]
        )
        around = np.array([[-half - 12, 0], [half + 12, 0], [0, 19], [0, -19]])
        options = marks[i] + around[:, None] + along
        crowd = np.linalg.norm(options[:, :, None] - true[~named], axis=-1) < 20
        best = (100 * (~room(options, 16)).sum(axis=1) + crowd.any(axis=1).sum(axis=1)).argmin()
        labels[i] = marks[i] + around[best]
        taken = np.vstack([taken, options[best]])
    for i in np.flatnonzero(~named):
        marks[i] = nearest(true[i])
        taken = np.vstack([taken, marks[i]])
    rows = board[["model"]].reset_index()
    rows[["x", "y"]] = board[[x, y]].to_numpy(float)
    rows[["mark_x", "mark_y", "name_x", "name_y"]] = np.hstack([marks / _UNIT, labels / _UNIT])
    initial = ["" if pd.isna(persona) else persona[0] for persona in board["persona"]]
    return rows.assign(initial=initial, across=figures(board[x], 3), up=figures(board[y], 3))


def _layout(x: str, y: str, colours: dict[str, str], initials: str) -> Any:
    def at(prefix: str) -> dict[str, Any]:
        channels = zip("xy", (alt.X, alt.Y), (x, y), _MARGIN / _UNIT, strict=True)
        return {
            side: channel(
                f"{prefix}{side}:Q",
                title=trait,
                scale=alt.Scale(domain=[-margin, 1 + margin], nice=False),
                axis=alt.Axis(values=[0, 0.25, 0.5, 0.75, 1], format=".2~f"),
            )
            for side, channel, trait, margin in channels
        }

    tips = ["player:N", alt.Tooltip("across:N", title=x), alt.Tooltip("up:N", title=y)]
    players = table("players")
    marks = players.encode(**at("mark_"), tooltip=tips)
    is_model = "isValid(datum.model)"
    stars = marks.transform_filter(is_model)
    subtitle = ["A mark that would hide another is moved aside, on a line from its true point."]
    if initials:
        subtitle.insert(0, f"Circles follow rules. Stars are models: {initials}.")
    return alt.layer(
        players.mark_rule(color=MUTED, strokeWidth=0.7).encode(
            **at(""), x2="mark_x:Q", y2="mark_y:Q"
        ),
        players.mark_circle(color=INK, size=16, opacity=1).encode(**at("")),
        marks.transform_filter(f"!{is_model}").mark_point(
            filled=True, size=200, fill="white", stroke=INK, strokeWidth=2, opacity=1
        ),
        stars.mark_point(shape=_STAR, filled=True, size=900, opacity=1).encode(
            color=coloured("model", colours, symbolSize=300, symbolType=_STAR)
        ),
        stars.mark_text(fontSize=11, fontWeight="bold", dy=1).encode(
            text="initial:N",
            fill=alt.condition("datum.pale", alt.value("black"), alt.value("white")),
        ),
        players.transform_filter(f"!{is_model}")
        .mark_text(limit=160)
        .encode(**at("name_"), text="player:N"),
        marks.transform_filter("datum.found").mark_point(size=1400, color=ACCENT, strokeWidth=3),
    ).properties(
        title=alt.Title(f"Who resembles whom, in {x} and {y}", subtitle=subtitle, frame="bounds"),
        width=int(_SIZE[0]),
        height=int(_SIZE[1]),
    )
