"""Bifurcation diagrams: every curve of fixed points along β, σ or a mass, under its slider."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.text import listing
from osdg_kit.dictator.payoffs import utilities
from osdg_kit.views.population.fixed_points import QUICK, census, share_scale, telling
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import Chips, beta_slider, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import INK, MUTED, colours

_NORMS = ("Cooperation coalition", "Chivalry", "Mirror")
_REGIMES = {
    "taking prevails": "#fbe3d6",
    "sharing prevails": "#e4eef8",
    "several fixed points": "#f6efc3",
    "nothing is stable": "#e6e6e6",
}


def beta_diagram(game: population.Game, *, beta: float = 20, beta_max: float = 60) -> Panel:
    """Every fixed point from β = 0 to `beta_max`."""
    return _diagram(
        game,
        {"at": slider("β", beta, 0, beta_max, 0.1)},
        point=lambda at: {"game": game, "beta": at},
        follow=lambda: population.branches(game, beta_max=beta_max),
        title="Fixed points appear as authors grow more careful",
        axis="β, how sharply authors choose",
    )


def mass_diagram(game: population.Game, *, beta: float = 20, mass_max: float = 0.4) -> Panel:
    """Every fixed point as authors of type λ replace those who care for their own payoff."""

    def follow(lam: float, beta: float) -> population.Branches:
        return population.branches_along(
            game, span=(0, mass_max), name="mass", beta=beta, authors=lambda m: {0: 1 - m, lam: m}
        )

    return _diagram(
        game,
        {
            "at": slider("Mass", 0, 0, mass_max, 0.001),
            "lam": slider("of type λ", 1, 0.01, 1, 0.01),
            "beta": beta_slider(beta),
        },
        point=lambda at, lam, beta: {"game": game, "beta": beta, "authors": {0: 1 - at, lam: at}},
        follow=follow,
        title="What a few authors of another type change",
        axis="mass of type λ; the rest have λ = 0",
    )


def sigma_diagram(tournament: dictator.Tournament, *, beta: float = 20) -> Panel:
    """Every fixed point over the whole range of σ, with the regimes shaded."""
    take, share = utilities()

    def game(sigma: float) -> population.Game:
        return tournament.game(sigma=sigma)

    return _diagram(
        tournament.game(),
        {"at": slider("σ", round(share / take, 3), 0, 1, 0.001), "beta": beta_slider(beta)},
        point=lambda at, beta: {"game": game(at), "beta": beta},
        follow=lambda beta: population.branches_along(game, span=(0, 1), name="sigma", beta=beta),
        title="What a share must be worth for sharing to last",
        axis="σ, the worth of a share against taking everything",
        decisions=tournament.decisions.to_numpy(),
    )


def _diagram(
    game: population.Game,
    controls: Mapping[str, Any],
    *,
    point: Callable[..., dict[str, Any]],
    follow: Callable[..., population.Branches],
    title: str,
    axis: str,
    decisions: np.ndarray | None = None,
) -> Panel:
    """`point` gives the arguments of `equilibria`; `follow` takes all the controls but `at`."""
    names, moved = game.strategies, controls["at"]
    followed: dict[tuple[float, ...], population.Branches] = {}

    @lru_cache(maxsize=8)
    def scenery(
        key: tuple[float, ...], shown: tuple[str, ...]
    ) -> tuple[dict[str, pd.DataFrame], str]:
        branches = followed[key]
        tables = {"curves": _curves(branches, shown), "folds": _folds(branches)}
        if decisions is not None:
            tables["regimes"] = _regimes(branches, decisions, moved.min, moved.max)
        return tables, _fold_list(branches)

    def draw(at: float, shown: tuple[str, ...], **rest: float) -> Iterator[Figure]:
        key = tuple(rest.values())
        layout = _layout(
            title, axis, moved.min, moved.max, shown, len(names), decisions is not None
        )

        def figure(search: Mapping[str, Any], pending: str) -> Figure:
            found = population.equilibria(**point(at, **rest), **search)
            tables = dict.fromkeys(("curves", "folds", "regimes"), pd.DataFrame())
            tables |= {"here": pd.DataFrame({"x": [at]}), "dots": _dots(found, at, shown)}
            caption = census(found, basins=False)
            if key in followed:
                curves, folds = scenery(key, shown)
                tables, caption = tables | curves, f"{caption}\n{folds}"
            return Figure(layout, tables, caption, pending=pending)

        yield figure(QUICK, "the full search" if key in followed else "the curves")
        if key not in followed:
            followed[key] = follow(**rest)
        yield figure({"starts": 200}, "")

    settings = {name: control.value for name, control in controls.items()}
    wanted = _NORMS if decisions is None else (*_NORMS, "Selfish")
    chosen = set(prefer(telling(game, point(**settings)["beta"]), *wanted))
    return Panel(
        draw, {**controls, "shown": Chips("Show", names, [n for n in names if n in chosen])}
    )


def _curves(branches: population.Branches, shown: Sequence[str]) -> pd.DataFrame:
    # By position, since a strategy may be named like one of the other columns.
    curves = branches.curves.iloc[:, : -branches.frequencies.shape[1]]
    copies, length = len(shown), len(curves)
    return pd.DataFrame(
        {
            "x": np.tile(curves[branches.parameter], copies),
            "y": branches.frequencies[list(shown)].to_numpy().T.ravel(),
            "strategy": np.repeat(np.array(shown, dtype=object), length),
            "segment": np.tile(curves["segment"], copies),
            "order": np.tile(np.arange(length), copies),
            "kind": np.tile(np.where(curves["stable"], "stable", "unstable"), copies),
        }
    )


def _fold_places(branches: population.Branches) -> list[float]:
    return sorted({round(float(x), 4) for x in branches.folds.iloc[:, 0]})


def _folds(branches: population.Branches) -> pd.DataFrame:
    return pd.DataFrame({"x": _fold_places(branches)})


def _fold_list(branches: population.Branches) -> str:
    places = listing((f"{x:#.4g}" for x in _fold_places(branches)), 8)
    return " ".join(
        [f"Folds at {places}." if places else "No fold in this range.", *branches.notes]
    )


def _dots(found: population.Equilibria, at: float, shown: Sequence[str]) -> pd.DataFrame:
    shares = found.frequencies[list(shown)].to_numpy()
    return pd.DataFrame(
        {
            "x": at,
            "y": shares.T.ravel(),
            "strategy": np.repeat(np.array(shown, dtype=object), len(shares)),
            "stable": np.tile(found.summary["stable"], len(shown)),
        }
    )


def _regimes(
    branches: population.Branches, decisions: np.ndarray, low: float, high: float
) -> pd.DataFrame:
    """Bands of the parameter, by how many fixed points there are and how often they share."""
    curves = branches.curves.iloc[:, : -len(decisions)]
    x, segment = curves[branches.parameter].to_numpy(), curves["segment"].to_numpy()
    shares, stable = branches.frequencies.to_numpy(), curves["stable"].to_numpy()
    sharing = np.einsum("pi,ij,pj->p", shares, decisions, shares)
    bands: list[list[Any]] = []
    for left, right in pairwise(np.union1d(np.linspace(low, high, 401), _fold_places(branches))):
        side = x - (left + right) / 2
        k = np.flatnonzero(((side[:-1] < 0) != (side[1:] < 0)) & (segment[:-1] == segment[1:]))
        rate = sharing[k] + (sharing[k + 1] - sharing[k]) * side[k] / (side[k] - side[k + 1])
        taking, giving, several, nothing = _REGIMES
        if not stable[k].any():
            regime = nothing
        else:
            regime = several if len(k) > 1 else giving if rate[0] > 0.5 else taking
        if bands and bands[-1][2] == regime:
            bands[-1][1] = right
        else:
            bands.append([left, right, regime])
    return pd.DataFrame(bands, columns=["x", "end", "regime"])


@cache
def _layout(
    title: str, axis: str, low: float, high: float, shown: tuple[str, ...], size: int, shaded: bool
) -> Any:
    x = alt.X("x:Q", title=axis, scale=alt.Scale(domain=[low, high], nice=False))
    y = alt.Y("y:Q", title="share of the population", scale=share_scale(size))
    palette = colours(shown)
    scale = alt.Scale(domain=list(palette), range=list(palette.values()))
    stroke = alt.Stroke("strategy:N", title=None, scale=scale).legend(symbolType="stroke")
    dash = alt.StrokeDash("kind:N", title=None).scale(
        domain=["stable", "unstable"], range=[[1, 0], [5, 4]]
    )
    dots = table("dots").mark_point(size=110, strokeWidth=2.5, opacity=1)
    dots = dots.encode(
        x=x,
        y=y,
        stroke=stroke,
        tooltip=["strategy:N", alt.Tooltip("y:Q", title="share", format=".4f")],
    )
    layers = [
        table("folds")
        .mark_point(shape="triangle-down", color=INK, filled=True, size=70)
        .encode(x=x, y=alt.value(-5), tooltip=alt.Tooltip("x:Q", title="fold")),
        table("here").mark_rule(color=MUTED, strokeWidth=1.5).encode(x=x),
        table("curves")
        .mark_line(strokeWidth=2.5, aria=False)
        .encode(x=x, y=y, stroke=stroke, strokeDash=dash, detail="segment:N", order="order:Q"),
        dots.encode(fill=alt.value("white")),
        dots.transform_filter("datum.stable").mark_point(size=35, strokeWidth=7, opacity=1),
    ]
    if shaded:
        fill = alt.Fill("regime:N", title="regime").scale(
            domain=list(_REGIMES), range=list(_REGIMES.values())
        )
        tips = ["regime:N", alt.Tooltip("x:Q", title="from"), alt.Tooltip("end:Q", title="to")]
        bands = table("regimes").mark_rect(opacity=1, blend="multiply")
        layers.insert(0, bands.encode(x=x, x2="end:Q", fill=fill, tooltip=tips))
    subtitle = "The upright line is the slider. A triangle marks a fold, where two points meet."
    return alt.layer(*layers).properties(
        title=charts.heading(title, subtitle), width=600, height=340
    )
