"""Charts of the moral hazard game: what a team achieves, and whom a query pays."""

from functools import cache, lru_cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import hazard
from osdg_kit._core.text import listing, plural
from osdg_kit.hazard.expectations import weighted_game
from osdg_kit.hazard.players import SCRIPTS
from osdg_kit.hazard.rules import CONDITIONS, MAX_COST, MAX_PLAYERS, WEIGHTS
from osdg_kit.views.hazard.controls import condition_menu, cost_slider
from osdg_kit.views.population.bifurcation import branch_panel
from osdg_kit.views.toolkit.charts import bar_rows, bars, heading, scale_of, signed
from osdg_kit.views.toolkit.controls import beta_slider, menu, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, BAD, FAINT, GOOD, GREY, INK, MUTED, ORANGE

_PALE = "#6899c4"
_COLOURS = {"team success": INK, "query rate": _PALE, "transfer": GOOD, "local reward": ORANGE}
# Metrics often coincide, so each line is thinner than the one that it is drawn over.
_WIDTHS = {"query rate": 14, "local reward": 10, "transfer": 6, "team success": 2.5}
_LINKS = {"query": _PALE, "warning": "#4393c3", "use": GOOD}
_SOURCES = {
    "by_chain": "by the chain",
    "mixed": "partly by the chain",
    "by_shortcut": "by a shortcut",
}
_REGIONS = {"both": GOOD, "the team alone: moral hazard": BAD, "neither": "#f0f0f0"}
_KEY = {"predicted boundary": INK, "crosses a half, with 95% interval": ACCENT}


def hazard_scripts(
    *, first: str = "second", second: str = "second", condition: str = "preserving"
) -> Panel:
    """Two scripts, and exactly what they achieve and earn under one condition."""
    controls = {
        "condition": condition_menu(condition),
        "first": menu("Player 1", list(SCRIPTS), first),
        "second": menu("Player 2", list(SCRIPTS), second),
    }
    return Panel(_scripts, controls)


def _scripts(condition: str, first: str, second: str) -> Figure:
    team = [hazard.Script(first), hazard.Script(second)]
    shares = hazard.expected(team, condition=condition).rename(_words)[list(_COLOURS)]
    own = [hazard.expected(team, condition=condition, seat=seat)["reward"] for seat in (1, 2)]
    rewards = pd.Series(own, [f"player 1: {first}", f"player 2: {second}"])
    percents = shares.map(_percent)
    earned = [f"{reward:.3f}" for reward in own]
    tables = {
        "shares": bar_rows(shares, percents, _COLOURS),
        "rewards": bar_rows(rewards, earned, MUTED),
    }
    caption = (
        f"Team success {percents['team success']}, queries {percents['query rate']}, "
        f"transfer {percents['transfer']}. The players earn {earned[0]} and {earned[1]}.\n"
    )
    rules = [f"The script “{rule}” {SCRIPTS[rule]}." for rule in dict.fromkeys([first, second])]
    return Figure(_scripts_layout(), tables, caption + " ".join(rules))


@cache
def _scripts_layout() -> Any:
    title = heading("Did the team succeed, and how?", "Scripts, computed exactly")
    success = bars("shares", 4, title, "how often", 220, domain=[0, 1])
    title = heading("Who earns what?", "A query costs 0.1")
    rewards = bars("rewards", 2, title, "mean reward", 170, domain=[-0.2, 1])
    return alt.hconcat(success, rewards)


