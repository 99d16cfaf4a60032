"""A tournament's results as files: spreadsheets, pictures, and a page that needs no network."""

import hashlib
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

import ipywidgets
import numpy as np
import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.checks import number
from osdg_kit._core.errors import UserError
from osdg_kit._core.files import write_file, write_tables
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.game.results import dominance_in_words, standings
from osdg_kit.dictator.game.tournament import utilities
from osdg_kit.dictator.judging.opinions import checked
from osdg_kit.population.logit import equilibria_at_stops
from osdg_kit.views.dictator import layouts
from osdg_kit.views.population.dominance import dominance_explorer, dominance_summary
from osdg_kit.views.population.fixed_points import points_figure
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.canvas import asset
from osdg_kit.views.toolkit.charts import MAX_NAMED
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.saved import page
from osdg_kit.views.toolkit.saved.coverage import cover
from osdg_kit.views.toolkit.saved.recording import Recording
from osdg_kit.views.toolkit.theme import ACCENT, EMPTY, GOOD

# A chart holds every cell of the matrix, so it grows as the square of the pool.
MAX_DRAWN = 200
MAX_ON_A_PAGE = 400
# The reasons grow as the square of the pool.
MAX_IN_ONE_FILE = 100
_ROW_FILE = re.compile(r"row-\d+-[0-9a-f]{12}\.js")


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
    _check_savable(tournament)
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
    _check_savable(tournament, MAX_DRAWN)
    game = tournament.game(endowment=endowment, sigma=sigma)
    scores = game.leaderboard()["score"]
    rows = charts.bar_rows(scores, map("{:.2f}".format, scores), GOOD)
    bars = charts.bars("scores", len(scores), charts.heading("Leaderboard"), "score", 420)
    found = population.equilibria(game, beta=beta)
    figures = {
        "leaderboard": Figure(bars.configure_axisY(labelLimit=400), {"scores": rows}),
        **_matrix_figures(tournament, game, sum(utilities(endowment, sigma))),
        "equilibria": points_figure(found, title=f"Logit equilibria at β = {beta:g}"),
    }
    return [
        figure.save(Path(folder).expanduser() / f"{name}.{ending}")
        for name, figure in figures.items()
        for ending in ("svg", "png")
    ]


def _check_savable(tournament: dictator.Tournament, most: float = math.inf) -> None:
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


