"""One entry against a pool, and two rules that ask about each other."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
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
from osdg_kit.views.toolkit.panel import Panel, remember, worth_drawing
from osdg_kit.views.toolkit.theme import GOOD, MUTED, ORANGE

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
_MAX_RESIDENTS = 3
# Carets and derivations line up only in a fixed-width font, and a mistake belongs by the rule.
_STYLE = """<style>
.osdg-rules textarea, .osdg-rules .osdg-text, .osdg-rules .osdg-error {
  font: 14px/1.4 var(--jp-code-font-family, monospace) !important; }
.osdg-rules .osdg-passage { flex-basis: 100%; }
.osdg-rules .osdg-error:not(:empty) {
  background: white; border: 1px solid; left: 0; padding: 8px; position: absolute; top: 0; }
</style>"""


def rule_workshop(
    rule: str | None = None, *, field: Iterable[dictator.Strategy] | None = None, beta: float = 20
) -> Panel:
    """Write a rule, and enter it as "You" in a pool of rules: by default, `rule_field()`.

    The typed rule and the settings last until Reset, or until the kernel stops.

    Parameters
    ----------
    rule : str, optional
        The rule to start from.
    field : iterable of Strategy, optional
        The opponents, each with a rule.
    beta : float
        The authors' precision.

    Returns
    -------
    Panel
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
    def entered(rule: str, prefer: str) -> "_Entry":
        return _Entry(enter(you, rule, pool, prefer=prefer), you)

    def draw(start: str, prefer: str, beta: float, rule: str, other: str) -> Iterator[Figure]:
        return entered(rule, prefer).figures(other, beta)

    start = menu("Start from", starts)
    editor = ipywidgets.Textarea(
        start.value, description="Your rule", rows=2, layout={"width": "100%", "max_width": "860px"}
    )
    start.observe(lambda change: setattr(editor, "value", change["new"]), "value")
    controls = {
        "start": start,
        "prefer": menu("In a loop, prefer", ["SHARE", "TAKE"]),
        "beta": beta_slider(beta),
        "rule": editor,
        "other": menu("Explain the meeting with", [you, *names], *prefer(names, "Mirror")),
    }
    panel = Panel(draw, controls, click=_choose_other)
    remember(panel, ("rule workshop", rule, field is None, *names))
    panel.widget.add_class("osdg-rules")
    panel.widget.children += (ipywidgets.HTML(_STYLE, layout={"display": "none"}),)
    return panel


def entry_explorer(tournament: dictator.Tournament, name: str, *, beta: float = 20) -> Panel:
    """How one strategy of a tournament treats the others, and how it fares among them.

    Parameters
    ----------
    tournament : Tournament
    name : str
        The strategy.
    beta : float
        The authors' precision.

    Returns
    -------
    Panel
    """
    names = checked(tournament).names
    entry = _Entry(tournament, one_of("strategy", name, names))
    other = menu("Explain the meeting with", names, *prefer(names, "Mirror"))
    return Panel(entry.figures, {"other": other, "beta": beta_slider(beta)}, click=_choose_other)


def _choose_other(datum: dict[str, Any], _: dict[str, Any]) -> dict[str, Any]:
    if "row" not in datum:
        return {}
    return {"other": datum["row"]}


