"""Panels on populations whose authors care about different things."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit.views.population.fixed_points import (
    NUMERALS,
    QUICK,
    column_tables,
    columns_layout,
    count,
    leaders,
    shown_points,
    telling,
)
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import INK

_CELLS = 11


def _middle_slider() -> Any:
    return slider("Middle λ", 0.5, 0.01, 0.99, 0.01)


def mixture_explorer(game: population.Game, *, beta: float = 20) -> Panel:
    """What each type of author chooses, at the two stable points with the largest basins."""
    layout = columns_layout("What each type of author chooses", "Chance of choosing each strategy")

    def draw(beta: float, own: float, middle: float, joint: float, lam: float) -> Iterator[Figure]:
        total = own + middle + joint
        if not total:
            raise ValueError("All three weights are 0. Give some type of author a weight.")
        authors = {0: own / total, lam: middle / total, 1: joint / total}
        for search, pending in ((QUICK, "the full search"), ({"starts": 400}, "")):
            found = population.equilibria(game, beta=beta, authors=authors, **search)
            points = shown_points(found, min(2, max(1, int(found.summary["stable"].sum()))))
            rows, heads = [], []
            for number, point in zip(NUMERALS, points, strict=False):
                choices, stable = found.by_type.loc[point], bool(found.summary.at[point, "stable"])
                for kind, mass in authors.items():
                    rows.append(choices.loc[kind].to_numpy())
                    heads.append((f"λ = {kind:g}", f"point {number}, mass {mass:.2f}", stable))
            lines = [count(found)] + [
                f"Point {number}, all types together: {leaders(found.frequencies.iloc[point])}."
                for number, point in zip(NUMERALS, points, strict=False)
            ]
            tables = column_tables(pd.DataFrame(rows, columns=game.strategies), heads)
            yield Figure(layout, tables, "\n".join(lines), pending=pending)

    controls = {
        "beta": beta_slider(beta),
        "lam": _middle_slider(),
        "own": slider("Weight of λ = 0", 0.4, 0, 1, 0.005),
        "middle": slider("Weight of middle λ", 0.4, 0, 1, 0.005),
        "joint": slider("Weight of λ = 1", 0.2, 0, 1, 0.005),
    }
    return Panel(draw, controls)


def mixture_map(game: population.Game, *, beta: float = 20) -> Panel:
    """Over the masses of two types, the most that one strategy holds at any stable point."""
    names = game.strategies

    def draw(beta: float, lam: float, strategy: str, reach: float) -> Iterator[Figure]:
        side = np.arange(_CELLS)
        grid = [(i, j) for j in side for i in side if (i + j) * reach <= _CELLS - 1]
        masses = np.array(grid) * reach / (_CELLS - 1)
        cells = pd.DataFrame(masses.round(4), columns=["middle", "joint"])
        held, stable = np.full(len(cells), np.nan), np.zeros(len(cells), dtype=int)
        for k, (middle, joint) in enumerate(masses):
            authors = {0: max(0, 1 - middle - joint), lam: middle, 1: joint}
            found = population.equilibria(game, beta=beta, authors=authors, effort=0, starts=16)
            shares = found.frequencies[strategy][found.summary["stable"]]
            held[k] = shares.max() if len(shares) else found.average[strategy]
            stable[k] = len(shares)
            done = k == len(masses) - 1
            if done or k % _CELLS == 0:
                caption = f"With own-payoff authors alone, {strategy} can hold {held[0]:.2f}."
                if done:
                    caption += (
                        f" It can hold 0.05 or more in {(held >= 0.05).sum()} of {len(held)} "
                        f"mixtures; {(stable > 1).sum()} have several stable points."
                    )
                tables = {"cells": cells.assign(held=held, stable=stable)}
                pending = "" if done else "the rest of the map"
                yield Figure(_map_layout(strategy), tables, caption, pending=pending)

    (watched,) = prefer(telling(game, beta), "Chivalry")
    controls = {
        "beta": beta_slider(beta),
        "lam": _middle_slider(),
        "strategy": menu("Watch", names, watched),
        "reach": menu("Masses", {"up to 0.3": 0.3, "all": 1.0}),
    }
    return Panel(draw, controls)


@cache
def _map_layout(strategy: str) -> Any:
    base = table("cells").encode(
        x=alt.X("middle:O", title="mass of the middle λ").axis(labelAngle=0),
        y=alt.Y("joint:O", title="mass of λ = 1", sort="descending"),
        tooltip=[
            alt.Tooltip("held:Q", format=".3f"),
            alt.Tooltip("stable:Q", title="stable points"),
        ],
    )
    shade = alt.Color("held:Q", title="share held").scale(
        range=["#f6f6f6", "#117733"], interpolate="rgb", domain=[0, 0.4], clamp=True
    )
    return alt.layer(
        base.mark_rect(stroke="white", invalid=None).encode(
            color=alt.condition("isValid(datum.held)", shade, alt.value("#eeeeee"))
        ),
        base.transform_filter("datum.held >= 0.005")
        .mark_text(fontSize=12)
        .encode(
            text=alt.Text("held:Q", format=".2f"),
            color=alt.condition("datum.held > 0.25", alt.value("white"), alt.value(INK)),
        ),
    ).properties(
        title=charts.heading(
            f"Where {strategy} survives",
            "Its largest share at a stable point. All other authors have λ = 0.",
        ),
        width=alt.Step(46),
        height=alt.Step(30),
    )
