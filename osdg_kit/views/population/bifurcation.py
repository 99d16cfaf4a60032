"""Bifurcation diagrams: every curve of fixed points along β, σ or a mass, under its slider."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.checks import number
from osdg_kit._core.text import listing
from osdg_kit.dictator.game.results import REGIMES
from osdg_kit.dictator.game.tournament import utilities
from osdg_kit.dictator.judging.opinions import checked
from osdg_kit.population.numbering import by_welfare
from osdg_kit.views.population.fixed_points import (
    describe,
    most_varied,
    search_options,
    share_scale,
    strategies_of,
)
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import Chips, beta_slider, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel, stages
from osdg_kit.views.toolkit.theme import INK, MUTED, colours

_NORMS = ("Cooperation coalition", "Chivalry", "Mirror")
# The bifurcations at which the number of fixed points changes, and how a caption gives them.
_MEETINGS = {
    "fold": "Folds at {}.",
    "branch point": "Curves branch at {}, or fold there too tightly to tell the difference.",
}
_REGIME_COLOURS = ["#fbe3d6", "#e4eef8", "#f6efc3", "#e6e6e6"]


def beta_diagram(
    game: population.Game, *, beta: float | None = None, beta_max: float = 60
) -> Panel:
    """Every fixed point along β, from 0 to `beta_max`. The slider starts at 20, if that fits."""
    if beta is None:
        beta = min(20, number("beta_max", beta_max))
    return branch_panel(
        game,
        {"at": slider("β", beta, 0, beta_max, 0.1)},
        point=lambda at: {"game": game, "beta": at},
        follow=lambda: population.branches(game, beta_max=beta_max),
        title="Fixed points appear as authors grow more careful",
        axis="β, how sharply authors choose",
    )


def mass_diagram(game: population.Game, *, beta: float = 20, mass_max: float = 0.4) -> Panel:
    """Every fixed point, as authors of type λ replace those with λ = 0, up to `mass_max`."""

    def follow(lam: float, beta: float) -> population.Branches:
        return population.branches_along(
            game, span=(0, mass_max), name="mass", beta=beta, authors=lambda m: {0: 1 - m, lam: m}
        )

    mass = slider("Mass", 0, 0, mass_max, 0.001)
    return branch_panel(
        game,
        {"at": mass, "lam": slider("of type λ", 1, 0.01, 1, 0.01), "beta": beta_slider(beta)},
        point=lambda at, lam, beta: {"game": game, "beta": beta, "authors": {0: 1 - at, lam: at}},
        follow=follow,
        title="What a few authors of another type change",
        axis="mass of type λ; the rest have λ = 0",
    )


def sigma_diagram(tournament: dictator.Tournament, *, beta: float = 20) -> Panel:
    """Every fixed point over the whole range of σ, with the regimes shaded."""
    checked(tournament)
    take, share = utilities()

    def game(sigma: float) -> population.Game:
        return tournament.game(sigma=sigma)

    return branch_panel(
        tournament.game(),
        {"at": slider("σ", round(share / take, 3), 0, 1, 0.001), "beta": beta_slider(beta)},
        point=lambda at, beta: {"game": game(at), "beta": beta},
        follow=lambda beta: population.branches_along(game, span=(0, 1), name="sigma", beta=beta),
        title="What a share must be worth for sharing to last",
        axis="σ, the worth of a share against taking everything",
        regimes=lambda branches: dictator.sigma_regimes(tournament, branches=branches),
    )


def branch_panel(
    game: population.Game,
    controls: Mapping[str, Any],
    *,
    point: Callable[..., dict[str, Any]],
    follow: Callable[..., population.Branches],
    title: str,
    axis: str,
    regimes: Callable[[population.Branches], pd.DataFrame] | None = None,
) -> Panel:
    """A diagram along the slider `controls["at"]`, with a button to show each strategy's curves.

    From the controls' values, `point` gives the arguments of `equilibria`, and `follow` gives the
    branches; it is not given `at`. `regimes` gives bands to shade.
    """
    moved = controls["at"]
    size = len(strategies_of(game))
    # The branches, by the values of the controls other than `at` and `shown`.
    followed: dict[tuple[Any, ...], population.Branches] = {}

    @lru_cache(maxsize=8)
    def background(key: tuple[Any, ...], shown: tuple[str, ...]) -> Figure:
        """All that stays still as the slider moves."""
        figure = _curves(followed[key], shown)
        if regimes is None:
            return figure
        bands = regimes(followed[key]).rename(columns={"low": "x", "high": "end"})
        return Figure(None, {**figure.tables, "regimes": bands}, figure.caption)

    def draw(at: float, shown: tuple[str, ...], **rest: Any) -> Iterator[Figure]:
        key = tuple(rest.values())
        layout = _layout(title, axis, moved.min, moved.max, shown, size, bool(regimes))
        for pending in stages("the full search" if key in followed else "the curves"):
            if not pending and key not in followed:
                followed[key] = follow(**rest)
            found = population.equilibria(
                **point(at, **rest), **search_options(pending, starts=200)
            )
            columns = {"x": [at] * len(found.summary), "stable": found.summary["stable"]}
            tables = dict.fromkeys(("curves", "folds", "regimes"), pd.DataFrame())
            tables["here"] = pd.DataFrame({"x": [at]})
            tables["dots"] = _by_strategy(found.frequencies, shown, columns)
            caption = describe(found, basins=False, labels=dict.fromkeys(by_welfare(found), ""))
            if key in followed:
                curves = background(key, shown)
                tables.update(curves.tables)
                caption += f"\n{curves.caption}"
            yield Figure(layout, tables, caption, pending=pending)

    wanted = list(_NORMS)
    if regimes:
        wanted.append("Selfish")
    start = {name: control.value for name, control in controls.items()}
    shown = prefer(most_varied(game, point(**start)["beta"]), *wanted)
    chips = Chips("Show", game.strategies, [name for name in game.strategies if name in shown])
    return Panel(draw, {**controls, "shown": chips})


def _curves(branches: population.Branches, shown: tuple[str, ...]) -> Figure:
    """The tables of the curves and their folds, and a caption that says where the folds are."""
    curves = branches.curves
    columns = {
        "x": curves[branches.parameter],
        "segment": curves["segment"],
        "order": curves.index,
        "kind": np.where(curves["stable"], "stable", "unstable"),
    }
    meetings = branches.bifurcations[branches.bifurcations["kind"].isin(_MEETINGS)]
    # Rounded, so that twin folds count once.
    places = meetings[branches.parameter].map("{:#.4g}".format)
    tables = {
        "curves": _by_strategy(branches.frequencies, shown, columns),
        "folds": pd.DataFrame({"x": [float(place) for place in places.unique()]}),
    }
    sentences = []
    for kind, of_this_kind in places.groupby(meetings["kind"], sort=False):
        sentences.append(_MEETINGS[kind].format(listing(of_this_kind.unique(), 8)))
    if meetings.empty and branches.complete:
        sentences.append("No fold in this range.")
    elif meetings.empty:
        sentences.append("No fold could be located.")
    if not shown:
        sentences.append("Switch a strategy on, under Show, to draw its curves.")
    return Figure(None, tables, " ".join([*sentences, *branches.notes]))


def _by_strategy(
    shares: pd.DataFrame, shown: Sequence[str], common: dict[str, Any]
) -> pd.DataFrame:
    """A copy of the `common` columns for each strategy shown, with its share as `y`."""
    columns = {name: np.tile(values, len(shown)) for name, values in common.items()}
    columns["y"] = shares[list(shown)].to_numpy().T.ravel()
    columns["strategy"] = np.repeat(np.array(shown, dtype=object), len(shares))
    # Each is drawn thinner than the one under it, so that equal shares hide nothing.
    widths = np.linspace(6, 1.6, len(shown)).tolist()
    if len(shown) == 1:
        widths = [3]
    return pd.DataFrame(columns | {"width": np.repeat(widths, len(shares))})


@cache
def _layout(
    title: str, axis: str, low: float, high: float, shown: tuple[str, ...], size: int, shaded: bool
) -> Any:
    x = alt.X("x:Q", title=axis, scale=alt.Scale(domain=[low, high], nice=False))
    y = alt.Y("y:Q", title="fraction of the population", scale=share_scale(size))
    scale = charts.scale_of(colours(shown))
    key = alt.Legend(symbolType="stroke", symbolStrokeWidth=3, labelLimit=140) if shown else None
    stroke = alt.Stroke("strategy:N", title=None, scale=scale, legend=key)
    dash = alt.StrokeDash("kind:N", title=None).legend(symbolSize=400)
    dash = dash.scale(domain=["stable", "unstable"], range=[[1, 0], [7, 5]])
    width = alt.StrokeWidth("width:Q", scale=None)
    curves = table("curves").mark_line(aria=False).encode(x, y, stroke, dash, width)
    dots = table("dots").mark_point(strokeWidth=2.5, opacity=1, size=alt.expr("45 * datum.width"))
    tips = ["strategy:N", alt.Tooltip("y:Q", title="fraction", format=".4f")]
    own = alt.Fill("strategy:N", scale=scale, legend=None)
    solid = alt.condition("datum.stable", own, alt.value("white"))
    folds = table("folds").mark_point(shape="triangle-down", color=INK, filled=True, size=70)
    layers = [
        folds.encode(x, y=alt.value(-5), tooltip=alt.Tooltip("x:Q", title="at")),
        table("here").mark_rule(color=MUTED, strokeWidth=1.5).encode(x),
        curves.encode(detail="segment:N", order="order:Q"),
        dots.encode(x, y, stroke, fill=solid, tooltip=tips),
    ]
    if shaded:
        fill = alt.Color("regime:N", title="regime").scale(domain=REGIMES, range=_REGIME_COLOURS)
        tips = ["regime:N", alt.Tooltip("x:Q", title="from"), alt.Tooltip("end:Q", title="to")]
        bands = table("regimes").mark_rect(opacity=1, blend="multiply")
        layers.insert(0, bands.encode(x, fill, x2="end:Q", tooltip=tips))
    subtitle = "The upright line is the slider. A triangle marks where fixed points meet."
    return alt.layer(*layers, title=charts.heading(title, subtitle), width=390, height=320)
