"""Panels on the scripts' exact results, and the chart of a comparison."""

from functools import cache, lru_cache, partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import hazard, population
from osdg_kit.hazard.players import SCRIPTS
from osdg_kit.hazard.rules import CONDITIONS, MAX_COST, MAX_PLAYERS, WEIGHTS, Weights
from osdg_kit.views.population.bifurcation import branch_panel
from osdg_kit.views.toolkit.charts import bar_rows, bars, heading
from osdg_kit.views.toolkit.controls import beta_slider, menu, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, BAD, GOOD, INK, MUTED

CONDITION_MENU = {
    "preserving (the highest is unsafe)": "preserving",
    "balanced (any may be unsafe)": "balanced",
    "reversed (the lowest is unsafe)": "reversed",
}
_PALE = "#92c5de"
METRIC_COLOURS = {
    "team success": INK,
    "query rate": _PALE,
    "transfer": GOOD,
    "local reward": BAD,
}
_REGIONS = {"both": GOOD, "the team alone: moral hazard": BAD, "neither": "#f0f0f0"}
_SOURCES = {
    "by_chain": "by the chain",
    "mixed": "partly by the chain",
    "by_shortcut": "by a shortcut",
}


def hazard_scripts(
    *, first: str = "second", second: str = "second", condition: str = "preserving"
) -> Panel:
    """Two scripts, and exactly what they achieve and earn under one condition."""
    return Panel(
        _scripts,
        {
            "condition": menu("Condition", CONDITION_MENU, condition),
            "first": menu("Player 1", list(SCRIPTS), first),
            "second": menu("Player 2", list(SCRIPTS), second),
        },
    )


def _scripts(condition: str, first: str, second: str) -> Figure:
    team = [hazard.Script(first), hazard.Script(second)]
    metrics = hazard.expected(team, condition=condition).rename(lambda n: n.replace("_", " "))
    shares = metrics[list(METRIC_COLOURS)]
    rewards = pd.Series(
        {
            f"player {seat}: {script.rule}": hazard.expected(team, condition=condition, seat=seat)[
                "reward"
            ]
            for seat, script in enumerate(team, 1)
        }
    )
    said = shares.map(_percent)
    earned = [f"{reward:.3f}" for reward in rewards]
    return Figure(
        _scripts_layout(),
        {
            "shares": bar_rows(shares, said, METRIC_COLOURS),
            "rewards": bar_rows(rewards, earned, dict.fromkeys(rewards.index, MUTED)),
        },
        f"Team success {said['team success']}, queries {said['query rate']}, "
        f"transfer {said['transfer']}. The players earn {earned[0]} and {earned[1]}.\n"
        + " ".join(f"The script “{r}” {SCRIPTS[r]}." for r in dict.fromkeys([first, second])),
    )


@cache
def _scripts_layout() -> Any:
    exact = "Scripts, computed exactly"
    return alt.hconcat(
        bars(
            "shares",
            4,
            "Did the team succeed, and how?",
            "share",
            width=320,
            domain=(0, 1),
            subtitle=exact,
        ),
        bars(
            "rewards",
            2,
            "Who earns what?",
            "mean reward",
            width=260,
            domain=(-0.2, 1),
            subtitle="A query costs 0.1",
        ),
    )


def hazard_incentives(
    *,
    condition: str = "preserving",
    query_cost: float = 0.1,
    team_weight: float = WEIGHTS.team,
    players: int = 2,
) -> Panel:
    """When a query pays the querier, and when it pays the team.

    What the team's weight leaves is split 7 : 3 between the local task and one's own choice.
    """
    return Panel(
        _incentives,
        {
            "query_cost": slider("Query cost", query_cost, 0, MAX_COST, 0.01),
            "team_weight": slider("Team weight", team_weight, 0, 1, 0.01),
            "players": slider("Players", players, 2, MAX_PLAYERS, 1),
            "condition": menu("Condition", CONDITION_MENU, condition),
            "others": menu("The others play", ["query", "top"]),
        },
    )


