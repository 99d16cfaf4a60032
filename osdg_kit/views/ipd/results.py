"""Who won, how each player behaved, and how sure that is; and what such charts share."""

import itertools
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.text import listing, plural
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.charts import decimals, heading, heatmap, name_axis, on_phone, percent
from osdg_kit.views.toolkit.controls import menu
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, BAD, GOOD, GREY, INK, MUTED, ORANGE, PALETTE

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
_NO_PERSONA = "rule or script"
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


def ipd_leaderboard(result: ipd.Tournament) -> Panel:
    """Every player's score, wins, five traits and nearest classic."""
    board = checked(result).leaderboard()
    colours = persona_colours(board)
    if colours:
        colours[_NO_PERSONA] = NO_MODEL
    layout = board_layout(len(board), colours)

    def draw(order: str) -> Figure:
        rows = board.sort_values(order, ascending=False, kind="stable")
        return Figure(layout, board_tables(rows), summary(board) + caveat(result))

    return Panel(draw, {"order": menu("Order by", {**MEASURES, "wins": "wins"}, "mean_score")})


def summary(board: pd.DataFrame) -> str:
    """Who came first, and who won the most matches."""
    played = board[board["mean_score"].notna()]
    if played.empty:
        return "No match has finished."
    is_first = played["rank"].to_numpy(int) == 1
    first = played.index[is_first]
    score = played.at[first[0], "mean_score"]
    place = "First" if len(first) == 1 else "Tied for first"
    sentences = [f"{place}: {listing(first, 3)}, with {score:.3f} a turn."]
    wins = played["wins"].to_numpy()
    if wins.max():
        most = played.index[wins == wins.max()]
        who = most[0] if len(most) == 1 else f"{len(most)} players"
        sentences.append(f"Most matches won ({wins.max()}): {who}, {standing(played, most)}.")
    else:
        sentences.append("Every match was drawn.")
    nearest = zip(board["nearest_classic"], board["note"], strict=True)
    if any(pd.notna(classic) and note for classic, note in nearest):
        sentences.append("* A tie, or a trait left out: hover for which.")
    return " ".join(sentences)


def standing(board: pd.DataFrame, players: Any) -> str:
    """Where some players stand: "ranked 2 of 8", with any tie."""
    ranks = board["rank"]
    theirs = [ranks[player] for player in players]
    best = min(theirs)
    worst = max(theirs)
    if best != worst:
        return f"ranked {best} to {worst} of {len(board)}"
    tied = (ranks == best).sum()
    words = f"ranked {best} of {len(board)}"
    if tied > 1:
        words += f" in a tie of {tied}"
    return words


def board_tables(board: pd.DataFrame, picked_out: str = "") -> dict[str, pd.DataFrame]:
    """The tables for `board_layout`. Where no persona has a colour, one player may have."""
    rows: dict[str, Any] = {name: board[name].to_numpy() for name in ("mean_score", "wins", "note")}
    rows |= {
        "row": board.index,
        "i": range(len(board)),
        "place": [decimals(rank, 0) for rank in board["rank"]],
        "label": [decimals(score, 3) for score in board["mean_score"]],
        "persona": np.where(board["persona"].isna(), _NO_PERSONA, board["persona"]),
        "colour": np.where(board.index == picked_out, ACCENT, NO_MODEL),
        "nearest": [_nearest_classic(player) for player in board.itertuples()],
    }
    traits = charts.cells(board[list(ipd.TRAITS)])
    traits["label"] = list(map(decimals, traits["value"]))
    return {"board": pd.DataFrame(rows), "traits": traits}


def _nearest_classic(player: Any) -> str:
    if pd.isna(player.nearest_classic):
        return ""
    words = f"{player.nearest_classic} ({player.distance:.2f})"
    if player.note:
        words += "*"
    return words


