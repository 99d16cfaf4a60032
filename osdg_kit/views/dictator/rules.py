"""One entry against a pool, and two rules that ask about each other."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import altair as alt
import ipywidgets
import numpy as np
import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.checks import one_of
from osdg_kit._core.text import listing
from osdg_kit.dictator.game.results import (
    MIN_GAIN,
    dominance_in_words,
    invasions,
    rank_in_words,
    standings,
)
from osdg_kit.dictator.game.verdicts import describe_gaps
from osdg_kit.dictator.judging.opinions import checked
from osdg_kit.dictator.rules.oracle import enter
from osdg_kit.dictator.rules.rulebook import meeting_outcomes
from osdg_kit.views.dictator import layouts
from osdg_kit.views.population import fixed_points
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu, prefer
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel, choosing, remember, stages
from osdg_kit.views.toolkit.theme import EMPTY, GOOD, MUTED, ORANGE

STARTING_POINTS = {
    "a protector": 'shares(them, "Generous")',
    "an opportunist": 'shares(them, "Enforcer")',
    "a follower": 'shares("Enforcer", them)',
    "a copy of Mirror": "shares(them, me)",
    "a copy of Enforcer": 'shares(them, me) and not shares(them, "Selfish")',
    "a contrarian": "not shares(them, me)",
    "always share": "share",
    "always take": "take",
}
_RULES = {
    "Mirror: shares(them, me)": "shares(them, me)",
    "Contrarian: not shares(them, me)": "not shares(them, me)",
    "Generous: share": "share",
    "Selfish: take": "take",
}
_MAX_RESIDENTS = 3


def rule_workshop(
    rule: str | None = None, *, field: Iterable[dictator.Strategy] | None = None, beta: float = 20
) -> Panel:
    """Write a rule, starting from `rule`, and enter it as "You" in a pool of rules.

    `field` is the opponents, each with a rule: by default, `dictator.rule_field()`. The typed rule
    and the settings last until Reset, or until the kernel stops.
    """
    pool = dictator.rule_field() if field is None else list(field)
    names = dictator.resolve(pool).names
    you = "You"
    while you in names:
        you += "'"
    starts = {}
    if rule is not None:
        starts["your rule"] = rule
    for label, text in STARTING_POINTS.items():
        # A quoted name is that of a strategy in the rule pool, which another pool may lack.
        if field is None or '"' not in text:
            starts[label] = text

    @lru_cache(8)
    def entered(rule: str, prefer: str) -> Callable[[str, float], Iterator[Figure]]:
        return _entry_drawer(enter(you, rule, pool, prefer=prefer), you)

    def draw(start: str, prefer: str, beta: float, rule: str, other: str) -> Iterator[Figure]:
        draw_entry = entered(rule, prefer)
        return draw_entry(other, beta)

    start = menu("Start from", starts)
    editor = ipywidgets.Textarea(start.value, description="Your rule", rows=2)
    editor.layout = {"width": "100%", "max_width": "860px"}
    ipywidgets.dlink((start, "value"), (editor, "value"))
    controls = {
        "start": start,
        "prefer": menu("In a loop, prefer", ["SHARE", "TAKE"]),
        "beta": beta_slider(beta),
        "rule": editor,
        "other": menu("Explain the meeting with", [you, *names], *prefer(names, "Mirror")),
    }
    panel = Panel(draw, controls, click=choosing(other="row"))
    remember(panel, ("rule workshop", rule, field is None, *names))
    panel.widget.add_class("osdg-rules")
    return panel


def entry_explorer(tournament: dictator.Tournament, name: str, *, beta: float = 20) -> Panel:
    """How the strategy `name` treats the others in a tournament, and how it fares among them."""
    names = checked(tournament).names
    draw = _entry_drawer(tournament, one_of("strategy", name, names))
    other = menu("Explain the meeting with", names, *prefer(names, "Mirror"))
    return Panel(draw, {"other": other, "beta": beta_slider(beta)}, click=choosing(other="row"))


def _entry_drawer(
    tournament: dictator.Tournament, name: str
) -> Callable[[str, float], Iterator[Figure]]:
    """A panel's `draw` for one entry. There are scores only if no verdict is missing."""
    decisions = tournament.decisions
    merit = pd.Series(0.0, [name, *decisions.index.drop(name)])
    if not tournament.missing:
        game = tournament.game()
        board = standings(tournament, game)
        merit = board["score"].reindex(merit.index)
    merit[name] = np.inf  # The entry is shown whatever its score.
    shown = layouts.shortlist(merit)
    sides = {"gives it": decisions.loc[name, shown], "gets from it": decisions.loc[shown, name]}
    meetings = layouts.verdict_cells(pd.DataFrame(sides))
    layout = _entry_layout(len(shown), scored=not tournament.missing)

    @cache  # None of this changes as β moves.
    def meeting(other: str) -> Figure:
        tables = {"meetings": meetings.assign(marked=meetings["row"] == other)}
        texts = {}
        for giver, recipient in ((name, other), (other, name)):
            reason = tournament.reasoning(giver, recipient)
            if reason:
                texts[f"Why {giver} → {recipient}"] = reason
        if tournament.missing:
            gaps = describe_gaps(decisions.isna(), tournament.paradoxes)[0]
            caption = f"{gaps} Until every cell has a verdict, there are no scores."
            return Figure(layout, tables, caption, texts=texts)
        tables["standings"] = layouts.standing_rows({"rank · score": board}, shown)
        return Figure(layout, tables, _standing(board, name), texts=texts)

    def draw(other: str, beta: float) -> Iterator[Figure]:
        top = meeting(other)
        if tournament.missing:
            yield top
            return
        for pending in stages("the basins"):
            tables, words = _prospects(game, name, beta, pending)
            caption = f"{top.caption}\n{words}{layouts.left_out(len(board))}"
            yield replace(top, tables={**top.tables, **tables}, caption=caption, pending=pending)

    return draw


