"""Pieces that the panels on oracles and rules share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core.text import listing
from osdg_kit.views.population import fixed_points
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.figure import table
from osdg_kit.views.toolkit.theme import BAD, GOOD, INK, MUTED

# Up to ROOMY strategies, a matrix has room for names on both sides. Past MAX_SHOWN, no chart
# has a row for everyone.
ROOMY = 12
MAX_SHOWN = 48
_UNDOMINATED, _DOMINATED = "#c6dbef", "#f4f4f4"
CELL_TIPS = [alt.Tooltip("row:N", title="dictator"), alt.Tooltip("column:N", title="recipient")]


def shortlist(merit: pd.Series) -> list[str]:
    """The strategies to show, in the pool's order: all, or those of most merit."""
    best = set(merit.round(9).sort_values(ascending=False, kind="stable").index[:MAX_SHOWN])
    return [name for name in merit.index if name in best]


def left_out(shown: Sequence[str], total: int, which: str) -> str:
    return f"\nOf {total:,} strategies, the {len(shown)} {which} are shown." * (len(shown) < total)


def step(count: int) -> int:
    return 26 if count <= ROOMY else 18 if count <= 24 else 14


def rows_axis(count: int, *, labels: bool = True, numbered: bool = False) -> Any:
    """Strategies down the side, from the columns `row` and `i`, or with `numbered`, `tag`."""
    axis = charts.name_axis(count, labelLimit=190) if labels else None
    return alt.Y("tag:N" if numbered else "row:N", sort=charts.in_order("i"), title=None, axis=axis)


def tagged(cells: pd.DataFrame) -> pd.DataFrame:
    """A table from `charts.cells` with a number for each name, so columns need no names."""
    return cells.assign(
        number=cells["j"] + 1, tag=(cells["i"] + 1).astype(str) + ". " + cells["row"]
    )


def numbered_grid(name: str, count: int, width: int, *, labels: bool = True) -> Any:
    """The axes of a matrix, over a table from `tagged`."""
    marks = range(1, count + 1) if width >= 15 * count else [1, *range(5, count + 1, 5)]
    top = alt.Axis(
        orient="top", labelAngle=0, labelFontSize=12, ticks=False, domain=False, values=list(marks)
    )
    return (
        table(name)
        .encode(
            x=alt.X("number:O", title="recipient", axis=top),
            y=rows_axis(count, labels=labels, numbered=True),
        )
        .properties(width=width, height=alt.Step(step(count)))
    )


def verdict_marks(grid: Any, *, letters: bool, faded: bool = False, **style: Any) -> list[Any]:
    """Layers that paint a grid over a table from `charts.verdict_cells`."""
    scale = alt.Scale(domain=[0, 1], range=[BAD, GOOD], interpolate="rgb")
    ink = alt.condition("datum.value >= 0.5", alt.value(INK if faded else "white"), alt.value(INK))
    tips = [*CELL_TIPS, "verdict:N"]
    boxes = grid.mark_rect(
        stroke="white", strokeWidth=0.6, fillOpacity=0.4 if faded else 1, **style
    )
    text = grid.mark_text(fontSize=12, **style).encode(text="letter:N", color=ink, tooltip=tips)
    return [shaded(boxes, "value", scale).encode(tooltip=tips), *([text] if letters else [])]


def shaded(boxes: Any, field: str, scale: Any) -> Any:
    """Colour by a number, and grey where there is none, which a scale would take for 0."""
    known = f"isValid(datum.{field})"
    colour = alt.condition(known, alt.Color("tone:Q", scale=scale, legend=None), alt.value("#eee"))
    return boxes.transform_calculate(tone=f"{known} ? datum.{field} : 0").encode(color=colour)


def outline(grid: Any, count: int) -> Any:
    return grid.mark_rect(filled=False, stroke=INK, strokeWidth=3 if count <= 24 else 1.5)


