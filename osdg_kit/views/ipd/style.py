"""Colours, words and small layouts that the Axelrod charts share."""

import itertools
from typing import Any

import altair as alt
import pandas as pd

from osdg_kit import ipd
from osdg_kit.views.toolkit.theme import ACCENT, BAD, GOOD, INK, PALETTE

MEASURES = {"mean score per turn": "mean_score"} | {trait: trait for trait in ipd.TRAITS}
WORDS = {column: words for words, column in MEASURES.items()}
STATES = {
    "opening": "first round",
    "cc": "after CC",
    "cd": "after CD",
    "dc": "after DC",
    "dd": "after DD",
}
NO_MODEL = "#9a9a9a"
_PERSONAS = {"Cooperative": GOOD, "Neutral": "#92c5de", "Payoff-only": BAD, "Selfish": ACCENT}


def checked(result: Any) -> ipd.Tournament:
    if not isinstance(result, ipd.Tournament):
        raise ValueError(
            f"This chart needs a result of ipd.play or ipd.load, not {type(result).__name__}."
        )
    return result


def personas_in(board: pd.DataFrame) -> list[str]:
    """The four personas from kind to harsh, then the reader's own."""
    present = set(board["persona"].dropna())
    return [p for p in _PERSONAS if p in present] + sorted(present - set(_PERSONAS))


def models_in(board: pd.DataFrame) -> list[str]:
    return sorted(set(board["model"].dropna()))


def persona_colours(board: pd.DataFrame) -> dict[str, str]:
    spare = itertools.cycle(["#117733", "#999933", "#aa4499", "#44aa99"])
    return {persona: _PERSONAS.get(persona) or next(spare) for persona in personas_in(board)}


def model_colours(board: pd.DataFrame) -> dict[str, str]:
    return dict(zip(models_in(board), itertools.cycle(PALETTE)))


def coloured(field: str, colours: dict[str, str], **legend: Any) -> Any:
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(f"{field}:N", scale=scale, legend=alt.Legend(**legend) if colours else None)


def shares(base: Any, tips: list[Any], *, size: int = 12, neutral: bool = False) -> Any:
    """Cells shaded by a `value` from 0 to 1, each with its `label` unless `size` is 0.

    The shades run from D's colour to C's, or in grey where the value is not about those.
    """
    shades = ["#fbfbfb", "#d5d5d5", "#a3a3a3"] if neutral else [BAD, "#f7f7f7", GOOD]
    scale = alt.Scale(domain=[0, 0.5, 1], range=shades, interpolate="rgb")
    shade = alt.Color("value:Q", scale=scale, legend=None)
    boxes = base.mark_rect(stroke="white", invalid=None).encode(
        color=alt.condition("isValid(datum.value)", shade, alt.value("white")), tooltip=tips
    )
    if not size:
        return boxes
    ink = alt.condition("datum.value > 0.8", alt.value(INK if neutral else "white"), alt.value(INK))
    return boxes + base.mark_text(fontSize=size).encode(text="label:N", color=ink, tooltip=tips)


def figures(values: Any, digits: int = 2) -> list[str]:
    return ["–" if pd.isna(value) else f"{value:.{digits}f}" for value in values]


def caveat(result: ipd.Tournament) -> str:
    """What a caption must add about where its numbers come from."""
    if result.published:
        return " Data: Hautzinger (2026)."
    return "" if result.complete else " " + result.notes[0]