def board_layout(count: int, personas: dict[str, str]) -> Any:
    """The leaderboard of `count` players. `personas` has a colour for each persona, if any."""
    height = alt.Step(max(16, charts.row_height(count) - 2))
    player = alt.Tooltip("row:N", title="player")

    def column(field: str, title: Any, width: int, align: str = "center") -> Any:
        x, anchor = width / 2, "middle"
        if align == "left":
            x, anchor = 0, "start"
        head = alt.Title(title, fontSize=13, fontWeight="normal", color=MUTED, anchor=anchor)
        text = charts.rows("board").mark_text(align=align, x=x).encode(text=f"{field}:N")
        return text.properties(width=width, height=height, title=head)

    scores = charts.rows("board", name_axis(min(count, 24))).encode(
        tooltip=[player, alt.Tooltip("label:N", title="mean score per turn")]
    )
    # Fill, because the traits' shading has taken the colour channel.
    fill = alt.Fill("colour:N", scale=None)
    if personas:
        legend = alt.Legend(orient="bottom", title=None, columns=6)
        fill = alt.Fill("persona:N", scale=charts.scale_of(personas), legend=legend)
    x = alt.X("mean_score:Q", title="mean score per turn", stack=None, scale=alt.Scale(nice=False))
    bars = scores.mark_bar().encode(x=x.axis(orient="top", tickCount=2, grid=False), fill=fill)
    ends = scores.transform_calculate(end="max(datum.mean_score, 0)").mark_text(align="left", dx=4)
    traits = charts.heatmap(
        charts.rows("traits").encode(charts.columns(angle=-60, labelColor=MUTED)),
        "value",
        alt.Scale(domain=[0, 1], range=["#fbfbfb", "#b0b0b0"]),
        [player, alt.Tooltip("column:N", title="trait"), alt.Tooltip("label:N", title="value")],
        label="datum.label",
    )
    nearest = column("nearest", ["nearest classic", "(distance)"], 120, "left")
    scored = alt.layer(bars, ends.encode(x="end:Q", text="label:N"), width=120, height=height)
    scored = on_phone(scored, width=90)
    traits = traits.properties(width=36 * len(ipd.TRAITS), height=height)
    nearest = nearest.encode(tooltip=[player, "nearest:N", "note:N"])
    title = heading("Who scores most, and how each player behaves")
    # Nested, so that a phone keeps the first three together and puts the rest underneath.
    first = alt.hconcat(scored, column("place", "rank", 28), column("wins", "wins", 28), spacing=7)
    chart = alt.hconcat(first, traits, nearest, spacing=7, title=title)
    return on_phone(chart, resolve={"scale": {"fill": "independent"}})


def ipd_intervals(result: ipd.Tournament, *, measure: str = "mean_score") -> Panel:
    """One measure for every player, with its 95% interval and the counts behind it.

    `measure` is the one shown first: "mean_score", "rank" or a trait.
    """
    if checked(result).published:
        return notice("Intervals need moves, and none were published.")
    intervals = result.intervals()

    def draw(measure: str) -> Figure:
        rows = intervals.xs(measure, level="measure")
        digits = {"rank": 0, "mean_score": 3}.get(measure, 2)
        labels = [_interval(row, digits) for _, row in rows.iterrows()]
        rows = rows[["value", "low", "high"]].assign(i=range(len(rows)), label=labels)
        width = rows["high"] - rows["low"]
        if width.isna().all():
            caption = "No interval: a score or a rank needs two repetitions, and a trait a chance."
        elif width.max() < 1e-9:
            caption = "No interval has any width: this measure came out the same in every draw."
        else:
            widest = tied_at(width, width.max())
            caption = f"Least certain: {widest}, with an interval {width.max():.3g} wide."
        tables = {"intervals": rows.reset_index(names="row")}
        return Figure(_whiskers(len(rows), measure), tables, " ".join([caption, *result.notes]))

    return Panel(draw, {"measure": menu("Measure", {**MEASURES, "rank": "rank"}, measure)})


def _interval(row: pd.Series, digits: int) -> str:
    chances = int(row["chances"])
    if not chances:
        return "nothing to count"
    words, low, high = (decimals(row[name], digits) for name in ("value", "low", "high"))
    if pd.notna(row["low"]):
        words += f" ({low} to {high})"
    if pd.isna(row["count"]):
        return f"{words}, {plural(chances, 'match', 'matches')}"
    return f"{words}, {int(row['count']):,} of {chances:,}"


@cache
def _whiskers(count: int, measure: str) -> Any:
    words = WORDS.get(measure, measure)
    scale = alt.Scale(zero=False, padding=10)
    axis = alt.Axis()
    if measure in ipd.TRAITS:
        scale = alt.Scale(domain=[0, 1])
    elif measure == "rank":
        axis = alt.Axis(tickMinStep=1, format="d")
    base = charts.rows("intervals", name_axis(min(count, 24), grid=True))
    x = alt.X("value:Q", title=words, scale=scale, axis=axis)
    labels = base.mark_text(align="left", x=345).encode(text="label:N")
    chart = alt.layer(
        base.mark_rule(color=GOOD, strokeWidth=3).encode(x="low:Q", x2="high:Q"),
        base.mark_circle(color=INK, size=70, opacity=1).encode(x),
        on_phone(labels, mark={"x": 0, "dy": 12, "fontSize": 11}),
        title=heading(f"How well the matches pin down {words}", "Lines are 95% intervals."),
    ).properties(width=330, height=alt.Step(max(16, charts.row_height(count))))
    return on_phone(chart, height={"step": 36})


