"""A tournament as a web page that needs no network and no Python."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import ipywidgets
import numpy as np
import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.checks import number
from osdg_kit._core.files import write_file
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.game.results import dominance_in_words, standings
from osdg_kit.dictator.game.tournament import utilities
from osdg_kit.population.logit import equilibria_at_stops
from osdg_kit.views.classroom.exports import check_savable, matrix_figures
from osdg_kit.views.dictator import layouts
from osdg_kit.views.population.dominance import dominance_summary
from osdg_kit.views.population.fixed_points import points_figure
from osdg_kit.views.toolkit.canvas import asset
from osdg_kit.views.toolkit.charts import MAX_NAMED
from osdg_kit.views.toolkit.saved import page
from osdg_kit.views.toolkit.saved.coverage import cover
from osdg_kit.views.toolkit.saved.recording import Recording
from osdg_kit.views.toolkit.theme import ACCENT

MAX_STRATEGIES = 400
# The reasons grow as the square of the pool.
MAX_IN_ONE_FILE = 100
_ROW_FILE = re.compile(r"row-\d+-[0-9a-f]{12}\.js")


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
    check_savable(tournament, MAX_STRATEGIES)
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
        figures = matrix_figures(tournament, game, most)
        return {name: {"frame": figure.frame} for name, figure in figures.items()} | verdicts
    paid = layouts.payoff_cells(game.payoffs.loc[names, names], most)
    beaten = np.concatenate([names.isin(betters) for betters in board["dominated_by"]])
    payoffs = layouts.bitmap(
        paid,
        "against",
        paid["value"].map("{:.2f}".format),
        (paid["shade"] - 0.3) / 0.7,
        ("#cfe1f2", "#0a4a90"),
        "Payoffs A, best strategy first",
        "The darker, the more the row earns. Choose a cell for its figure.",
    )
    dominance = layouts.bitmap(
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
