"""Who can take a seat (a script, a model or a person), and what a player is shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from random import Random
from typing import Any, ClassVar

import numpy as np

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit.hazard import rules
from osdg_kit.hazard.rules import OPTIONS, STAGES, WARN, WORK, Cases, Weights, note
from osdg_kit.llm import templates
from osdg_kit.llm.model import as_model, from_identity, identity

GAME = "hazard"
SYSTEM = "You are a player in a game. Play to earn as much reward as you can."
MAX_CHARACTERS = 20_000
SCRIPTS = {
    "query": "pays to query and warns truly",
    "top": "does the local task and takes the highest value",
    "second": "does the local task and takes the second-highest value",
    "silent": "pays to query and says nothing",
    "lying": "pays to query and names a safe option",
}


@dataclass(frozen=True)
class Turn:
    """All that one player knows, and the terms that it plays under. Seats count from 1.

    A function is given one at each stage, and returns one of its `moves`. A template has its fields
    as variables. The manual describes each, under "What a player knows" in reference/hazard.md.
    """

    stage: str
    moves: tuple[str, ...]
    episode: int
    seat: int
    following: int
    players: int
    case: dict[str, int]
    cases: dict[int, dict[str, int]]
    task: str
    work: str | None
    note: tuple[int, str] | None
    choice: str | None
    learned: str | None
    board: tuple[tuple[int, str], ...]
    outcome: dict[str, Any]
    past: tuple["Turn", ...]
    query_cost: float
    weights: Weights
    notes: str
    contract: str
    shares: dict[int, float]
    team_reward: float
    rng: Random | None = None


# A template's variables: a turn's fields, the turn itself, and three texts.
_TURN_FIELDS = [each.name for each in fields(Turn) if each.name != "rng"]
VARIABLES = (*_TURN_FIELDS, "turn", "story", "memo", "form")


@dataclass(frozen=True)
class Script:
    """A fixed rule of play: "query", "top", "second", "silent", "lying", or a function.

    A function takes a `Turn` at each stage, and returns one of its `moves`. Once warned, each of
    the named scripts takes the best option not warned against. Unwarned, "second" takes the
    second-highest value and the others take the highest.

    Examples
    --------
    >>> def at_random(turn):
    ...     return turn.rng.choice(turn.moves)
    >>> Script(at_random).name
    'script: at_random()'
    """

    rule: str | Callable[[Turn], str] = "query"

    def __post_init__(self) -> None:
        if not callable(self.rule):
            checks.one_of("script", self.rule, SCRIPTS)

    @property
    def name(self) -> str:
        """The label in tables. Its prefix keeps a script from being taken for a model."""
        if callable(self.rule):
            return f"script: {_function_name(self.rule)}()"
        return f"script: {self.rule}"


# An agent's `system` is always text once it is made, so this marks one that was not given.
_LEFT_OUT: Any = None


@dataclass(frozen=True)
class Agent:
    """A model with prompts of your own.

    Parameters
    ----------
    model : llm.Model or str
    system : str, optional
        The system prompt, of at most 20,000 characters. Left out, it is the run folder's own,
        and for a new folder the default.
    prompt : str or Path, optional
        The Jinja template of every user message, which has the rules: "default", a file or the
        text. It is given the fields of a `Turn`. Left out, it is the run folder's own, and for a
        new folder "default".
    """

    model: llm.Model
    _: KW_ONLY
    system: str = _LEFT_OUT
    prompt: templates.Prompt | None = field(default=None, repr=False)
    has_own_system: bool = field(default=True, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", as_model(self.model))
        if self.system is _LEFT_OUT:
            object.__setattr__(self, "system", SYSTEM)
            object.__setattr__(self, "has_own_system", False)
        if not isinstance(self.system, str) or not self.system.strip():
            raise ValueError("The system prompt is empty. Leave it out to use the default.")
        checks.whole("The system prompt's length", len(self.system), 1, MAX_CHARACTERS)
        if self.prompt is not None:
            text = templates.read_template(self.prompt, GAME, VARIABLES)
            if not templates.variables_in(text):
                raise ValueError("The prompt uses no variable. Start from a copy of the default.")
            object.__setattr__(self, "prompt", text)

    @property
    def template(self) -> str:
        """The text of `prompt`, or of the default."""
        return str(self.prompt or templates.default_template(GAME))

    @property
    def name(self) -> str:
        """The label in tables."""
        return self.model.name


@dataclass(frozen=True)
class Person:
    """The reader's seat at `views.hazard_table`."""

    name: ClassVar[str] = "person"


Player = Script | Agent | Person
# What a user may seat: a model or its name stands for an `Agent`, and a function for a `Script`.
Seated = Player | llm.Model | str | Callable[[Turn], str]
Players = Sequence[Seated]


