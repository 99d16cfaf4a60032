"""Flip verdicts by hand, and see which flips matter most."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import altair as alt
import ipywidgets
import pandas as pd
import traitlets

from osdg_kit import dictator, population
from osdg_kit._core.text import listing
from osdg_kit.dictator.judging.flips import MAX_STRATEGIES, effects
from osdg_kit.dictator.judging.opinions import checked
from osdg_kit.views.judging import parts
from osdg_kit.views.population.fixed_points import QUICK
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, INK

Cell = tuple[str, str]

_MEASURES = {
    "population": "part of the population that changes strategy",
    "dominance": "strategies that join or leave the undominated set",
    "leaderboard": "strategies that change rank",
}
_TOP = 8
# How many flips are worked out between two pictures.
_BATCH = {"population": 27, "dominance": 200, "leaderboard": 400}


class _Flipped(ipywidgets.Box):
    """The flipped cells. Clicks on the chart set it, and Reset clears it."""

    value = traitlets.Tuple()


def flip_explorer(tournament: dictator.Tournament, *, beta: float = 20) -> Panel:
    """Click a verdict to flip it, and see the leaderboard, dominance and equilibria change."""
    game = checked(tournament).game()
    before = parts.Standing.of(game)
    names = parts.shortlist(before.board["score"].reindex(tournament.names))
    cells = parts.tagged(charts.verdict_cells(tournament.decisions.loc[names, names]))
    turned = parts.tagged(charts.verdict_cells(1 - tournament.decisions.loc[names, names]))
    pairs = pd.MultiIndex.from_frame(cells[["row", "column"]])

    @lru_cache(16)
    def flipped_game(flipped: tuple[Cell, ...]) -> tuple[population.Game, parts.Standing]:
        changed = dictator.flip(tournament, flipped).game()
        return changed, parts.Standing.of(changed)

    @lru_cache(16)
    def rest(flipped: tuple[Cell, ...], beta: float, quick: bool) -> population.Equilibria:
        return population.equilibria(flipped_game(flipped)[0], beta=beta, **QUICK if quick else {})

    def draw(beta: float, flipped: tuple[Cell, ...]) -> Iterator[Figure]:
        after = flipped_game(flipped)[1]
        sides = {"as judged": (), "with your flips": flipped} if flipped else {"as judged": ()}
        tables = {
            "cells": cells,
            "flips": turned[pairs.isin(flipped)],
            "standings": parts.standing_rows({"as judged": before, "flipped": after}, names),
        }
        for pending in ("the basins", ""):
            found = {side: rest(these, beta, bool(pending)) for side, these in sides.items()}
            caption = _changes(flipped, before, after, [*found.values()])
            yield Figure(
                _flip_layout(len(names)),
                tables | parts.resting_tables(found, basins=not pending),
                caption + parts.left_out(names, len(before.board), "best"),
                pending=pending,
            )

    def click(datum: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
        if "column" not in datum:
            return {}
        return {
            "flipped": tuple(sorted({*settings["flipped"]} ^ {(datum["row"], datum["column"])}))
        }

    return Panel(draw, {"beta": beta_slider(beta), "flipped": _Flipped()}, click=click)


def _changes(
    flipped: tuple[Cell, ...],
    before: parts.Standing,
    after: parts.Standing,
    found: list[population.Equilibria],
) -> str:
    def change(was: str, now: str) -> str:
        return now if was == now else f"{now} (was {was})"

    lost = [name for name in before.undominated if name not in after.undominated]
    gained = [name for name in after.undominated if name not in before.undominated]
    lines = [
        f"Flipped: {listing((f'{a} → {b}' for a, b in flipped), 4) or 'nothing yet'}.",
        f"First: {change(listing(before.first, 3), listing(after.first, 3))}. "
        f"Undominated: {change(str(len(before.undominated)), str(len(after.undominated)))}. "
        f"The population has {change(*(parts.resting_words(found[k]) for k in (0, -1)))}.",
        f"Now dominated: {listing(lost, 4)}." * bool(lost),
        f"No longer dominated: {listing(gained, 4)}." * bool(gained),
    ]
    return "\n".join(filter(None, lines))


def _grid(name: str, size: int) -> Any:
    if size <= parts.ROOMY:
        return charts.grid(name, size, "dictator", "recipient", size=parts.step(size))
    return parts.numbered_grid(name, size, min(450 // size, parts.step(size)) * size)


@cache
def _flip_layout(size: int) -> Any:
    cells, flips = _grid("cells", size), _grid("flips", size)
    style: dict[str, Any] = {"letters": size <= 24, "cursor": "pointer"}
    matrix = alt.layer(
        *parts.verdict_marks(cells, **style),
        *parts.verdict_marks(flips, **style),
        parts.outline(flips, size),
    )
    table = parts.standings_chart(size, "", width=110 if size <= 24 else 90, labels=False)
    title = charts.heading(
        "Click a verdict to flip it",
        "Left: blue shares, orange takes. Right: each row's rank and score, blue if undominated.",
    )
    return alt.vconcat(alt.hconcat(matrix, table, title=title, spacing=12), parts.resting_chart())


def flip_ranking(tournament: dictator.Tournament, *, beta: float = 20) -> Panel | Figure:
    """Every cell, by what flipping it alone does to the population, dominance or leaderboard."""
    total = len(checked(tournament).names)
    if total > MAX_STRATEGIES:
        limit = f"Flips are ranked for at most {MAX_STRATEGIES} strategies, not {total:,}."
        return Figure(caption=f"{limit} Take a subset.")
    names = parts.shortlist(tournament.game().leaderboard()["score"].reindex(tournament.names))
    cells = parts.tagged(charts.verdict_cells(tournament.decisions.loc[names, names]))
    # Work that a change of menu interrupts is taken up again where it stopped.
    work = {m: effects(tournament, [m], beta=beta, starts=100, seed=0) for m in _MEASURES}
    done: dict[str, list[dict[str, Any]]] = {measure: [] for measure in _MEASURES}

    def draw(measure: str) -> Iterator[Figure]:
        while True:
            done[measure] += islice(work[measure], _BATCH[measure])
            rows = pd.DataFrame(done[measure]).rename(
                columns={"dictator": "row", "recipient": "column", measure: "effect"}
            )[["row", "column", "effect"]]
            shown = "{:.0%}" if measure == "population" else "{:.0f}"
            rows["label"] = rows["effect"].map(shown.format)
            rows["shade"] = rows["effect"] / max(rows["effect"].max(), 0.01)
            top = rows.round(4).sort_values("effect", ascending=False, kind="stable").head(_TOP)
            top = top.assign(cell=top["row"] + " → " + top["column"], order=range(len(top)))
            left = total**2 - len(rows)
            idle = (rows["effect"] < 0.01).sum()
            caption = (
                f"The {_MEASURES[measure]}: at most {top['label'].iloc[0]}, for "
                f"{top['cell'].iloc[0]}. It is {'under 1%' if measure == 'population' else '0'} "
                f"for {idle:,} of {len(rows):,} flips."
            )
            yield Figure(
                _ranking_layout(len(names), measure),
                {"cells": cells.merge(rows, how="left"), "top": top},
                caption + parts.left_out(names, total, "best"),
                pending=f"{left:,} more flips" * bool(left),
            )
            if not left:
                return

    # A large pool's population takes a while, so there it waits to be asked for.
    first = "population" if total <= parts.ROOMY else "leaderboard"
    options = {f"its effect on the {measure}": measure for measure in _MEASURES}
    return Panel(draw, {"measure": menu("Rank a flip by", options, first)})


@cache
def _ranking_layout(size: int, measure: str) -> Any:
    grid, roomy = _grid("cells", size), size <= parts.ROOMY
    tips = [*parts.CELL_TIPS, "verdict:N", alt.Tooltip("label:N", title="effect of a flip")]
    scale = alt.Scale(domain=[0, 1], range=["#f4f4f4", ACCENT], interpolate="rgb")
    layers = [parts.shaded(grid.mark_rect(stroke="white"), "shade", scale).encode(tooltip=tips)]
    if roomy:
        ink = alt.condition("datum.shade > 0.6", alt.value("white"), alt.value(INK))
        layers.append(grid.mark_text(fontSize=12).encode(text="letter:N", color=ink, tooltip=tips))
    subtitle = "Darker: a flip does more." + " Letters: the verdict now." * roomy
    matrix = alt.layer(*layers, title=charts.heading("Which verdicts matter", subtitle))
    # Names sit above the bars, where two long ones have room.
    width = 340 if roomy else 620
    bars = table("top").encode(y=alt.Y("order:O", axis=None), tooltip=tips[:2])
    axis = alt.Axis(labels=False, ticks=False, grid=False)
    across = alt.X("effect:Q", title=_MEASURES[measure], axis=axis)
    top = alt.layer(
        bars.mark_bar(color=ACCENT, height=8, yOffset=7).encode(x=across),
        bars.mark_text(align="left", dx=4, dy=7, fontSize=12).encode(x=across, text="label:N"),
        bars.mark_text(align="left", dy=-5, limit=width + 30).encode(x=alt.value(0), text="cell:N"),
    ).properties(title=charts.heading("The largest effects"), width=width, height=alt.Step(36))
    return alt.hconcat(matrix, top, spacing=20) if roomy else alt.vconcat(top, matrix)
