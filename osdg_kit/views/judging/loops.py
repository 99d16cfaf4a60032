"""Two rules that ask about each other."""

from functools import cache
from itertools import product
from typing import Any

import altair as alt
import pandas as pd

from osdg_kit import dictator
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import GOOD, INK, MUTED

_RULES = {
    "Mirror: shares(them, me)": "shares(them, me)",
    "Contrarian: not shares(them, me)": "not shares(them, me)",
    "Generous: share": "share",
    "Selfish: take": "take",
}
_WORDS = {1: "SHARE", 0: "TAKE"}


def loop_explorer() -> Panel:
    """Suppose each of the four outcomes of a meeting, and see which the two rules bear out."""

    def draw(prefer: str, a: str, b: str) -> Figure:
        rules = {"A": a, "B": b}
        pool = [dictator.Strategy(name, rule=rule) for name, rule in rules.items()]
        resolved = dictator.resolve(pool, prefer=prefer)
        chosen = (resolved.decisions.at["A", "B"], resolved.decisions.at["B", "A"])
        rows = []
        for there, back in product(_WORDS, _WORDS):
            table = pd.DataFrame([[None, there], [back, None]], ["A", "B"], ["A", "B"])
            broken = dictator.audit(dictator.Tournament.from_decisions(table), rules=rules)
            objections = [
                f"{giver}'s rule says {says}"
                for (giver, _), says in broken.query("broken")["rule_says"].items()
            ]
            lines = objections or [
                "consistent",
                *["the oracle's answer"] * ((there, back) == chosen),
            ]
            fits = not objections
            rows.append(
                (_WORDS[there], _WORDS[back], "\n".join(lines), fits, (there, back) == chosen)
            )
        cases = pd.DataFrame(rows, columns=["there", "back", "text", "fits", "chosen"])
        caption = {
            0: "No outcome is consistent: a paradox. Both verdicts are missing.",
            1: "One outcome is consistent, so the preference does not matter.",
        }.get(cases["fits"].sum(), "Two outcomes are consistent: logic leaves the meeting open.")
        if cases["fits"].any():
            caption += f" A → B: {_WORDS[chosen[0]]}. B → A: {_WORDS[chosen[1]]}."
        return Figure(_layout(), {"cases": cases}, caption)

    controls = {"prefer": menu("In a loop, prefer", ["SHARE", "TAKE"])}
    return Panel(draw, controls | {"a": menu("A", _RULES), "b": menu("B", _RULES)})


@cache
def _layout() -> Any:
    order, plain = list(_WORDS.values()), {"ticks": False, "domain": False, "labelPadding": 6}
    base = table("cases").encode(
        x=alt.X("back:N", title="and that B → A is", sort=order).axis(
            orient="top", labelAngle=0, **plain
        ),
        y=alt.Y("there:N", title="Suppose that A → B is", sort=order).axis(
            titleAngle=0, titleAlign="right", **plain
        ),
    )
    return alt.layer(
        base.mark_rect(stroke="white", strokeWidth=4).encode(
            color=alt.condition("datum.fits", alt.value(GOOD), alt.value("#f4f4f4"))
        ),
        base.mark_rect(filled=False, stroke=INK, strokeWidth=4).transform_filter("datum.chosen"),
        base.mark_text(
            fontSize=15, lineBreak="\n", dy=alt.expr("indexof(datum.text, '\\n') < 0 ? 0 : -8")
        ).encode(
            text="text:N", color=alt.condition("datum.fits", alt.value("white"), alt.value(MUTED))
        ),
    ).properties(
        title=charts.heading("Which outcomes do the two rules bear out?"),
        width=alt.Step(200),
        height=alt.Step(84),
    )