def hazard_chain(comparison: hazard.Comparison) -> Figure:
    """Whether success came by the chain or by a shortcut, and where the chain breaks."""
    if not isinstance(comparison, hazard.Comparison):
        raise ValueError("hazard_chain draws all three conditions: give it a hazard.compare.")
    chain = comparison.chain().reset_index(names="condition")
    lines = [comparison.heading.replace("\n", ": ", 1)]
    for _, row in chain.iterrows():
        if pd.isna(row["breaks_at"]):
            lines.append(f"{row['condition']}: no episode has finished.")
            continue
        where = "holds" if row["breaks_at"] == "nowhere" else f"breaks at the {row['breaks_at']}"
        parts = [f"{_percent(row[name])} {words}" for name, words in _SOURCES.items() if row[name]]
        success = _percent(row["team_success"])
        if parts:
            success += f" ({', '.join(parts)})"
        lines.append(f"{row['condition']}: success {success}; the chain {where}.")
    sources = chain.rename(columns=_SOURCES).melt("condition", list(_SOURCES.values()), "source")
    tables = {
        "links": chain.melt("condition", list(_LINKS), "link"),
        "sources": sources.reset_index(names="order"),
        "totals": chain[["condition", "team_success"]],
    }
    return Figure(_chain_layout(), tables, "\n".join(lines))


def _chain_layout() -> Any:
    y = alt.Y("condition:N", title=None).scale(domain=CONDITIONS, paddingInner=0.25)
    y = y.axis(ticks=False, domain=False, labelPadding=5)
    x = alt.X("value:Q").scale(domain=[0, 1]).axis(format="%", tickCount=2)
    links = table("links").encode(
        x=x.title("players reached"), y=y, yOffset=alt.YOffset("link:N", sort=list(_LINKS))
    )
    shades = alt.Color("link:N", scale=scale_of(_LINKS), legend=None)
    labels = links.transform_calculate(label="datum.link + ' ' + format(datum.value, '.4~p')")
    travelled = alt.layer(
        links.mark_bar().encode(color=shades),
        labels.mark_text(align="left", dx=5).encode(text="label:N"),
        title=heading("How far did information travel?", "Each link needs the one before it"),
    ).properties(width=190, height=230)
    kinds = alt.Color("source:N").scale(domain=[*_SOURCES.values()], range=[GOOD, GREY, ORANGE])
    kinds = kinds.legend(orient="bottom", title=None, columns=2)
    totals = table("totals").mark_text(align="left", dx=5)
    won = alt.layer(
        table("sources").mark_bar().encode(x.title("episodes"), y, kinds, order="order:Q"),
        totals.encode(x="team_success:Q", y=y, text=alt.Text("team_success:Q", format=".4~p")),
        title=heading("What did success rest on?", "Did all, some or none have a transfer?"),
    ).properties(width=200, height=230)
    return alt.hconcat(travelled, won).resolve_scale(color="independent")


def tracker(result: hazard.Result) -> Figure:
    """Each metric so far, episode by episode, and where it stands with its interval."""
    if result.episodes.empty:
        return Figure()
    running = result.running_metrics().rename(columns=_words)[list(_COLOURS)]
    now = result.intervals().rename(_words)
    labels = [f"{value:z.2f}" for value in now["estimate"]]
    means = bar_rows(now["estimate"], labels, FAINT)
    tables = {
        "course": running.reset_index().melt("episode", var_name="metric"),
        "now": means.join(now[["low", "high"]], on="strategy"),
    }
    totals = result.episodes.groupby("seat")["reward"].sum()
    earned = ", ".join(f"player {seat} has earned {total:z.2f}" for seat, total in totals.items())
    played = f"{len(running)} of {plural(result.settings['episodes'], 'episode')}"
    return Figure(_tracker_layout(len(totals)), tables, f"After {played}: {earned}.")


