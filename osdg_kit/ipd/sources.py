"""Open the published tournament, a run folder or a table of moves. None of this needs a key."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.resources import shipped
from osdg_kit._core.runs import Location, Run, damage_check, is_zip, read_run
from osdg_kit._core.text import listing, name_key
from osdg_kit.ipd import folder as folders
from osdg_kit.ipd import probes
from osdg_kit.ipd.engine import Matches, RoundRobin
from osdg_kit.ipd.moves import read_moves
from osdg_kit.ipd.players import as_list, check_name
from osdg_kit.ipd.prompts import GAME, PERSONAS
from osdg_kit.ipd.results import Tournament
from osdg_kit.ipd.runner import replay, result_of
from osdg_kit.ipd.settings import Settings
from osdg_kit.ipd.traits import nearest_classics
from osdg_kit.llm.replay import Replay, warn_of_misreadings

Names = Mapping[str, str | tuple[str, str]]
Identity = dict[str, str | None]

# A number in brackets is a wording in our names. In the study's it marks a name that came twice.
_STUDY_NAME = re.compile(r"LLM: ?(?P<model>\S.*?) ?\[(?P<persona>[^][]+)\](?: \(\d+\))?")
_OUR_NAME = re.compile(
    rf"(?P<model>.+) · (?P<persona>{'|'.join(PERSONAS)})(?: \((?P<wording>.+)\))?"
)
_PERSONAS = {name_key(persona, loose=True): persona for persona in PERSONAS}
_CREDIT = (
    "Scores, wins, traits and cooperation rates are as published by Alair Ferguson Hautzinger "
    "(Strategy is a System Prompt, 2026). Nearest classics are recomputed from the traits."
)


def load(
    source: Location | pd.DataFrame | None = None,
    *,
    names: Names | None = None,
    version: int | None = None,
) -> Any:
    """Open a tournament.

    Parameters
    ----------
    source : path or DataFrame, optional
        A run folder or its zip, a table of moves (see `fingerprints`), or an interactions file
        of the axelrod library. By default, the published tournament.
    names : dict, optional
        For a table or a file of moves: from a player's name to its (model, persona), or to a new
        name, such as a classic's. The study's names, as in "LLM:gpt-4o-mini[neutral]", and those
        of `llm_players` under the four personas are understood without it.
    version : int, optional
        For a run folder: which of its results to open, counting from 1. By default, the latest.

    Returns
    -------
    Tournament
        Or a `Probe`, from a folder that `probe` wrote.

    Examples
    --------
    >>> load().leaderboard()["mean_score"].head(1).round(3).to_dict()
    {'Grudger': 2.247}
    """
    is_run = False
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not path.exists():
            raise ValueError(f"There is no run folder or file of moves at {source}.")
        is_run = path.is_dir() or is_zip(path)
    if version is not None and not is_run:
        raise ValueError("Only a run folder has versions. Name one, or leave out the version.")
    if names is not None and (source is None or is_run):
        raise ValueError("names is for a table of moves. This tournament knows its players.")
    if source is None:
        return Published()
    if is_run:
        return _open(read_run(source, GAME, version=version))
    matches, payoffs, notes = read_moves(source)
    players, identified = _identify(matches.names, names)
    matches = replace(matches, names=players)
    listed = ", ".join(f"{payoff:g}" for payoff in payoffs)
    note = f"Read from a table of moves, and scored with the payoffs ({listed})."
    return Tournament(matches, matches.rounds, Settings(payoffs), identified, (note, *notes))


def _open(run: Run) -> Tournament | probes.Probe:
    warn_of_misreadings(run)
    stored = run.header
    file = run.table_file(folders.MATCHES)
    with damage_check(run):
        field = [folders.rebuild(record) for record in stored["players"]]
        settings = folders.settings_of(stored)
        if stored["mode"] == "probe":
            return probes.gather(field, settings, Replay(run), stored["answers"])
    if stored.get("tables_current") and file.exists():
        matches, reached = folders.read_matches(file, [player.name for player in field], settings)
        return folders.tournament(field, matches, reached, settings, tuple(stored.get("notes", ())))
    # The run was killed, or is still going.
    table = RoundRobin(field, settings)
    replay(table, Replay(run))
    return result_of(table, run)


def _identify(
    players: Sequence[str], names: Names | None
) -> tuple[tuple[str, ...], dict[str, Identity]]:
    """The players' names after `names`, and the model and persona of each that has them."""
    if names is None:
        names = {}
    if not isinstance(names, Mapping):
        raise ValueError(
            'names is a dict, such as {"bot 1": ("my-model", "Neutral"), "TFT": "Tit For Tat"}.'
        )
    for old, new in names.items():
        checks.one_of("player", old, players)
        if not isinstance(new, str) and len(as_list(new)) != 2:
            raise ValueError(f"names[{old!r}] is a new name or a (model, persona), not {new!r}.")
        for part in as_list(new):
            check_name(f"names[{old!r}]", part)

    renamed = []
    identities = {}
    for player in players:
        given = names.get(player, player)
        if isinstance(given, str):
            renamed.append(given)
            parts = _STUDY_NAME.fullmatch(given) or _OUR_NAME.fullmatch(given)
            if parts:
                identities[given] = _identity(**parts.groupdict())
        else:
            renamed.append(player)
            identities[player] = _identity(*given)
    twice = [name for name, count in Counter(renamed).items() if count > 1]
    if twice:
        raise ValueError(f"names would call more than one player {listing(map(repr, twice))}.")
    return tuple(renamed), identities


def _identity(model: str, persona: str, wording: str | None = None) -> Identity:
    known = _PERSONAS.get(name_key(persona, loose=True), persona)
    return {"model": model, "persona": known, "wording": wording}


class Published(Tournament):
    """A tournament that holds no match, and reads its two tables from `data/`."""

    published = True
    repetitions = 5

    def __init__(self) -> None:
        self._cooperation = _table("ipd_cooperation.csv")
        none = np.empty(0, int)
        matches = Matches(tuple(self._cooperation.index), none.reshape(0, 2), none, none, none)
        super().__init__(matches, none, Settings(), {}, (_CREDIT,))

    @property
    def moves(self) -> NoReturn:
        _unreleased("no moves")

    def cooperation(self) -> pd.DataFrame:
        return self._cooperation.copy()

    def game(self) -> NoReturn:
        _unreleased("no pairwise scores, which a game needs (notebook 09 works from their bounds)")

    def match(self, player: str, opponent: str, *, repetition: int = 1) -> NoReturn:
        _unreleased("no moves")

    def intervals(self, *, seed: int = 0) -> NoReturn:
        _unreleased("no moves, which intervals need")

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return [f"The published tournament of {len(self.players)} players", _CREDIT], pd.DataFrame()

    @cached_property
    def _leaderboard(self) -> pd.DataFrame:
        board = _table("ipd_leaderboard.csv").drop(columns=["nearest_classic", "distance"])
        return board.join(nearest_classics(board))


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(shipped("data", name), index_col="player", encoding="utf-8")


def _unreleased(what: str) -> NoReturn:
    raise ValueError(
        f"The published tables hold {what}: only the leaderboard and the cooperation matrix "
        "were released. A tournament from ipd.play has everything."
    )
