"""Flip verdicts by hand, and see which flips matter most."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import altair as alt
import ipywidgets
import pandas as pd
import traitlets

from osdg_kit import dictator, population
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.game.results import best, standings
from osdg_kit.dictator.game.verdicts import Cell, cells_in_words
from osdg_kit.dictator.judging.flips import MAX_STRATEGIES, effects
from osdg_kit.dictator.judging.opinions import checked
from osdg_kit.views.dictator import layouts
from osdg_kit.views.population.fixed_points import search_options
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel, stages
from osdg_kit.views.toolkit.theme import ACCENT, EMPTY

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
    checked(tournament)

    @lru_cache(16)
    def outcome(flipped: tuple[Cell, ...]) -> tuple[population.Game, pd.DataFrame, pd.DataFrame]:
        changed = dictator.flip(tournament, flipped)
        game = changed.game()
        return game, standings(changed, game), changed.decisions

    @lru_cache(16)
    def search(flipped: tuple[Cell, ...], beta: float, pending: str) -> population.Equilibria:
        game, _, _ = outcome(flipped)
        return population.equilibria(game, beta=beta, **search_options(pending))

    _, before, _ = outcome(())
    names = layouts.shortlist(before["score"].reindex(tournament.names))
    pairs = pd.MultiIndex.from_product([names, names])

    def draw(beta: float, flipped: tuple[Cell, ...]) -> Iterator[Figure]:
        _, after, decisions = outcome(flipped)
        sides: dict[str, tuple[Cell, ...]] = {"as judged": ()}
        if flipped:
            sides["with your flips"] = flipped
        cells = layouts.verdict_cells(decisions.loc[names, names])
        tables = {
            "cells": cells.assign(marked=pairs.isin(flipped)),
            "standings": layouts.standing_rows({"as judged": before, "flipped": after}, names),
        }
        for pending in stages("the basins"):
            found = {side: search(these, beta, pending) for side, these in sides.items()}
            points = layouts.stable_tables(found, basins=not pending)
            caption = f"Flipped: {cells_in_words(flipped, 4) or 'nothing yet'}.\n"
            caption += _changes(before, after, [*found.values()]) + layouts.left_out(len(before))
            yield Figure(_flip_layout(len(names)), tables | points, caption, pending=pending)

    def click(datum: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
        cell = datum.get("row"), datum.get("column")
        if not set(cell) <= set(names):  # The click was on a score or a bar.
            return {}
        # A second click on a cell flips it back.
        flipped = set(settings["flipped"]) ^ {cell}
        return {"flipped": tuple(sorted(flipped))}

    return Panel(draw, {"beta": beta_slider(beta), "flipped": _Flipped()}, click=click)


def _changes(before: pd.DataFrame, after: pd.DataFrame, found: list[population.Equilibria]) -> str:
    """What the flips did to the standings, and to the first and last of the equilibria `found`."""
    was = before.index[~before["weakly"]]
    now = after.index[~after["weakly"]]
    first = _change(best(before["score"]), best(after["score"]))
    undominated = _change(str(len(was)), str(len(now)))
    stable = _change(layouts.stable_words(found[0]), layouts.stable_words(found[-1]))
    lines = [f"First: {first}. Undominated: {undominated}. The population has {stable}."]
    lost = was.difference(now, sort=False)
    if len(lost):
        lines.append(f"Now dominated: {listing(lost, 4)}.")
    gained = now.difference(was, sort=False)
    if len(gained):
        lines.append(f"No longer dominated: {listing(gained, 4)}.")
    return "\n".join(lines)


def _change(was: str, now: str) -> str:
    if was == now:
        return now
    return f"{now} (was {was})"


def _grid(size: int) -> Any:
    if size <= layouts.MAX_ROOMY:
        return charts.grid(size, "dictator", "recipient", size=layouts.step(size))
    cell_width = min(384 // size, layouts.step(size))
    return layouts.numbered_grid("cells", size, cell_width * size)


@cache
def _flip_layout(size: int) -> Any:
    if size <= layouts.MAX_LETTERED:
        letters, width = "datum.letter", 100
    else:
        letters, width = None, 82
    matrix = layouts.clickable(layouts.verdict_heatmap(_grid(size), label=letters))
    scores = layouts.standings_chart(size, width=width, labels=False)
    subtitle = "Blue shares, orange takes. A row's rank and score are blue if it is undominated."
    title = charts.heading("Click a verdict to flip it", subtitle)
    top = alt.hconcat(matrix, scores, title=title, spacing=12).resolve_scale(color="independent")
    return alt.vconcat(top, layouts.stable_chart())


def flip_ranking(tournament: dictator.Tournament, *, beta: float = 20) -> Panel | Figure:
    """Every cell, by what flipping it alone does to the population, dominance or leaderboard.

    A pool of more than 100 gets a `Figure` that says why it is not ranked.
    """
    total = len(checked(tournament).names)
    if total > MAX_STRATEGIES:
        limit = f"Flips are ranked for at most {MAX_STRATEGIES} strategies, not {total:,}."
        return Figure(caption=f"{limit} Take a subset.")
    names = layouts.shortlist(tournament.game().leaderboard()["score"].reindex(tournament.names))
    cells = layouts.verdict_cells(tournament.decisions.loc[names, names])

    @cache  # so that work which a change of menu interrupts is not done again
    def batch(measure: str, start: int) -> list[dict[str, Any]]:
        part = slice(start, start + _BATCH[measure])
        return list(effects(tournament, [measure], beta=beta, part=part))

    def draw(measure: str) -> Iterator[Figure]:
        done: list[dict[str, Any]] = []
        while len(done) < total**2:
            done += batch(measure, len(done))
            columns = {"dictator": "row", "recipient": "column", measure: "effect"}
            rows = pd.DataFrame(done)[list(columns)].rename(columns=columns)
            shown = "{:.0%}" if measure == "population" else "{:.0f}"
            rows["label"] = rows["effect"].map(shown.format)
            rows["shade"] = rows["effect"] / max(rows["effect"].max(), 0.01)
            rows["cell"] = rows["row"] + " → " + rows["column"]
            top = rows[rows["effect"] >= 0.01].round(4).nlargest(_TOP, "effect")
            left = total**2 - len(rows)
            yield Figure(
                _ranking_layout(len(names), measure),
                {"cells": cells.merge(rows, how="left"), "top": top.assign(order=range(len(top)))},
                _largest(rows, measure) + layouts.left_out(total),
                pending=plural(left, "more flip") if left else "",
            )

    # A large pool's population takes a while, so there it waits to be asked for.
    first = "population" if total <= layouts.MAX_ROOMY else "leaderboard"
    options = {f"its effect on the {measure}": measure for measure in _MEASURES}
    return Panel(draw, {"measure": menu("Rank a flip by", options, first)})


def _largest(rows: pd.DataFrame, measure: str) -> str:
    idle = rows["effect"] < 0.01
    least = "under 1%" if measure == "population" else "0"
    flips = plural(len(rows), "flip")
    if idle.all():
        return f"The {_MEASURES[measure]}: {least}, in {flips}."
    label = rows.at[rows["effect"].idxmax(), "label"]
    return (
        f"The {_MEASURES[measure]}: at most {label}, for "
        f"{listing(rows['cell'][rows['label'] == label], 2)}. "
        f"It is {least} for {idle.sum():,} of {flips}."
    )


@cache
def _ranking_layout(size: int, measure: str) -> Any:
    roomy = size <= layouts.MAX_ROOMY
    tips = [*layouts.TIPS, "verdict:N", alt.Tooltip("label:N", title="effect of a flip")]
    scale = alt.Scale(domain=[0, 1], range=[EMPTY, ACCENT], interpolate="rgb")
    letters = "datum.letter" if roomy else None
    matrix = charts.heatmap(
        _grid(size), "shade", scale, tips, label=letters, dark="datum.shade > 0.6"
    ).properties(title=charts.heading("Which verdicts matter", "Darker: a flip does more."))
    # Names sit above the bars, where two long ones have room.
    width = 250 if roomy else layouts.WIDTH
    bars = table("top").encode(y=alt.Y("order:O", axis=None), tooltip=tips[:2])
    across = alt.X("effect:Q", title=None).axis(labels=False, ticks=False, grid=False)
    names = bars.mark_text(align="left", dy=-5, fontSize=12, limit=width + 40)
    top = alt.layer(
        bars.mark_bar(color=ACCENT, height=8, yOffset=7).encode(x=across),
        bars.mark_text(align="left", dx=4, dy=7, fontSize=12).encode(x=across, text="label:N"),
        charts.on_phone(names.encode(x=alt.value(0), text="cell:N"), mark={"limit": 200}),
        title=charts.heading("The largest effects", _MEASURES[measure]),
    ).properties(width=width, height=alt.Step(36))
    if roomy:
        return alt.hconcat(matrix, top, spacing=20)
    return alt.vconcat(top, matrix)
