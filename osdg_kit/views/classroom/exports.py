"""A tournament's results as spreadsheets and as pictures."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.errors import UserError
from osdg_kit._core.files import write_tables
from osdg_kit.dictator.game.results import standings
from osdg_kit.dictator.game.tournament import utilities
from osdg_kit.dictator.judging.opinions import checked
from osdg_kit.views.dictator import layouts
from osdg_kit.views.population.dominance import dominance_explorer
from osdg_kit.views.population.fixed_points import points_figure
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.theme import GOOD

# A chart holds every cell of the matrix, so it grows as the square of the pool.
MAX_DRAWN = 200


def save_tables(
    tournament: dictator.Tournament | Mapping[str, pd.DataFrame],
    path: str | os.PathLike[str],
    *,
    beta: float = 20,
    endowment: float = 60,
    sigma: float | None = None,
    captions: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
) -> list[Path]:
    """Write the results as the sheets of an .xlsx file, as LaTeX, or as CSV files in a folder.

    In place of a tournament, it takes any tables by name, such as `{"scores": r.leaderboard()}`.
    It returns the paths that it wrote.

    A .tex file has a float for each table, and needs the packages booktabs and graphicx.
    `captions` and `labels` are for those floats, by the table's name. A caption is plain text. By
    default the table "scores" has the caption "Scores" and the label "tab:scores".
    """
    if not isinstance(tournament, dictator.Tournament):
        return write_tables(_own_tables(tournament), path, captions, labels)
    check_savable(tournament)
    game = tournament.game(endowment=endowment, sigma=sigma)
    found = population.equilibria(game, beta=beta)
    board = standings(tournament, game)
    properties = tournament.properties().rename_axis("strategy")
    board["dominated_by"] = board["dominated_by"].map("; ".join)
    for column in ("equivalent_to", "exploits"):
        properties[column] = properties[column].map("; ".join)
    shares = found.frequencies.melt(var_name="strategy", value_name="frequency", ignore_index=False)
    points = found.summary.assign(beta=beta).join(shares)
    indexed = {
        "leaderboard": board[["rank", "score", "given", "received"]],
        "dominance": board[["weakly", "strictly", "dominated_by"]],
        "decisions": tournament.decisions.rename_axis("dictator"),
        "payoffs": game.payoffs.rename_axis("strategy"),
        "properties": properties,
        "equilibria": points,
    }
    if Path(path).suffix.lower() == ".tex":
        # A page has no room for a row per verdict, or per strategy and point.
        indexed["equilibria"] = found.summary.assign(beta=beta)
        indexed["frequencies"] = found.frequencies.T.rename_axis("strategy")
        return write_tables(_own_tables(indexed), path, captions, labels)
    tables = _own_tables(indexed) | {"verdicts": tournament.verdicts}
    if tournament.strategies:
        tables["strategies"] = pd.DataFrame(map(asdict, tournament.strategies))
    if tournament.caveat:
        tables["caveat"] = pd.DataFrame({"caveat": [tournament.caveat]})
    return write_tables(tables, path, captions, labels)


def _own_tables(tables: object) -> dict[str, pd.DataFrame]:
    """Tables by name, each with its index as columns unless that only counts the rows."""
    if not isinstance(tables, Mapping) or not tables:
        raise ValueError(
            'save_tables takes a dictator tournament, or tables by name, such as {"scores": table}.'
        )
    flat: dict[str, pd.DataFrame] = {}
    for name, rows in tables.items():
        # It becomes the name of a file, a sheet or a label.
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w -]{0,30}", name):
            raise ValueError(f"A table's name is up to 31 letters, digits, - or _, not {name!r}.")
        if name.casefold() in map(str.casefold, flat):
            raise ValueError(f"Two tables' names differ only in case: {name!r}. Rename one.")
        if not isinstance(rows, pd.DataFrame | pd.Series):
            raise ValueError(f"The table {name!r} is a {type(rows).__name__}, not a DataFrame.")
        frame = pd.DataFrame(rows)
        if frame.columns.nlevels > 1:
            frame = frame.set_axis([" ".join(map(str, each)) for each in frame.columns], axis=1)
        only_counts = frame.index.names == [None] and isinstance(frame.index, pd.RangeIndex)
        if not only_counts:
            headings = [level or "" for level in frame.index.names]
            frame = frame.reset_index(allow_duplicates=True, names=headings)
        flat[name] = frame
    return flat


def save_charts(
    tournament: dictator.Tournament,
    folder: str | os.PathLike[str],
    *,
    beta: float = 20,
    endowment: float = 60,
    sigma: float | None = None,
) -> list[Path]:
    """Write each chart of the results into `folder`, as SVG and as PNG. Returns their paths."""
    check_savable(tournament, MAX_DRAWN)
    game = tournament.game(endowment=endowment, sigma=sigma)
    scores = game.leaderboard()["score"]
    rows = charts.bar_rows(scores, map("{:.2f}".format, scores), GOOD)
    bars = charts.bars("scores", len(scores), charts.heading("Leaderboard"), "score", 420)
    found = population.equilibria(game, beta=beta)
    figures = {
        "leaderboard": Figure(bars.configure_axisY(labelLimit=400), {"scores": rows}),
        **matrix_figures(tournament, game, sum(utilities(endowment, sigma))),
        "equilibria": points_figure(found, title=f"Logit equilibria at β = {beta:g}"),
    }
    return [
        figure.save(Path(folder).expanduser() / f"{name}.{ending}")
        for name, figure in figures.items()
        for ending in ("svg", "png")
    ]


def check_savable(tournament: dictator.Tournament, most: float = math.inf) -> None:
    """Refuse more than `most` strategies, and names that have since been given pseudonyms."""
    if checked(tournament).private:
        raise UserError(
            "This version is from before the run had pseudonyms, so it may hold real names. "
            "Nothing was written. To write it all the same, load it with pseudonyms=False (on "
            "the command line, --no-pseudonyms)."
        )
    if len(tournament.names) > most:
        raise ValueError(
            f"This can hold at most {most} strategies, not {len(tournament.names):,}. "
            "Save the tables instead, or draw a `subset`."
        )


def matrix_figures(
    tournament: dictator.Tournament, game: population.Game, most: float
) -> dict[str, Figure]:
    """Verdicts, payoffs and dominance, best strategy first. `most` is the largest payoff."""
    order = game.leaderboard().index
    count = len(order)
    ranked = population.Game(game.payoffs.loc[order, order])
    verdicts = layouts.verdict_cells(tournament.decisions.loc[order, order])
    payoffs = layouts.payoff_cells(ranked.payoffs, most)
    return {
        "verdicts": Figure(layouts.verdict_matrix(count), {"cells": verdicts}),
        "payoffs": Figure(layouts.payoff_matrix(count), {"cells": payoffs}),
        "dominance": dominance_explorer(ranked).figure,
    }
