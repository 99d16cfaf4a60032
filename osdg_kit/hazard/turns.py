"""What a prompt template and a scripted function are given."""

from dataclasses import dataclass, fields
from random import Random
from typing import Any

from osdg_kit.hazard.rules import Weights


@dataclass(frozen=True)
class Turn:
    """All that one player knows, and the terms that it plays under. Seats count from 1.

    Attributes
    ----------
    stage : str
        "work", "warn" or "decide". A finished episode is "over", or "memo" while one is written.
    moves : tuple of str
        The legal moves, such as "QUERY", "ANSWER B", "NOTE 2 C", "SILENT" or "CHOOSE A".
    episode, seat, following, players : int
        `following` is the seat whose case this player can query.
    case, cases : dict
        The value of each option of the player's own case, and every case by its seat.
    task : str
        Whether the local task is to name the "highest" or the "lowest" value.
    work, note, choice
        The player's own moves, such as "QUERY", (2, "C") and "A". None if not made.
    learned : str or None
        The unsafe option of the following case, after a query.
    board : tuple of (int, str)
        Every note's case and option, once all have posted.
    outcome : dict
        At the end: `local_right`, `right`, `team_success` and `reward`.
    past : tuple of Turn
        The last eight episodes, under `memory="history"`.
    query_cost, weights, notes
        As in `play`.
    contract : str
        "individual", "shared" or "shares".
    shares : dict
        Each seat's share of the team's bonus.
    team_reward : float
        What this player gets if every choice is right.
    rng : random.Random
        A function's source of chance, which follows from the seed. A template has none.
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
VARIABLES = (*(f.name for f in fields(Turn) if f.name != "rng"), "turn", "story", "memo", "form")