def _standing(board: pd.DataFrame, name: str) -> str:
    row = board.loc[name]
    return (
        f"The entry “{name}” {rank_in_words(board, name)}. "
        f"Score: {row['score']:.2f}. Shares given: {row['given']:.4g}; "
        f"received: {row['received']:.4g}. It is {dominance_in_words(row, 4)}."
    )


@lru_cache(64)  # To explain another meeting solves nothing again.
def _prospects(
    game: population.Game, name: str, beta: float, pending: str
) -> tuple[dict[str, pd.DataFrame], str]:
    """Whether the entry invades the rest, and where it ends among them: in tables and in words."""
    effort = fixed_points.search_options(pending)
    rows: list[tuple[int, list[str], float, str]] = []
    lines = []
    if len(game.strategies) > 1:
        before, gains = invasions(game, name, beta=beta, **effort)
        for point in fixed_points.shown_points(before, _MAX_RESIDENTS):
            if point in gains:
                members = _members(before.frequencies.iloc[point])
                outcome = _invasion(gains[point])
                lines.append(f"Among {members}: {outcome}.")
                wrapped = textwrap.wrap(members, 36, max_lines=3, placeholder="…")
                rows.append((len(rows), wrapped, gains[point], outcome))
    if not lines:
        lines.append("Without it the pool has no stable point, so there is none to invade.")
    found = population.equilibria(game, beta=beta, **effort)
    lines.append(f"With it there: {layouts.stable_words(found)}.")
    if not pending:
        lines[-1] += f" Over all starts, its fraction is {found.average[name]:.2f}."
    tables = layouts.stable_tables({"stable point": found}, basins=not pending)
    tables["residents"] = pd.DataFrame(rows, columns=["i", "members", "edge", "label"])
    return tables, "\n".join(lines)


def _members(frequencies: pd.Series) -> str:
    """The strategies that are at least a fifth as common as the commonest."""
    shares = frequencies.round(3).sort_values(ascending=False, kind="stable")
    return listing(shares.index[shares >= shares.iloc[0] / 5], 3)


def _invasion(gain: float) -> str:
    if abs(gain) <= MIN_GAIN:
        return "does as well"
    if gain > 0:
        return f"invades, +{gain:.2f}"
    return f"is repelled, −{-gain:.2f}"


@cache
def _entry_layout(size: int, *, scored: bool) -> Any:
    axes = layouts.rows("meetings", size).encode(charts.columns())
    tips = [alt.Tooltip("row:N", title="meeting with")]
    meetings = layouts.clickable(layouts.verdict_heatmap(axes, label="datum.verdict", tips=tips))
    meetings = meetings.properties(width=alt.Step(74))
    subtitle = "Click a row for the reasons."
    if scored:
        subtitle += " A blue score is undominated."
    title = charts.heading("The entry (top row) meets each strategy", subtitle)
    if not scored:
        return meetings.properties(title=title)
    scores = layouts.standings_chart(size, width=100, labels=False)
    first = alt.hconcat(meetings, scores, title=title, spacing=8).resolve_scale(color="independent")
    top = alt.hconcat(first, _invasion_chart(), spacing=24)
    return alt.vconcat(top, layouts.stable_chart(), spacing=20)


