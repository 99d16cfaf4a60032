"""One entry against a field: whom it shares with and why, and how it fares."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import altair as alt
import ipywidgets
import numpy as np
import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.checks import one_of
from osdg_kit._core.text import listing
from osdg_kit.dictator.judging.opinions import checked
from osdg_kit.dictator.rules.syntax import parse
from osdg_kit.views.judging import parts
from osdg_kit.views.population import fixed_points
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu, prefer
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import BAD, FAINT, GOOD, MUTED

YOU = "You"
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
# Less than this is the trace that logit noise leaves, not an advantage.
EVEN = 0.01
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
    """Write a rule, and enter it as "You" in a field of rules: by default, `rule_field()`."""
    pool = dictator.rule_field() if field is None else list(field)
    names = dictator.resolve(pool).names
    you = next(n for n in (YOU + "'" * k for k in range(len(names) + 1)) if n not in names)
    starts = {k: text for k, text in STARTING_POINTS.items() if field is None or '"' not in text}
    starts = ({} if rule is None else {"your rule": rule}) | starts

    @lru_cache(8)
    def entered(rule: str, prefer: str) -> "_Entry":
        parse(rule, [you, *names])  # so that a mistake is shown with no preamble
        entry = dictator.Strategy(you, rule=rule)
        return _Entry(dictator.resolve([entry, *pool], prefer=prefer), you)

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
    panel.widget.add_class("osdg-rules")
    panel.widget.children += (ipywidgets.HTML(_STYLE, layout={"display": "none"}),)
    return panel


def entry_explorer(tournament: dictator.Tournament, name: str, *, beta: float = 20) -> Panel:
    """How one strategy of a tournament treats the others, and how it fares among them."""
    names = checked(tournament).names
    entry = _Entry(tournament, one_of("strategy", name, names))
    other = menu("Explain the meeting with", names, *prefer(names, "Mirror"))
    return Panel(entry.figures, {"other": other, "beta": beta_slider(beta)}, click=_choose_other)


def _choose_other(datum: dict[str, Any], _: dict[str, Any]) -> dict[str, Any]:
    return {"other": datum["row"]} if "row" in datum else {}


class _Entry:
    def __init__(self, tournament: dictator.Tournament, name: str) -> None:
        self.tournament, self.name = tournament, name
        self.others = [other for other in tournament.names if other != name]
        self.whole = not tournament.missing
        merit = pd.Series(0.0, [name, *self.others])
        if self.whole:
            self.game = tournament.game()
            self.standing = parts.Standing.of(self.game)
            merit = self.standing.board["score"].reindex(merit.index)
        self.shown = parts.shortlist(merit.mask(merit.index == name, np.inf))
        self.resting: Callable[..., Any] = lru_cache(4)(self._resting)

    def figures(self, other: str, beta: float) -> Iterator[Figure]:
        tables, texts = {"meetings": self._meetings(other)}, self._reasons(other)
        size = len(self.shown)
        if not self.whole:
            yield Figure(_layout(size, whole=False), tables, self._gaps(), texts=texts)
            return
        tables["standings"] = parts.standing_rows({"rank · score": self.standing}, self.shown)
        for pending in ("the basins", ""):
            found, residents = self.resting(beta, bool(pending))
            caption = f"{self._standing()}\n{self._prospects(found, residents, not pending)}"
            points = parts.resting_tables({"stable point": found}, basins=not pending)
            yield Figure(
                _layout(size, whole=True),
                tables | points | {"residents": residents},
                caption + parts.left_out(self.shown, len(self.others) + 1, "best"),
                texts=texts,
                pending=pending,
            )

    def _meetings(self, other: str) -> pd.DataFrame:
        d = self.tournament.decisions
        sides = {
            "gives it": d.loc[self.name, self.shown],
            "gets from it": d.loc[self.shown, self.name],
        }
        cells = charts.verdict_cells(pd.DataFrame(sides))
        return cells.assign(marked=cells["row"] == other)

    def _reasons(self, other: str) -> dict[str, str]:
        cells = [(self.name, other), (other, self.name)]
        reasons = {f"{a} → {b}": self.tournament.reasoning(a, b) for a, b in cells}
        return {f"Why {cell}": reason for cell, reason in reasons.items() if reason}

    def _gaps(self) -> str:
        loops = self.tournament.paradoxes.stack()
        cells = list(loops.index[loops]) or self.tournament.missing
        return (
            f"{'A paradox leaves' if loops.any() else 'There is'} no verdict for "
            f"{listing((f'{a} → {b}' for a, b in cells), 6)}. Until every cell has one, there "
            "are no scores."
        )

    def _standing(self) -> str:
        board, d = self.standing.board, self.tournament.decisions
        rank = board.at[self.name, "rank"]
        tied = [name for name in board.index[board["rank"] == rank] if name != self.name]
        by = self.standing.dominators(self.name)
        return (
            f"{self.name}: {parts.ordinal(rank)} of {len(board)}, with "
            f"{board.at[self.name, 'score']:.2f}{f', level with {listing(tied, 3)}' * bool(tied)}. "
            f"Shares given: {d.loc[self.name].sum():.3g}; received: {d[self.name].sum():.3g}. "
            f"{f'Dominated by {by}' if by else 'Undominated'}."
        )

    def _resting(self, beta: float, quick: bool) -> tuple[population.Equilibria, pd.DataFrame]:
        """The equilibria with the entry, and its edge in each stable population without it."""
        search = fixed_points.QUICK if quick else {}
        payoffs = self.game.payoffs
        rows: list[tuple[int, str, float, str]] = []
        if self.others:
            field = population.Game(payoffs.loc[self.others, self.others])
            before = population.equilibria(field, beta=beta, **search)
            for point in fixed_points.shown_points(before, _MAX_RESIDENTS):
                f, (stable, _, welfare, _) = (
                    before.frequencies.iloc[point],
                    before.summary.iloc[point],
                )
                if stable:
                    edge = payoffs.loc[self.name, self.others] @ f - welfare
                    rows.append((len(rows), _members(f), edge, _invasion(edge)))
        residents = pd.DataFrame(rows, columns=["order", "members", "edge", "outcome"])
        residents["label"] = [f"{_signed(edge)}: {outcome}" for *_, edge, outcome in rows]
        return population.equilibria(self.game, beta=beta, **search), residents

    def _prospects(self, found: population.Equilibria, residents: pd.DataFrame, full: bool) -> str:
        lines = [f"Among {row.members}: {row.label}." for row in residents.itertuples()]
        lines = lines or ["Without it the field has no stable point, so there is none to invade."]
        share = f" Over all starts, its share is {found.average[self.name]:.2f}." * full
        return "\n".join([*lines, f"With it there: {parts.resting_words(found)}.{share}"])


def _members(f: pd.Series) -> str:
    shares = f.round(3).sort_values(ascending=False, kind="stable")
    return listing(shares.index[shares >= shares.iloc[0] / 5], 3)


def _invasion(edge: float) -> str:
    return "invades" if edge > EVEN else "is repelled" if edge < -EVEN else "does as well"


def _signed(edge: float) -> str:
    return f"{np.round(edge, 2) + 0:+.2f}".replace("-", "−")


@cache
def _layout(size: int, *, whole: bool) -> Any:
    top = alt.Axis(orient="top", labelAngle=0, labelPadding=5, ticks=False, domain=False)
    grid = table("meetings").encode(
        x=alt.X("column:N", sort=charts.in_order("j"), title=None, axis=top),
        y=parts.rows_axis(size),
    )
    boxes, letters = parts.verdict_marks(grid, letters=True, cursor="pointer")
    tips = [alt.Tooltip("row:N", title="meeting with"), "verdict:N"]
    meetings = alt.layer(
        boxes.encode(tooltip=tips),
        letters.encode(text="verdict:N", tooltip=tips),
        parts.outline(grid, size).transform_filter("datum.marked"),
    ).properties(width=alt.Step(84), height=alt.Step(parts.step(size)))
    subtitle = "Click a row for the reasons." + " A blue score is undominated." * whole
    title = charts.heading("The entry (top row) meets each strategy", subtitle)
    if not whole:
        return meetings.properties(title=title)
    standings = parts.standings_chart(size, "", width=110, labels=False)
    first = alt.hconcat(meetings, standings, title=title, spacing=8)
    return alt.vconcat(
        alt.hconcat(first, _invasion_chart()).resolve_scale(color="independent"),
        parts.resting_chart(),
        spacing=20,
    )


def _invasion_chart() -> Any:
    width = 330
    rows = table("residents").encode(y=alt.Y("order:O", axis=None))
    scale = alt.Scale(domain={"unionWith": [-1, 1]})
    x = alt.X("edge:Q", title="its payoff, less the residents' mean", scale=scale, stack=None)
    colour = alt.Color("outcome:N", legend=None).scale(
        domain=["invades", "does as well", "is repelled"], range=[GOOD, FAINT, BAD]
    )
    # The label goes on the side that the bar leaves free.
    side = {
        "align": alt.expr("datum.edge > 0 ? 'right' : 'left'"),
        "dx": alt.expr("datum.edge > 0 ? -6 : 6"),
    }
    return alt.layer(
        rows.mark_bar(height=18, yOffset=8).encode(x=x.axis(grid=False, tickCount=4), color=colour),
        rows.mark_tick(color=MUTED, size=26, yOffset=8, orient="vertical").encode(x=alt.datum(0)),
        rows.mark_text(dy=8, fontWeight="bold", **side).encode(x=alt.datum(0), text="label:N"),
        rows.mark_text(align="left", dy=-16, limit=width + 20).encode(
            x=alt.value(0), text="members:N", tooltip="members:N"
        ),
    ).properties(
        title=charts.heading("Can it invade?", "One newcomer, at each stable point of the rest"),
        width=width,
        height=alt.Step(68),
    )
