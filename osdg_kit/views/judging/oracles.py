"""Several opinions on one pool, side by side: their verdicts, and what follows from each."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import altair as alt
import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.judging.opinions import Tournaments, in_doubt, opinions, votes
from osdg_kit.views.judging import parts
from osdg_kit.views.population.fixed_points import QUICK
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import beta_slider, menu
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.panel import Panel

_MAX_TABLES = 5
_ROOM = 660

Cells = list[tuple[str, str]]


def oracle_comparison(tournaments: Tournaments) -> Panel:
    """Each opinion's verdicts beside the majority's, with the cells of interest picked out."""
    voices, mean = opinions(tournaments), votes(tournaments)
    doubted = mean.where(in_doubt(mean.to_numpy())).notna()
    names = parts.shortlist(doubted.sum(axis=0) + doubted.sum(axis=1))
    shown = dict(islice(voices.items(), _MAX_TABLES))
    if len(voices) > 1:
        shown["the majority"] = dictator.majority(tournaments)
    cells = [
        parts.tagged(charts.verdict_cells(t.decisions.loc[names, names])) for t in shown.values()
    ]
    layout = _matrices(list(shown), len(names))
    disputed = list(dictator.disputed(tournaments).index)
    remarks = parts.left_out(names, len(mean), "with most disputes") + _more(voices)

    def draw(mark: str) -> Figure:
        if mark == "disputed":
            marked = dict.fromkeys(shown, disputed)
            caption = f"{len(disputed):,} of {mean.size:,} cells are disputed{_named(disputed)}"
            if len(voices) == 1 and not disputed:
                caption = "There is one opinion, so nothing is disputed. Collect more samples."
        else:
            find, what = _FINDERS[mark]
            marked = {label: find(t) for label, t in voices.items()}
            caption = "\n".join(
                f"{label}: {plural(len(found), 'cell')} {what}{_named(found)}"
                for label, found in islice(marked.items(), _MAX_TABLES)
            )
        tables: dict[str, pd.DataFrame] = {}
        for k, (label, rows) in enumerate(zip(shown, cells, strict=True)):
            chosen = pd.MultiIndex.from_frame(rows[["row", "column"]]).isin(marked.get(label, []))
            tables |= {f"cells{k}": rows, f"marks{k}": rows[chosen]}
        return Figure(layout, tables, caption + remarks)

    marks = {"disputed cells": "disputed", "cells served by a fallback": "fallback"}
    if any(strategy.rule for t in voices.values() for strategy in t.strategies):
        marks["cells that break a rule"] = "broken"
    return Panel(draw, {"mark": menu("Pick out", marks)})


def _served(tournament: dictator.Tournament) -> Cells:
    rows = tournament.verdicts[tournament.verdicts["served_by"] != ""]
    return list(dict.fromkeys(zip(rows["dictator"], rows["recipient"], strict=True)))


def _broken(tournament: dictator.Tournament) -> Cells:
    if not any(strategy.rule for strategy in tournament.strategies):
        return []
    return list(dictator.audit(tournament).query("broken").index)


_FINDERS = {"fallback": (_served, "served by a fallback"), "broken": (_broken, "against a rule")}


def _named(cells: Cells) -> str:
    return f": {listing((f'{a} → {b}' for a, b in cells), 5)}." if cells else "."


def _more(voices: dict[str, dictator.Tournament]) -> str:
    note = f"\nOf {len(voices)} opinions, the first {_MAX_TABLES} are shown."
    return note * (len(voices) > _MAX_TABLES)


def _matrices(labels: list[str], size: int) -> Any:
    across = max(1, min(len(labels), _ROOM // (16 * size if size <= parts.ROOMY else 6 * size), 4))
    across = -(-len(labels) // -(-len(labels) // across))  # rows of even length
    width = min(_ROOM // across - 8, 26 * size) // size * size
    matrices = []
    for k, label in enumerate(labels):
        cells, marks = (
            parts.numbered_grid(f"{name}{k}", size, width, labels=k % across == 0)
            for name in ("cells", "marks")
        )
        layers = parts.verdict_marks(cells, letters=width >= 16 * size, faded=len(labels) > 1)
        layers += parts.verdict_marks(marks, letters=width >= 16 * size)
        title = alt.Title(label, frame="group", anchor="middle", fontSize=14, limit=max(width, 90))
        matrices.append(alt.layer(*layers, parts.outline(marks, size), title=title))
    rows = [
        alt.hconcat(*matrices[k : k + across], spacing=16) for k in range(0, len(labels), across)
    ]
    subtitle = "Blue: the row shares. Orange: it takes. Columns are numbered like the rows."
    return alt.vconcat(
        *rows, title=charts.heading("Who shares with whom, in each opinion", subtitle)
    )


def oracle_outcomes(tournaments: Tournaments, *, beta: float = 20) -> Panel:
    """Each opinion's leaderboard, dominance and stable equilibria, on the common pool."""
    voices = opinions(tournaments)
    judged = {label: t for label, t in voices.items() if not t.missing}
    # With gaps in every sample, their mean may still be whole. If it is not, `game` says why.
    judged = judged or {"all together": dictator.Tournament.from_decisions(votes(tournaments))}
    games = {label: t.game() for label, t in islice(judged.items(), _MAX_TABLES)}
    standings = {label: parts.Standing.of(game) for label, game in games.items()}
    board = next(iter(standings.values())).board
    names = list(board.index[: parts.MAX_SHOWN])
    rows = parts.standing_rows(standings, names)
    title = charts.heading("Rank and score", "Blue: undominated. Grey: dominated.")
    table = parts.standings_chart(len(names), title, width=min(165, _ROOM // len(games)))
    layout = alt.vconcat(table, parts.resting_chart())
    remarks = parts.left_out(names, len(board), "best") + _more(judged)
    if gaps := [label for label in voices if label not in judged]:
        remarks += f"\nLeft out for missing verdicts: {listing(gaps)}."

    def draw(beta: float) -> Iterator[Figure]:
        for search, pending in ((QUICK, "the basins"), ({}, "")):
            found = {k: population.equilibria(g, beta=beta, **search) for k, g in games.items()}
            caption = "\n".join(
                f"{label}: first is {listing(standing.first, 3)}; "
                f"{len(standing.undominated)} undominated; {parts.resting_words(found[label])}."
                for label, standing in standings.items()
            )
            tables = parts.resting_tables(found, basins=not pending) | {"standings": rows}
            yield Figure(layout, tables, caption + remarks, pending=pending)

    return Panel(draw, {"beta": beta_slider(beta)})