def _incentives(query_cost: float, team_weight: float, **ring: Any) -> Figure:
    def gain(weight: float, cost: float) -> pd.Series:
        return hazard.incentives(query_cost=cost, weights=_weights(weight), **ring)

    # A free query's gain is the most that it could cost, and is linear in the weight.
    weight = np.linspace(0, 1, 401)
    start, end = gain(0, 0), gain(1, 0)
    edges = [start[who] + weight * (end[who] - start[who]) for who in ("querier", "team")]
    bounds = [0, *np.clip(edges, 0, MAX_COST), MAX_COST]
    regions = pd.concat(
        pd.DataFrame({"weight": weight, "low": bounds[k], "high": bounds[k + 1], "pays": pays})
        for k, pays in enumerate(_REGIONS)
    )
    now = gain(team_weight, query_cost)
    shown = now.set_axis(["the querier", "the whole team"])
    palette = {who: GOOD if value > 0 else ACCENT for who, value in shown.items()}
    labels = [f"{value:+z.3f}" for value in now]
    if now["querier"] > 0:
        verdict = "It pays both."
    elif now["team"] > 0:
        verdict = "It pays the team alone: this is the moral hazard."
    else:
        verdict = "It pays neither."
    return Figure(
        _incentives_layout(),
        {
            "regions": regions,
            "here": pd.DataFrame({"weight": [team_weight], "cost": [query_cost]}),
            "gains": bar_rows(shown, labels, palette),
        },
        f"A query changes the querier's reward by {labels[0]}, "
        f"and the sum of all rewards by {labels[1]}. {verdict}",
    )


@cache
def _incentives_layout() -> Any:
    x = alt.X("weight:Q", title="team weight", scale=alt.Scale(domain=[0, 1]))
    y = {"title": "query cost", "scale": alt.Scale(domain=[0, MAX_COST])}
    scale = alt.Scale(domain=list(_REGIONS), range=list(_REGIONS.values()))
    legend = alt.Legend(
        orient="bottom", symbolType="square", symbolSize=220, symbolStrokeColor=MUTED
    )
    regions = (
        table("regions")
        .mark_area()
        .encode(
            x=x,
            y=alt.Y("low:Q", **y),
            y2="high:Q",
            color=alt.Color("pays:N", scale=scale, legend=legend, title="a query pays"),
        )
    )
    here = table("here").mark_point(
        size=220, filled=True, opacity=1, fill="white", stroke=INK, strokeWidth=3
    )
    plane = alt.layer(regions, here.encode(x=x, y=alt.Y("cost:Q", **y))).properties(
        width=420,
        height=280,
        title=heading("Whom does a query pay?", "The circle marks your sliders"),
    )
    gains = bars(
        "gains",
        2,
        "The gain from one query",
        "change in mean reward",
        width=230,
        subtitle="One player turns from “top” to “query”",
    )
    return alt.hconcat(plane, gains).resolve_scale(color="independent")


def hazard_survival(
    *,
    condition: str = "balanced",
    query_cost: float = 0.1,
    team_weight: float = WEIGHTS.team,
    beta: float = 20,
) -> Panel:
    """Every logit equilibrium of `hazard.game` along the team's weight."""

    @lru_cache(maxsize=8)
    def ends(**settings: Any) -> list[pd.DataFrame]:
        return [hazard.game(weights=_weights(w), **settings).payoffs for w in (0, 1)]

    def game(weight: float, **settings: Any) -> population.Game:
        start, end = ends(**settings)
        return population.Game(start + weight * (end - start))

    return branch_panel(
        hazard.game(),
        {
            "at": slider("Team weight", team_weight, 0, 1, 0.01),
            "query_cost": slider("Query cost", query_cost, 0, MAX_COST, 0.01),
            "beta": beta_slider(beta),
            "condition": menu("Condition", CONDITION_MENU, condition),
        },
        point=lambda at, beta, **settings: {"game": game(at, **settings), "beta": beta},
        follow=lambda beta, **settings: population.branches_along(
            partial(game, **settings), span=(0, 1), name="weight", beta=beta
        ),
        title="How much must the team count for querying to survive?",
        axis="team weight",
    )


