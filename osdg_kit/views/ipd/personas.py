"""The persona against the model."""

from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.text import listing
from osdg_kit.views.ipd import results
from osdg_kit.views.ipd.results import MEASURES, WORDS
from osdg_kit.views.toolkit.charts import decimals, heading, labels_at_right, on_phone, scale_of
from osdg_kit.views.toolkit.controls import Chips, menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import FAINT

_NO_MODELS = "No model has finished a match here, so there are no personas to compare."
_SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross"]
_WIDTH, _HEIGHT = 500, 320


def score_by_persona(result: ipd.Tournament) -> Panel:
    """A bar for each persona's mean, and a point for each model."""
    board = _model_players(result)
    if board.empty:
        return results.notice(_NO_MODELS)

    @cache
    def layout(measure: str) -> Any:
        points = _points(board, measure)
        bar = 0.62 * _WIDTH / board["persona"].nunique()
        means = table("means").encode(x=points.encoding.x, y=points.encoding.y)
        title = heading(
            f"{WORDS[measure].capitalize()}: between personas, and within each",
            "A bar is the persona's mean. A point is one model.",
        )
        # A thick rule, because a bar would shrink to one model's share of the band.
        rule = means.mark_rule(color=FAINT, strokeWidth=bar, clip=True)
        rule = on_phone(rule.encode(y2=alt.datum(0)), mark={"strokeWidth": bar / 2})
        labels = means.mark_text(dy=-12, fontSize=15, fontWeight="bold")
        labels = labels.encode(y=alt.value(_HEIGHT), text="label:N")
        return alt.layer(rule, labels, points, title=title)

    def draw(measure: str) -> Figure:
        means = board.groupby("persona")[measure].mean().reindex(results.personas_in(board))
        rows = means.reset_index(name="value").assign(label=[decimals(mean, 3) for mean in means])
        caption = f"Means: {', '.join(rows['persona'] + ' ' + rows['label'])}."
        tables = {"means": rows, "players": _values(board, measure)}
        return Figure(layout(measure), tables, caption + results.caveat(result))

    return Panel(draw, {"measure": menu("Measure", MEASURES)})


def persona_slope(result: ipd.Tournament, *, trait: str = "cooperation") -> Panel:
    """One trait across the personas, with a line for each model and a point for each wording."""
    board = _model_players(result)
    if board.empty:
        return results.notice(_NO_MODELS)

    @cache
    def layout(trait: str) -> Any:
        points = _points(board, trait)
        means = points.transform_aggregate(value="mean(value)", groupby=["persona", "model"])
        lines = means.mark_line(strokeWidth=2.5).encode(tooltip="model:N")
        lines.encoding.shape = alt.Undefined
        title = heading(
            f"What the persona does to each model's {WORDS[trait]}",
            "Lines that move together: the prompt decides. Lines apart: the model does.",
        )
        return alt.layer(lines, points, title=title)

    def draw(trait: str) -> Figure:
        means = board.groupby(["persona", "model"])[trait].mean().dropna()
        spread = means.groupby("persona").agg(np.ptp)
        if means.empty:
            caption = f"No model had a chance to show {WORDS[trait]}."
        elif spread.max() < 1e-9:
            caption = f"Across the personas, from {means.min():.2f} to {means.max():.2f}."
        else:
            widest = spread.index[spread > spread.max() - 1e-9]
            ranges = [f"under {persona}: {_range(means[persona])}" for persona in widest]
            caption = f"The models differ most {'; and as much '.join(ranges)}."
        tables = {"players": _values(board, trait)}
        return Figure(layout(trait), tables, caption + results.caveat(result))

    return Panel(draw, {"trait": menu("Trait", MEASURES, trait)})


def _range(values: pd.Series) -> str:
    digits = 2 if np.ptp(values) >= 0.01 else 5
    low, high = values.min(), values.max()
    return (
        f"from {low:.{digits}f} ({results.tied_at(values, low)}) "
        f"to {high:.{digits}f} ({results.tied_at(values, high)})"
    )


