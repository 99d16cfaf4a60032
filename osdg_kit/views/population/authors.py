"""Populations with more than one kind of author: a mixture of types, or a bloc."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core.text import listing, plural
from osdg_kit.population.numbering import prepare_numbers
from osdg_kit.views.population import fixed_points
from osdg_kit.views.population.fixed_points import Head, strategies_of
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel, is_watched, stages
from osdg_kit.views.toolkit.theme import GOOD, MUTED, ORANGE, colours

_CELLS = 11
_MAX_DRAWN = 4
_MASSES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)
# A scan that keeps up with a slider.
_QUICK_SCAN: dict[str, Any] = {"effort": 0, "starts": 2, "horizon": 6}


def mixture_explorer(game: population.Game, *, beta: float = 20) -> Panel:
    """What each type of author chooses, at each stable point."""
    subtitle = "Chance of choosing each strategy"
    layout = fixed_points.columns_layout("What each type of author chooses", subtitle)
    prepare_numbers(game)

    def draw(beta: float, own: float, middle: float, joint: float, lam: float) -> Iterator[Figure]:
        total = own + middle + joint
        if not total:
            raise ValueError("All three weights are 0. Give some type of author a weight.")
        authors = {0: own / total, lam: middle / total, 1: joint / total}
        for pending in stages("the full search"):
            search = fixed_points.search_options(pending, starts=400)
            found = population.equilibria(game, beta=beta, authors=authors, **search)
            stable = found.summary["stable"]
            # A lone point has no numeral, since it can turn smoothly from any one into any other.
            points = {0: ""}
            if stable.sum() > 1:
                points = fixed_points.numerals(found, min(stable.sum(), _MAX_DRAWN))
            heads = []
            for point, numeral in points.items():
                detail = f"at point {numeral}" if numeral else ""
                for kind, mass in authors.items():
                    heads.append(Head(f"λ = {kind:g}, mass {mass:.2f}", detail, stable[point]))
            choices = found.by_type.loc[list(points)]
            tables = fixed_points.column_tables(choices, heads, per_row=len(authors))
            caption = fixed_points.describe(found, basins=False, labels=points)
            yield Figure(layout, tables, caption, pending=pending)

    controls = {
        "beta": beta_slider(beta),
        "lam": slider("Middle λ", 0.5, 0.01, 0.99, 0.01),
        "own": slider("Weight of λ = 0", 0.4, 0, 1, 0.005),
        "middle": slider("Weight of middle λ", 0.4, 0, 1, 0.005),
        "joint": slider("Weight of λ = 1", 0.2, 0, 1, 0.005),
    }
    return Panel(draw, controls)


def mixture_map(game: population.Game, *, beta: float = 20) -> Panel:
    """The most that one strategy holds at a stable point, over the masses of two types."""
    names = strategies_of(game)

    # A scan holds every strategy's share, so choosing another strategy solves nothing again.
    @lru_cache(maxsize=256)
    def scanned(masses: tuple[tuple[float, float], ...], lam: float, beta: float) -> pd.DataFrame:
        return population.mixture_scan(game, list(masses), lam=lam, beta=beta, effort=0, starts=16)

    def draw(beta: float, lam: float, strategy: str, reach: float) -> Iterator[Figure]:
        side = (np.arange(_CELLS) * reach / (_CELLS - 1)).round(4)
        masses = [(middle, joint) for joint in side for middle in side if middle + joint < 1.001]
        cells = pd.DataFrame(masses, columns=["middle", "joint"]).assign(held=np.nan, stable=0)
        # One cell comes first, to answer a slider at once, and then a row's worth at a time.
        for part in np.split(cells.index.to_numpy(), range(1, len(cells), _CELLS)):
            scan = scanned(tuple(masses[k] for k in part), lam, beta)
            # The shares are the last columns. A strategy may be named like one of the others.
            shares = scan.iloc[:, -len(names) :]
            cells.loc[part, "held"] = shares[strategy].to_numpy()
            cells.loc[part, "stable"] = scan["stable_points"].to_numpy()
            held = cells["held"]
            caption = f"With egoists alone, {strategy} can hold {held[0]:.2f}."
            if held.isna().any():
                pending = "the rest of the map"
                caption += f" Cells marked ? are not solved yet: {held.isna().sum()} of them."
            else:
                pending = ""
                several = (cells["stable"] > 1).sum()
                caption += (
                    f" It can hold 0.05 or more in {(held >= 0.05).sum()} of {len(held)} "
                    f"mixtures; {plural(several, 'has', 'have')} several stable points."
                )
            yield Figure(_map_layout(strategy), {"cells": cells.copy()}, caption, pending=pending)

    (watched,) = prefer(fixed_points.most_varied(game, beta), "Chivalry")
    controls = {
        "beta": beta_slider(beta),
        "lam": slider("Middle λ", 0.5, 0.01, 0.99, 0.01),
        "strategy": menu("Watch", names, watched),
        "reach": menu("Masses", {"up to 0.3": 0.3, "all": 1.0}),
    }
    return Panel(draw, controls)


@cache
def _map_layout(strategy: str) -> Any:
    axis = alt.Axis(labelAngle=0, labelOverlap=True, labelSeparation=4)
    x = alt.X("middle:O", title="mass of the middle λ", axis=axis)
    y = alt.Y("joint:O", title="mass of λ = 1", sort="descending")
    subtitle = "Its largest fraction at a stable point. All other authors have λ = 0."
    title = charts.heading(f"Where {strategy} survives", subtitle)
    return charts.heatmap(
        table("cells").encode(x, y),
        "held",
        alt.Scale(range=["white", "#117733"], interpolate="rgb", domain=[0, 0.4], clamp=True),
        [alt.Tooltip("held:Q", format=".3f"), alt.Tooltip("stable:Q", title="stable points")],
        legend=alt.Legend(title="fraction held"),
        label="!isValid(datum.held) ? '?' : datum.held < 0.005 ? '0' : format(datum.held, '.2f')",
        dark="datum.held > 0.25",
    ).properties(title=title, width=430, height=320)


def bloc_explorer(game: population.Game, *, mass: float = 0.2, beta: float = 20) -> Panel:
    """A bloc's candidates by field welfare, and what each does to the rounds of others.

    `mass` is where the slider for the bloc's mass starts.
    """
    palette = colours(strategies_of(game))

    def draw(mass: float, beta: float) -> Iterator[Figure]:
        for pending in stages("the full search"):
            if pending:
                scan = population.deterrence(game, mass=mass, beta=beta, **_QUICK_SCAN)
                scan["time_average"] = False  # It is too short to say that nothing is stable.
            else:
                scan = population.deterrence(game, mass=mass, beta=beta)
            rows = scan.assign(
                strategy=scan.index,
                i=range(len(scan)),
                colour=scan.index.map(palette),
                deterrence=scan["deterrence"].round(4) + 0.0,  # Adding 0 turns −0 into 0.
                label=_standings(scan),
            )
            caption = f"{_extremes(scan)} With no bloc, V = {scan['no_bloc'].iloc[0]:.3f}."
            if scan["time_average"].any():
                caption += " * marks a time average, where nothing is stable."
            yield Figure(_ranking_layout(len(scan)), {"rows": rows}, caption, pending=pending)

    return Panel(draw, {"mass": slider("Mass m", mass, 0, 0.95, 0.005), "beta": beta_slider(beta)})


def _extremes(scan: pd.DataFrame) -> str:
    """The best and the worst candidates in words, with all who tie for either."""
    ranks = scan["rank"]
    best = scan.loc[ranks == 1, "welfare"]
    worst = scan.loc[ranks == ranks.max(), "welfare"]
    heading = "Level within 0.001" if len(best) > 1 else "Best"
    words = f"{heading}: {listing(best.index, 5)} (V = {best.iloc[0]:.3f})."
    if ranks.max() > 1:
        words += f" Worst: {listing(worst.index, 5)} (V = {worst.iloc[0]:.3f})."
    return words


def _standings(scan: pd.DataFrame) -> list[str]:
    """Each candidate's welfare and rank, with * for a time average and = for a tie."""
    stars = np.where(scan["time_average"], "*", "")
    ties = np.where(scan["rank"].duplicated(keep=False), "=", "")
    rows = zip(scan["welfare"], stars, scan["rank"], ties, strict=True)
    return [f"{welfare:.3f}{star}, rank {rank}{tie}" for welfare, star, rank, tie in rows]


