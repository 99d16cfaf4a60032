"""Several opinions on one pool: where they differ, and which conclusions survive that."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import altair as alt
import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.game.results import best, standings
from osdg_kit.dictator.game.verdicts import Cell, cells_in_words
from osdg_kit.dictator.judging.opinions import Tournaments, in_doubt, opinions, votes
from osdg_kit.dictator.judging.uncertainty import Robustness, Study
from osdg_kit.dictator.rules.rulebook import mistakes
from osdg_kit.views.dictator import layouts
from osdg_kit.views.population.fixed_points import search_options
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu, slider
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.panel import Panel, is_watched, stages
from osdg_kit.views.toolkit.theme import colours

_MAX_TABLES = 5
# With nothing disputed, start from about as often as the published oracles differ.
_ASSUMED_PERCENT = 3.0


def oracle_comparison(tournaments: Tournaments) -> Panel:
    """Each opinion's verdicts beside the majority's, with the cells of interest picked out."""
    by_label = opinions(tournaments)
    mean = votes(tournaments)
    doubted = pd.DataFrame(in_doubt(mean.to_numpy()), mean.index, mean.columns)
    names = layouts.shortlist(doubted.sum(axis=0) + doubted.sum(axis=1))
    first = dict(islice(by_label.items(), _MAX_TABLES))
    shown = dict(first)
    if len(by_label) > 1:
        shown["the majority"] = dictator.majority(tournaments)
    cells = {
        label: layouts.verdict_cells(opinion.decisions.loc[names, names])
        for label, opinion in shown.items()
    }
    pool = [strategy for opinion in by_label.values() for strategy in opinion.strategies]
    faulty = mistakes(pool, quoted=False)
    layout = _matrices(list(shown), len(names))
    disputed = list(dictator.disputed(tournaments).index)
    remarks = layouts.left_out(len(mean), "disputes") + _more(by_label)

    def draw(mark: str) -> Figure:
        if mark == "disputed":
            marked = dict.fromkeys(shown, disputed)
            count = f"{len(disputed):,} of {plural(mean.size, 'cell')}"
            lines = [f"Disputed: {count}{_named(disputed)}"]
            if len(by_label) == 1 and not disputed:
                lines = ["There is one opinion, so nothing is disputed. Collect more samples."]
        else:
            find, what = _FINDERS[mark]
            marked = {label: find(opinion) for label, opinion in first.items()}
            lines = []
            for label, found in marked.items():
                lines.append(f"{label}: {plural(len(found), 'cell')} {what}{_named(found)}")
        if mark == "broken" and faulty:
            lines.append(f"Not audited, since it cannot be read: the rule of {listing(faulty)}.")
        tables: dict[str, pd.DataFrame] = {}
        for k, (label, rows) in enumerate(cells.items()):
            chosen = pd.MultiIndex.from_frame(rows[["row", "column"]]).isin(marked.get(label, []))
            tables[f"cells{k}"] = rows.assign(marked=chosen)
        return Figure(layout, tables, "\n".join(lines) + remarks)

    marks = {"disputed cells": "disputed", "cells served by a fallback": "fallback"}
    if any(strategy.rule for strategy in pool):
        marks["cells that break a rule"] = "broken"
    return Panel(draw, {"mark": menu("Pick out", marks)})


def _served(tournament: dictator.Tournament) -> list[Cell]:
    rows = tournament.verdicts[tournament.verdicts["served_by"] != ""]
    return list(dict.fromkeys(zip(rows["dictator"], rows["recipient"], strict=True)))


def _broken(tournament: dictator.Tournament) -> list[Cell]:
    wrong = mistakes(tournament.strategies, quoted=False)
    sound = tuple(s for s in tournament.strategies if s.rule and s.name not in wrong)
    if not sound:
        return []
    return list(dictator.audit(replace(tournament, strategies=sound)).query("broken").index)


_FINDERS = {"fallback": (_served, "served by a fallback"), "broken": (_broken, "against a rule")}


def _named(cells: list[Cell]) -> str:
    if not cells:
        return "."
    return f": {cells_in_words(cells, 5)}."


def _more(by_label: dict[str, dictator.Tournament]) -> str:
    if len(by_label) <= _MAX_TABLES:
        return ""
    return f"\nOf {len(by_label)} opinions, the first {_MAX_TABLES} are shown."


def _matrices(labels: list[str], size: int) -> Any:
    """A matrix for each label, spread evenly over as few lines as they fit on."""
    narrowest_cell = 16 if size <= layouts.MAX_ROOMY else 6
    most_across = max(1, layouts.WIDTH // (narrowest_cell * size))
    lines = math.ceil(len(labels) / most_across)
    across = math.ceil(len(labels) / lines)
    cell_width = min((layouts.WIDTH // across - 12) // size, 26)
    width = cell_width * size
    letters = "datum.letter" if cell_width >= 16 else None
    tables = []
    for k, label in enumerate(labels):
        axes = layouts.numbered_grid(f"cells{k}", size, width, labels=k % across == 0)
        chart = layouts.verdict_heatmap(axes, label=letters, faded=len(labels) > 1)
        title = alt.Title(label, frame="group", anchor="middle", fontSize=14, limit=max(width, 90))
        tables.append(chart.properties(title=title))
    rows = [alt.hconcat(*tables[k : k + across], spacing=16) for k in range(0, len(labels), across)]
    subtitle = "Blue: the row shares. Orange: it takes. Columns are numbered like the rows."
    title = charts.heading("Who shares with whom, in each opinion", subtitle)
    return alt.vconcat(*rows, title=title)


def oracle_outcomes(tournaments: Tournaments, *, beta: float = 20) -> Panel:
    """Each opinion's leaderboard, dominance and stable equilibria, on the common pool."""
    by_label = opinions(tournaments)
    judged = {label: opinion for label, opinion in by_label.items() if not opinion.missing}
    if not judged:
        # With gaps in every sample, their mean may still be whole. If it is not, `game` says why.
        judged = {"all together": dictator.Tournament.from_decisions(votes(tournaments))}
    games = {label: opinion.game() for label, opinion in islice(judged.items(), _MAX_TABLES)}
    boards = {label: standings(judged[label], game) for label, game in games.items()}
    order = next(iter(boards.values())).index
    names = list(order[: layouts.MAX_SHOWN])
    rows = layouts.standing_rows(boards, names)
    layout = _outcomes_layout(len(names), len(games))
    remarks = layouts.left_out(len(order)) + _more(judged)
    gaps = [label for label in by_label if label not in judged]
    if gaps:
        remarks += f"\nLeft out for missing verdicts: {listing(gaps)}."

    def draw(beta: float) -> Iterator[Figure]:
        for pending in stages("the basins"):
            search = {"beta": beta, **search_options(pending)}
            found = {label: population.equilibria(game, **search) for label, game in games.items()}
            caption = "\n".join(
                f"{label}. First: {best(board['score'])}; "
                f"{(~board['weakly']).sum()} undominated; {layouts.stable_words(found[label])}."
                for label, board in boards.items()
            )
            tables = layouts.stable_tables(found, basins=not pending) | {"standings": rows}
            yield Figure(layout, tables, caption + remarks, pending=pending)

    return Panel(draw, {"beta": beta_slider(beta)})