@cache
def _tracker_layout(seats: int) -> Any:
    how_many = "both" if seats == 2 else f"all {seats}"
    averaged = f"Averaged over {how_many} seats, scripts included"
    x = alt.X("episode:Q").scale(zero=False, nice=False, padding=9)
    x = x.axis(format="d", labelExpr="datum.value % 1 ? '' : datum.label", tickMinStep=1)
    y = alt.Y("value:Q", title="mean so far").axis(format="%").scale(domain=[-0.05, 1.05])
    key = alt.Legend(orient="bottom", title=None, columns=2, symbolType="stroke")
    key.symbolStrokeWidth = 6
    base = table("course").encode(x, y, alt.Color("metric:N", scale=scale_of(_COLOURS), legend=key))
    lines = [
        base.transform_filter(alt.datum.metric == name).mark_line(
            strokeCap="round", strokeJoin="round", strokeWidth=width
        )
        for name, width in _WIDTHS.items()
    ]
    course = alt.layer(*lines, title=heading("Is the team cooperating?", averaged))
    title = heading("Where the metrics stand", "Averaged likewise")
    now = bars("now", 7, title, "mean, with its 95% interval", 150)
    whiskers = table("now").mark_rule(color=INK).encode(now.layer[0].encoding.y)
    whiskers = whiskers.encode(x="low:Q", x2="high:Q", yOffset=alt.value(24))
    charts = course.properties(width=320, height=180), now + whiskers
    return alt.hconcat(*charts, spacing=16).resolve_scale(color="independent")


def _words(metric: str) -> str:
    return metric.replace("_", " ")


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def hazard_incentives(
    *,
    condition: str = "preserving",
    query_cost: float = 0.1,
    team_weight: float = WEIGHTS.team,
    players: int = 2,
) -> Panel:
    """When a query pays the querier, and when it pays the team. It draws `hazard.break_even`.

    What the team weight leaves is split 7 : 3 between the local task and one's own choice.
    """
    controls = {
        "query_cost": cost_slider(query_cost),
        "team_weight": slider("Team weight", team_weight, 0, 1, 0.01),
        "players": slider("Players", players, 2, MAX_PLAYERS, 1),
        "condition": condition_menu(condition),
        "others": menu("The others play", ["query", "top"]),
    }
    return Panel(_incentives, controls)


@lru_cache(maxsize=8)  # The regions stay still as the cost and the team weight move.
def _regions(**ring: Any) -> pd.DataFrame:
    edges = hazard.break_even(np.linspace(0, 1, 401).tolist(), **ring).clip(0, MAX_COST)
    bounds = [0, edges["querier"], edges["team"], MAX_COST]
    return pd.concat(
        pd.DataFrame({"weight": edges.index, "low": bounds[k], "high": bounds[k + 1], "pays": pays})
        for k, pays in enumerate(_REGIONS)
    )


def _incentives(query_cost: float, team_weight: float, **ring: Any) -> Figure:
    now = hazard.incentives(query_cost=query_cost, weights=WEIGHTS.with_team(team_weight), **ring)
    shown = now.set_axis(["the querier", "the whole team"])
    palette = {who: GOOD if value > 0 else ACCENT for who, value in shown.items()}
    labels = [signed(gain, 3) for gain in now]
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
        _incentives_layout(),
        {"regions": _regions(**ring), "here": here, "gains": bar_rows(shown, labels, palette)},
        f"A query changes the querier's reward by {labels[0]}, "
        f"and the sum of all rewards by {labels[1]}. {verdict}",
    )


@cache
def _incentives_layout() -> Any:
    x = alt.X("weight:Q", title="team weight").scale(domain=[0, 1])
    y = alt.Y("low:Q", title="query cost").scale(domain=[0, MAX_COST])
    pays = alt.Color("pays:N", title="a query pays", scale=scale_of(_REGIONS))
    pays = pays.legend(orient="bottom", symbolType="square", symbolStrokeColor=MUTED)
    here = table("here").mark_point(size=220, opacity=1, fill="white", stroke=INK, strokeWidth=3)
    plane = alt.layer(
        table("regions").mark_area().encode(x=x, y=y, y2="high:Q", color=pays),
        here.encode(x=x, y="cost:Q"),
        title=heading("Whom does a query pay?", "The circle marks your sliders"),
    ).properties(width=330, height=270)
    title = heading("The gain", "One player turns from “top” to “query”")
    gains = bars("gains", 2, title, "expected change", 150)
    return alt.hconcat(plane, gains).resolve_scale(color="independent")


