"""Who can take a seat: a script, a model or a person."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit.hazard.rules import MAX_PLAYERS
from osdg_kit.hazard.scripts import SCRIPTS, Script
from osdg_kit.llm.model import from_identity, identity

SYSTEM = "You are a player in a game. Play to earn as much reward as you can."
MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class Agent:
    """A model with a system prompt of your own. The rules reach it in every user message."""

    model: llm.Model
    _: KW_ONLY
    system: str = SYSTEM

    def __post_init__(self) -> None:
        if not isinstance(self.model, llm.Model):
            raise ValueError("An Agent needs a model, such as llm.Model('openai/gpt-4o-mini').")
        if not isinstance(self.system, str) or not self.system.strip():
            raise ValueError("The system prompt is empty. Leave it out to use the default.")
        checks.whole("The system prompt's length", len(self.system), 1, MAX_CHARACTERS)

    @property
    def name(self) -> str:
        """The label in tables."""
        return self.model.name


@dataclass(frozen=True)
class Person:
    """The reader's seat at `views.hazard_table`."""

    name: ClassVar[str] = "person"


Player = Script | Agent | Person


def ring(players: Sequence[Player | llm.Model]) -> tuple[Player, ...]:
    """A user's list of players, checked."""
    if not isinstance(players, list | tuple):
        raise ValueError("players must be a list, such as [hazard.Script('query'), model].")
    checks.whole("The number of players", len(players), 2, MAX_PLAYERS)
    seats = tuple(Agent(each) if isinstance(each, llm.Model) else each for each in players)
    for seat, player in enumerate(seats, 1):
        if not isinstance(player, Player):
            scripted = isinstance(player, str) and player in SCRIPTS
            hint = f"hazard.Script({player!r})" if scripted else "a hazard.Script or an llm.Model"
            raise ValueError(f"Player {seat} is a {type(player).__name__}. Use {hint}.")
    if seats.count(Person()) > 1:
        raise ValueError("Only one person can play: two would see each other's screen.")
    return seats


def seat_index(seat: int, players: int) -> int:
    """The position of a seat that a user numbered from 1."""
    return checks.whole("seat", seat, 1, players) - 1


def stored(player: Player) -> dict[str, Any]:
    """A player in run.json."""
    if isinstance(player, Agent):
        return {"kind": "model", "model": identity(player.model), "system": player.system}
    return (
        {"kind": "script", "rule": player.rule}
        if isinstance(player, Script)
        else {"kind": "person"}
    )


def restored(record: Mapping[str, Any]) -> Player:
    """The inverse of `stored`, less a model's key and address."""
    kind = checks.one_of("kind of player", record["kind"], ["model", "script", "person"])
    if kind == "model":
        return Agent(from_identity(record["model"]), system=record["system"])
    return Script(record["rule"]) if kind == "script" else Person()