def _outcomes_layout(size: int, columns: int) -> Any:
    scores = layouts.standings_chart(size, width=min(165, layouts.WIDTH // columns))
    on_phone = 100
    if columns >= 3:  # A phone then needs narrower columns, with upright headings.
        on_phone = 62
        upright = {"x": {"axis": {"labelAngle": -90, "labelFontSize": 12}}}
        for k, layer in enumerate(scores.layer):
            scores.layer[k] = charts.on_phone(layer, mark={"fontSize": 11}, encoding=upright)
    scores = charts.on_phone(scores, width={"step": on_phone})
    title = charts.heading("Rank and score", "Blue: undominated. Grey: dominated.")
    return alt.vconcat(scores.properties(title=title), layouts.stable_chart())


def robustness_explorer(tournaments: Tournaments, *, beta: float = 20, draws: int = 200) -> Panel:
    """`dictator.robustness` as a chart, with a slider for further doubt in every verdict.

    `draws` is how many tables to sample, when there are too many to go through.
    """
    mean = votes(tournaments)
    palette = colours(mean.index)
    # The first picture follows the first table, so that a slider answers at once. After that, a
    # batch of tables is solved between two pictures.
    batch = 1
    if len(mean) <= 100:
        batch = 16
    finished: dict[float, Figure] = {}

    def figure(found: Robustness, caption: str, pending: str = "") -> Figure:
        # A fixed order, so that rows stay put while the figures sharpen.
        rows = pd.DataFrame(found).loc[names].rename_axis("row").reset_index()
        rows = rows.assign(i=rows.index, colour=rows["row"].map(palette))
        caption += layouts.left_out(len(mean))
        return Figure(_robustness_layout(len(names)), {"rows": rows}, caption, pending=pending)

    def study(percent: float) -> Study:
        return Study(tournaments, beta=beta, doubt=percent / 100, draws=draws, starts=100, seed=0)

    def draw(doubt: float) -> Iterator[Figure]:
        if doubt not in finished:
            tables = study(doubt)
            for done in tables.work():
                left = len(tables.weights) - done
                if left and is_watched() and (done - 1) % batch == 0:
                    rough = f"These figures rest on only {plural(done, 'table')}, and will change."
                    yield figure(tables.result(), rough, plural(left, "more table"))
            found = tables.result()
            finished[doubt] = figure(found, _likeliest(found))
        yield finished[doubt]

    names = list(study(0).tournament.game().leaderboard().index[: layouts.MAX_SHOWN])
    start = 0.0 if in_doubt(mean.to_numpy()).any() else _ASSUMED_PERCENT
    return Panel(draw, {"doubt": slider("Further doubt in every verdict, %", start, 0, 20, 0.5)})


def _likeliest(found: Robustness) -> str:
    first = found[found["p_first"] >= found["p_first"].max() - 1e-9]
    alone = ", ".join(f"{chance:.3f}" for chance in first["p_alone"][:3])
    (members, chance), *rest = found.undominated_sets.items()
    ties = [other for other, its_chance in rest if its_chance >= chance - 1e-9]
    tie = ""
    if ties:
        tie = f", tied with {plural(len(ties), 'other set')}"
    return (
        f"Likeliest first: {best(found['p_first'])}, {first['p_first'].max():.3f} "
        f"(alone, {alone}). "
        f"Likeliest undominated set, {chance:.3f}{tie}: {listing(members, 4)}.\n{found.note}"
    )


@cache
def _robustness_layout(size: int) -> Any:
    def base(labels: bool, *fields: str) -> Any:
        tips = [alt.Tooltip(f"{field}:Q", format=".3f") for field in fields]
        rows = layouts.rows("rows", size, labels=labels)
        return rows.encode(tooltip=[alt.Tooltip("row:N", title="strategy"), *tips])

    def column(title: str, *layers: Any) -> Any:
        return alt.layer(*layers, title=alt.Title(title, frame="group", fontSize=14), width=118)

    def chance(field: str, title: str, labels: bool) -> Any:
        x = alt.X(f"{field}:Q", title="probability", scale=alt.Scale(domain=[0, 1]), stack=None)
        rows = base(labels, field).encode(x=x.axis(values=[0, 0.5, 1], format="~g"))
        text = rows.mark_text(align="left", dx=3, fontSize=12 if size <= 24 else 11)
        text = text.encode(text=alt.Text(f"{field}:Q", format=".2f"))
        bars = rows.mark_bar().encode(charts.OWN_COLOUR)
        return column(title, bars, text.transform_filter(f"datum.{field} >= 0.005"))

    def interval(field: str, title: str) -> Any:
        rows = base(False, field, f"{field}_low", f"{field}_high").encode(charts.OWN_COLOUR)
        x = alt.X(f"{field}:Q", title="mean, central 95%").axis(tickCount=3)
        x = x.scale(zero=field == "frequency")
        return column(
            title,
            rows.mark_rule(strokeWidth=3).encode(x=f"{field}_low:Q", x2=f"{field}_high:Q"),
            rows.mark_circle(size=80 if size <= 24 else 45, opacity=1).encode(x),
        )

    return alt.hconcat(
        chance("p_first", "Top score", labels=True),
        chance("p_undominated", "Undominated", labels=False),
        interval("score", "Score"),
        interval("frequency", "Population fraction"),
        title=charts.heading("Which conclusions survive the doubt"),
        spacing=22,
    )