def _matrix_figures(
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


def save_page(
    tournament: dictator.Tournament,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    beta: float = 20,
    endowment: float = 60,
    sigma: float | None = None,
    split: bool | None = None,
) -> Path:
    """Write the leaderboard, the matrices, the equilibria and every verdict's reasons as HTML.

    `path` is an .html file, and is returned. With `split`, the documents and the reasons go in a
    folder beside it, such as `class_files` for `class.html`, and are read as they are asked for,
    with no server. By default, only a pool of more than 100 is split.
    """
    if not page.is_page(path):
        raise ValueError(f"A page is saved as .html, not as {Path(path).name!r}.")
    _check_savable(tournament, MAX_ON_A_PAGE)
    beta = number("beta", beta, 0)
    game = tournament.game(endowment=endowment, sigma=sigma)
    take, share = utilities(endowment, sigma)
    board = standings(tournament, game)
    names = list(board.index)
    if split is None:
        split = len(names) > MAX_IN_ONE_FILE
    folder = side_folder(path)

    side_files = {}
    sources = []  # For each strategy, its packed document and reasons, or the file that has them.
    explained = False
    for position, entry in enumerate(_entries(tournament, names), start=1):
        if any(entry["reasons"]):
            explained = True
        if split:
            # The file is named by its content, so that a page never shows another class's reasons.
            script = page.side_file(entry).encode()
            name = f"row-{position}-{hashlib.sha256(script).hexdigest()[:12]}.js"
            side_files[name] = script
            sources.append(quote(f"{folder.name}/{name}"))
        else:
            sources.append(page.packed(entry))

    data = {
        "names": names,
        "shares": tournament.decisions.loc[names, names].to_numpy().tolist(),
        "marks": _marks(tournament, names),
        "matrices": _matrices(tournament, game, board, take + share),
        "explained": explained,
        "folder": folder.name if split else None,
        "rows": sources,
    }
    rows = [
        {**row, "name": name, "standing": dominance_in_words(row, 20)}
        for name, row in board.iterrows()
    ]
    html = page.render(
        "classroom/page.html",
        title=title or "The Open-Strategy Dictator Game",
        origin=_origin(tournament),
        rows=rows,
        explained=explained,
        split=split,
        take=take,
        share=share,
        equilibria=_equilibria(game, beta),
        style=page.style() + asset("classroom/page.css"),
        data=page.packed(data),
        script=page.script(asset("classroom/page.js")),
    )
    for name, script in side_files.items():
        write_file(folder / name, script)
    written = write_file(path, html)
    _remove_old_rows(folder, keep=side_files)
    return written


def _remove_old_rows(folder: Path, *, keep: Collection[str]) -> None:
    """An earlier page's rows may hold real names, and would be handed out with this one."""
    for file in folder.glob("row-*.js"):
        if _ROW_FILE.fullmatch(file.name) and file.name not in keep:
            file.unlink()
            with suppress(OSError):  # The folder goes only once it is empty.
                folder.rmdir()


def _equilibria(game: population.Game, beta: float) -> str:
    """The HTML of a panel that shows the equilibria, with a slider that starts at `beta`."""
    # Each of the slider's stops is solved here, so a larger pool gets fewer.
    if len(game.strategies) <= 15:
        stops = [*range(31), 35, 40, 45, 50, 60, 80, 100]
    elif len(game.strategies) <= 60:
        stops = [*range(0, 21, 2), 25, 30, 40, 50]
    else:
        stops = [0, 2, 5, 10, 20]
    betas = sorted({beta, *stops})
    solved = dict(zip(betas, equilibria_at_stops(game, betas, opening=beta), strict=True))
    options = [(f"{stop:.12g}", stop) for stop in betas]
    slider = ipywidgets.SelectionSlider(options=options, value=beta, description="β")

    def draw(settings: dict[str, Any]) -> dict[str, Any]:
        return points_figure(solved[settings["beta"]]).frame

    recording = Recording({"beta": slider}, draw)
    cover(recording, [], [], seconds=0)
    return page.element(recording.data())


def side_folder(path: str | os.PathLike[str]) -> Path:
    """Where a page that is split keeps its documents and reasons."""
    file = Path(path).expanduser()
    return file.with_name(f"{file.stem}_files")


def _entries(tournament: dictator.Tournament, names: list[str]) -> Iterator[dict[str, Any]]:
    """Each strategy's document, and the reasons for its verdicts as the dictator."""
    documents = {entry.name: entry for entry in tournament.strategies}
    for name in names:
        entry = documents.get(name)
        reasons = [tournament.reasoning(name, other) for other in names]
        yield {"text": entry and entry.text, "rule": entry and entry.rule, "reasons": reasons}


def _marks(tournament: dictator.Tournament, names: list[str]) -> dict[str, str]:
    """The verdicts that the oracle did not give, by their positions in `names`."""
    place = {name: position for position, name in enumerate(names)}
    verdicts = tournament.verdicts
    by_others = verdicts[verdicts["source"].eq("teacher") | verdicts["served_by"].ne("")]
    marks = {}
    for row in by_others.itertuples():
        mark = "teacher's ruling" if row.source == "teacher" else f"answered by {row.served_by}"
        marks[f"{place[row.dictator]},{place[row.recipient]}"] = mark
    return marks


def _matrices(
    tournament: dictator.Tournament, game: population.Game, board: pd.DataFrame, most: float
) -> dict[str, Any]:
    """Verdicts, payoffs and dominance, as matrix.js takes them. `most` is the largest payoff."""
    names = board.index
    verdicts = {"verdicts": layouts.verdicts_for_page(tournament.decisions.loc[names, names])}
    if len(names) <= MAX_NAMED:
        figures = _matrix_figures(tournament, game, most)
        return {name: {"frame": figure.frame} for name, figure in figures.items()} | verdicts
    paid = layouts.payoff_cells(game.payoffs.loc[names, names], most)
    beaten = np.concatenate([names.isin(betters) for betters in board["dominated_by"]])
    payoffs = layouts.bitmap(
        paid,
        "against",
        paid["value"].map("{:.2f}".format),
        (paid["shade"] - 0.3) / 0.7,  # The shades run from 0.3 to 1, as in `payoff_matrix`.
        ("#cfe1f2", "#0a4a90"),
        "Payoffs A, best strategy first",
        "The darker, the more the row earns. Choose a cell for its figure.",
    )
    dominance = layouts.bitmap(
        paid,
        "against",
        np.where(beaten, "dominated", "not dominated"),
        beaten,
        (EMPTY, ACCENT),
        "Red marks a better choice than the row",
        "Best strategy first. Choose a cell for its names.",
    )
    dominance["caption"] = dominance_summary(board)
    return verdicts | {"payoffs": payoffs, "dominance": dominance}


def _origin(tournament: dictator.Tournament) -> list[str]:
    """Where the verdicts came from, in sentences."""
    verdicts = tournament.verdicts
    judged = verdicts[verdicts["decision"].notna()]
    sources = judged["source"].value_counts()
    count = len(tournament.names)
    sentences = [f"{plural(count, 'strategy', 'strategies')} and {plural(len(judged), 'verdict')}."]
    if "rule" in sources:
        sentences.append(f"They were derived from {tournament.oracle}; no model was asked.")
    elif tournament.oracle != "unknown":
        sentences.append(f"The oracle was {tournament.oracle}.")
    if "published" in sources:
        which = "The verdicts" if len(sources) == 1 else f"{sources['published']:,} verdicts"
        sentences.append(
            f"{which} were published by Michael Glass (The Open-Strategy Dictator Game, "
            "arXiv:2608.14913). The paper's strategies are shown in paraphrase, and every score "
            "is recomputed."
        )
    if "teacher" in sources:
        sentences.append(f"The teacher ruled on {sources['teacher']:,}.")
    fallbacks = sorted(set(judged["served_by"]) - {""})
    if fallbacks:
        served = judged["served_by"].ne("").sum()
        sentences.append(f"{listing(fallbacks)} answered {served:,} in the oracle's place.")
    if len(judged) < len(verdicts):
        sentences.append(f"Samples that gave no verdict: {len(verdicts) - len(judged):,}.")
    if tournament.caveat:
        sentences.append(tournament.caveat)
    return sentences