def _invasion_chart() -> Any:
    rows = table("residents").encode(y=alt.Y("i:O", axis=None))
    scale = alt.Scale(domain={"unionWith": [-1, 1]})
    x = alt.X("edge:Q", title="its payoff, less the residents' mean", scale=scale, stack=None)
    bars = rows.mark_bar(height=14, yOffset=28).encode(x.axis(grid=False, tickCount=4))
    text = rows.encode(x=alt.value(0))
    # The residents' names take up to three lines, of which the last is always in the same place.
    lift = alt.expr("8 - 14 * length(datum.members)")
    return alt.layer(
        text.mark_text(align="left", dy=lift, fontSize=12).encode(text="members:N"),
        text.mark_text(align="left", dy=10, fontWeight="bold").encode(text="label:N"),
        bars.encode(color=charts.either("datum.edge > 0", GOOD, ORANGE)),
        rows.mark_tick(color=MUTED, size=20, yOffset=28, orient="vertical").encode(x=alt.datum(0)),
        title=charts.heading("Can it invade?", "One newcomer, at each stable point of the rest"),
    ).properties(width=280, height=alt.Step(84))


def loop_explorer() -> Panel:
    """Suppose each of the four outcomes of a meeting, and see which the two rules bear out."""

    def draw(prefer: str, a: str, b: str) -> Figure:
        pool = [dictator.Strategy("A", rule=a), dictator.Strategy("B", rule=b)]
        verdicts = dictator.resolve(pool, prefer=prefer).verdicts["decision"]
        there, back = verdicts[1], verdicts[2]  # A → B and B → A
        cases = meeting_outcomes(a, b)
        cases["chosen"] = (cases["there"] == there) & (cases["back"] == back)
        cases["text"] = list(map(_in_words, cases.itertuples()))
        cases["shade"] = cases["consistent"].astype(int)
        caption = {
            0: "No outcome is consistent: a paradox. Both verdicts are missing.",
            1: "One outcome is consistent, so the preference does not matter.",
            2: "Two outcomes are consistent: logic leaves the meeting open.",
        }[cases["shade"].sum()]
        if cases["chosen"].any():
            caption += f" A → B: {there}. B → A: {back}."
        return Figure(_loop_layout(), {"cases": cases}, caption)

    controls = {"prefer": menu("In a loop, prefer", ["SHARE", "TAKE"])}
    return Panel(draw, controls | {"a": menu("A", _RULES), "b": menu("B", _RULES)})


def _in_words(case: Any) -> list[str]:
    if case.chosen and case.consistent:
        return ["consistent", "the oracle's answer"]
    if case.consistent:
        return ["consistent"]
    objections = []
    if case.a_says != case.there:
        objections.append(f"A's rule says {case.a_says}")
    if case.b_says != case.back:
        objections.append(f"B's rule says {case.b_says}")
    return objections


@cache
def _loop_layout() -> Any:
    order = ["SHARE", "TAKE"]
    top = charts.name_axis(orient="top", labelAngle=0)
    side = charts.name_axis(titleAngle=0, titleAlign="right")
    axes = table("cases").encode(
        x=alt.X("back:N", title="and that B → A is", sort=order, axis=top),
        y=alt.Y("there:N", title="Suppose that A → B is", sort=order, axis=side),
    )
    upright = {"titleAngle": -90, "titleAlign": "center"}
    chart = charts.heatmap(
        charts.on_phone(axes, encoding={"y": {"axis": upright}}),
        "shade",
        alt.Scale(domain=[0, 1], range=[EMPTY, GOOD]),
        [],
        label="datum.text",
        font_size=15,
        dark="datum.consistent",
        outline="datum.chosen",
    )
    chart.layer[2] = charts.on_phone(chart.layer[2], mark={"fontSize": 12})
    title = charts.heading("Which outcomes do the two rules bear out?")
    chart = chart.properties(title=title, width=alt.Step(200), height=alt.Step(84))
    return charts.on_phone(chart, width={"step": 130})
