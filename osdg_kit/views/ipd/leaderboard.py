"""Who won, how each player behaved, and how sure that is."""

from functools import cache
from typing import Any

import altair as alt
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.text import listing
from osdg_kit.views.ipd.style import (
    MEASURES,
    NO_MODEL,
    WORDS,
    caveat,
    checked,
    figures,
    persona_colours,
    shares,
)
from osdg_kit.views.toolkit.charts import heading, in_order, name_axis, row_height
from osdg_kit.views.toolkit.controls import menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import GOOD, INK, MUTED


def ipd_leaderboard(result: ipd.Tournament) -> Panel:
    """Every player's score, wins, five traits and nearest classic."""
    board = checked(result).leaderboard()
    colours = persona_colours(board)
    layout = board_layout(
        len(board), tuple((colours | {"rule or script": NO_MODEL}).items()) if colours else ()
    )

    def draw(order: str) -> Figure:
        rows = board.sort_values(order, ascending=False, kind="stable")
        return Figure(layout, board_tables(rows), summary(board) + caveat(result))

    return Panel(draw, {"order": menu("Order by", {**MEASURES, "wins": "wins"}, "mean_score")})


def summary(board: pd.DataFrame) -> str:
    starred = (board["note"] != "") & board["nearest_classic"].notna()
    return _winners(board) + " * A tie, or a trait left out: hover for which." * int(starred.any())


def _winners(board: pd.DataFrame) -> str:
    played = board.dropna(subset="mean_score")
    if played.empty:
        return "No match has finished."
    first = played[played["rank"] == 1]
    most = played[played["wins"] == played["wins"].max()]
    text = f"First: {listing(first.index, 3)}, with {first['mean_score'].iloc[0]:.3f} a turn."
    if not most["wins"].any():
        return f"{text} Every match was drawn."
    who = most.index[0] if len(most) == 1 else f"{len(most)} players"
    ranks = " to ".join(map(str, dict.fromkeys([most["rank"].min(), most["rank"].max()])))
    return (
        f"{text} Most matches won ({most['wins'].max()}): {who}, ranked {ranks} of {len(played)}."
    )


def board_tables(
    board: pd.DataFrame, colours: dict[str, str] | None = None
) -> dict[str, pd.DataFrame]:
    near = [
        "" if pd.isna(name) else f"{name} ({distance:.2f}){'*' * bool(note)}"
        for name, distance, note in board[["nearest_classic", "distance", "note"]].to_numpy()
    ]
    rows = pd.DataFrame(
        {
            "player": board.index,
            "order": range(len(board)),
            "place": figures(board["rank"], 0),
            "score": board["mean_score"].to_numpy(),
            "label": figures(board["mean_score"], 3),
            "wins": board["wins"].to_numpy(),
            "persona": board["persona"].astype(object).fillna("rule or script").to_numpy(),
            "colour": [(colours or {}).get(name, NO_MODEL) for name in board.index],
            "nearest": near,
            "note": board["note"].to_numpy(),
        }
    )
    traits = rows[["player", "order"]].join(board[list(ipd.TRAITS)].reset_index(drop=True))
    traits = traits.melt(["player", "order"], var_name="trait")
    return {"board": rows, "traits": traits.assign(label=figures(traits["value"]))}


