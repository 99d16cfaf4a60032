"""A tournament's run folder: its header and its tables."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.errors import UserError
from osdg_kit._core.runs import Location, damage_check, peek_run
from osdg_kit._core.text import clean_name, plural
from osdg_kit._core.writer import Writer
from osdg_kit.ipd.engine import MAX_MATCHES
from osdg_kit.ipd.field import describe
from osdg_kit.ipd.matches import Matches
from osdg_kit.ipd.prompts import GAME
from osdg_kit.ipd.results import Tournament
from osdg_kit.ipd.settings import KEYWORDS, MAX_ROUNDS, Settings

MATCHES = "matches.csv"
MAX_STORED_MOVES = 5_000_000
# A folder holds either a tournament or a probe. Any other change makes a new version.
FIXED = ("mode",)
_COLUMNS = ("player", "opponent", "repetition", "rounds", "moves", "opponent_moves")


def header(field: list[Any], settings: Settings, mode: str = "tournament") -> dict[str, Any]:
    """What `run.json` says of a tournament, or of a "probe"."""
    terms = asdict(settings)
    del terms["seed"]
    if mode == "probe":
        terms = {"payoffs": settings.payoffs}
    return {
        "game": GAME,
        "mode": mode,
        "seed": settings.seed,
        "settings": terms,
        "players": [describe(player) for player in field],
    }


def settings_of(stored: dict[str, Any]) -> Settings:
    """The settings in a folder's header."""
    if stored["mode"] == "probe":
        return Settings(stored["settings"]["payoffs"], seed=stored["seed"])
    terms = {name: stored["settings"][name] for name in KEYWORDS if name != "seed"}
    return Settings(**terms, seed=stored["seed"])


def settings_for(out: Location | None, keywords: dict[str, Any]) -> Settings:
    """A run's settings from a user's keywords. One left out is the folder's, or the default."""
    chosen = checks.given_settings(keywords, KEYWORDS)
    run = peek_run(out, {"game": GAME})
    settings = Settings()
    if run.header:
        with damage_check(run):
            settings = settings_of(run.header)
    return replace(settings, **chosen)


def write_tables(folder: Writer, result: Tournament) -> None:
    """Write the result's tables. `read_matches` reads the first of them back."""
    matches = result._all
    reached = result._reached
    moves = [matches.history(side, reached[side // 2]) for side in range(2 * len(reached))]
    table = matches.schedule().assign(
        rounds=matches.rounds, moves=moves[::2], opponent_moves=moves[1::2]
    )
    written = folder.write_table(MATCHES, table, index=True)
    folder.write_table("moves.csv", result.moves)
    folder.write_table("leaderboard.csv", result.leaderboard(), index=True)
    folder.write_table("cooperation.csv", result.cooperation(), index=True)
    folder.update(tables_current=written, notes=result._notes)


def read_matches(path: Path, names: list[str], settings: Settings) -> tuple[Matches, np.ndarray]:
    """What `write_tables` stored: every match, and the rounds that each reached."""
    try:
        table = pd.read_csv(path, usecols=list(_COLUMNS), dtype=str, keep_default_na=False)
    except ValueError:
        raise UserError(
            f"{path} is damaged, or was saved in another format. It must be comma-separated "
            f"UTF-8, with the columns {', '.join(_COLUMNS)}."
        ) from None
    table.index += 2  # These are the row numbers that a spreadsheet shows.
    places = {clean_name(name): i for i, name in enumerate(names)}
    pairs = table[["player", "opponent"]].map(clean_name).map(places.get)
    counts = table[["repetition", "rounds"]].apply(pd.to_numeric, errors="coerce")
    reached = table["moves"].map(len)
    sound = (
        pairs.notna().all(axis=1)
        & counts["repetition"].between(1, MAX_MATCHES)
        & counts["rounds"].between(reached.clip(1), MAX_ROUNDS)
        & (table["opponent_moves"].map(len) == reached)
        & (table["moves"] + table["opponent_moves"]).str.fullmatch("[CD]*")
    )
    advice = "Delete the file to replay the journal."
    if not sound.all():
        raise UserError(f"{path} is damaged. Row {sound.idxmin()} is wrong. {advice}")
    played = len(names) * (len(names) + 1) // 2 * settings.repetitions
    distinct = len(table[["player", "opponent", "repetition"]].drop_duplicates())
    if not len(table) == distinct == played:
        raise UserError(
            f"{path} is damaged. It has {plural(len(table), 'row')}, for {distinct:,} of "
            f"{played:,} matches. {advice}"
        )
    repetition, rounds = counts.to_numpy(int).T
    sides = table[["moves", "opponent_moves"]].to_numpy().ravel()
    # An unfinished match is padded to its full length. The padding counts in no table.
    padded = [moves.ljust(n, "C") for moves, n in zip(sides, rounds.repeat(2), strict=True)]
    own = np.frombuffer("".join(padded).encode(), np.uint8)
    return Matches(tuple(names), pairs.to_numpy(int), repetition, rounds, own), reached.to_numpy()