@cache
def _ranking_layout(count: int) -> Any:
    names = charts.name_axis(count, grid=True, labelLimit=150)
    left = charts.rows("rows", names, field="strategy")
    right = charts.rows("rows", field="strategy")
    scale = alt.Scale(zero=False, padding=10, nice=False)
    x = alt.X("welfare:Q", title="population welfare V", scale=scale).axis(tickCount=3)
    tips = [alt.Tooltip(f"{field}:Q", format=".4f") for field in ("welfare", "worst", "best")]
    dots = left.mark_circle(size=6 * charts.row_height(count), opacity=1)
    spans = left.mark_rule(color=MUTED, strokeWidth=3)
    welfare = alt.layer(
        spans.encode(alt.X("worst:Q", title=x["title"]), x2="best:Q"),
        dots.encode(x, charts.OWN_COLOUR, tooltip=tips),
        charts.labels_at_right(left),
        title=charts.heading("What the bloc should submit", "A line spans several stable points"),
    )
    change = alt.X("deterrence:Q", title="change in others' V", stack=None).axis(tickCount=2)
    deterrence = alt.layer(
        # The scale covers at least ±0.05, so that a tiny effect gets a tiny bar.
        *(right.mark_point(opacity=0).encode(x=alt.datum(edge)) for edge in (-0.05, 0.05)),
        right.mark_bar().encode(change, color=charts.either("datum.deterrence > 0", GOOD, ORANGE)),
        charts.labels_at_right(right, alt.Text("deterrence:Q", format="+.4f")),
        title=charts.heading("Deterrence", "In rounds it does not play"),
    )
    size = {"width": 140, "height": alt.Step(charts.row_height(count))}
    return alt.hconcat(welfare.properties(**size), deterrence.properties(**size), spacing=16)


