"""The field, which is all of a tournament's players: its checks, and its form in run.json."""

import inspect
import sys
from collections import Counter
from dataclasses import asdict, replace
from typing import Any

from osdg_kit import llm
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Location, Run, damage_check, peek_run
from osdg_kit._core.text import listing
from osdg_kit.ipd.players import STATES, Absent, Library, MemoryOne, Script, as_list
from osdg_kit.ipd.prompts import GAME, ModelPlayer, Persona
from osdg_kit.llm.model import from_identity, identity, with_stored_options
from osdg_kit.llm.templates import kept_template

MAX_PLAYERS = 500


def as_field(players: Any, least: int = 2, out: Location | None = None) -> list[Any]:
    """The players, checked, and each model with the prompt and options that it has in `out`."""
    field = [_as_player(player) for player in as_list(players)]
    if not least <= len(field) <= MAX_PLAYERS:
        raise ValueError(f"Give from {least} to {MAX_PLAYERS} players, not {len(field):,}.")
    twice = [name for name, n in Counter(player.name for player in field).items() if n > 1]
    if twice:
        raise ValueError(f"More than one player is called {listing(map(repr, twice))}.")
    if models_of(field):
        field = _resumed(field, peek_run(out, {"game": GAME}))
    _check_addresses([player for player in field if isinstance(player, ModelPlayer)])
    return field


def _resumed(field: list[Any], run: Run) -> list[Any]:
    """The field, with whatever its model players leave out taken from the folder."""
    with damage_check(run):
        stored = [rebuild(record) for record in run.header.get("players", ())]
    prompts = {p.name: p.prompt for p in stored if isinstance(p, ModelPlayer)}
    by_label = {p.label: p for p in stored if isinstance(p, ModelPlayer)}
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


def shared_prompt(field: list[Any]) -> str | None:
    """The template of the model players, if they have one and the same."""
    prompts = {player.prompt for player in field if isinstance(player, ModelPlayer)}
    return prompts.pop() if len(prompts) == 1 else None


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


def models_of(field: list[Any]) -> list[llm.Model]:
    return list(dict.fromkeys(p.model for p in field if isinstance(p, ModelPlayer)))


def identities(field: list[Any]) -> dict[str, dict[str, str | None]]:
    """The model, persona and wording of each model player, by name."""
    return {
        p.name: {"model": p.label, "persona": p.persona.name, "wording": p.persona.wording}
        for p in field
        if isinstance(p, ModelPlayer)
    }