def persona_or_model(result: ipd.Tournament) -> Panel:
    """The fraction of the variance that each factor explains, among the personas that you keep."""
    board = _model_players(result)
    if board.empty:
        return results.notice(_NO_MODELS)
    for factor in ("model", "persona"):
        if board[factor].nunique() < 2:
            return results.notice(
                f"To compare the persona with the model, a run needs at least two {factor}s. "
                f"This one has only {board[factor].iloc[0]}."
            )
    factors = {"persona": "#444444", "model": results.NO_MODEL}
    colour = alt.Color("factor:N", scale=scale_of(factors)).legend(orient="bottom")
    base = table("shares").encode(
        y=alt.Y("measure:N", sort=list(MEASURES), title=None).axis(ticks=False, labelPadding=6),
        yOffset=alt.YOffset("factor:N", sort=list(factors)),
        x=alt.X("share:Q", title="fraction of the variance explained").scale(domain=[0, 1]),
    )
    title = heading(
        "Does the persona or the model explain more?",
        "A red tick is what the same labels would explain, on average, if dealt at random.",
    )
    layout = alt.layer(
        base.mark_bar().encode(colour),
        base.mark_tick(color="#e8433a", thickness=3, opacity=1).encode(x="luck:Q"),
        labels_at_right(base),
    ).properties(title=title, width=_WIDTH, height=_HEIGHT)

    def draw(personas: tuple[str, ...]) -> Figure:
        if len(personas) < 2:
            return Figure(caption="Keep at least two personas, so that they can be compared.")
        shares = result.variance_explained(personas=personas).rename(columns=WORDS)
        luck = result.variance_by_chance(personas=personas).rename(columns=WORDS)
        rows = shares.reset_index().melt("factor", var_name="measure", value_name="share")
        rows["label"] = rows["share"].apply(decimals, digits=3)
        rows["luck"] = luck.melt()["value"]
        lead = (shares.loc["persona"] - shares.loc["model"]).round(9)
        sides = {
            "The persona explains more of": lead > 0,
            "The model explains more of": lead < 0,
            "The two explain as much of": lead == 0,
            "There is nothing to compare in": lead.isna(),
        }
        sentences = []
        for words, measures in sides.items():
            if measures.any():
                sentences.append(f"{words} {listing(lead.index[measures])}.")
        return Figure(layout, {"shares": rows.fillna({"share": 0})}, " ".join(sentences))

    return Panel(draw, {"personas": Chips("Personas", results.personas_in(board))})


def _model_players(result: ipd.Tournament) -> pd.DataFrame:
    return results.checked(result).leaderboard().dropna(subset=["model", "mean_score"])


def _values(board: pd.DataFrame, measure: str) -> pd.DataFrame:
    rows = board[["model", "persona"]].assign(value=board[measure])
    return rows.assign(label=rows["value"].apply(decimals, digits=3)).reset_index()


def _points(board: pd.DataFrame, measure: str) -> Any:
    """Side by side within a persona, since many models have exactly the same value."""
    colours = results.model_colours(board)
    across = alt.Scale(domain=results.personas_in(board), paddingInner=0.5, paddingOuter=0.25)
    up = alt.Scale(domain=[0, 1]) if measure in ipd.TRAITS else alt.Scale(zero=True)
    points = table("players").mark_point(filled=True, size=130, opacity=1)
    return points.encode(
        x=alt.X("persona:N", scale=across).axis(labelAngle=0, labelPadding=8, ticks=False),
        y=alt.Y("value:Q", title=WORDS[measure], scale=up),
        xOffset=alt.XOffset("model:N").scale(domain=list(colours)),
        color=alt.Color("model:N", scale=scale_of(colours)),
        shape=alt.Shape("model:N").scale(domain=list(colours), range=_SHAPES),
        tooltip=["player:N", alt.Tooltip("label:N", title=WORDS[measure])],
    ).properties(width=_WIDTH, height=_HEIGHT)
