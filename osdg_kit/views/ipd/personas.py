"""The persona against the model."""

from functools import cache
from typing import Any

import altair as alt
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.text import listing
from osdg_kit.views.ipd.style import (
    MEASURES,
    WORDS,
    caveat,
    checked,
    coloured,
    figures,
    model_colours,
    personas_in,
)
from osdg_kit.views.toolkit.charts import heading
from osdg_kit.views.toolkit.controls import Chips, menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import FAINT

_NO_MODELS = (
    "No model has finished a match in this tournament, so there are no personas to compare."
)
_SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross"]


def score_by_persona(result: ipd.Tournament) -> Panel:
    """A bar for each persona's mean, and a point for each model."""
    board = _model_players(result)
    if board.empty:
        return _without_models()

    @cache
    def layout(measure: str) -> Any:
        x, y = _axes(board, measure)
        bar = 0.62 * _width(board) / board["persona"].nunique()
        means = table("means").encode(x=x, y=y, tooltip=["persona:N", "label:N"])
        return alt.layer(
            # A thick rule, because a bar would shrink to one model's share of the band.
            means.mark_rule(color=FAINT, strokeWidth=bar, clip=True).encode(y2=alt.datum(0)),
            means.mark_text(dy=-12, fontSize=15, fontWeight="bold").encode(
                y=alt.value(320), text="label:N"
            ),
            _points(board, measure),
        ).properties(
            title=heading(
                f"{WORDS[measure].capitalize()}: between personas, and within each",
                "A bar is the persona's mean. A point is one model.",
            ),
            width=_width(board),
            height=320,
        )

    def draw(measure: str) -> Figure:
        means = board.groupby("persona")[measure].mean().reindex(personas_in(board))
        rows = means.rename("value").reset_index().assign(label=figures(means, 3))
        caption = ", ".join(rows["persona"] + " " + rows["label"])
        tables = {"means": rows, "players": _values(board, measure)}
        return Figure(layout(measure), tables, f"Means: {caption}.{caveat(result)}")

    return Panel(draw, {"measure": menu("Measure", MEASURES)})


def persona_slope(result: ipd.Tournament, *, trait: str = "cooperation") -> Panel:
    """One trait across the personas, a line for each model, and a point for each wording."""
    board = _model_players(result)
    if board.empty:
        return _without_models()

    @cache
    def layout(trait: str) -> Any:
        points = _points(board, trait)
        x, y = _axes(board, trait)
        lines = (
            table("players")
            .transform_aggregate(value="mean(value)", groupby=["persona", "model"])
            .mark_line(strokeWidth=2.5)
            .encode(x=x, y=y, xOffset=points.encoding.xOffset, color=points.encoding.color)
        )
        title = heading(
            f"What the persona does to each model's {WORDS[trait]}",
            "Lines that move together: the prompt decides. Lines apart: the model does.",
        )
        return alt.layer(lines, points).properties(title=title, width=_width(board), height=320)

    def draw(trait: str) -> Figure:
        means = board.groupby(["persona", "model"])[trait].mean().dropna()
        caption = f"No model had a chance to show {WORDS[trait]}."
        if len(means):
            by_persona = means.groupby("persona")
            spread = by_persona.max() - by_persona.min()
            widest = means[persona := spread.idxmax()]
            caption = (
                f"The models differ most under {persona}: from {widest.min():.2f} "
                f"({widest.idxmin()}) to {widest.max():.2f} ({widest.idxmax()})."
                if spread.max() > 0
                else f"Across the personas, from {means.min():.2f} to {means.max():.2f}."
            )
        return Figure(layout(trait), {"players": _values(board, trait)}, caption + caveat(result))

    return Panel(draw, {"trait": menu("Trait", MEASURES, trait)})