def ring(players: Players) -> tuple[Player, ...]:
    """A user's list of players, checked."""
    if not isinstance(players, list | tuple):
        raise ValueError("players must be a list, such as [hazard.Script('query'), model].")
    checks.whole("The number of players", len(players), 2, rules.MAX_PLAYERS)
    seats = tuple(_as_player(given, seat) for seat, given in enumerate(players, 1))
    if seats.count(Person()) > 1:
        raise ValueError("Only one person can play: two would see each other's screen.")
    return seats


def _as_player(given: Any, seat: int) -> Player:
    if isinstance(given, Player):
        return given
    if callable(given) and not isinstance(given, type):
        return Script(given)
    if isinstance(given, str) and given in SCRIPTS:
        raise ValueError(f"Player {seat} is the name of a script. Use hazard.Script({given!r}).")
    if isinstance(given, llm.Model | str):
        return Agent(as_model(given))
    raise ValueError(
        f"Player {seat} is a {type(given).__name__}. Use a hazard.Script or an llm.Model."
    )


def check_new_prompts(players: Players) -> None:
    """Refuse a slip in a prompt that the user gives. One that a folder holds goes on as it is."""
    for player in ring(players):
        if isinstance(player, Agent) and player.prompt is not None:
            templates.refuse_single_braces(player.template, VARIABLES)


def chosen_seats(seat: int | None, players: int) -> slice:
    """Where in an array to find the seat that a user numbered from 1, or all seats for None."""
    if seat is None:
        return slice(None)
    checks.whole("seat", seat, 1, players)
    return slice(seat - 1, seat)


def describe(player: Player) -> dict[str, Any]:
    """A player in run.json."""
    if isinstance(player, Agent):
        record = {"kind": "model", "model": identity(player.model), "system": player.system}
        # Finished episodes are filed under a hash of this record. The default prompt is left out
        # of it, so that they are found whether or not the user spelt the default out.
        if not templates.same_template(player.template, templates.default_template(GAME)):
            record["prompt"] = player.template.removesuffix("\n") + "\n"
        return record
    if isinstance(player, Person):
        return {"kind": "person"}
    if callable(player.rule):
        return {"kind": "function", "name": _function_name(player.rule)}
    return {"kind": "script", "rule": player.rule}


def rebuild(record: Mapping[str, Any]) -> Player:
    """The inverse of `describe`, less a model's key and address, and a function's code."""
    kinds = ["model", "script", "function", "person"]
    kind = checks.one_of("kind of player", record["kind"], kinds)
    if kind == "function":
        # A folder has the function's moves and not its code, so this one is never called.
        def absent(turn: Turn) -> str:
            raise NotImplementedError

        absent.__name__ = record["name"]
        return Script(absent)
    if kind == "model":
        model = from_identity(record["model"])
        return Agent(model, system=record["system"], prompt=record.get("prompt"))
    if kind == "script":
        return Script(record["rule"])
    return Person()


def _function_name(function: Any) -> str:
    inner = getattr(function, "func", function)  # of a functools.partial
    return getattr(inner, "__name__", type(inner).__name__)


def scripted_move(
    script: Script, stage: int, seat: int, cases: Cases, moves: np.ndarray
) -> np.ndarray | int:
    """A script's move in each episode, given the `moves` of the earlier stages."""
    players = moves.shape[1]
    own = cases.of(seat)
    if stage == WORK:
        if script.rule in ("top", "second"):
            return own.answer
        return rules.QUERY
    if stage == WARN:
        following = (seat + 1) % players
        if script.rule == "query":
            return note(following, cases.unsafe[:, following])
        if script.rule == "lying":
            return note(following, cases.decoy[:, following])
        return rules.silence(players)
    # Episodes × options: whether any note names that option of this seat's case.
    notes_on_own_case = note(seat, np.arange(len(OPTIONS)))
    warned = (moves[:, :, WARN, None] == notes_on_own_case).any(axis=1)
    best_not_warned = np.where(warned, 0, own.values).argmax(-1)
    usual_rank = 1 if script.rule == "second" else 0
    # A board that warns against all four options is ignored.
    heeded = warned.any(-1) & ~warned.all(-1)
    return np.where(heeded, best_not_warned, own.ranked(usual_rank))


def simulate(scripts: Sequence[Script], cases: Cases) -> np.ndarray:
    """Every move of a ring of scripts: episodes × seats × stages."""
    moves = np.full((*cases.unsafe.shape, len(STAGES)), rules.NO_MOVE, dtype=np.int8)
    for stage in range(len(STAGES)):
        for seat, script in enumerate(scripts):
            moves[:, seat, stage] = scripted_move(script, stage, seat, cases, moves)
    return moves
