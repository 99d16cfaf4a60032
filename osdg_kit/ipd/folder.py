"""A tournament's run folder: its players and settings in run.json, and its tables.

The *field* is all of a tournament's players.
"""

import inspect
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Location, Run, damage_check, peek_run
from osdg_kit._core.text import clean_name, listing, plural
from osdg_kit._core.writer import Writer
from osdg_kit.ipd.engine import MAX_MATCHES, Matches
from osdg_kit.ipd.players import STATES, Absent, Library, MemoryOne, Script, as_list
from osdg_kit.ipd.prompts import GAME, ModelPlayer, Persona, model_players, shared_prompt
from osdg_kit.ipd.results import Tournament
from osdg_kit.ipd.settings import KEYWORDS, MAX_ROUNDS, Settings
from osdg_kit.llm.model import from_identity, identity, with_stored_options
from osdg_kit.llm.templates import kept_template

MAX_PLAYERS = 500
MATCHES = "matches.csv"
MAX_STORED_MOVES = 5_000_000
# A folder holds either a tournament or a probe. Any other change makes a new version.
FIXED = ("mode",)
_COLUMNS = ("player", "opponent", "repetition", "rounds", "moves", "opponent_moves")


def as_field(players: Any, least: int = 2, out: Location | None = None) -> list[Any]:
    """The players, checked, and each model with the prompt and options that it has in `out`."""
    field = [_as_player(player) for player in as_list(players)]
    if not least <= len(field) <= MAX_PLAYERS:
        raise ValueError(f"Give from {least} to {MAX_PLAYERS} players, not {len(field):,}.")
    twice = [name for name, n in Counter(player.name for player in field).items() if n > 1]
    if twice:
        raise ValueError(f"More than one player is called {listing(map(repr, twice))}.")
    if model_players(field):
        field = _resumed(field, peek_run(out, {"game": GAME}))
    _check_addresses(model_players(field))
    return field


def _resumed(field: list[Any], run: Run) -> list[Any]:
    """The field, with whatever its model players leave out taken from the folder."""
    with damage_check(run):
        stored = [rebuild(record) for record in run.header.get("players", ())]
    prompts = {p.name: p.prompt for p in model_players(stored)}
    by_label = {p.label: p for p in model_players(stored)}
    resumed = []
    for player in field:
        if isinstance(player, ModelPlayer):
            # A newcomer is asked as the others were, unless it brings a prompt.
            kept = prompts.get(player.name) or player.prompt or shared_prompt(stored)
            player = replace(player, prompt=kept_template(run, kept, player.prompt, GAME))
            if player.label in by_label:
                before = by_label[player.label]
                model = with_stored_options(player.model, identity(before.model))
                refuses = before.refuses_temperature and identity(model) == identity(before.model)
                player = replace(player, model=model, refuses_temperature=refuses)
        resumed.append(player)
    return resumed


def _check_addresses(players: list[ModelPlayer]) -> None:
    """The address is no part of a call, so models that differ only in it would share replies."""
    first: dict[str, ModelPlayer] = {}
    for player in players:
        twin = first.setdefault(digest([identity(player.model), player.persona.text]), player)
        if twin.model.api_base != player.model.api_base:
            raise ValueError(
                f"{twin.label!r} and {player.label!r} are both {player.model.name} at different "
                "addresses, and would share their replies. Give each server's model a name of its "
                f"own, or tell them apart with options={{'user': {player.label!r}}}."
            )


def without_models(players: Any, least: int = 2) -> dict[str, Any]:
    """A field by name, for whatever plays it over and over."""
    field = as_field(players, least)
    if model_players(field):
        raise ValueError("A slider or a sweep never calls a model. Play it once, with ipd.play.")
    return {player.name: player for player in field}


def _as_player(player: Any) -> Any:
    if isinstance(player, MemoryOne | Script | Library | ModelPlayer):
        return player
    # The library is slow to import, and whoever holds one of its players has done so already.
    axelrod = sys.modules.get("axelrod")
    if axelrod:
        if isinstance(player, type) and issubclass(player, axelrod.Player):
            player = player()
        if isinstance(player, axelrod.Player):
            return Library(repr(player), player)
    if isinstance(player, llm.Model):
        raise ValueError("A model needs a persona to play: pass ipd.llm_players([model]).")
    if callable(player) and hasattr(player, "__name__"):
        return Script(player.__name__, player)
    raise ValueError(
        f"{player!r} is not a player. Use ipd.classics(), ipd.MemoryOne, ipd.llm_players, "
        "a function of (mine, theirs), or a player of the axelrod library."
    )


def describe(player: Any) -> dict[str, Any]:
    """A player as `run.json` holds it. A function's source is there to be read, never run."""
    record: dict[str, Any] = {"name": player.name}
    if isinstance(player, MemoryOne):
        return record | {"kind": "memory-one"} | asdict(player)
    if isinstance(player, ModelPlayer):
        record |= {
            "kind": "model",
            "label": player.label,
            "model": identity(player.model),
            "persona": asdict(player.persona),
        }
        if player.refuses_temperature:
            record["refuses_temperature"] = True
        return record | {"prompt": player.prompt}
    if isinstance(player, Library):
        return record | {"kind": "axelrod", "version": sys.modules["axelrod"].__version__}
    try:
        source = inspect.getsource(player.function)
    except (OSError, TypeError):
        source = None
    return record | {"kind": "script", "source": source}


def rebuild(record: dict[str, Any]) -> Any:
    """The player that `describe` wrote down, or one that never moves if that takes code."""
    if record["kind"] == "memory-one":
        return MemoryOne(record["name"], *(record[state] for state in STATES))
    if record["kind"] == "model":
        persona = Persona(**record["persona"])
        model = from_identity(record["model"])
        refuses_temperature = bool(record.get("refuses_temperature"))
        return ModelPlayer(record["label"], model, persona, record["prompt"], refuses_temperature)
    return Absent(record["name"])


def tournament(
    field: Sequence[Any],
    matches: Matches,
    reached: np.ndarray,
    settings: Settings,
    notes: tuple[str, ...],
) -> Tournament:
    """The result of a field's matches."""
    identities = {
        p.name: {"model": p.label, "persona": p.persona.name, "wording": p.persona.wording}
        for p in model_players(field)
    }
    return Tournament(matches, reached, settings, identities, notes, shared_prompt(field))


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