def cooperation_matrix(result: ipd.Tournament) -> Panel:
    """How often each player cooperated with each opponent."""
    board = checked(result).leaderboard()
    matrix = result.cooperation()
    models = board.dropna(subset="model").sort_index()
    # Each persona is replaced by its place, so that they sort from kind to harsh.
    models["persona"] = models["persona"].map(personas_in(board).index)
    rules = [name for name in matrix.index if name not in models.index]
    choices = {}
    if rules and len(models):
        choices["models × classics"] = False

    def draw(everyone: bool, order: str) -> Figure:
        keys = ["persona", "model"] if order == "persona" else ["model", "persona"]
        ordered = list(models.sort_values(keys).index)
        if everyone:
            shown = matrix.loc[rules + ordered, rules + ordered]
        else:
            shown = matrix.loc[ordered, rules]
        rows = charts.cells(shown)
        rows["label"] = rows["value"].map(percent)
        values = rows["value"].dropna()
        caption = (
            f"Of {plural(len(values), 'cell')}: {(values >= 0.9).sum():,} at 90% or more, "
            f"and {(values <= 0.1).sum():,} at 10% or less."
        )
        return Figure(_matrix(*shown.shape), {"cells": rows}, caption + caveat(result))

    show = menu("Show", choices | {"everyone": True})
    return Panel(draw, {"everyone": show, "order": menu("Order by", ["persona", "model"])})


@cache
def _matrix(rows: int, columns: int) -> Any:
    width = max(4, min(60, 570 // columns))
    if width >= 30:
        angle, font_size = -45, 12
    elif width >= 21:
        angle, font_size = -90, 11
    else:
        angle, font_size = -90, None  # There is no room for a number.
    top = charts.columns(columns, "opponent", angle=angle, labelLimit=170)
    axes = charts.rows("cells", name_axis(rows)).encode(top)
    tips = [
        alt.Tooltip("row:N", title="player"),
        alt.Tooltip("column:N", title="opponent"),
        alt.Tooltip("value:Q", title="cooperation", format=".1%"),
    ]
    tallest = 26 if rows <= 12 else 20
    subtitle = "Per cent of the row player's moves. Blue is C, orange is D."
    return cooperation_cells(axes, tips, font_size=font_size).properties(
        title=heading("Who cooperates with whom", subtitle),
        width=alt.Step(width),
        height=alt.Step(min(width, tallest)),
    )


def response_table(probe: ipd.Probe) -> Figure:
    """Each probed player's memory-one table, and how much of its play that explains."""
    if not isinstance(probe, ipd.Probe):
        raise ValueError(f"This chart needs a result of ipd.probe, not {type(probe).__name__}.")
    rows = charts.cells(probe.table.rename(columns=STATES))
    rows["label"] = rows["value"].map(decimals)
    explained = charts.cells(probe.explained.round(9).to_frame())
    explained["label"] = explained["value"].map(percent)
    known = probe.explained.dropna().round(9)
    caption = f"Explained by the last round alone: {(known == 1).sum()} of {len(known)}."
    least = known.min()
    if least < 1:
        caption += f" Least explained: {tied_at(known, least)}, at {percent(least)}%."
    if not probe.complete:
        caption += " Some answers are missing."
    return Figure(_responses(), {"cells": rows, "explained": explained}, caption)


def _responses() -> Any:
    top = charts.columns(title="chance of cooperating (own move first)")
    axes = charts.rows("cells", name_axis(labelLimit=280)).encode(top)
    tips = [alt.Tooltip("row:N", title="player"), alt.Tooltip("label:N", title="chance")]
    share = alt.X("value:Q", title="% of answers explained", stack=None).scale(domain=[0, 1])
    fit = charts.rows("explained").encode(x=share.axis(orient="top", format="%", tickCount=2))
    labels = fit.mark_text(align="left", dx=4).encode(text="label:N")
    return alt.hconcat(
        cooperation_cells(axes, tips).properties(width=alt.Step(76), height=alt.Step(26)),
        (fit.mark_bar(color=NO_MODEL) + labels).properties(width=140, height=alt.Step(26)),
        spacing=24,
    ).properties(title=heading("How much of each player the last round explains"))