class _Entry:
    """One strategy in its tournament. It has a game and scores only if no verdict is missing."""

    def __init__(self, tournament: dictator.Tournament, name: str) -> None:
        self.tournament = tournament
        self.name = name
        self.others = [other for other in tournament.names if other != name]
        merit = pd.Series(0.0, [name, *self.others])
        if not tournament.missing:
            self.game = tournament.game()
            self.board = standings(tournament, self.game)
            merit = self.board["score"].reindex(merit.index)
        merit[name] = np.inf  # The entry is shown whatever its score.
        self.shown = layouts.shortlist(merit)
        # The meeting depends on one control and the equilibria on another, so each is kept apart.
        self.meetings = cache(self._meetings)
        self.prospects = lru_cache(256)(self._prospects)

    def figures(self, other: str, beta: float) -> Iterator[Figure]:
        tables = {"meetings": self.meetings(other)}
        texts = self._reasons(other)
        size = len(self.shown)
        if self.tournament.missing:
            yield Figure(_layout(size, scored=False), tables, self._gaps(), texts=texts)
            return
        tables["standings"] = self._standing_rows
        for quick, pending in worth_drawing(layouts.STAGES):
            points, words = self.prospects(beta, quick)
            caption = f"{self._standing}\n{words}{layouts.left_out(len(self.board))}"
            layout = _layout(size, scored=True)
            yield Figure(layout, tables | points, caption, texts=texts, pending=pending)

    def _meetings(self, other: str) -> pd.DataFrame:
        decisions = self.tournament.decisions
        sides = {
            "gives it": decisions.loc[self.name, self.shown],
            "gets from it": decisions.loc[self.shown, self.name],
        }
        cells = layouts.verdict_cells(pd.DataFrame(sides))
        return cells.assign(marked=cells["row"] == other)

    def _reasons(self, other: str) -> dict[str, str]:
        reasons = {}
        for giver, recipient in ((self.name, other), (other, self.name)):
            reason = self.tournament.reasoning(giver, recipient)
            if reason:
                reasons[f"Why {giver} → {recipient}"] = reason
        return reasons

    def _gaps(self) -> str:
        said = describe_gaps(self.tournament.decisions.isna(), self.tournament.paradoxes)[0]
        return f"{said} Until every cell has a verdict, there are no scores."

    @cached_property
    def _standing_rows(self) -> pd.DataFrame:
        return layouts.standing_rows({"rank · score": self.board}, self.shown)

    @cached_property
    def _standing(self) -> str:
        row = self.board.loc[self.name]
        return (
            f"The entry “{self.name}” {rank_in_words(self.board, self.name)}. "
            f"Score: {row['score']:.2f}. Shares given: {row['given']:.4g}; "
            f"received: {row['received']:.4g}. It is {dominance_in_words(row, 4)}."
        )

    def _search(self, beta: float, quick: bool) -> tuple[population.Equilibria, pd.DataFrame]:
        """The equilibria with the entry, and its gain in each stable population without it."""
        rows: list[tuple[str, float, str, int]] = []
        if self.others:
            effort = fixed_points.QUICK if quick else {}
            before, gains = invasions(self.game, self.name, beta=beta, **effort)
            for point in fixed_points.shown_points(before, _MAX_RESIDENTS):
                if point in gains:
                    members = _members(before.frequencies.iloc[point])
                    rows.append((members, gains[point], _invasion(gains[point]), len(rows)))
        residents = pd.DataFrame(rows, columns=["members", "edge", "label", "order"])
        return layouts.search(self.game, beta, quick), residents

    def _prospects(self, beta: float, quick: bool) -> tuple[dict[str, pd.DataFrame], str]:
        """The tables of stable points and of invasions, and what they show in words."""
        found, residents = self._search(beta, quick)
        tables = layouts.stable_tables({"stable point": found}, basins=not quick)
        lines = [f"Among {row.members}: {row.label}." for row in residents.itertuples()]
        if not lines:
            lines.append("Without it the pool has no stable point, so there is none to invade.")
        lines.append(f"With it there: {layouts.stable_words(found)}.")
        if not quick:
            lines[-1] += f" Over all starts, its fraction is {found.average[self.name]:.2f}."
        return tables | {"residents": residents}, "\n".join(lines)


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
def _layout(size: int, *, scored: bool) -> Any:
    top = charts.name_axis(1, orient="top", labelAngle=0)
    x = alt.X("column:N", sort=charts.in_order("j"), title=None, axis=top)
    axes = table("meetings").encode(x=x, y=layouts.rows_axis(size))
    tips = [alt.Tooltip("row:N", title="meeting with")]
    meetings = layouts.clickable(layouts.verdict_heatmap(axes, label="datum.verdict", tips=tips))
    meetings = meetings.properties(width=alt.Step(74), height=alt.Step(layouts.step(size)))
    subtitle = "Click a row for the reasons."
    if scored:
        subtitle += " A blue score is undominated."
    title = charts.heading("The entry (top row) meets each strategy", subtitle)
    if not scored:
        return meetings.properties(title=title)
    scores = layouts.standings_chart(size, width=100, labels=False)
    first = alt.hconcat(meetings, scores, title=title, spacing=8).resolve_scale(color="independent")
    return alt.vconcat(
        alt.hconcat(first, _invasion_chart(), spacing=24), layouts.stable_chart(), spacing=20
    )


def _invasion_chart() -> Any:
    width = 280
    rows = table("residents").encode(y=alt.Y("order:O", axis=None))
    scale = alt.Scale(domain={"unionWith": [-1, 1]})
    x = alt.X("edge:Q", title="its payoff, less the residents' mean", scale=scale, stack=None)
    colour = alt.condition("datum.edge > 0", alt.value(GOOD), alt.value(ORANGE))
    text = rows.encode(x=alt.value(0), tooltip="members:N")
    members = text.mark_text(align="left", dy=-20, fontSize=12, limit=width)
    bars = rows.mark_bar(height=14, yOffset=14)
    return alt.layer(
        charts.on_phone(members.encode(text="members:N"), mark={"limit": 210}),
        text.mark_text(align="left", dy=-4, fontWeight="bold").encode(text="label:N"),
        bars.encode(x=x.axis(grid=False, tickCount=4), color=colour),
        rows.mark_tick(color=MUTED, size=20, yOffset=14, orient="vertical").encode(x=alt.datum(0)),
    ).properties(
        title=charts.heading("Can it invade?", "One newcomer, at each stable point of the rest"),
        width=width,
        height=alt.Step(68),
    )


_RULES = {
    "Mirror: shares(them, me)": "shares(them, me)",
    "Contrarian: not shares(them, me)": "not shares(them, me)",
    "Generous: share": "share",
    "Selfish: take": "take",
}


def loop_explorer() -> Panel:
    """Suppose each of the four outcomes of a meeting, and see which the two rules bear out.

    Returns
    -------
    Panel
    """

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
    plain = {"ticks": False, "domain": False, "labelPadding": 6}
    base = table("cases").encode(
        x=alt.X("back:N", title="and that B → A is", sort=order).axis(
            orient="top", labelAngle=0, **plain
        ),
        y=alt.Y("there:N", title="Suppose that A → B is", sort=order).axis(
            titleAngle=0, titleAlign="right", **plain
        ),
    )
    scale = alt.Scale(domain=[0, 1], range=["#f4f4f4", GOOD])
    marks: dict[str, Any] = {
        "label": "datum.text",
        "dark": "datum.consistent",
        "outline": "datum.chosen",
    }
    base = charts.on_phone(
        base, encoding={"y": {"axis": {"titleAngle": -90, "titleAlign": "center"}}}
    )
    chart = charts.heatmap(base, "shade", scale, [], font_size=15, **marks)
    chart.layer[2] = charts.on_phone(chart.layer[2], mark={"fontSize": 12})
    return charts.on_phone(chart, width={"step": 130}).properties(
        title=charts.heading("Which outcomes do the two rules bear out?"),
        width=alt.Step(200),
        height=alt.Step(84),
    )