def hazard_survival(
    *,
    condition: str = "balanced",
    query_cost: float = 0.1,
    team_weight: float = WEIGHTS.team,
    beta: float = 20,
) -> Panel:
    """Every logit equilibrium of `hazard.game` along the team weight, from `hazard.survival`."""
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


def hazard_sweep(sweep: hazard.Sweep) -> Figure:
    """How often a player queried at each cost and fraction, and where that crosses a half."""
    if not isinstance(sweep, hazard.Sweep):
        raise ValueError("hazard_sweep draws costs and shares: give it a hazard.sweep.")
    rates = sweep.rates.reset_index()
    crossings = sweep.crossings.reset_index()
    rates["offset"] = rates["share"] - rates["boundary"]
    # An interval that runs past the shares tried is drawn as far as they go.
    tried = rates.groupby("query_cost")["share"].agg(low="min", high="max").reset_index(drop=True)
    lines = [sweep.heading]
    for status, rows in crossings[crossings["crossing"].isna()].groupby("status"):
        lines.append(f"At cost {listing(f'{cost:g}' for cost in rows['query_cost'])}: {status}.")
    tables = {"rates": rates.dropna(subset="query_rate"), "crossings": crossings.fillna(tried)}
    return Figure(_sweep_layout(sweep.settings["ring"][0]), tables, "\n".join(lines))


def _sweep_layout(player: str) -> Any:
    rate = alt.Y("query_rate:Q", title="query rate").scale(domain=[0, 1]).axis(format="%")
    offset = alt.X("offset:Q", title="fraction of the bonus, less the boundary").axis(tickCount=4)
    offset = offset.scale(nice=False, padding=12)
    by_cost = alt.Color("query_cost:Q", title="query cost").scale(scheme="viridis")
    fraction = alt.Tooltip("share:Q", title="fraction of the bonus")
    tips = ["query_cost:Q", fraction, "episodes:Q", alt.Tooltip("query_rate:Q", format=".0%")]
    by_cost = by_cost.legend(orient="bottom", gradientLength=180)
    curves = table("rates").encode(offset, rate, by_cost, detail="query_cost:N")
    guide = alt.Chart(alt.InlineData([{}])).mark_rule(color=MUTED, strokeDash=[5, 4])
    left = alt.layer(
        guide.encode(y=alt.datum(0.5)),
        guide.encode(x=alt.datum(0)),
        curves.mark_line(),
        curves.mark_circle(size=55, opacity=1).encode(tooltip=tips),
        title=heading("Does a larger fraction bring queries?", player),
    ).properties(width=270, height=270)

    key = alt.Legend(orient="bottom", title=None, direction="vertical", labelLimit=260)
    kind = alt.Color("kind:N", scale=scale_of(_KEY), legend=key)
    cost = alt.X("query_cost:Q", title="query cost").scale(nice=False, zero=False, padding=12)
    costs = table("crossings").encode(cost.axis(tickCount=5))
    share = alt.Y("boundary:Q", title="the player's fraction of the bonus").scale(zero=False)
    predicted, found = (costs.transform_calculate(kind=repr(name)).encode(kind) for name in _KEY)
    found = found.transform_filter("isValid(datum.crossing)")
    tips = ["boundary:Q", alt.Tooltip("crossing:Q", format=".3f")]
    right = alt.layer(
        predicted.mark_line(point=alt.OverlayMarkDef(size=14)).encode(share),
        found.mark_rule(strokeWidth=2).encode(y="low:Q", y2="high:Q"),
        found.mark_circle(size=80, opacity=1).encode(y="crossing:Q", tooltip=tips),
        title=heading("Where does it begin to query?", "No red dot: no crossing at that cost"),
    ).properties(width=270, height=270)
    return alt.hconcat(left, right).resolve_scale(color="independent")
