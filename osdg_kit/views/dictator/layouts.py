"""What the dictator game's panels share: matrices, standings and stable points."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core.text import plural
from osdg_kit.dictator.game.results import dominance_in_words, ordinal
from osdg_kit.views.population import fixed_points
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.theme import BAD, EMPTY, FAINT, GOOD

# Up to this many strategies there is room for a second chart beside a matrix.
MAX_ROOMY = 12
# Up to this many there is room for a letter in each cell.
MAX_LETTERED = 24
TIPS = [alt.Tooltip("row:N", title="dictator"), alt.Tooltip("column:N", title="recipient")]
_WHO_SHARES = ("Who shares with whom", "Blue: the row shares. Orange: it takes.")
_PALE = ["#fbdbcd", "#a6c2de"]
# Past this, no chart has a row for every strategy.
MAX_SHOWN = 48
# What is left of a small screen beside the names.
WIDTH = 560
_MAX_COLUMNS = 6


def step(count: int) -> int:
    """The side of a cell, in pixels."""
    if count <= MAX_ROOMY:
        return 26
    if count <= MAX_LETTERED:
        return 18
    if count <= charts.MAX_NAMED:
        return 13
    return charts.row_height(count)


def rows(name: str, count: int, *, labels: bool = True, field: str = "row") -> Any:
    """A chart of a table, with its `count` strategies down the side."""
    axis = charts.name_axis(count, labelLimit=180) if labels else None
    return charts.rows(name, axis, field=field).properties(height=alt.Step(step(count)))


def numbered_grid(name: str, count: int, width: int, *, labels: bool = True) -> Any:
    """The axes of a matrix whose columns have only the numbers of its rows."""
    numbers = list(range(1, count + 1))
    if width < 15 * count:
        numbers = [1, *range(5, count + 1, 5)]
    top = charts.name_axis(count, orient="top", labelAngle=0, values=numbers)
    return (
        rows(name, count, labels=labels, field="tag")
        .transform_calculate(number="datum.j + 1", tag="(datum.i + 1) + '. ' + datum.row")
        .encode(alt.X("number:O", title="recipient", axis=top))
        .properties(width=width)
    )


def verdict_cells(decisions: pd.DataFrame) -> pd.DataFrame:
    """`charts.cells` of P(SHARE), with each `verdict`, its `letter`, and `marked` to set."""
    cells = charts.cells(decisions)
    chance = cells["value"]
    kinds = [chance == 1, chance == 0, chance.isna()]
    percent = (100 * chance).fillna(0).round().astype(int).astype(str)
    cells["verdict"] = np.select(kinds, ["SHARE", "TAKE", "no verdict"], percent + "% SHARE")
    cells["letter"] = np.select(kinds, ["S", "T", "?"], percent)
    cells["marked"] = False
    return cells


def verdict_heatmap(axes: Any, *, label: str | None, faded: bool = False, tips: Any = TIPS) -> Any:
    """`axes` over `verdict_cells`, coloured. `marked` cells are outlined, and never `faded`."""
    # Shades run from 0 to 1 when pale, and from 2 to 3 in full colour.
    shade = "datum.value + 2"
    if faded:
        shade = "datum.value + (datum.marked ? 2 : 0)"
    return charts.heatmap(
        axes.transform_calculate(shade=f"isValid(datum.value) ? {shade} : null"),
        "shade",
        alt.Scale(domain=[0, 1, 2, 3], range=[*_PALE, BAD, GOOD], interpolate="rgb"),
        [*tips, "verdict:N"],
        label=label,
        dark="datum.shade >= 2.5",
        outline="datum.marked",
    )


def clickable(chart: Any) -> Any:
    """A layered chart with a pointing hand over its marks."""
    for layer in chart.layer:
        layer.mark.cursor = "pointer"
    return chart


def verdict_matrix(count: int) -> Any:
    """Who shares with whom, over the table "cells" from `verdict_cells`."""
    axes = charts.grid(count, "dictator", "recipient", size=step(count))
    label = "datum.letter"
    if count > MAX_LETTERED:  # A letter in every cell would be noise, so only the gaps keep theirs.
        label = "isValid(datum.value) ? '' : '?'"
    return verdict_heatmap(axes, label=label).properties(title=charts.heading(*_WHO_SHARES))


def verdicts_for_page(decisions: pd.DataFrame) -> dict[str, Any]:
    """Who shares with whom, as matrix.js takes it: a frame, or for a large pool a `bitmap`."""
    cells = verdict_cells(decisions)
    if len(decisions) > charts.MAX_NAMED:
        return bitmap(cells, "→", cells["verdict"], cells["value"], (BAD, GOOD), *_WHO_SHARES)
    return {"frame": Figure(clickable(verdict_matrix(len(decisions))), {"cells": cells}).frame}


def bitmap(
    cells: pd.DataFrame,
    link: str,
    words: Any,
    shades: Any,
    ends: tuple[str, str],
    title: str,
    subtitle: str,
) -> dict[str, Any]:
    """`charts.cells` as a picture with a pixel for each, which reads "row `link` column: `words`".

    A shade from 0 to 1 lies between the colours in `ends`. Cells with the same words share one.
    """
    names = list(cells.loc[cells["j"] == 0, "row"])
    distinct, first, levels = np.unique(
        np.array(words, str), return_index=True, return_inverse=True
    )
    distinct_shades = np.array(shades, float).clip(0, 1)[first]
    return {
        "cells": levels.reshape(len(names), -1).tolist(),
        "colours": [_blend(*ends, shade) for shade in distinct_shades],
        "words": distinct.tolist(),
        "names": names,
        "link": link,
        "title": title,
        "subtitle": subtitle,
        "caption": "",
    }


def _blend(low: str, high: str, shade: float) -> str:
    """The colour that lies `shade` of the way from `low` to `high`, each written as #rrggbb."""
    if np.isnan(shade):
        return FAINT
    channels = zip(bytes.fromhex(low[1:]), bytes.fromhex(high[1:]), strict=True)
    return "#" + bytes(int(start + shade * (end - start)) for start, end in channels).hex()


