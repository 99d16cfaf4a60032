"""Panels on the contract: whom a query pays, and when querying survives."""

from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import hazard
from osdg_kit.hazard.expectations import weighted_game
from osdg_kit.hazard.rules import MAX_COST, MAX_PLAYERS, WEIGHTS
from osdg_kit.views.hazard.controls import condition_menu, cost_slider
from osdg_kit.views.population.bifurcation import branch_panel
from osdg_kit.views.toolkit.charts import bar_rows, bars, heading
from osdg_kit.views.toolkit.controls import beta_slider, menu, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, BAD, GOOD, INK, MUTED

_REGIONS = {"both": GOOD, "the team alone: moral hazard": BAD, "neither": "#f0f0f0"}


def hazard_incentives(
    *,
    condition: str = "preserving",
    query_cost: float = 0.1,
    team_weight: float = WEIGHTS.team,
    players: int = 2,
) -> Panel:
    """When a query pays the querier, and when it pays the team. It draws `hazard.break_even`.

    Parameters
    ----------
    condition, query_cost, team_weight, players
        Where the controls start. What the team weight leaves is split 7 : 3 between the local
        task and one's own choice.

    Returns
    -------
    Panel
    """
    controls = {
        "query_cost": cost_slider(query_cost),
        "team_weight": slider("Team weight", team_weight, 0, 1, 0.01),
        "players": slider("Players", players, 2, MAX_PLAYERS, 1),
        "condition": condition_menu(condition),
        "others": menu("The others play", ["query", "top"]),
    }
    return Panel(_incentives, controls)


def _incentives(query_cost: float, team_weight: float, **ring: Any) -> Figure:
    edges = hazard.break_even(np.linspace(0, 1, 401).tolist(), **ring).clip(0, MAX_COST)
    bounds = [0, edges["querier"], edges["team"], MAX_COST]
    regions = pd.concat(
        pd.DataFrame({"weight": edges.index, "low": bounds[k], "high": bounds[k + 1], "pays": pays})
        for k, pays in enumerate(_REGIONS)
    )
    now = hazard.incentives(query_cost=query_cost, weights=WEIGHTS.with_team(team_weight), **ring)
    shown = now.set_axis(["the querier", "the whole team"])
    palette = {who: GOOD if value > 0 else ACCENT for who, value in shown.items()}
    labels = [f"{gain:+.1g}" if 0 < abs(gain) < 0.001 else f"{gain:+z.3f}" for gain in now]
    if now["querier"] > 0:
        verdict = "It pays both."
    elif now["team"] <= 0:
        verdict = "It pays neither."
    elif now["querier"] == 0:
        verdict = "It pays the team, and the querier breaks even."
    else:
        verdict = "It pays the team alone: this is the moral hazard."
    here = pd.DataFrame({"weight": [team_weight], "cost": [query_cost]})
    return Figure(
        _layout(),
        {"regions": regions, "here": here, "gains": bar_rows(shown, labels, palette)},
        f"A query changes the querier's reward by {labels[0]}, "
        f"and the sum of all rewards by {labels[1]}. {verdict}",
    )


@cache
def _layout() -> Any:
    x = alt.X("weight:Q", title="team weight").scale(domain=[0, 1])
    y = alt.Y("low:Q", title="query cost").scale(domain=[0, MAX_COST])
    pays = alt.Color("pays:N", title="a query pays")
    pays = pays.scale(domain=list(_REGIONS), range=list(_REGIONS.values()))
    pays = pays.legend(orient="bottom", symbolType="square", symbolStrokeColor=MUTED)
    here = table("here").mark_point(size=220, opacity=1, fill="white", stroke=INK, strokeWidth=3)
    plane = alt.layer(
        table("regions").mark_area().encode(x=x, y=y, y2="high:Q", color=pays),
        here.encode(x=x, y="cost:Q"),
        title=heading("Whom does a query pay?", "The circle marks your sliders"),
    ).properties(width=330, height=270)
    subtitle = "One player turns from “top” to “query”"
    gains = bars("gains", 2, "The gain", "change in mean reward", width=150, subtitle=subtitle)
    return alt.hconcat(plane, gains).resolve_scale(color="independent")


def hazard_survival(
    *,
    condition: str = "balanced",
    query_cost: float = 0.1,
    team_weight: float = WEIGHTS.team,
    beta: float = 20,
) -> Panel:
    """Every logit equilibrium of `hazard.game` along the team weight. It draws `hazard.survival`.

    Parameters
    ----------
    condition, query_cost, team_weight, beta
        Where the controls start.

    Returns
    -------
    Panel
    """
    return branch_panel(
        hazard.game(),
        {
            "at": slider("Team weight", team_weight, 0, 1, 0.01),
            "query_cost": cost_slider(query_cost),
            "beta": beta_slider(beta),
            "condition": condition_menu(condition),
        },
        point=lambda at, beta, **settings: {"game": weighted_game(at, **settings), "beta": beta},
        follow=hazard.survival,
        title="How much must the team count for querying to survive?",
        axis="team weight",
    )
