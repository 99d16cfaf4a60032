"""Panels on dominance, and on why Nash equilibrium is too lenient."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import altair as alt
import pandas as pd

from osdg_kit import population
from osdg_kit._core.text import listing, plural
from osdg_kit.population.domination import best_rival, dominator
from osdg_kit.population.nash_equilibria import invaders
from osdg_kit.views.population.fixed_points import strategies_of
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import Chips, menu, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, GOOD, INK, MUTED, colours


def _gain_label(gain: float, digits: int) -> str:
    if not gain:
        return "tie"
    return charts.signed(gain, digits)


def row_comparison(game: population.Game) -> Panel:
    """Two strategies against every opponent, as an author of type λ values them."""
    names = strategies_of(game)
    (worst,) = prefer(game.leaderboard().index[::-1], "Selfish")

    def draw(lam: float, first: str, second: str) -> Figure:
        rows = population.pairwise_dominance(game, first, second, lam=lam).reset_index()
        gap = rows["gain"]
        rows["label"] = [_gain_label(gain, 2) for gain in gap]
        which, strictly = dominator(gap)
        how = "strictly" if strictly else "weakly"
        if which == 0:
            verdict = f"{first} {how} dominates {second}."
        elif which == 1:
            verdict = f"{second} {how} dominates {first}."
        elif gap.any():
            verdict = "Neither dominates."
        else:
            verdict = "The rows are equal, so neither dominates."
        caption = (
            f"{first} does better than {second} against {(gap > 0).sum()} of {len(names)} "
            f"opponents, and worse against {(gap < 0).sum()}. {verdict}"
        )
        return Figure(_comparison_layout(len(names), first, second), {"rows": rows}, caption)

    controls = {
        "lam": slider("λ", 0, 0, 1, 0.001),
        "first": menu("Compare", names, best_rival(game, worst)),
        "second": menu("with", names, worst),
    }
    return Panel(draw, controls)


@cache
def _comparison_layout(count: int, first: str, second: str) -> Any:
    y = alt.Y("opponent:N", sort=None, axis=charts.name_axis(count, grid=True))
    base = table("rows").encode(y)

    def across(field: str) -> Any:
        scale = alt.Scale(zero=False, padding=16)
        return alt.X(f"{field}:Q", title="own payoff, plus λ times the opponent's", scale=scale)

    # Trailing spaces make the legend's keys differ even if the strategies are the same, and keep
    # a name such as "constructor" from being read as a JavaScript property.
    keys = [f"{first} ", f"{second}  "]
    inks = [colours([first, second])[name] for name in (first, second)]
    size = 5 * charts.row_height(count)

    def marks(field: str, key: str, **look: Any) -> Any:
        return base.mark_point(filled=False, opacity=1, **look).encode(
            x=across(field),
            color=alt.ColorDatum(key, scale={"domain": keys, "range": inks}),
            shape=alt.ShapeDatum(key, scale={"domain": keys, "range": ["circle", "diamond"]}),
            tooltip=["opponent:N", alt.Tooltip(f"{field}:Q", title="value", format=".3f")],
        )

    return alt.layer(
        base.mark_rule(color=MUTED, strokeWidth=2).encode(x=across("first"), x2="second:Q"),
        marks("second", keys[1], size=2.6 * size, strokeWidth=2),
        marks("first", keys[0], size=size / 4, strokeWidth=6),
        charts.labels_at_right(base),
        title=charts.heading("To dominate is to be never behind, and somewhere ahead"),
        width=370,
        height=alt.Step(charts.row_height(count)),
    ).configure_legend(orient="top", labelLimit=200)


def dominance_explorer(game: population.Game) -> Panel:
    """Who is dominated, and by whom, as λ and the pool change."""
    names, payoffs = strategies_of(game), game.payoffs

    def draw(lam: float, pool: Iterable[str]) -> Figure:
        kept = list(pool)
        if not kept:
            raise ValueError("The pool is empty: switch at least one strategy on.")
        found = population.dominance(population.Game(payoffs.loc[kept, kept]), lam=lam)
        rows = []
        for i, strategy in enumerate(found.itertuples()):
            status = _status(strategy)
            # The cell on the diagonal carries the row's status, even if no rival has a dot.
            for other in (strategy.Index, *strategy.dominated_by):
                rows.append((strategy.Index, other, i, kept.index(other), status))
        cells = pd.DataFrame(rows, columns=["row", "column", "i", "j", "status"])
        return Figure(_dominance_layout(len(names)), {"cells": cells}, dominance_summary(found))

    return Panel(draw, {"lam": slider("λ", 0, 0, 1, 0.001), "pool": Chips("Pool", names)})


def _status(strategy: Any) -> str:
    """A row of `population.dominance`, in words."""
    if not strategy.weakly:
        return "undominated"
    words = "strictly dominated" if strategy.strictly else "weakly dominated"
    if not strategy.dominated_by:
        words += " by a mixture"
    return words


def dominance_summary(found: pd.DataFrame) -> str:
    """A result of `population.dominance`, in words."""
    undominated = found.index[~found["weakly"]]
    return (
        f"{found['weakly'].sum()} of {len(found)} weakly dominated, "
        f"{found['strictly'].sum()} strictly. Undominated: {listing(undominated, 6)}."
    )


@cache
def _dominance_layout(count: int) -> Any:
    base = charts.grid(count, "this strategy…", "…is dominated by")
    base.encoding.x["axis"]["grid"] = base.encoding.y["axis"]["grid"] = True
    own = base.transform_filter("datum.i == datum.j")
    free = "datum.status == 'undominated'"
    dots = base.transform_filter("datum.i != datum.j")
    dots = dots.encode(tooltip=["row:N", alt.Tooltip("column:N", title="dominated by")])
    weight = alt.expr(f"{free} ? 'bold' : 'normal'")
    words = charts.labels_at_right(own, "status:N", fontWeight=weight)
    return alt.layer(
        own.mark_point(shape="cross", angle=45, size=30, color="#bbbbbb", filled=True),
        dots.mark_circle(size=8 * charts.row_height(count), color=ACCENT, opacity=1),
        words.encode(color=charts.either(free, GOOD, INK)),
        title=charts.heading("A dot marks a better choice than the row"),
    )


def tremble_explorer(game: population.Game) -> Panel:
    """Who out-earns a resident strategy, when a fraction ε of opponents is anyone at all."""
    names = strategies_of(game)
    (last,) = prefer(game.leaderboard().index[::-1], "Selfish")
    title = charts.heading("What a newcomer gains over the resident")
    layout = charts.bars("gains", len(names), title, "gain in expected payoff", width=380)

    def draw(epsilon: float, resident: str) -> Figure:
        gains = population.invasion(game, {resident: 1}, epsilon=epsilon)["gain"]
        labels = [_gain_label(gain, 3) for gain in gains]
        labels[names.index(resident)] = "resident"
        ahead, ties = invaders(gains)
        if len(ahead):
            how_many = plural(len(ahead), "does", "do")
            caption = f"{how_many} better than {resident}: {listing(ahead, 4)}."
        else:
            how_many = plural(ties, "does", "do") if ties else "nothing does"
            caption = f"Nothing does better than {resident}, and {how_many} exactly as well."
            if epsilon == 0:
                caption += f" So all-{resident} is a Nash equilibrium."
        return Figure(layout, {"gains": charts.bar_rows(gains, labels)}, caption)

    return Panel(
        draw, {"epsilon": slider("ε", 0, 0, 0.5, 0.001), "resident": menu("Resident", names, last)}
    )
