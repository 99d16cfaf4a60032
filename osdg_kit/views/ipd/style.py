"""Colours, words and small layouts that the Axelrod charts share."""

import itertools
from typing import Any

import altair as alt
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.text import listing
from osdg_kit.views.toolkit.charts import heatmap
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, BAD, GOOD, GREY, ORANGE, PALETTE

MEASURES = {"mean score per turn": "mean_score"} | {trait: trait for trait in ipd.TRAITS}
WORDS = {column: words for words, column in MEASURES.items()}
STATES = {
    "opening": "first round",
    "cc": "after CC",
    "cd": "after CD",
    "dc": "after DC",
    "dd": "after DD",
}
NO_MODEL = GREY
_PERSONAS = {"Cooperative": GOOD, "Neutral": "#6899c4", "Payoff-only": ORANGE, "Selfish": ACCENT}


def checked(result: Any) -> ipd.Tournament:
    if isinstance(result, ipd.Tournament):
        return result
    message = f"This chart needs a tournament, not a {type(result).__name__}."
    if isinstance(result, ipd.Probe):
        message += " Draw it with views.response_table."
    raise ValueError(message)


def personas_in(board: pd.DataFrame) -> list[str]:
    """The four personas from kind to harsh, then the reader's own."""
    present = set(board["persona"].dropna())
    usual = [persona for persona in _PERSONAS if persona in present]
    return usual + sorted(present - set(_PERSONAS))


def persona_colours(board: pd.DataFrame) -> dict[str, str]:
    spare = itertools.cycle(["#117733", "#979746", "#aa4499", "#31a48c"])
    return {persona: _PERSONAS.get(persona) or next(spare) for persona in personas_in(board)}


def model_colours(board: pd.DataFrame) -> dict[str, str]:
    return dict(zip(sorted(set(board["model"].dropna())), itertools.cycle(PALETTE)))


def cooperation_cells(axes: Any, tips: list[Any], *, font_size: int | None = 12) -> Any:
    """Cells shaded from D's colour to C's by `value`, each with its `label` if there is a size."""
    scale = alt.Scale(domain=[0, 0.5, 1], range=[BAD, "#f7f7f7", GOOD], interpolate="rgb")
    if font_size is None:
        return heatmap(axes, "value", scale, tips)
    dark = "datum.value > 0.8"
    return heatmap(axes, "value", scale, tips, label="datum.label", font_size=font_size, dark=dark)


def tied_at(values: pd.Series, value: float) -> str:
    """Everyone whose value this is, so that a caption never picks one of a tie."""
    return listing(values.index[(values - value).abs() < 1e-9], 3)


def caveat(result: ipd.Tournament) -> str:
    """What a caption must add about where its numbers come from."""
    if result.published:
        return " Data: Hautzinger (2026)."
    if not result.complete:
        return " " + result.notes[0]
    return ""


def notice(text: str) -> Panel:
    """A panel that only says why it has nothing to draw."""
    return Panel(lambda: Figure(caption=text), {})
