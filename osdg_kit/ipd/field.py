"""A field of players: checked on the way in, described on the way to a run folder."""

import inspect
import sys
from collections import Counter
from dataclasses import asdict
from typing import Any

from osdg_kit import llm
from osdg_kit._core.text import listing
from osdg_kit.ipd.players import STATES, Absent, Library, MemoryOne, Script
from osdg_kit.ipd.prompts import ModelPlayer, Persona, as_list
from osdg_kit.llm.model import from_identity, identity
from osdg_kit.llm.questions import digest

MAX_PLAYERS = 500


def as_field(players: Any, least: int = 2) -> list[Any]:
    field = [_as_player(player) for player in as_list(players)]
    if not least <= len(field) <= MAX_PLAYERS:
        raise ValueError(f"Give from {least} to {MAX_PLAYERS} players, not {len(field):,}.")
    twice = [name for name, n in Counter(player.name for player in field).items() if n > 1]
    if twice:
        raise ValueError(f"More than one player is called {listing(map(repr, twice))}.")
    _check_addresses([player for player in field if isinstance(player, ModelPlayer)])
    return field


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
    if models_of(field):
        raise ValueError("A slider or a sweep never calls a model. Play it once, with ipd.play.")
    return {player.name: player for player in field}


def _as_player(player: Any) -> Any:
    if isinstance(player, MemoryOne | Script | Library | ModelPlayer):
        return player
    # Whoever holds one of its players has imported the library already.
    if axelrod := sys.modules.get("axelrod"):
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
        model, persona = identity(player.model), asdict(player.persona)
        return record | {"kind": "model", "label": player.label, "model": model, "persona": persona}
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
        said = record["persona"]
        persona = Persona(
            said["name"], said["text"], letters=said["letters"], wording=said["wording"]
        )
        return ModelPlayer(record["label"], from_identity(record["model"]), persona)
    return Absent(record["name"])


def models_of(field: list[Any]) -> list[llm.Model]:
    return list(dict.fromkeys(p.model for p in field if isinstance(p, ModelPlayer)))


def identities(field: list[Any]) -> dict[str, dict[str, str | None]]:
    """The model, persona and wording of each model player, by name."""
    return {
        p.name: {"model": p.label, "persona": p.persona.name, "wording": p.persona.wording}
        for p in field
        if isinstance(p, ModelPlayer)
    }
