"""Panels on a bloc of authors who all submit the same strategy."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core.text import listing
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import BAD, GOOD, INK, MUTED, colours

_OUTSIDERS = {0: 0.5, 0.5: 0.5}
_MASSES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)
_GLANCE: dict[str, Any] = {"effort": 0, "starts": 2, "horizon": 6}


def bloc_explorer(game: population.Game, *, mass: float = 0.2, beta: float = 20) -> Panel:
    """The bloc's candidates by field welfare, and what each does to the rounds of others."""
    names, payoffs = game.strategies, game.payoffs.to_numpy()
    palette = colours(names)

    def draw(mass: float, beta: float) -> Iterator[Figure]:
        for search, pending in ((_GLANCE, "the full search"), ({}, "")):
            scan = population.bloc_scan(game, mass=mass, beta=beta, **search)
            alone = population.equilibria(
                game, beta=beta, authors=_OUTSIDERS, **(search or {"starts": 100})
            )
            settled = alone.summary["stable"].any()
            shares = (alone.frequencies.iloc[0] if settled else alone.average).to_numpy()
            without = shares @ payoffs @ shares
            # A glance is too short to say that nothing is stable.
            averaged = scan["time_average"].to_numpy() & (not pending)
            rows = pd.DataFrame(
                {column: scan[column].to_numpy() for column in ("welfare", "worst", "best")}
                | {
                    "strategy": scan.index,
                    "order": range(len(scan)),
                    "colour": [palette[name] for name in scan.index],
                    "deterrence": (scan["others"].to_numpy() - without).round(4) + 0.0,
                    "label": _standings(scan, averaged),
                },
                index=scan.index,
            )
            top = scan.index[scan["rank"] == 1]
            caption = (
                f"{'Level within 0.001' if len(top) > 1 else 'Best'}: {listing(top, 5)} "
                f"(V = {scan['welfare'].iloc[0]:.3f}). Worst: {scan.index[-1]} "
                f"(V = {scan['welfare'].iloc[-1]:.3f}). With no bloc, V = {without:.3f}."
            )
            if averaged.any():
                caption += " * marks a time average, where nothing is stable."
            yield Figure(_ranking_layout(len(names)), {"rows": rows}, caption, pending=pending)

    return Panel(draw, {"mass": slider("Mass m", mass, 0, 0.95, 0.005), "beta": beta_slider(beta)})


def _standings(scan: pd.DataFrame, averaged: np.ndarray) -> list[str]:
    ranks = scan["rank"].tolist()
    return [
        f"{welfare:.3f}{'*' if star else ''}, rank {rank}{'=' * (ranks.count(rank) > 1)}"
        for welfare, star, rank in zip(scan["welfare"], averaged, ranks, strict=True)
    ]


@cache
def _ranking_layout(count: int) -> Any:
    def rows(axis: Any) -> Any:
        y = alt.Y("strategy:N", sort=charts.in_order("order"), title=None, axis=axis)
        return table("rows").encode(y=y)

    def across(field: str) -> Any:
        scale = alt.Scale(zero=False, padding=10, nice=False)
        return alt.X(f"{field}:Q", title="field welfare V", scale=scale)

    height = alt.Step(charts.row_height(count))
    left = rows(charts.name_axis(count, grid=True))
    tips = [alt.Tooltip(f"{field}:Q", format=".4f") for field in ("welfare", "worst", "best")]
    welfare = alt.layer(
        left.mark_rule(color=MUTED, strokeWidth=3).encode(x=across("worst"), x2="best:Q"),
        left.mark_circle(size=6 * charts.row_height(count), opacity=1).encode(
            x=across("welfare"), color=alt.Color("colour:N", scale=None), tooltip=tips
        ),
        left.mark_text(align="left", dx=8).encode(x=alt.value("width"), text="label:N"),
    ).properties(
        title=charts.heading("What the bloc should submit", "A line spans several stable points"),
        width=300,
        height=height,
    )
    right = rows(None)
    change = alt.X("deterrence:Q", title="change in V outside the bloc", stack=None).axis(
        tickCount=3
    )
    deterrence = alt.layer(
        # A scale that never shrinks to nothing, so that no effect looks like no effect.
        *(right.mark_point(opacity=0).encode(x=alt.datum(edge)) for edge in (-0.05, 0.05)),
        right.mark_bar().encode(
            x=change, color=alt.condition("datum.deterrence > 0", alt.value(GOOD), alt.value(BAD))
        ),
        right.mark_text(align="left", dx=8).encode(
            x=alt.value(170), text=alt.Text("deterrence:Q", format="+.4f")
        ),
    ).properties(
        title=charts.heading("Deterrence", "In rounds that it does not play"),
        width=170,
        height=height,
    )
    return welfare | deterrence


def bloc_table(game: population.Game, *, beta: float = 20) -> Panel:
    """Every candidate's rank at every mass."""
    names = game.strategies

    def draw(beta: float) -> Iterator[Figure]:
        by_mass: dict[float, pd.DataFrame] = {}
        for mass, search in [(0.5, _GLANCE), *((mass, {"effort": 0}) for mass in _MASSES)]:
            scan = population.bloc_scan(game, mass=mass, beta=beta, **search)
            loss = (scan["welfare"].max() - scan["welfare"]).clip(lower=1e-3)
            by_mass[mass] = scan[["rank", "welfare"]].reindex(names).assign(mass=mass, loss=loss)
            scans = list(by_mass.values())
            ranks = np.column_stack([scan["rank"] for scan in scans])
            cells = pd.concat(scans).rename_axis("strategy").reset_index()
            cells["order"] = np.tile(ranks.mean(axis=1), len(scans))
            always = [name for name, row in zip(names, ranks, strict=True) if (row == 1).all()]
            caption = f"First, alone or level, at every mass: {listing(always, 5) or 'none'}."
            pending = "" if mass == _MASSES[-1] else "the other masses"
            yield Figure(_table_layout(len(names)), {"cells": cells}, caption, pending=pending)

    return Panel(draw, {"beta": beta_slider(beta)})


@cache
def _table_layout(count: int) -> Any:
    base = table("cells").encode(
        x=alt.X("mass:O", title="mass of the bloc, m")
        .scale(domain=list(_MASSES))
        .axis(labelAngle=0, orient="top"),
        y=alt.Y(
            "strategy:N", sort=charts.in_order("order"), title=None, axis=charts.name_axis(count)
        ),
        tooltip=["strategy:N", alt.Tooltip("welfare:Q", format=".4f")],
    )
    shade = (
        alt.Color("loss:Q", title=["welfare lost against", "the best candidate"])
        .scale(type="log", domain=[1e-3, 1], clamp=True, scheme="oranges")
        .legend(values=[0.001, 0.01, 0.1, 1], format="~g")
    )
    ink = alt.condition("datum.loss > 0.06", alt.value("white"), alt.value(INK))
    return alt.layer(
        base.mark_rect(stroke="white").encode(color=shade),
        base.mark_text().encode(text="rank:Q", color=ink),
    ).properties(
        title=charts.heading("Each candidate's rank as the bloc grows", "Within 0.001 is a tie"),
        width=alt.Step(50),
        height=alt.Step(charts.row_height(count)),
    )