def bloc_table(game: population.Game, *, beta: float = 20) -> Panel:
    """Every candidate's rank at every mass of the bloc."""
    names = strategies_of(game)
    # One quick scan answers the slider at once. Its column is solved again in its turn.
    searches = [(0.5, _QUICK_SCAN)] + [(mass, {"effort": 0}) for mass in _MASSES]

    def draw(beta: float) -> Iterator[Figure]:
        by_mass: dict[float, pd.DataFrame] = {}
        for mass, search in searches:
            scan = population.bloc_scan(game, mass=mass, beta=beta, **search)
            loss = (scan["welfare"].max() - scan["welfare"]).clip(lower=1e-3)
            by_mass[mass] = scan[["rank", "welfare"]].reindex(names).assign(mass=mass, loss=loss)
            if mass != _MASSES[-1] and not is_watched():
                continue
            scans = list(by_mass.values())
            ranks = np.column_stack([scan["rank"] for scan in scans])
            cells = pd.concat(scans).rename_axis("strategy").reset_index()
            cells["i"] = np.tile(ranks.mean(axis=1), len(scans))
            always = [name for name, row in zip(names, ranks, strict=True) if (row == 1).all()]
            if mass == _MASSES[-1]:
                scope, pending = "every mass", ""
            else:
                scope, pending = "every mass so far", "the other masses"
            caption = f"First, alone or level, at {scope}: {listing(always, 5) or 'none'}."
            yield Figure(_table_layout(len(names)), {"cells": cells}, caption, pending=pending)

    return Panel(draw, {"beta": beta_slider(beta)})


@cache
def _table_layout(count: int) -> Any:
    x = alt.X("mass:O", title="mass of the bloc, m").scale(domain=_MASSES)
    rows = charts.rows("cells", charts.name_axis(count), field="strategy")
    ticks = [0.001, 0.01, 0.1, 1]
    return charts.heatmap(
        rows.encode(x.axis(labelAngle=0, orient="top")),
        "loss",
        alt.Scale(type="log", domain=[1e-3, 1], clamp=True, scheme="oranges"),
        ["strategy:N", alt.Tooltip("welfare:Q", format=".4f")],
        legend=alt.Legend(title=["V lost against", "the best"], values=ticks, format="~g"),
        label="datum.rank",
        dark="datum.loss > 0.06",
    ).properties(
        title=charts.heading("Each candidate's rank as the bloc grows", "Within 0.001 is a tie"),
        width=alt.Step(38),
        height=alt.Step(charts.row_height(count)),
    )