@dataclass(frozen=True)
class Standing:
    """The leaderboard and the dominance of one game."""

    board: pd.DataFrame
    dominance: pd.DataFrame

    @classmethod
    def of(cls, game: population.Game) -> "Standing":
        return cls(game.leaderboard(), population.dominance(game))

    @property
    def first(self) -> list[str]:
        return list(self.board.index[self.board["rank"] == 1])

    @property
    def undominated(self) -> list[str]:
        return list(self.dominance.index[~self.dominance["weakly"]])

    def dominators(self, name: str) -> str:
        """Who dominates a strategy, in words; empty if nothing does."""
        if not self.dominance.at[name, "weakly"]:
            return ""
        return listing(self.dominance.at[name, "dominated_by"], 4) or "a mixture of others"


def standing_rows(standings: Mapping[str, Standing], names: Sequence[str]) -> pd.DataFrame:
    """The table for `standings_chart`: a column for each game, and a row for each of `names`."""
    rows = []
    for j, (label, standing) in enumerate(standings.items()):
        score, rank = (standing.board[column].to_dict() for column in ("score", "rank"))
        for i, name in enumerate(names):
            by = standing.dominators(name)
            text = f"{ordinal(rank[name])} · {score[name]:.2f}"
            rows.append((name, i, label, j, text, rank[name] == 1, not by, by or "nothing"))
    return pd.DataFrame(rows, columns=["row", "i", "game", "j", "text", "first", "safe", "by"])


def standings_chart(count: int, title: Any, *, width: int, labels: bool = True) -> Any:
    """Rank and score in each cell; blue if undominated. `width` is that of one column."""
    top = alt.Axis(
        orient="top", labelAngle=0, labelLimit=width - 4, labelPadding=5, ticks=False, domain=False
    )
    base = table("standings").encode(
        x=alt.X("game:N", sort=charts.in_order("j"), title=None, axis=top),
        y=rows_axis(count, labels=labels),
        tooltip=[
            alt.Tooltip("row:N", title="strategy"),
            alt.Tooltip("text:N", title="rank and score"),
            alt.Tooltip("by:N", title="dominated by"),
        ],
    )
    fill = alt.condition("datum.safe", alt.value(_UNDOMINATED), alt.value(_DOMINATED))
    weight = alt.expr("datum.first ? 'bold' : 'normal'")
    return alt.layer(
        base.mark_rect(stroke="white").encode(color=fill),
        base.mark_text(fontSize=13 if count <= 24 else 11, fontWeight=weight).encode(
            text="text:N", color=alt.condition("datum.safe", alt.value(INK), alt.value(MUTED))
        ),
    ).properties(title=title, width=alt.Step(width), height=alt.Step(step(count)))


def resting_tables(
    found: Mapping[str, population.Equilibria], *, basins: bool
) -> dict[str, pd.DataFrame]:
    """Tables for `resting_chart`: the main stable points of each game, side by side."""
    shares, heads = [], []
    most = max(1, 6 // len(found))
    for label, eq in found.items():
        summary = eq.summary
        points = [k for k in fixed_points.shown_points(eq, most) if summary.at[k, "stable"]]
        title = label if len(label) <= 17 else f"{label[:8]}…{label[-8:]}"
        for point in points:
            shares.append(eq.frequencies.iloc[point])
            basin = fixed_points.percent(summary.at[point, "basin"])
            heads.append((title, f"basin {basin}" * basins, True))
        if not points:
            shares.append(eq.average)
            heads.append((title, "cycles: time average", False))
    return fixed_points.column_tables(pd.DataFrame(shares), heads)


def resting_chart() -> Any:
    subtitle = "A column for each stable point: the share of the population on each strategy"
    return fixed_points.columns_layout("Where the population comes to rest", subtitle).properties(
        width=660
    )


def resting_words(eq: population.Equilibria) -> str:
    stable = int(np.sum(eq.summary["stable"]))
    words = f"{stable or 'no'} stable point{'s' * (stable != 1)}"
    # The few starts of a quick search say nothing about shares.
    if stable and eq.unsettled >= 0.01 and eq.starts > fixed_points.QUICK["starts"]:
        words += f", which {eq.unsettled:.0%} of starts never reach"
    return words


def ordinal(number: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10) if number % 100 // 10 != 1 else None
    return f"{number}{ending or 'th'}"