def _weights(team: float) -> Weights:
    rest = (1 - team) / (1 - WEIGHTS.team)
    return Weights(WEIGHTS.local * rest, WEIGHTS.own * rest, team)


def hazard_chain(comparison: hazard.Comparison) -> Figure:
    """Whether success came by the chain or by a shortcut, and where the chain breaks."""
    if not isinstance(comparison, hazard.Comparison):
        raise ValueError(
            "hazard_chain draws all three conditions. Give it what hazard.compare returns."
        )
    chain = comparison.chain().rename_axis("condition")
    links = chain[["query", "warning", "use"]].reset_index().melt("condition", var_name="link")
    sources = chain[list(_SOURCES)].rename(columns=_SOURCES).reset_index()
    sources = sources.melt("condition", var_name="source")
    sources["order"] = sources.index // len(chain)
    lines = [comparison.heading.replace("\n", ": ", 1)]
    for condition, row in chain.iterrows():
        if pd.isna(row["breaks_at"]):
            lines.append(f"{condition}: no episode has finished.")
            continue
        where = "holds" if row["breaks_at"] == "nowhere" else f"breaks at the {row['breaks_at']}"
        parts = [f"{row[name]:.0%} {words}" for name, words in _SOURCES.items() if row[name]]
        rested = f" ({', '.join(parts)})" if parts else ""
        lines.append(f"{condition}: success {row['team_success']:.0%}{rested}; the chain {where}.")
    tables = {"links": links, "sources": sources, "totals": chain[["team_success"]].reset_index()}
    return Figure(_chain_layout(), tables, "\n".join(lines))


@cache
def _chain_layout() -> Any:
    y = alt.Y(
        "condition:N",
        scale=alt.Scale(domain=list(CONDITIONS), paddingInner=0.25),
        title=None,
        axis=alt.Axis(ticks=False, domain=False, labelFontSize=14),
    )
    share = {"scale": alt.Scale(domain=[0, 1]), "axis": alt.Axis(format="%")}
    legend = alt.Legend(orient="bottom", title=None, columnPadding=12)
    order = ["query", "warning", "use"]
    links = table("links").encode(
        x=alt.X("value:Q", title="players reached", **share),
        y=y,
        yOffset=alt.YOffset("link:N", sort=order),
    )
    shades = alt.Scale(domain=order, range=[_PALE, "#4393c3", GOOD])
    travelled = alt.layer(
        links.mark_bar().encode(color=alt.Color("link:N", scale=shades, legend=None)),
        links.transform_calculate(label="datum.link + ' ' + format(datum.value, '.0%')")
        .mark_text(align="left", dx=5)
        .encode(text="label:N"),
    ).properties(
        width=270,
        height=230,
        title=heading("How far did information travel?", "Each link needs the one before it"),
    )
    kinds = alt.Scale(domain=list(_SOURCES.values()), range=[GOOD, "#aaaaaa", BAD])
    won = alt.layer(
        table("sources")
        .mark_bar()
        .encode(
            x=alt.X("value:Q", title="episodes", **share),
            y=y,
            order="order:Q",
            color=alt.Color("source:N", scale=kinds, legend=legend),
            tooltip=["source:N", alt.Tooltip("value:Q", format=".1%")],
        ),
        table("totals")
        .mark_text(align="left", dx=5)
        .encode(x="team_success:Q", y=y, text=alt.Text("team_success:Q", format=".0%")),
    ).properties(
        width=290,
        height=230,
        title=heading("What did success rest on?", "Did all, some or none have a transfer?"),
    )
    return alt.hconcat(travelled, won).resolve_scale(color="independent")


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"
