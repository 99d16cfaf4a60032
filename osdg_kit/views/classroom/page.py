"""A tournament as a web page that needs no network and no Python."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import ipywidgets
import jinja2
import numpy as np
import pandas as pd

from osdg_kit import __version__, dictator, population
from osdg_kit._core.checks import number
from osdg_kit._core.files import write_file
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.game.results import dominance_in_words, standings
from osdg_kit.dictator.game.tournament import utilities
from osdg_kit.views.classroom.exports import (
    check_public,
    check_size,
    equilibria_figure,
    matrix_figures,
)
from osdg_kit.views.dictator import matrices
from osdg_kit.views.population.dominance import dominance_summary
from osdg_kit.views.toolkit.saved import page
from osdg_kit.views.toolkit.saved.coverage import cover
from osdg_kit.views.toolkit.saved.recording import Recording
from osdg_kit.views.toolkit.theme import ACCENT

MAX_STRATEGIES = 400
# The reasons grow as the square of the pool.
MAX_IN_ONE_FILE = 100
_ROW_FILE = re.compile(r"row-\d+-[0-9a-f]{12}\.js")
_HERE = Path(__file__).parent
# The slider's stops. Each is solved here, so a larger pool gets fewer.
_FINE = (*range(31), 35, 40, 45, 50, 60, 80, 100)
_COARSE = (*range(0, 21, 2), 25, 30, 40, 50)
_SPARSE = (0, 2, 5, 10, 20)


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

    Parameters
    ----------
    tournament : Tournament
    path : path
        An .html file.
    title : str, optional
    beta : float
        The authors' precision.
    endowment, sigma : float
        As for `Tournament.game`.
    split : bool, optional
        Whether to keep the documents and the reasons in a folder beside the page, such as
        `class_files` for `class.html`. The page reads a strategy's when they are asked for, with
        no server. By default, only a pool of more than 100 is split.

    Returns
    -------
    Path
        The page.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"A page is saved as .html, not as {Path(path).name!r}.")
    check_public(tournament)
    check_size(tournament, MAX_STRATEGIES, "The page holds")
    beta = number("beta", beta, 0)
    game = tournament.game(endowment=endowment, sigma=sigma)
    take, share = utilities(endowment, sigma)
    board = standings(tournament, game)
    names = list(board.index)
    betas = sorted(
        {beta, *(_FINE if len(names) <= 15 else _COARSE if len(names) <= 60 else _SPARSE)}
    )
    heading = "Where the population can come to rest"
    stops = [(f"{stop:.12g}", stop) for stop in betas]
    slider = ipywidgets.SelectionSlider(options=stops, value=beta, description="β")
    equilibria = Recording(
        {"beta": slider}, lambda at: equilibria_figure(game, at["beta"], heading).frame
    )
    cover(equilibria, [], [], seconds=0)
    rows = [
        {**row, "name": name, "standing": dominance_in_words(row, 20)}
        for name, row in board.iterrows()
    ]
    split = len(names) > MAX_IN_ONE_FILE if split is None else split
    folder, files, sources, explained = side_folder(path), {}, [], False
    for place, entry in enumerate(_entries(tournament, names)):
        explained |= any(entry["reasons"])
        if split:
            # Named by its content, so that a page never shows another class's reasons.
            script = page.side_file(entry).encode()
            files[name := f"row-{place + 1}-{hashlib.sha256(script).hexdigest()[:12]}.js"] = script
        sources.append(quote(f"{folder.name}/{name}") if split else page.packed(entry))
    data = {
        "names": names,
        "shares": tournament.decisions.loc[names, names].to_numpy().tolist(),
        "marks": _marks(tournament, names),
        "matrices": _matrices(tournament, game, board, take + share),
        "explained": explained,
        "folder": folder.name if split else None,
        "rows": sources,
    }
    template = jinja2.Template(_read("page.html"), autoescape=True)
    html = template.render(
        title=title or "The Open-Strategy Dictator Game",
        origin=_origin(tournament),
        rows=rows,
        explained=explained,
        split=split,
        take=take,
        share=share,
        equilibria=page.element(equilibria.data()),
        version=__version__,
        style=page.style() + _read("page.css"),
        data=page.packed(data),
        script=page.script(_read("page.js")),
    )
    for name, script in files.items():
        write_file(folder / name, script)
    written = write_file(path, html.encode("utf-8", "replace"))
    # An earlier page's rows may hold real names, and would be handed out with this one.
    for old in folder.glob("row-*.js"):
        if _ROW_FILE.fullmatch(old.name) and old.name not in files:
            old.unlink()
            with suppress(OSError):
                folder.rmdir()
    return written


def side_folder(path: str | os.PathLike[str]) -> Path:
    """Where a page that is split keeps its documents and reasons."""
    file = Path(path).expanduser()
    return file.with_name(f"{file.stem}_files")


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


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
    marks = {}
    for row in verdicts[
        verdicts["source"].eq("teacher") | verdicts["served_by"].ne("")
    ].itertuples():
        mark = "teacher's ruling" if row.source == "teacher" else f"answered by {row.served_by}"
        marks[f"{place[row.dictator]},{place[row.recipient]}"] = mark
    return marks


def _matrices(
    tournament: dictator.Tournament, game: population.Game, board: pd.DataFrame, most: float
) -> dict[str, Any]:
    """Verdicts, payoffs and dominance, as matrix.js takes them. `most` is the largest payoff."""
    names = board.index
    verdicts = {"verdicts": matrices.verdicts_for_page(tournament.decisions.loc[names, names])}
    if len(names) <= matrices.MAX_NAMED:
        figures = matrix_figures(tournament, game, most)
        return {name: {"frame": figure.frame} for name, figure in figures.items()} | verdicts
    paid = matrices.payoff_cells(game.payoffs.loc[names, names], most)
    beaten = np.concatenate([names.isin(betters) for betters in board["dominated_by"]])
    payoffs = matrices.bitmap(
        paid,
        "against",
        paid["value"].map("{:.2f}".format),
        (paid["shade"] - 0.3) / 0.7,
        ("#cfe1f2", "#0a4a90"),
        "Payoffs A, best strategy first",
        "The darker, the more the row earns. Choose a cell for its figure.",
    )
    dominance = matrices.bitmap(
        paid,
        "against",
        np.where(beaten, "dominated", "not dominated"),
        beaten,
        ("#f4f4f4", ACCENT),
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
    said = [f"{plural(count, 'strategy', 'strategies')} and {plural(len(judged), 'verdict')}."]
    if "rule" in sources:
        said.append(f"They were derived from {tournament.oracle}; no model was asked.")
    elif tournament.oracle != "unknown":
        said.append(f"The oracle was {tournament.oracle}.")
    if "published" in sources:
        which = "The verdicts" if len(sources) == 1 else f"{sources['published']:,} verdicts"
        said.append(
            f"{which} were published by Michael Glass (The Open-Strategy Dictator Game, "
            "arXiv:2608.14913). The paper's strategies are shown in paraphrase, and every score "
            "is recomputed."
        )
    if "teacher" in sources:
        said.append(f"The teacher ruled on {sources['teacher']:,}.")
    if stand_ins := sorted(set(judged["served_by"]) - {""}):
        served = judged["served_by"].ne("").sum()
        said.append(f"{listing(stand_ins)} answered {served:,} in the oracle's place.")
    if len(judged) < len(verdicts):
        said.append(f"Samples that gave no verdict: {len(verdicts) - len(judged):,}.")
    if tournament.caveat:
        said.append(tournament.caveat)
    return said