def persona_or_model(result: ipd.Tournament) -> Panel:
    """The share of the variance that each factor explains, among the personas that you keep."""
    board = _model_players(result)
    if board.empty:
        return _without_models()
    factors = {"persona": "#555555", "model": "#c4c4c4"}
    base = table("shares").encode(
        y=alt.Y(
            "measure:N", sort=list(MEASURES), title=None, axis=alt.Axis(ticks=False, labelPadding=6)
        ),
        yOffset=alt.YOffset("factor:N", sort=list(factors)),
        x=alt.X("share:Q", title="share of the variance explained", scale=alt.Scale(domain=[0, 1])),
        tooltip=["measure:N", "factor:N", alt.Tooltip("label:N", title="share")],
    )
    layout = alt.layer(
        base.mark_bar().encode(color=coloured("factor", factors, title=None, orient="bottom")),
        base.mark_tick(color="#e8433a", thickness=3, opacity=1).encode(x="luck:Q"),
        base.mark_text(align="left").encode(x=alt.value(570), text="label:N"),
    ).properties(
        title=heading(
            "Does the persona or the model explain more?",
            "A red tick is what the same labels would explain, on average, if dealt at random.",
        ),
        width=560,
        height=300,
    )

    def draw(personas: tuple[str, ...]) -> Figure:
        if not personas:
            raise ValueError("Keep at least one persona.")
        shares = result.variance_explained(personas=personas).rename(columns=WORDS)
        rows = shares.reset_index().melt("factor", var_name="measure", value_name="share")
        rows = rows.assign(label=figures(rows["share"], 3), share=rows["share"].fillna(0))
        kept = board[board["persona"].isin(personas)]
        rows["luck"] = [
            _luck(kept.dropna(subset=MEASURES[measure])[factor]) if label != "–" else None
            for factor, measure, label in rows[["factor", "measure", "label"]].to_numpy()
        ]
        lead = shares.loc["persona"] - shares.loc["model"]
        sides = {
            "The persona explains more of": lead > 1e-9,
            "The model explains more of": lead < -1e-9,
        }
        sides["No variation in"] = lead.isna()
        said = [f"{words} {listing(lead.index[on])}." for words, on in sides.items() if on.any()]
        return Figure(layout, {"shares": rows}, " ".join(said) or "The two explain the same.")

    return Panel(draw, {"personas": Chips("Personas", personas_in(board))})


def _luck(labels: pd.Series) -> float:
    return (labels.nunique() - 1) / (len(labels) - 1)


def _model_players(result: ipd.Tournament) -> pd.DataFrame:
    return checked(result).leaderboard().dropna(subset=["model", "mean_score"])


def _without_models() -> Panel:
    return Panel(lambda: Figure(caption=_NO_MODELS), {})


def _width(board: pd.DataFrame) -> int:
    return min(720, 200 + 110 * board["persona"].nunique())


def _values(board: pd.DataFrame, measure: str) -> pd.DataFrame:
    rows = board[["model", "persona"]].assign(
        value=board[measure], label=figures(board[measure], 3)
    )
    return rows.reset_index()


def _axes(board: pd.DataFrame, measure: str) -> tuple[Any, Any]:
    scale = alt.Scale(domain=[0, 1]) if measure in ipd.TRAITS else alt.Scale(zero=True)
    across = alt.Scale(domain=personas_in(board), paddingInner=0.5, paddingOuter=0.25)
    return (
        alt.X("persona:N", scale=across, axis=alt.Axis(labelAngle=0, labelPadding=8, ticks=False)),
        alt.Y("value:Q", title=WORDS[measure], scale=scale),
    )


def _points(board: pd.DataFrame, measure: str) -> Any:
    """Side by side within a persona, since many models have exactly the same value."""
    colours, (x, y) = model_colours(board), _axes(board, measure)
    return (
        table("players")
        .mark_point(filled=True, size=130, opacity=1, stroke="white", strokeWidth=0.5)
        .encode(
            x=x,
            y=y,
            xOffset=alt.XOffset("model:N", scale=alt.Scale(domain=list(colours))),
            color=coloured("model", colours),
            shape=alt.Shape("model:N", scale=alt.Scale(domain=list(colours), range=_SHAPES)),
            tooltip=["player:N", alt.Tooltip("label:N", title=WORDS[measure])],
        )
    )
