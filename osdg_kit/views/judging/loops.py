"""Two rules that ask about each other."""

from functools import cache
from typing import Any

import altair as alt

from osdg_kit import dictator
from osdg_kit.dictator.rules.rulebook import meeting_outcomes
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import GOOD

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
        return Figure(_layout(), {"cases": cases}, caption)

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
def _layout() -> Any:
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
