"""A tournament as one web page that needs no network and no Python."""

import json
import os
from pathlib import Path
from typing import Any

import ipywidgets
import jinja2

from osdg_kit import __version__, dictator
from osdg_kit._core.checks import number
from osdg_kit._core.files import write_file
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.payoffs import utilities
from osdg_kit.dictator.standings import dominance_in_words, standings
from osdg_kit.views.classroom.exports import check_drawable, equilibria_figure, matrix_figures
from osdg_kit.views.toolkit.saved import page
from osdg_kit.views.toolkit.saved.coverage import cover
from osdg_kit.views.toolkit.saved.recording import Recording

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

    Returns
    -------
    Path
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"A page is saved as .html, not as {Path(path).name!r}.")
    check_drawable(tournament)
    beta = number("beta", beta, 0)
    game = tournament.game(endowment=endowment, sigma=sigma)
    take, share = utilities(endowment, sigma)
    board = standings(tournament, game)
    names = list(board.index)
    betas = sorted(
        {beta, *(_FINE if len(names) <= 15 else _COARSE if len(names) <= 60 else _SPARSE)}
    )
    heading = "Where the population can come to rest"
    figures = matrix_figures(tournament, game, take + share)
    data: dict[str, Any] = _entries(tournament, names) | {
        "figures": {name: figure.frame for name, figure in figures.items()},
    }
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
    template = jinja2.Template(_read("page.html"), autoescape=True)
    html = template.render(
        title=title or "The Open-Strategy Dictator Game",
        origin=_origin(tournament),
        rows=rows,
        explained=any(map(any, data["reasons"])),
        take=take,
        share=share,
        equilibria=page.element(equilibria.data()),
        version=__version__,
        style=page.style() + _read("page.css"),
        # With no "<" in it, nothing that anyone wrote can end the element that holds it.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=page.script(_read("page.js")),
    )
    return write_file(path, html.encode("utf-8", "replace"))


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _entries(tournament: dictator.Tournament, names: list[str]) -> dict[str, Any]:
    """Documents, verdicts and reasons, by position in `names`."""
    documents = {entry.name: entry for entry in tournament.strategies}
    place = {name: position for position, name in enumerate(names)}
    verdicts = tournament.verdicts
    marks = {}
    for row in verdicts[
        verdicts["source"].eq("teacher") | verdicts["served_by"].ne("")
    ].itertuples():
        mark = "teacher's ruling" if row.source == "teacher" else f"answered by {row.served_by}"
        marks[f"{place[row.dictator]},{place[row.recipient]}"] = mark
    return {
        "names": names,
        "texts": [documents[name].text if name in documents else "" for name in names],
        "rules": [documents[name].rule if name in documents else None for name in names],
        "shares": tournament.decisions.loc[names, names].to_numpy().tolist(),
        "reasons": [[tournament.reasoning(row, column) for column in names] for row in names],
        "marks": marks,
    }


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
    return said