@cache
def board_layout(count: int, personas: tuple[tuple[str, str], ...] = ()) -> Any:
    height = alt.Step(max(16, min(row_height(count), 28 if count <= 12 else 20)))

    def rows(name: str, axis: Any = None) -> Any:
        y = alt.Y("player:N", sort=in_order("order"), title=None, axis=axis)
        return table(name).encode(y=y).properties(height=height)

    def column(field: str, title: str, width: int, align: str) -> Any:
        x = 0 if align == "left" else width / 2
        text = rows("board").mark_text(align=align).encode(x=alt.value(x), text=f"{field}:N")
        anchor = "start" if align == "left" else "middle"
        head = alt.Title(
            title, fontSize=13, fontWeight="normal", color=MUTED, anchor=anchor, offset=4
        )
        return text.properties(width=width, title=head)

    scores = rows("board", name_axis(min(count, 24))).encode(
        tooltip=["player:N", alt.Tooltip("label:N", title="mean score per turn")]
    )
    # Fill, not colour, which the traits' shading has taken.
    fill = alt.Fill("colour:N", scale=None)
    if personas:
        scale = alt.Scale(domain=[name for name, _ in personas], range=[c for _, c in personas])
        fill = alt.Fill("persona:N", scale=scale).legend(orient="bottom", title=None, columns=6)
    x = alt.X("score:Q", title="mean score per turn", stack=None).axis(
        orient="top", tickCount=4, grid=False
    )
    ends = scores.transform_calculate(end="max(datum.score, 0)").mark_text(align="left", dx=4)
    bars = scores.mark_bar().encode(x=x, fill=fill) + ends.encode(x="end:Q", text="label:N")
    top = alt.Axis(orient="top", labelAngle=-30, ticks=False, domain=False, labelColor=MUTED)
    grid = rows("traits").encode(x=alt.X("trait:N", sort=list(ipd.TRAITS), title=None, axis=top))
    traits = shares(
        grid, ["player:N", "trait:N", alt.Tooltip("label:N", title="value")], neutral=True
    )
    return alt.hconcat(
        bars.properties(width=200),
        column("place", "rank", 30, "center"),
        column("wins", "wins", 30, "center"),
        traits.properties(width=alt.Step(46)),
        column("nearest", "nearest classic (distance)", 160, "left").encode(
            tooltip=["player:N", "nearest:N", "note:N"]
        ),
        spacing=10,
    ).properties(title=heading("Who scores most, and how each player behaves"))


def ipd_intervals(result: ipd.Tournament, *, measure: str = "mean_score") -> Panel:
    """One measure for every player, with its 95% interval and the counts behind it."""
    if checked(result).published:
        return Panel(lambda: Figure(caption="Intervals need moves, and none were published."), {})
    intervals = result.intervals()

    def draw(measure: str) -> Figure:
        rows = intervals.xs(measure, level="measure").reset_index()
        digits = {"rank": 0, "mean_score": 3}.get(measure, 2)
        value, low, high = (figures(rows[end], digits) for end in ("value", "low", "high"))
        counts = [
            f"{n:,} matches" if pd.isna(k) else f"{k:,} of {n:,}" if n else "no chance to show it"
            for k, n in zip(rows["count"], rows["chances"], strict=True)
        ]
        spans = [f" ({a} to {b})" * (a != "–") for a, b in zip(low, high, strict=True)]
        rows["label"] = [f"{v}{s}, {c}" for v, s, c in zip(value, spans, counts, strict=True)]
        width = rows["high"] - rows["low"]
        caption = (
            "No interval: a score or a rank needs at least two repetitions, and a trait a chance."
        )
        if width.notna().any():
            caption = "Least certain: {player}, {label}.".format(**rows.loc[width.idxmax()])
        rows = rows[["player", "value", "low", "high", "label"]].assign(order=rows.index)
        layout = _whiskers(len(rows), measure)
        return Figure(layout, {"intervals": rows}, " ".join([caption, *result.notes]))

    return Panel(draw, {"measure": menu("Measure", {**MEASURES, "rank": "rank"}, measure)})


@cache
def _whiskers(count: int, measure: str) -> Any:
    words = WORDS.get(measure, measure)
    scale = alt.Scale(domain=[0, 1]) if measure in ipd.TRAITS else alt.Scale(zero=False, padding=10)
    axis = alt.Axis(tickMinStep=1, format="d") if measure == "rank" else alt.Axis()
    y = alt.Y(
        "player:N", sort=in_order("order"), title=None, axis=name_axis(min(count, 24), grid=True)
    )
    base = table("intervals").encode(y=y, tooltip=["player:N", alt.Tooltip("label:N", title=words)])
    return alt.layer(
        base.mark_rule(color=GOOD, strokeWidth=3).encode(x="low:Q", x2="high:Q"),
        base.mark_circle(color=INK, size=70, opacity=1).encode(
            x=alt.X("value:Q", title=words, scale=scale, axis=axis)
        ),
        base.mark_text(align="left").encode(x=alt.value(435), text="label:N"),
    ).properties(
        title=heading(f"How well the matches pin down {words}", "Lines are 95% intervals."),
        width=420,
        height=alt.Step(max(16, row_height(count))),
    )
