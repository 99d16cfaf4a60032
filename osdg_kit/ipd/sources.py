"""Open the published tournament, a run folder or a table of moves. None of this needs a key."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from osdg_kit._core.archives import is_zip
from osdg_kit._core.runs import Location, Run, damage_check, read_run
from osdg_kit.ipd import folder as folders
from osdg_kit.ipd import probes
from osdg_kit.ipd.engine import RoundRobin
from osdg_kit.ipd.field import identities, rebuild, shared_prompt
from osdg_kit.ipd.moves import read_moves
from osdg_kit.ipd.names import Names, identify
from osdg_kit.ipd.prompts import GAME
from osdg_kit.ipd.published import Published
from osdg_kit.ipd.results import Tournament
from osdg_kit.ipd.runner import replay, result_of
from osdg_kit.ipd.settings import Settings
from osdg_kit.llm.replay import Replay, warn_of_misreadings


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
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and not path.exists():
        raise ValueError(f"There is no run folder or file of moves at {source}.")
    is_run = path is not None and (path.is_dir() or is_zip(path))
    if version is not None and not is_run:
        raise ValueError("Only a run folder has versions. Name one, or leave out the version.")
    if source is None or is_run:
        if names is not None:
            raise ValueError("names is for a table of moves. This tournament knows its players.")
        return Published() if source is None else _open(read_run(source, GAME, version=version))
    matches, payoffs, notes = read_moves(source)
    players, who = identify(matches.names, names)
    matches = replace(matches, names=players)
    note = "Read from a table of moves, and scored with the payoffs ({:g}, {:g}, {:g}, {:g})."
    said = note.format(*payoffs), *notes
    return Tournament(matches, matches.rounds, Settings(payoffs), who, said)


def _open(run: Run) -> Tournament | probes.Probe:
    warn_of_misreadings(run)
    stored, file = run.header, run.table_file(folders.MATCHES)
    with damage_check(run):
        field = [rebuild(record) for record in stored["players"]]
        settings = folders.settings_of(stored)
        if stored["mode"] == "probe":
            return probes.gather(field, settings, Replay(run), stored["answers"])
    if stored.get("tables_current") and file.exists():
        matches, reached = folders.read_matches(file, [player.name for player in field], settings)
        notes = tuple(stored.get("notes", ()))
        return Tournament(
            matches, reached, settings, identities(field), notes, shared_prompt(field)
        )
    # The run was killed, or is still going.
    table = RoundRobin(field, settings)
    replay(table, Replay(run))
    return result_of(table, run)