def payoff_cells(payoffs: pd.DataFrame, most: float) -> pd.DataFrame:
    """`charts.cells` of payoffs, with `shade` as the part of the `most` that a pair can pay."""
    return charts.cells(payoffs).assign(shade=lambda cells: cells["value"] / most)


def payoff_matrix(count: int) -> Any:
    """Payoffs, over the table "cells" from `payoff_cells`."""
    tips = ["row:N", alt.Tooltip("column:N", title="against"), alt.Tooltip("value:Q", format=".3f")]
    label = None
    legend = alt.Legend(title="part of the most that a pair can pay", format="%", orient="bottom")
    if count <= MAX_ROOMY:  # Each cell has room for its number, so no legend is needed.
        label = "format(datum.value, '.1f')"
        legend = None
    return charts.heatmap(
        charts.grid(count, "earns…", "…against", size=step(count)),
        "shade",
        alt.Scale(scheme="blues", domain=[0.3, 1], clamp=True),
        tips,
        legend=legend,
        label=label,
        dark="datum.shade > 0.7",
    ).properties(title=charts.heading("Payoffs A, best strategy first"))


def shortlist(merit: pd.Series) -> list[str]:
    """The strategies to show, in the pool's order: all, or those of most merit."""
    best = set(merit.round(9).sort_values(ascending=False, kind="stable").index[:MAX_SHOWN])
    return [name for name in merit.index if name in best]


def left_out(total: int, by: str = "score") -> str:
    """A caption's last line, if a pool of `total` is too large to show."""
    if total <= MAX_SHOWN:
        return ""
    return f"\nOf {total:,} strategies, {MAX_SHOWN} are shown, by {by}."


def standing_rows(boards: Mapping[str, pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    """The table for `standings_chart`: a column for each of `boards`, a row for each of `names`."""
    cells = []
    for j, (label, board) in enumerate(boards.items()):
        for i, (name, row) in enumerate(board.loc[names].to_dict("index").items()):
            text = f"{ordinal(row['rank'])} · {row['score']:.2f}"
            undominated = int(not row["weakly"])
            cells.append((name, i, label, j, text, undominated, dominance_in_words(row)))
    headings = ["row", "i", "column", "j", "text", "undominated", "dominance"]
    return pd.DataFrame(cells, columns=headings)


def standings_chart(count: int, *, width: int, labels: bool = True) -> Any:
    """Rank and score in each cell; blue if undominated. `width` is that of one column."""
    chart = charts.heatmap(
        rows("standings", count, labels=labels).encode(charts.columns(labelLimit=width - 4)),
        "undominated",
        alt.Scale(domain=[0, 1], range=[EMPTY, "#c6dbef"]),
        [alt.Tooltip("row:N", title="strategy"), "dominance:N"],
        label="datum.text",
        font_size=13 if count <= MAX_LETTERED else 11,
    )
    chart.layer[-1].mark.fontWeight = alt.expr("test(/^1st/, datum.text) ? 'bold' : 'normal'")
    return chart.properties(width=alt.Step(width))


def stable_tables(
    found: Mapping[str, population.Equilibria], *, basins: bool
) -> dict[str, pd.DataFrame]:
    """Tables for `stable_chart`: the main stable points of each game, side by side."""
    shares = []
    heads = []
    for label, equilibria in found.items():
        summary = equilibria.summary
        main = fixed_points.shown_points(equilibria, max(1, _MAX_COLUMNS // len(found)))
        points = [point for point in main if summary.at[point, "stable"]]
        for point in points:
            detail = ""
            if basins:
                detail = fixed_points.basin_words(summary.at[point, "basin"])
            shares.append(equilibria.frequencies.iloc[point])
            heads.append(fixed_points.Head(label, detail, solid=True))
        if not points:
            shares.append(equilibria.average)
            heads.append(fixed_points.Head(label, "cycles: average", solid=False))
    most_letters = 16 if len(heads) < _MAX_COLUMNS else 12
    heads = [head._replace(title=_shortened(head.title, most_letters)) for head in heads]
    columns = pd.DataFrame(shares)
    tables = fixed_points.column_tables(columns, heads)
    for name, narrow in fixed_points.column_tables(columns, heads, per_row=2).items():
        tables[f"{name}_phone"] = narrow
    return tables


def _shortened(label: str, most: int) -> str:
    """A long label without its middle, since models' names often differ only at the end."""
    if len(label) <= most:
        return label
    return f"{label[:4]}…{label[-(most - 5) :]}"


def stable_chart() -> Any:
    """A column of bars for each stable point."""
    subtitle = "A column for each stable point: the fraction of the population on each strategy"
    layout = fixed_points.columns_layout("Where the population comes to rest", subtitle)
    return layout.properties(width=WIDTH)


def stable_words(found: population.Equilibria) -> str:
    """How many points are stable."""
    stable = int(found.summary["stable"].sum())
    if not stable:
        return "no stable points"
    words = plural(stable, "stable point")
    # The few starts of a quick search say nothing about shares.
    if found.unsettled >= 0.01 and found.starts > fixed_points.QUICK["starts"]:
        words += f", which {found.unsettled:.0%} of starts never reach"
    return words
